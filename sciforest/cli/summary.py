"""What `sciforest score` prints: the count of anomalies, the accuracy and the top rows."""

import re
from typing import Any

import numpy as np

from sciforest.cli.scoring import ScoredBatch, can_explain, leading_reasons
from sciforest.cli.terminal import count, format_table, line_width, shorten, width_of
from sciforest.files.choice import IDENTIFIER, TIMESTAMP, Choice
from sciforest.files.features import read_features
from sciforest.files.file_table import FileColumn, FileTable
from sciforest.files.labels import Labels

_CELL_WIDTH = 26
_PLAIN_COLUMNS = 4


class Tally:
    """Counts the flagged rows."""

    def __init__(self, detector: Any) -> None:
        self._detector = detector
        self._rows = self._flagged = 0

    def add(self, batch: ScoredBatch) -> None:
        self._rows += len(batch.rows)
        self._flagged += int(batch.flagged.sum())

    def finish(self) -> list[str]:
        return [
            f"{type(self._detector).__name__} flagged {self._flagged:,} of "
            f"{count(self._rows, 'row')} ({100 * self._flagged / self._rows:.3g}%): "
            f"those scoring above {self._detector.threshold_:.4f}"
        ]


class Accuracy:
    """Compares the scores with known labels."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels
        self._truth: list[np.ndarray] = []
        self._scores: list[np.ndarray] = []

    def add(self, batch: ScoredBatch) -> None:
        truth = self._labels.read(batch.rows)
        self._truth.append(truth[truth >= 0])
        self._scores.append(batch.scores[truth >= 0])

    def finish(self) -> list[str]:
        return [accuracy_line(np.concatenate(self._truth), np.concatenate(self._scores))]


def accuracy_line(truth: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None) -> str:
    """With `counts`, each entry stands for that many rows."""
    from sklearn.metrics import average_precision_score, roc_auc_score

    if truth.min() == truth.max():
        kind = "an anomaly" if truth[0] else "normal"
        return f"No AUC or average precision: every labelled row is {kind}"
    sums = (truth.sum(), len(truth)) if counts is None else (counts @ truth, counts.sum())
    return (
        f"AUC {roc_auc_score(truth, scores, sample_weight=counts):.4f}, average precision "
        f"{average_precision_score(truth, scores, sample_weight=counts):.4f} "
        f"({sums[0]:,} of {sums[1]:,} labelled rows are anomalies)"
    )


class TopRows:
    """Keeps the highest-scoring rows; of equal scores, the earlier row comes first."""

    def __init__(
        self, table: FileTable, choice: Choice, detector: Any, label: FileColumn | None, size: int
    ) -> None:
        self._table, self._choice, self._detector = table, choice, detector
        self._label, self._size = label, size
        self._rows = np.empty(0, np.int64)
        self._scores = np.empty(0)

    def add(self, batch: ScoredBatch) -> None:
        floor = self._scores[-1] if len(self._scores) == self._size else -np.inf
        contenders = np.flatnonzero(batch.scores > floor)
        rows = np.concatenate([self._rows, contenders + batch.rows.start])
        scores = np.concatenate([self._scores, batch.scores[contenders]])
        best = np.argsort(-scores, kind="stable")[: self._size]
        self._rows, self._scores = rows[best], scores[best]

    def finish(self) -> list[str]:
        by_row = np.argsort(self._rows)
        rows, scores = self._rows[by_row], self._scores[by_row]
        columns = [
            ["row", *(str(row + 1) for row in rows)],
            ["score", *(f"{score:.4f}" for score in scores)],
            ["flagged", *("yes" if s > self._detector.threshold_ else "no" for s in scores)],
        ]
        context = context_columns(self._choice, self._label)
        if not can_explain(self._detector):
            context += [feature.column for feature in self._choice.features[:_PLAIN_COLUMNS]]
        for column, texts in zip(context, self._table.texts(context, rows), strict=True):
            columns.append([shorten(column.name, _CELL_WIDTH), *map(_shown, texts)])
        if can_explain(self._detector):
            taken = sum(max(map(width_of, column)) + 2 for column in columns)
            columns.append(
                ["reasons (share of the blame)", *self._reasons(rows, line_width() - taken)]
            )
        header, *body = zip(*columns, strict=True)
        ranked = [body[i] for i in np.argsort(by_row)]
        return ["", *format_table([header, *ranked], right_aligned={0, 1})]

    def _reasons(self, rows: np.ndarray, width: int) -> list[str]:
        """Each row's leading reasons, as many as fit the line."""
        features = self._choice.features
        reasons = leading_reasons(self._detector, read_features(self._table, features, rows))
        blamed = np.unique(reasons.features[reasons.features >= 0]).tolist()
        texts = self._table.texts([features[i].column for i in blamed], rows)
        cells = dict(zip(blamed, texts, strict=True))
        lines = []
        for row, (indices, shares) in enumerate(zip(reasons.features, reasons.shares, strict=True)):
            parts = [
                f"{shorten(features[i].column.name, _CELL_WIDTH)} = "
                f"{_shown(cells[i][row]) or 'missing'} ({share:.0%})"
                for i, share in zip(indices, shares, strict=True)
                if i >= 0
            ]
            while len(parts) > 1 and width_of(", ".join(parts)) > width:
                parts.pop()
            lines.append(", ".join(parts))
        return lines


def context_columns(choice: Choice, label: FileColumn | None) -> list[FileColumn]:
    """The columns by which a person would recognise a row."""
    context = [label] if label else []
    for wanted in (TIMESTAMP, IDENTIFIER):
        context += [column for column, reason in choice.left_out.items() if reason == wanted][:1]
    return context


def rounded(cell: str) -> str:
    """A cell without the last digits of a float written in full."""
    return f"{float(cell):.6g}" if re.fullmatch(r"-?\d{1,6}\.\d{9,}(e[+-]?\d+)?", cell) else cell


def _shown(cell: str) -> str:
    return shorten(rounded(cell), _CELL_WIDTH)
