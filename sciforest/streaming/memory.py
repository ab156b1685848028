"""The rows that a stream remembers: the latest window, and a sample of the past before it."""

from itertools import pairwise

import numpy as np

from sciforest.data.table import Table
from sciforest.storage.tags import require, require_array, stored
from sciforest.streaming.columns import Columns

_TURNOVER = 0.1


@stored("memory", frozen=False)
class Memory:
    """Rows in order of arrival. The arrays have room for those due before the next refresh."""

    columns: Columns
    n_rows: int
    values: np.ndarray
    arrival: np.ndarray  # each row's number in the stream, from 0
    scores: np.ndarray  # on arrival; 0 during warm-up
    in_burst: np.ndarray  # as last judged

    @classmethod
    def empty(cls, columns: Columns, room: int) -> "Memory":
        nothing = np.zeros(0, bool)
        values = np.empty((0, len(columns.kinds)))
        memory = cls(columns, 0, values, np.zeros(0, np.int64), np.zeros(0), nothing)
        return memory.keeping(nothing, 0, room, drop_empty=False)

    @property
    def room(self) -> int:
        return len(self.arrival) - self.n_rows

    @property
    def n_seen(self) -> int:
        return self.arrival.item(-1) + 1 - (len(self.arrival) - self.n_rows)

    def append(self, table: Table) -> None:
        self.columns = self.columns.widened(table)
        if added := len(self.columns.kinds) - self.values.shape[1]:
            self.values = np.pad(self.values, ((0, 0), (0, added)), constant_values=np.nan)
        self.values[self.n_rows : self.n_rows + table.n_rows] = self.columns.pack(table)
        self.n_rows += table.n_rows

    def keeping(self, kept: np.ndarray, n_seen: int, room: int, drop_empty: bool) -> "Memory":
        """A full memory's kept rows, with room for more."""
        columns, values = self.columns.compacted(self.values.compress(kept, axis=0), drop_empty)
        return Memory(
            columns,
            len(values),
            np.concatenate([values, np.full((room, values.shape[1]), np.nan)]),
            np.append(self.arrival[kept], np.arange(n_seen, n_seen + room)),
            np.append(self.scores[kept], np.zeros(room)),
            np.append(self.in_burst[kept], np.zeros(room, bool)),
        )

    def turning_over(self) -> list[int]:
        """The columns in which new categories keep taking over, as sessions do."""
        found = []
        for at in (at for at, kind in enumerate(self.columns.kinds) if kind == "category"):
            codes = self.values[: self.n_rows, at]
            edges = [len(codes) * k // 8 for k in (5, 6, 7, 8)]
            shares = [
                np.mean(~np.isin(codes[a:b], codes[:a]) & ~np.isnan(codes[a:b])) if b > a else 0
                for a, b in pairwise(edges)
            ]
            found += [at] * bool(np.median(shares) > _TURNOVER)
        return found

    def check(self) -> None:
        size = len(self.arrival)
        require_array(self.arrival, np.int64, (size,), "row numbers")
        require_array(self.scores, np.float64, (size,), "scores")
        require_array(self.in_burst, np.bool_, (size,), "bursts")
        require(
            0 <= self.n_rows <= size > 0 and (np.diff(self.arrival, prepend=-1) > 0).all(), "rows"
        )
        shape = size, len(self.columns.kinds)
        require(self.values.dtype == np.float64 and self.values.shape == shape, "values")
        require(not np.isinf(self.values).any(), "values")
        for at, kind in enumerate(self.columns.kinds):
            held = self.values[~np.isnan(self.values[:, at]), at]
            if kind == "category":
                require(np.isin(held, range(len(self.columns.labels[at]))).all(), "categories")
            require(kind != "empty" or not len(held), "values")


def sample_of_past(arrival: np.ndarray, size: int) -> np.ndarray:
    """Which rows stay in an even sample of at most `size`. A row's rank never changes."""
    rank = arrival.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    if len(rank) <= size:
        return np.ones(len(rank), bool)
    return rank < np.partition(rank, size)[size]
