"""Compare scores with known labels."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from sciforest.core.metrics import ranking_metrics
from sciforest.files.chunks import Chunk
from sciforest.files.file_table import name_key
from sciforest.files.labels import meanings_of
from sciforest.report.findings import Hits

_STEPS = 10_000  # Scores are counted to four decimals.
_MAX_LABELS = 100


class Accuracy(NamedTuple):
    auc: float
    average_precision: float
    n_anomalies: int
    n_labelled: int


def hits_of(truth: np.ndarray, scores: np.ndarray, groups: np.ndarray, *tops: int) -> Hits | None:
    """`groups` has 0 for a row that is not flagged."""
    known = truth >= 0
    if not (y := truth[known] == 1).any():
        return None
    caught, found = y[groups[known] > 0], np.cumsum(y[np.argsort(-scores[known], kind="stable")])
    return Hits(
        float(caught.mean()) if len(caught) else None,
        float(caught.sum() / y.sum()),
        {n: int(found[n - 1]) for n in np.minimum(tops, len(y)).tolist()},
        np.bincount(groups[truth == 1], minlength=groups.max() + 1).tolist(),
    )


def accuracy_of(
    truth: np.ndarray, scores: np.ndarray, counts: np.ndarray | None = None
) -> Accuracy | str:
    """The accuracy, or why there is none. `truth` is as `read_labels` gives it."""
    known = truth >= 0
    y, counts = truth[known] == 1, np.ones(known.sum(), int) if counts is None else counts[known]
    if y.min() == y.max():
        kind = "an anomaly" if y[0] else "normal"
        return f"No AUC or average precision: every labelled row is {kind}"
    return Accuracy(*ranking_metrics(y, scores[known], counts), int(counts @ y), int(counts.sum()))


class LiveAccuracy:
    """Counts a stream's scores by label, in memory that does not grow with the stream."""

    def __init__(self, source: str, label: str, normal: str | None) -> None:
        self._source, self._label, self._normal = source, label, normal
        self._counts: Counter[tuple[str, int]] = Counter()
        self._values: set[str] = set()

    def add(self, chunk: Chunk, scores: list[float]) -> None:
        alike = (name for name in chunk.names if name_key(name) == name_key(self._label))
        name = self._label if self._label in chunk.names else min(alike, default=None)
        if name is None or len(self._values) > _MAX_LABELS:
            return
        cells = chunk.column(name)
        self._values.update(cells)
        pairs = zip(cells, scores, strict=True)
        self._counts.update((cell, round(s * _STEPS)) for cell, s in pairs if s == s)

    def finish(self) -> Accuracy | str | None:
        if len(self._values) > _MAX_LABELS:
            return f"No AUC: {self._label!r} has over {_MAX_LABELS} different values"
        if not self._counts:
            return None
        values = sorted(self._values)
        try:
            where = f"{self._source}: cannot tell which rows the column {self._label!r}"
            labels = meanings_of(values, self._normal, where)
        except ValueError as error:
            return f"No AUC: {error}"
        meanings = dict(zip(values, labels, strict=True))
        rows = np.array([(meanings[cell], step, n) for (cell, step), n in self._counts.items()])
        return accuracy_of(*rows.T) if rows[:, 0].max() >= 0 else None
