"""Score a table batch by batch, in memory that does not grow with it."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Model
from sciforest.core.reasons import N_REASONS, Reasons
from sciforest.core.thresholds import NORMAL_MODE
from sciforest.files.choice import IDENTIFIER, TIMESTAMP, Choice
from sciforest.files.features import batches, read_features, take
from sciforest.files.file_table import FileColumn, FileTable, RowIds, literal
from sciforest.files.writing import RESULT_NAMES, AddedColumn, Destination, write_table
from sciforest.jobs import grouping
from sciforest.jobs.models import FittedRows
from sciforest.jobs.own_rows import OwnRows
from sciforest.report.findings import Group, Hits, Summary, TopRow, Trait

SAMPLE_ROWS = 1_000  # describe a group, or all flagged rows
_JOINED_KINDS, _KIND_ROWS = 100, 50
_OLD_ALARM_RATE = 0.04  # of a model that has no p-values

# Hands the batches back one by one, and so learns how far the work has come.
Progress = Callable[[list[range]], Iterable[range]]


@dataclass
class Scoring:
    """A model at work on an open table.

    `run` fills the SQL table `results`, which lies beside the cells and can spill to disk.
    """

    table: FileTable
    choice: Choice
    label: FileColumn | None
    model: Model
    backend: Backend

    def run(self, training: FittedRows | None, with_output: bool, progress: Progress) -> None:
        """Explaining a row costs more than scoring it, so only flagged rows get reasons."""
        db, own_rows = self.table.db, None if training else OwnRows(self.model)
        for rows in progress(list(batches(self.table, self.choice.features))):
            X, scores = self._score(rows, training)
            flagged = scores > self.model.threshold
            reasons = Reasons(
                self.model, take(X, flagged), self.backend, only_kinds=not with_output
            )
            numbers = {"kind": reasons.kinds()}
            results, query = {"score": scores, "flagged": flagged}, "FROM batch"
            if with_output:
                # SQL lists count from 1, and give NULL at 0.
                numbers |= {f"reason{k}": column + 1 for k, column in enumerate(reasons.leading.T)}
                results["p"] = self.model.p_value(scores)
                texts = np.full(len(rows), None)
                texts[flagged] = ["; ".join(reasons.texts(i)) for i in range(flagged.sum())]
                # DuckDB would import pandas to read an array of text.
                listed = f"{literal(json.dumps(texts.tolist()))}::JSON::VARCHAR[]"
                query += f" POSITIONAL JOIN (SELECT unnest({listed}) AS reasons)"
            for name, values in numbers.items():
                results[name] = np.zeros(len(rows), np.int32)
                results[name][flagged] = values
            db.register("batch", results)
            db.execute(
                f"{'INSERT INTO results' if rows.start else 'CREATE TABLE results AS'} {query}"
            )
            if own_rows:
                own_rows.add(X)
        (self._n_flagged,) = self.table.one("SELECT count(*) FROM results WHERE flagged")
        self._warning = own_rows.warning() if own_rows else None
        self._moved = None if training else self._movement()
        self._number_groups()

    def _number_groups(self) -> None:
        """Give `group_sql` each flagged row's group. The group of the top row is the first."""
        (kinds,) = self.fetch(
            "SELECT kind FROM results WHERE flagged GROUP BY kind ORDER BY max(score) DESC, kind"
        )
        rows, kind_of_row = self.fetch(
            f"SELECT rowid, kind FROM results WHERE flagged AND kind IN (SELECT unnest("
            f"{kinds[:_JOINED_KINDS].tolist()}::INT[])) QUALIFY row_number() OVER "
            f"(PARTITION BY kind ORDER BY hash(rowid)) <= {_KIND_ROWS} ORDER BY rowid"
        )
        ways = self.reasons(rows).ways
        samples = [ways[kind_of_row == kind] for kind in kinds[:_JOINED_KINDS]]
        numbers = np.zeros(kinds.max(initial=0) + 1, int)
        numbers[kinds] = grouping.join_kinds(kinds.tolist(), samples)
        self._n_groups = int(numbers.max())
        self.group_sql = f"CASE WHEN flagged THEN {numbers.tolist()}[kind + 1] END"

    def _movement(self) -> list[Trait] | None:
        """The columns behind it, if far more rows are flagged than in training."""
        (rate,) = np.nan_to_num(
            self.model.p_value(np.array([self.model.threshold])), nan=_OLD_ALARM_RATE
        )
        # The rate leaves out far clusters, which training may have flagged too.
        if self._n_flagged < max(10, (NORMAL_MODE + min(2 * rate, 0.1 + rate)) * self.table.n_rows):
            return None
        rows, _ = self.pick("flagged", "hash(rowid)", SAMPLE_ROWS)
        return grouping.traits(self.reasons(rows), least=1 / 3, at_most=12)

    def _score(
        self, rows: range, training: FittedRows | None
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Fitted rows keep their training scores: scored as new, each is its own neighbour."""
        if training and len(training.rows) == self.table.n_rows:
            span = slice(rows.start, rows.stop)
            return take(training.X, span), training.scores[span]
        X = self.read(rows)
        if not training:
            return X, self.model.score(X, self.backend)
        span = slice(*np.searchsorted(training.rows, [rows.start, rows.stop]))
        is_new = np.ones(len(rows), bool)
        is_new[np.asarray(training.rows[span]) - rows.start] = False
        scores = np.empty(len(rows))
        scores[~is_new] = training.scores[span]
        if is_new.any():
            scores[is_new] = self.model.score(take(X, is_new), self.backend)
        return X, scores

    def read(self, rows: RowIds) -> dict[str, np.ndarray]:
        return read_features(self.table, self.choice.features, rows)

    def reasons(self, rows: np.ndarray) -> Reasons:
        return Reasons(self.model, self.read(rows), self.backend)

    def fetch(self, query: str) -> list[np.ndarray]:
        return list(self.table.db.execute(query).fetchnumpy().values())

    def pick(self, where: str, order: str, limit: int) -> list[np.ndarray]:
        """The first rows in some order, and their scores, put back in the table's order."""
        return self.fetch(
            f"FROM (SELECT rowid AS position, score FROM results WHERE {where} "
            f"ORDER BY {order}, rowid LIMIT {min(limit, self.table.n_rows)}) ORDER BY position"
        )

    def left_out_as(self, reason: str) -> list[FileColumn]:
        """The first column that was left out for this reason, if there is one."""
        return [column for column, why in self.choice.left_out.items() if why == reason][:1]

    def summary(self, n_top: int, n_groups: int, hits: Hits | None = None) -> Summary:
        """Of equal scores, the earlier row leads. The last third of the groups go by size."""
        context = [self.label] if self.label else []
        context += [*self.left_out_as(TIMESTAMP), *self.left_out_as(IDENTIFIER)]
        *spans, tops = self.fetch(
            "SELECT * EXCLUDE (g) FROM (SELECT count(*) AS size, min(rowid), max(rowid), "
            f"arg_max(rowid, (score, -rowid)), {self.group_sql} AS g FROM results WHERE flagged "
            f"GROUP BY g ORDER BY g > {n_groups - n_groups // 3}, size DESC, g LIMIT {n_groups}) "
            "ORDER BY g"
        )
        groups = zip(*(a.tolist() for a in spans), self._described(tops, context), strict=True)
        rows, scores = self.pick("true", "score DESC", n_top)
        return Summary(
            self.model.title,
            self.model.threshold,
            self.table.n_rows,
            self._n_flagged,
            [column.name for column in context],
            self._described(rows[np.argsort(-scores, kind="stable")], context),
            self._n_groups,
            [Group(*group) for group in groups],
            self._moved,
            self._warning,
            hits,
        )

    def _described(self, rows: np.ndarray, context: list[FileColumn]) -> list[TopRow]:
        if not len(rows):
            return []
        ascending = np.sort(rows)
        known_by, reasons = self.table.texts(context, ascending), self.reasons(ascending)
        self.table.db.register("shown", {"position": ascending})
        results = self.table.db.execute(
            f"SELECT rowid, score, {self.group_sql} FROM results "
            "WHERE rowid IN (FROM shown) ORDER BY rowid"
        ).fetchall()
        described = {}
        for i, (row, score, group) in enumerate(results):
            blamed = [j for j in reasons.named[i] if j >= 0 and (group or reasons.ways[i, j])]
            names = [self.choice.features[j].column.name for j in blamed]
            cells, texts = [column[i] for column in known_by], reasons.texts(i, bool(group))
            described[row] = TopRow(row, score, group, cells, texts, names)
        return [described[row] for row in rows.tolist()]

    def write(self, destination: Destination) -> None:
        """Every row as it came, with its results."""
        features = self.choice.features
        names = ", ".join(literal(feature.column.name) for feature in features)
        columns = [AddedColumn("score"), AddedColumn("flagged")]
        ranks = range(min(N_REASONS, len(features)))
        columns += [AddedColumn(f"[{names}][reason{k}]", True) for k in ranks]
        added = dict(zip(RESULT_NAMES, columns, strict=False)) | {
            "anomaly_reasons": AddedColumn("reasons", True),
            "anomaly_p_value": AddedColumn("CASE WHEN isfinite(p) THEN p END"),
            "anomaly_group": AddedColumn(self.group_sql),
        }
        plain = {feature.column for feature in features if feature.is_plain}
        write_table(self.table, added, destination, plain)
