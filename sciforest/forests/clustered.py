"""A forest for each cluster, and perhaps one for all rows, read as one model."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from sciforest._kernels import load
from sciforest.backends import Backend
from sciforest.forests.attention import AttendedForest
from sciforest.forests.discounts import normalised
from sciforest.reference.tree import c
from sciforest.storage.tags import require, require_array, stored


@stored("clustered forest")
class ClusteredForest:
    """A row's path length is the sum, over the forests that it visits, of factor x ĥ(x).

    It is then multiplied by the row's `nearness` to its centroid.
    """

    psi: int  # lengths are in the units of a tree over this many rows
    scaled: bool  # the centroids are in standardised units
    centroids: np.ndarray
    squared_radii: np.ndarray  # per centroid; empty if distance does not count
    # One per centroid. A further one, if any, is for all rows.
    forests: tuple[AttendedForest, ...]
    global_weight: float
    shared_depth: bool  # else each forest's lengths are measured against its own c(ψ)

    @property
    def n_columns(self) -> int:
        return self.forests[0].forest.n_columns

    @cached_property
    def factors(self) -> list[float]:
        weights = [1 - self.global_weight] * len(self.centroids) + [self.global_weight]
        return [
            weight if self.shared_depth else weight * c(self.psi) / c(part.forest.psi)
            for part, weight in zip(self.forests, weights, strict=False)
        ]

    def _placed(self, X: np.ndarray) -> np.ndarray:
        return self.forests[0].standardise(X) if self.scaled else X

    def labels(self, X: np.ndarray, backend: Backend) -> np.ndarray:
        """The cluster whose forest scores each row."""
        return backend.nearest(self._placed(X), self.centroids)

    def nearness(self, X: np.ndarray, backend: Backend) -> tuple[np.ndarray, np.ndarray]:
        """1 within a row's cluster, and √(radius / distance) outside; and the squared offsets."""
        if not len(self.squared_radii):
            return np.ones(len(X)), np.zeros(X.shape)
        placed = self._placed(X)
        labels = backend.nearest(placed, self.centroids)
        squares, limit = (placed - self.centroids[labels]) ** 2, self.squared_radii[labels]
        return (limit / np.maximum(np.cumsum(squares, axis=1)[:, -1], limit)) ** 0.25, squares

    def visits(self, X: np.ndarray, backend: Backend) -> Iterator[tuple[int, np.ndarray | slice]]:
        """Each forest's number, and the rows that visit it."""
        if K := len(self.centroids):
            labels = self.labels(X, backend)
            for k in np.unique(labels).tolist():
                yield k, np.flatnonzero(labels == k)
        if len(self.forests) > K:
            yield K, slice(None)

    @cached_property
    def router(self) -> Any:
        attenders, factors = tuple(part.attender for part in self.forests), np.array(self.factors)
        router = load().Router
        return router(attenders, factors, self.centroids, self.squared_radii, self.scaled)

    def expected_path_lengths(self, X: np.ndarray, backend: Backend) -> np.ndarray:
        return backend.clustered_lengths(self, X)

    def blame(self, X: np.ndarray, backend: Backend) -> np.ndarray:
        """Rows x features: each visited forest's shares, in proportion to its factor."""
        blame = np.zeros(X.shape)
        for k, rows in self.visits(X, backend):
            shares = normalised(self.forests[k].forest.blame(X[rows], backend))
            blame[rows] += self.factors[k] * shares
        # The trees answer for the part of the path that the distance leaves.
        kept, squares = self.nearness(X, backend)
        return kept[:, None] * normalised(blame) + (1 - kept[:, None]) * normalised(squares)

    def per_tree(
        self, X: np.ndarray, backend: Backend, measure: Callable[[int, np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """`measure` of the trees that each row visits: its cluster's, then the global forest's."""
        K, t = len(self.centroids), len(self.forests[0].w)
        result = np.empty((len(X), 2 * t if 0 < K < len(self.forests) else t))
        for k, rows in self.visits(X, backend):
            result[rows, slice(-t, None) if k == K else slice(t)] = measure(k, X[rows])
        return result

    def check(self) -> None:
        require(self.forests and 2 <= self.psi < 2**31, "forests")
        d, K = self.n_columns, len(self.centroids)
        require_array(self.centroids, np.float64, (K, d), "centroids")
        require_array(self.squared_radii, np.float64, (len(self.squared_radii) and K,), "radii")
        require((self.squared_radii > 0).all(), "radii")
        require(0 <= self.global_weight <= 1 and (K or self.global_weight == 1), "global weight")
        require(len(self.forests) == K + (self.global_weight > 0), "number of forests")
        shapes = {(part.forest.n_columns, len(part.w)) for part in self.forests}
        require(shapes == {(d, len(self.forests[0].w))}, "forests")
