"""Rows to learn from or to score, wherever they lie."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np

from sciforest.backends import threads
from sciforest.data.encoding import Encoded, Encoder
from sciforest.data.table import ALL, Rows, Table, spread_rows

Result = TypeVar("Result")
Work = Callable[[Encoded], np.ndarray]  # gives one entry for each row


class Sharing:
    """Remembers work that several methods need."""

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        results = vars(self).setdefault("_results", {})
        if key not in results:
            results[key] = work()
        return results[key]


class Source(Sharing, ABC):
    """Encoded rows. A method that learns through these calls alone can learn from a cluster."""

    encoder: Encoder
    min_neighbors = 0

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @abstractmethod
    def take(self, rows: Rows) -> Encoded: ...

    @abstractmethod
    def map(self, work: Work, n_jobs: int | None) -> np.ndarray:
        """`work` on every row, holding only a few encoded chunks at a time."""

    def sample(self, at_most: int) -> Encoded:
        return self.take(spread_rows(self.n_rows, at_most))

    def sample_as_new(self, at_most: int) -> Encoded:
        return self.encoder.as_new(self.sample(at_most))

    def groups(self, label: Work, n_groups: int, n_jobs: int | None) -> list[Any]:
        """For each label, the numbers of its rows, as something to index with an array."""
        labels = self.map(label, n_jobs)
        return [np.flatnonzero(labels == k) for k in range(n_groups)]

    def cut(self, score: Work, rate: float, n_jobs: int | None) -> tuple[float, int, int]:
        """`cut` of every row's score."""
        return cut(self.map(score, n_jobs), rate)


class Unremarked(Source):
    """The numbers of a source alone, without the remarks on gaps and rare values."""

    def __init__(self, whole: Source) -> None:
        self.encoder, self._whole = whole.encoder, whole

    @property
    def n_rows(self) -> int:
        return self._whole.n_rows

    def take(self, rows: Rows) -> Encoded:
        return Encoded(self._whole.take(rows).X, self.encoder)

    def sample_as_new(self, at_most: int) -> Encoded:
        return self.sample(at_most)

    def map(self, work: Work, n_jobs: int | None) -> np.ndarray:
        return self._whole.map(lambda rows: work(Encoded(rows.X, rows.encoder)), n_jobs)


class Subset(Source):
    """A source without some of its rows, given in ascending order."""

    def __init__(self, whole: Source, without: np.ndarray) -> None:
        self.encoder, self._whole, self._without = whole.encoder, whole, without

    @property
    def n_rows(self) -> int:
        return self._whole.n_rows - len(self._without)

    def take(self, rows: Rows) -> Encoded:
        rows = np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows
        kept_before = self._without - np.arange(len(self._without))
        return self._whole.take(rows + kept_before.searchsorted(rows, "right"))

    def map(self, work: Work, n_jobs: int | None) -> np.ndarray:
        return np.delete(self._whole.map(work, n_jobs), self._without, axis=0)


@dataclass
class LocalSource(Source):
    """An aligned table in memory."""

    encoder: Encoder
    table: Table
    min_neighbors: int = 0  # a neighbour search finds at least this many, for methods yet to come

    @classmethod
    def fit(cls, table: Table, min_neighbors: int = 0) -> Self:
        return cls(*Encoder.fit(table), min_neighbors)

    def copy_of_sample(self, at_most: int) -> "LocalSource":
        """It shares no memory with the table."""
        sample = self.table.rows(spread_rows(self.n_rows, at_most))
        return LocalSource(self.encoder, deepcopy(sample) if sample is self.table else sample)

    @property
    def n_rows(self) -> int:
        return self.table.n_rows

    def take(self, rows: Rows) -> Encoded:
        return self.encoder.encode(self.table, rows)

    def map(self, work: Work, n_jobs: int | None) -> np.ndarray:
        n_rows, chunk_rows = self.table.n_rows, self.encoder.chunk_rows
        size = min(chunk_rows, threads.fair_share(n_rows, n_jobs))
        if n_rows <= size:
            return work(self.take(ALL))
        empty = work(self.take(slice(0)))
        result = np.empty((n_rows, *empty.shape[1:]), empty.dtype)

        def fill(rows: slice) -> None:
            result[rows] = work(self.take(rows))

        threads.run(fill, threads.pieces(n_rows, size), n_jobs)
        return result


def cut(scores: np.ndarray, rate: float) -> tuple[float, int, int]:
    """The score that `rate` of the rows exceed, how many do, and how many equal it."""
    threshold = float(np.quantile(scores, 1 - rate))
    return threshold, int(np.sum(scores > threshold)), int(np.sum(scores == threshold))
