"""Compare a stream's scores with known labels, in memory that does not grow with the stream."""

from collections import Counter

import numpy as np

from sciforest.cli.summary import accuracy_line
from sciforest.files.chunks import Chunk
from sciforest.files.file_table import name_key
from sciforest.files.labels import Labels
from sciforest.files.sources import open_table

_STEPS = 10_000  # Scores are counted to four decimals.
_MAX_LABELS = 100


class LiveAccuracy:
    def __init__(self, source: str, label: str, normal: str | None) -> None:
        self._source, self._label, self._normal = source, label, normal
        self._counts: Counter[tuple[str, int]] = Counter()
        self._values: set[str] = set()

    def add(self, chunk: Chunk, scores: list[float | None]) -> None:
        alike = (name for name in chunk.names if name_key(name) == name_key(self._label))
        name = self._label if self._label in chunk.names else min(alike, default=None)
        if name is None or len(self._values) > _MAX_LABELS:
            return
        cells = chunk.column(name)
        self._values.update(cells)
        pairs = zip(cells, scores, strict=True)
        self._counts.update((cell, round(s * _STEPS)) for cell, s in pairs if s is not None)

    def finish(self) -> list[str]:
        if len(self._values) > _MAX_LABELS:
            return [f"No AUC: {self._label!r} has over {_MAX_LABELS} different values"]
        if not self._counts:
            return []
        values = sorted(self._values)
        try:
            with open_table({self._label: np.array(values)}, name=self._source) as table:
                labels = Labels(table, table.columns[0], self._normal).read(range(len(values)))
        except ValueError as error:
            return [f"No AUC: {error}"]
        meanings = dict(zip(values, labels.tolist(), strict=True))
        rows = np.array([(meanings[cell], step, n) for (cell, step), n in self._counts.items()])
        rows = rows[rows[:, 0] >= 0]
        return [accuracy_line(*rows.T)] if len(rows) else []
