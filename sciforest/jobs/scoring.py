"""Score a table batch by batch, in memory that does not grow with it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Model
from sciforest.core.reasons import Reasons
from sciforest.core.thresholds import NORMAL_MODE
from sciforest.core.usual import Way
from sciforest.data.table import Table, spread_rows
from sciforest.files.choice import IDENTIFIER, SERIES, TIMESTAMP, Choice
from sciforest.files.features import Reader, Stray
from sciforest.files.file_table import FileColumn, FileTable
from sciforest.files.writing import RESULT_NAMES, Destination, write_table
from sciforest.jobs import grouping
from sciforest.jobs.models import FittedRows, stray_remark
from sciforest.jobs.own_rows import OwnRows
from sciforest.jobs.series import SeriesRows
from sciforest.jobs.wording import Say
from sciforest.report.findings import Group, Hits, Summary, TopRow, Trait
from sciforest.series.scores import p_values_of, series_scores, surprises, threshold_at

SAMPLE_ROWS = 1_000  # describe a group, or all flagged rows
_JOINED_KINDS, _KIND_ROWS = 100, 50
_RARE_COMBINATION = 1e-4
_OLD_ALARM_RATE = 0.04  # of a model that has no p-values

# Hands the batches back one by one, and so learns how far the work has come.
Progress = Callable[[list[range]], Iterable[range]]


@dataclass
class Scoring:
    """A model at work on an open table. It keeps a score and a group number for each row."""

    table: FileTable
    choice: Choice
    label: FileColumn | None
    model: Model
    backend: Backend
    series: SeriesRows | None = None

    def run(
        self, training: FittedRows | None, share: float | str, progress: Progress, say: Say
    ) -> None:
        """Explaining a row costs more than scoring it, so only flagged rows get reasons."""
        n_rows, own_rows = self.table.n_rows, None if training else OwnRows(self.model)
        self._reader = Reader(self.choice.features)
        if self.series and isinstance(share, str):
            share = self.model.settings.values.get("contamination", share)
        self.threshold = threshold_at(share) if self.series else self.model.threshold
        self._surprises: dict[int, dict[str, str]] = {}
        self.scores, kinds = np.empty(n_rows), np.zeros(n_rows, np.int32)
        n_strays, first_stray, threshold = 0, None, self.threshold
        is_spoilt = np.zeros(n_rows, bool)
        for rows in progress(self.table.spans()):
            X, strays, scores = self._score(rows, training)
            if self.series:
                scores = self._in_context(self.series, rows, X, scores)
            # A cell that cannot be read is a finding, whatever the rest of its row looks like.
            spoilt = [stray.row for stray in strays]
            scores[spoilt] = np.maximum(scores[spoilt], _just_above(threshold))
            is_spoilt[rows.start :][spoilt] = True
            self.scores[rows.start : rows.stop] = scores
            flagged = np.flatnonzero(scores > threshold)
            reasons = self._reasons(X, strays, flagged, flagged + rows.start, only_kinds=True)
            kinds[flagged + rows.start] = reasons.kinds()
            n_strays += len(strays)
            first_stray = first_stray or (strays and (rows.start + strays[0].row, strays[0]))
            if own_rows:
                own_rows.add(X)
        if first_stray:
            say(stray_remark(n_strays, *first_stray))
        if self.series and training and not isinstance(share, str):
            self.threshold = float(np.quantile(np.where(is_spoilt, 0, self.scores), 1 - share))
            np.maximum(self.scores, _just_above(self.threshold), out=self.scores, where=is_spoilt)
        self.flagged = np.flatnonzero(self.scores > self.threshold)
        self.incidents = self.series.incidents(self.scores, self.threshold) if self.series else None
        self._warning = own_rows.warning() if own_rows else None
        self._moved = None if training else self._movement()
        self.groups = self._group_numbers(kinds * (self.scores > self.threshold))

    def _in_context(
        self, series: SeriesRows, rows: range, X: Table, scores: np.ndarray
    ) -> np.ndarray:
        judged, stands = series.judge(rows, X), scores > self.model.threshold
        odd, p_values = np.flatnonzero(stands), self.model.p_value(scores)
        ways = self._reasons(X, [], odd, odd[:0], only_kinds=True).kinds() % len(Way)
        # With several columns, their relations and their rarest combinations hold at any time.
        is_rare = (ways == Way.ORDINARY) & (p_values[odd] < _RARE_COMBINATION)
        is_joint = (is_rare | (ways == Way.UNEXPECTED)) & (X.n_columns > 1)
        stands[odd] = is_joint | np.isin(ways, [Way.RARE, Way.MISSING])
        scores = series_scores(judged, p_values, stands)
        least = min(self.threshold, float(np.quantile(scores, 0.99)))
        for i in np.flatnonzero(scores >= least).tolist():
            if told := surprises(judged, i, series.context.columns):
                self._surprises[rows.start + i] = told
        return scores

    def _group_numbers(self, kinds: np.ndarray) -> np.ndarray:
        """Each flagged row's group, and 0 for the others. The group of the top row is the first."""
        own = kinds[self.flagged]
        found, first = np.unique(own[np.argsort(-self.scores[self.flagged], kind="stable")], True)
        found = found[np.argsort(first)]
        some = [some_of(self.flagged[own == kind], _KIND_ROWS) for kind in found[:_JOINED_KINDS]]
        rows = np.sort(np.concatenate([own[:0], *some]))
        ways = self.reasons(rows).ways
        samples = [ways[kinds[rows] == kind] for kind in found[:_JOINED_KINDS]]
        numbers = np.zeros(found.max(initial=0) + 1, np.int32)
        numbers[found] = grouping.join_kinds(found.tolist(), samples)
        kinds[self.flagged] = numbers[own]
        return kinds

    def _movement(self) -> list[Trait] | None:
        """The columns behind it, if far more rows are flagged than in training."""
        (rate,) = np.nan_to_num(
            self.model.p_value(np.array([self.model.threshold])), nan=_OLD_ALARM_RATE
        )
        # The rate leaves out far clusters, which training may have flagged too.
        if len(self.flagged) < max(
            10, (NORMAL_MODE + min(2 * rate, 0.1 + rate)) * self.table.n_rows
        ):
            return None
        rows = some_of(self.flagged)
        return grouping.traits(self.reasons(rows), least=1 / 3, at_most=12)

    def _score(
        self, rows: range, training: FittedRows | None
    ) -> tuple[Table, list[Stray], np.ndarray]:
        """Fitted rows keep their training scores: scored as new, each is its own neighbour."""
        if training and len(training.rows) == self.table.n_rows:
            span = slice(rows.start, rows.stop)
            strays = [s._replace(row=s.row - rows.start) for s in training.strays if s.row in rows]
            return training.X.rows(span), strays, training.scores[span]
        X, strays = self._reader.read(self.table.cells(rows))
        if not training:
            return X, strays, self.model.score(X, self.backend)
        span = slice(*np.searchsorted(training.rows, [rows.start, rows.stop]))
        is_new = np.ones(len(rows), bool)
        is_new[np.asarray(training.rows[span]) - rows.start] = False
        scores = np.empty(len(rows))
        scores[~is_new] = training.scores[span]
        scores[is_new] = self.model.score(X.rows(np.flatnonzero(is_new)), self.backend)
        return X, strays, scores

    def reasons(self, rows: np.ndarray) -> Reasons:
        return self._reasons(*self._reader.read_rows(self.table, rows), np.arange(len(rows)), rows)

    def _reasons(
        self,
        X: Table,
        strays: list[Stray],
        rows: np.ndarray,
        in_table: np.ndarray,
        only_kinds: bool = False,
    ) -> Reasons:
        """Of these rows of X, which are those `in_table`."""
        places, names = rows.searchsorted([stray.row for stray in strays]).tolist(), X.names or ()
        unread = {(at, names[s.feature]): s.problem for at, s in zip(places, strays, strict=True)}
        surprising = {
            (at, name): text
            for at, row in enumerate(in_table.tolist() if self._surprises else ())
            for name, text in self._surprises.get(row, {}).items()
        }
        return Reasons(self.model, X.rows(rows), self.backend, only_kinds, unread, surprising)

    def left_out_as(self, reason: str) -> list[FileColumn]:
        """The first column that was left out for this reason, if there is one."""
        return [column for column, why in self.choice.left_out.items() if why == reason][:1]

    def summary(self, n_top: int, n_groups: int, hits: Hits | None = None) -> Summary:
        """Of equal scores, the earlier row leads. The last third of the groups go by size."""
        context = [self.label] if self.label else []
        context += [c for why in (TIMESTAMP, SERIES, IDENTIFIER) for c in self.left_out_as(why)]
        numbers = self.groups[self.flagged]
        sizes, shown = np.bincount(numbers), n_groups - n_groups // 3
        later = shown + 1 + np.argsort(-sizes[shown + 1 :], kind="stable")[: n_groups - shown]
        members = [
            self.flagged[numbers == g] for g in [*range(1, len(sizes))[:shown], *np.sort(later)]
        ]
        tops = self._described(
            np.array([at[self.scores[at].argmax()] for at in members], int), context
        )
        groups = [
            Group(len(at), int(at[0]), int(at[-1]), top)
            for at, top in zip(members, tops, strict=True)
        ]
        n_top = min(n_top, len(self.scores))
        lowest = np.partition(self.scores, -n_top)[-n_top] if n_top else np.inf
        rows = np.flatnonzero(self.scores >= lowest)
        return Summary(
            self.model.title,
            self.threshold,
            self.table.n_rows,
            len(self.flagged),
            [column.name for column in context],
            self._described(rows[np.argsort(-self.scores[rows], kind="stable")[:n_top]], context),
            max(len(sizes) - 1, 0),
            groups,
            self._moved,
            self._warning,
            hits,
            None if self.incidents is None else int(self.incidents.max(initial=0)),
        )

    def _described(self, rows: np.ndarray, context: list[FileColumn]) -> list[TopRow]:
        if not len(rows):
            return []
        ascending = np.sort(rows)
        known_by, reasons = self.table.texts(context, ascending), self.reasons(ascending)
        described = {}
        for i, row in enumerate(ascending.tolist()):
            score, group = self.scores.item(row), self.groups.item(row) or None
            blamed = [j for j in reasons.named[i] if j >= 0 and (group or reasons.ways[i, j])]
            names = [self.choice.features[j].column.name for j in blamed]
            cells, texts = [column[i] for column in known_by], reasons.texts(i, bool(group))
            described[row] = TopRow(row, score, group, cells, texts, names)
        return [described[row] for row in rows.tolist()]

    def write(self, destination: Destination) -> None:
        """Every row as it came, with its results."""
        write_table(self.table, self._results, destination)

    def _results(self, rows: range) -> dict[str, Any]:
        scores = np.full(len(rows), np.nan)  # as a row of totals stays
        known = self.scores[rows.start : rows.stop]
        scores[: len(known)] = known
        flagged = self.flagged[slice(*self.flagged.searchsorted([rows.start, rows.stop]))]
        reasons, names = self.reasons(flagged), [f.column.name for f in self.choice.features]
        n_ranks = reasons.leading.shape[1]
        columns: list[list[Any]] = [[None] * len(rows) for _ in range(n_ranks + 3)]
        verdicts, *ranks, texts, groups = columns
        verdicts[: len(known)] = [False] * len(known)
        for i, row in enumerate(flagged.tolist()):
            leading = [names[j] if j >= 0 else None for j in reasons.leading[i].tolist()]
            found = True, *leading, "; ".join(reasons.texts(i)), self.groups.item(row)
            for column, value in zip(columns, found, strict=True):
                column[row - rows.start] = value
        p_values = p_values_of(scores) if self.series else self.model.p_value(scores)
        more = {"anomaly_reasons": texts, "anomaly_p_value": p_values, "anomaly_group": groups}
        if self.incidents is not None:
            more["incident"] = numbers = [None] * len(rows)
            own = self.incidents[self.flagged.searchsorted(flagged)]
            for row, number in zip(flagged.tolist(), own.tolist(), strict=True):
                numbers[row - rows.start] = number
        return dict(zip(RESULT_NAMES, [scores, verdicts, *ranks], strict=False)) | more


def _just_above(threshold: float) -> float:
    return threshold + 1e-6 * (abs(threshold) + 1)


def some_of(rows: np.ndarray, at_most: int = SAMPLE_ROWS) -> np.ndarray:
    return rows[spread_rows(len(rows), at_most)]
