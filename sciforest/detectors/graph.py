"""The neighbour graph that every neighbour method reads, at any k up to the one searched."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sciforest.backends import Backend
from sciforest.backends.threads import pieces
from sciforest.detectors.index import Found, Index
from sciforest.reference.neighbours import knn

_SPARE = 6  # neighbours found beyond the k-th, so that most ties need no second search
_BLOCK_CELLS = 2**17


class Neighbourhoods(NamedTuple):
    """Some rows' neighbours, ties included, laid end to end."""

    rows: np.ndarray
    sizes: np.ndarray
    points: np.ndarray
    distances: np.ndarray
    copies: np.ndarray  # how many rows each neighbour stands for

    def mean(self, values: np.ndarray) -> np.ndarray:
        """The mean over each row's neighbours."""
        starts = self.sizes.cumsum() - self.sizes
        return np.add.reduceat(values * self.copies, starts) / np.add.reduceat(self.copies, starts)


class Graph:
    """The nearest training points of some new rows or, without X, of those points themselves."""

    def __init__(
        self,
        index: Index,
        copies: np.ndarray,
        k: int,
        X: np.ndarray | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.index, self.copies, self.n_jobs = index, copies, n_jobs
        self.X = index.points if X is None else X
        self._own = int(X is None)  # a training point finds itself first
        self._k = k

    @cached_property
    def _found(self) -> Found:
        return self.index.search(self.X, self._width(self._k), self.n_jobs)

    def each_row(self, distinct: bool = False) -> Iterator[tuple[np.ndarray, ...]]:
        """For the reference: a row, every other training row, and which points those are."""
        every = np.arange(len(self.index)).repeat(1 if distinct else self.copies.astype(np.intp))
        for i, p in enumerate(self.X):
            at = np.delete(every, every.searchsorted(i)) if self._own else every
            yield p, self.index.points[at], at

    def _width(self, k: int) -> int:
        return min(k + self._own + _SPARE, len(self.index))

    def _end(self, k: int) -> int:
        """The column after the k-th distinct neighbour. New rows get no more than old ones."""
        return max(1, min(k, len(self.index) - 1) + self._own)

    def radii(self, k: int, backend: Backend) -> np.ndarray:
        """Each row's distance to its k-th distinct neighbour."""
        if backend.is_reference:
            k = self._end(k) - self._own
            return np.array([knn(p, D, k) for p, D, _ in self.each_row(distinct=True)])
        return self._found.distances[:, self._end(k) - 1].copy()

    def row_distances(self, k: int) -> Iterator[np.ndarray]:
        """Distances to the k nearest training rows, copies counted, for a block at a time."""
        for rows in pieces(len(self.X), 1 + _BLOCK_CELLS // k):
            points, distances = (part[rows, : k + self._own] for part in self._found)
            seen = np.minimum(self.copies[points].cumsum(axis=1), k + self._own)
            repeats = np.diff(seen, axis=1, prepend=0).astype(np.intp)
            yield np.repeat(distances, repeats.ravel()).reshape(len(points), -1)[:, self._own :]

    def nearest(self, k: int) -> np.ndarray:
        """Rows x k distinct neighbours. Of tied ones, the first in the training data are taken."""
        end = self._end(k)
        start = min(self._own, end - 1)  # a lone point has only itself
        return self._found.points[:, start:end].copy()

    def neighbourhoods(self, k: int, tie: float) -> Iterator[Neighbourhoods]:
        """Every training row within each row's radius, but for that row itself."""
        for rows, (points, distances) in self._past_ties(k, tie):
            inside = distances <= tie * distances[:, self._end(k) - 1, None]
            sizes, points = inside.sum(axis=1), points[inside]
            copies = self.copies[points]
            if self._own:
                copies -= points == rows.repeat(sizes)
            yield Neighbourhoods(rows, sizes, points, distances[inside], copies)

    def _past_ties(self, k: int, tie: float) -> Iterator[tuple[np.ndarray, Found]]:
        """Blocks of rows, with lists that reach past every tie for k-th place.

        Longer lists are searched for again at each use, so memory does not grow with the ties.
        """
        waiting, width = np.arange(len(self.X)), self._width(k)
        stored = self._found.points.shape[1]
        while len(waiting):
            short = []
            for part in pieces(len(waiting), 1 + _BLOCK_CELLS // width):
                rows = waiting[part]
                if width <= stored:
                    view = part if len(waiting) == len(self.X) else rows  # a slice copies nothing
                    points, distances = (whole[view, :width] for whole in self._found)
                else:
                    points, distances = self.index.search(self.X[rows], width)
                done = distances[:, -1] > tie * distances[:, self._end(k) - 1]
                done |= width == len(self.index)
                short.append(rows[~done])
                if done.all():
                    yield rows, Found(points, distances)
                elif done.any():
                    yield rows[done], Found(points[done], distances[done])
            waiting = np.concatenate(short)
            width = stored if width < stored else min(8 * width, len(self.index))
