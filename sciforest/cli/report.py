"""Gather what `--report` shows, in memory that does not grow with the table."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from sciforest.cli.inputs import choice_remarks
from sciforest.cli.scoring import N_REASONS, Reasons, ScoredBatch, can_explain, leading_reasons
from sciforest.cli.summary import context_columns, rounded
from sciforest.core.atomic import atomic_path
from sciforest.core.score_axis import ScoreAxis
from sciforest.files.choice import TIMESTAMP, Choice
from sciforest.files.features import read_features
from sciforest.files.file_table import FileColumn, FileTable
from sciforest.report.contrasts import contrast_with
from sciforest.report.findings import Findings, Group, Reason, TopRow, Trait
from sciforest.report.groups import find_groups
from sciforest.report.page import render

_BINS = 72
_HISTOGRAM_BATCH = 2**20
_SAMPLE_ROWS = 2_000
_MOST_GROUPS = 15
_MOST_TRAITS = 5
_NOTABLE = 1.75  # standard deviations


class Report:
    """Keeps the scores beside the table's cells, where they can spill to disk."""

    def __init__(
        self,
        table: FileTable,
        choice: Choice,
        detector: Any,
        label: FileColumn | None,
        top: int,
        path: str,
    ) -> None:
        self._table, self._choice, self._detector = table, choice, detector
        self._label, self._top, self._path = label, top, path
        table.db.execute("CREATE TABLE scores (score DOUBLE, flagged BOOLEAN)")

    def add(self, batch: ScoredBatch) -> None:
        self._table.db.register("batch", {"score": batch.scores, "flagged": batch.flagged})
        self._table.db.execute("INSERT INTO scores FROM batch")

    def finish(self) -> list[str]:
        page = render(self._findings())
        with atomic_path(self._path) as partial:
            partial.write_text(page, encoding="utf-8", errors="replace")
        return []

    def _pick(self, where: str, order: str, limit: int) -> tuple[np.ndarray, np.ndarray]:
        """The first rows in some order, with their scores, put back in the table's order."""
        rows, scores = (
            self._table.db.execute(
                f"FROM (SELECT rowid AS position, score FROM scores WHERE {where} "
                f"ORDER BY {order}, rowid LIMIT {limit}) ORDER BY position"
            )
            .fetchnumpy()
            .values()
        )
        return rows, scores

    def _findings(self) -> Findings:
        table, features = self._table, self._choice.features
        axis, counts = self._distribution()
        normal, _ = self._pick("NOT flagged", "hash(rowid)", _SAMPLE_ROWS)
        X = read_features(table, features, normal)
        self._contrasts = [contrast_with(values) for values in X.values()]
        rows, scores, weights = self._flagged_sample(int(counts[1].sum()))
        groups = self._groups(rows, scores, weights) if len(rows) else []
        context = context_columns(self._choice, self._label)
        return Findings(
            source=Path(table.name).name,
            detector=type(self._detector).__name__,
            explains=can_explain(self._detector),
            threshold=self._detector.threshold_,
            axis=axis,
            counts=counts,
            n_examined=len(rows),
            groups=groups,
            context_names=[column.name for column in context],
            top_rows=self._top_rows(context, groups),
            remarks=[*choice_remarks(self._choice), *table.notes],
        )

    def _distribution(self) -> tuple[ScoreAxis, np.ndarray]:
        ends = self._table.one("SELECT min(score), max(score) FROM scores WHERE isfinite(score)")
        _, sample = self._pick("true", "hash(rowid)", _SAMPLE_ROWS)
        threshold = self._detector.threshold_
        axis = ScoreAxis.covering(sample, threshold, *(end for end in ends if end is not None))
        counts = np.zeros((2, _BINS), np.int64)
        for start in range(0, self._table.n_rows, _HISTOGRAM_BATCH):
            span = f"rowid >= {start} AND rowid < {start + _HISTOGRAM_BATCH}"
            scores, flagged = (
                self._table.db.execute(f"FROM scores WHERE {span}").fetchnumpy().values()
            )
            counts += [axis.histogram(scores[side], _BINS) for side in (~flagged, flagged)]
        return axis, counts

    def _flagged_sample(self, n_flagged: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, scores and how many rows each stands for.

        The highest-scoring rows are all taken, so that a small, severe burst is not missed.
        """
        top, top_scores = self._pick("flagged", "score DESC", _SAMPLE_ROWS // 2)
        self._table.db.register("taken", {"position": top})
        rest, rest_scores = self._pick(
            "flagged AND rowid NOT IN (FROM taken)", "hash(rowid)", _SAMPLE_ROWS // 2
        )
        weights = np.repeat([1, (n_flagged - len(top)) / max(len(rest), 1)], [len(top), len(rest)])
        rows = np.append(top, rest)
        order = np.argsort(rows)
        return rows[order], np.append(top_scores, rest_scores)[order], weights[order]

    def _examine(self, rows: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray], Reasons]:
        """Each column's values and deviations, and the detector's reasons or else the oddest."""
        X = read_features(self._table, self._choice.features, rows)
        columns = list(X.values())
        deviations = [c.deviations(v) for c, v in zip(self._contrasts, columns, strict=True)]
        if can_explain(self._detector):
            return columns, deviations, leading_reasons(self._detector, X)
        sizes = np.column_stack([deviation.max(axis=1) for deviation in deviations])
        oddest = np.argsort(-sizes, axis=1, kind="stable")[:, :N_REASONS]
        sizes = np.take_along_axis(sizes, oddest, axis=1)
        oddest[:, 1:][sizes[:, 1:] < _NOTABLE] = -1
        return columns, deviations, Reasons(oddest, sizes)

    def _groups(self, rows: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> list[Group]:
        columns, deviations, reasons = self._examine(rows)
        clocks = [c for c, reason in self._choice.left_out.items() if reason == TIMESTAMP][:1]
        labels = np.array(self._table.texts([self._label], rows)[0] if self._label else [], object)
        groups = []
        for members in find_groups(deviations, weights)[:_MOST_GROUPS]:
            # Members are repeated by weight, or the top rows would speak for the whole group.
            reached = np.cumsum(weights[members])
            marks = (np.arange(len(members)) + 0.5) * reached[-1] / len(members)
            fair = members[np.searchsorted(reached, marks)]
            times = self._table.texts(clocks, rows[members[[0, -1]]])
            traits = self._traits([values[fair] for values in columns], reasons.features[fair])
            groups.append(
                Group(
                    rows=rows[members],
                    weights=weights[members],
                    scores=scores[members],
                    median_score=float(np.median(scores[fair])),
                    times=tuple(times[0]) if times else (),
                    labels=Counter(labels[fair] if self._label else ()),
                    traits=traits,
                )
            )
        return groups

    def _traits(self, columns: list[np.ndarray], reasons: np.ndarray) -> list[Trait]:
        """The columns in which most members are unusual, or else the ones most often blamed."""
        deviations = np.array(
            [c.shared_deviation(v) for c, v in zip(self._contrasts, columns, strict=True)]
        )
        blamed = np.bincount(reasons[reasons >= 0], minlength=len(columns)) / len(reasons)
        ranked = np.argsort(-deviations * (1 + blamed), kind="stable")
        telling = [i for i in ranked if deviations[i] >= _NOTABLE]
        return [
            Trait(
                column=self._choice.features[i].column.name,
                word=self._contrasts[i].trait(columns[i]) if deviations[i] >= _NOTABLE else "",
                here=self._contrasts[i].typical(columns[i]),
                normal=self._contrasts[i].typical(),
                blamed=float(blamed[i]),
            )
            for i in telling[:_MOST_TRAITS] or np.argsort(-blamed, kind="stable")[:N_REASONS]
        ]

    def _top_rows(self, context: list[FileColumn], groups: list[Group]) -> list[TopRow]:
        rows, scores = self._pick("true", "score DESC", self._top)
        _, _, reasons = self._examine(rows)
        blamed = {i: self._choice.features[i].column for i in np.unique(reasons.features) if i >= 0}
        cells = dict(zip(blamed, self._table.texts(list(blamed.values()), rows), strict=True))
        known_by = self._table.texts(context, rows)
        group_of = {row: i for i, group in enumerate(groups) for row in group.rows.tolist()}
        explains = can_explain(self._detector)
        return [
            TopRow(
                row=int(rows[k]),
                score=float(scores[k]),
                context=[texts[k] for texts in known_by],
                reasons=[
                    Reason(
                        blamed[i].name,
                        rounded(cells[i][k].strip()) or "missing",
                        share if explains else None,
                    )
                    for i, share in zip(reasons.features[k], reasons.shares[k], strict=True)
                    if i >= 0
                ],
                group=group_of.get(int(rows[k])),
            )
            for k in np.argsort(-scores, kind="stable")
        ]
