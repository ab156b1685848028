"""Exact nearest-neighbour search: a k-d tree for few columns, and matrix products for many."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from sciforest.core import threads
from sciforest.core.kernels import kernel
from sciforest.core.storage import require, storable
from sciforest.detectors.training import SMALLEST, require_bounded

_BLOCK_CELLS = 2**21
_FEW_POINTS = 24


class Found(NamedTuple):
    """Rows x neighbours, nearest first and then in the order of the points."""

    points: np.ndarray
    distances: np.ndarray


class Screen:
    """Bounds on squared distances from one float32 product; a kernel measures the few that pass.

    |x - y|² - |x|² = |y|² - 2 x·y, which float32 gets right to within `error` (|x|² + |y|²).
    """

    def __init__(self, points: np.ndarray) -> None:
        m, d = points.shape
        self.error = (d + 8) * 2.0**-23
        self.unit = max(points.max(), -points.min(), SMALLEST)
        self.factors = np.empty((m, d + 1), np.float32)
        np.multiply(points, -2 / self.unit, out=self.factors[:, :d], casting="same_kind")
        norms = np.einsum("ij,ij->i", points, points) / self.unit**2
        self.factors[:, d] = (1 + self.error) * norms
        self.slack = (2 * self.error * norms).astype(np.float32)

    def bounds(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Upper bounds for each row and point, each |x|², and the error that it adds."""
        norms = np.einsum("ij,ij->i", X, X)
        too_far = norms > 1e30 * self.unit**2  # for float32: every point is measured then
        norms = np.where(too_far, 0, norms) / self.unit**2
        terms = np.ones((len(X), X.shape[1] + 1), np.float32)
        np.multiply(X, ~too_far[:, None] / self.unit, out=terms[:, :-1], casting="same_kind")
        margins = np.where(too_far, np.inf, 2 * self.error * norms + 1e-30)
        return terms @ self.factors.T, norms, margins


@storable
@dataclass(frozen=True, eq=False)
class Index:
    """Points to search. The search structure is built on first use, and never stored."""

    points: np.ndarray

    def _validate(self) -> None:
        require(self.points.ndim == 2, "points")
        require_bounded(self.points, self.points.shape, "points")

    def __len__(self) -> int:
        return len(self.points)

    @property
    def uses_tree(self) -> bool:
        m, d = self.points.shape
        return d <= 15 and m >= 2**d

    @cached_property
    def _tree(self) -> cKDTree:
        return cKDTree(self.points, leafsize=24, balanced_tree=False)

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.points)

    @property
    def _block_rows(self) -> int:
        m, d = self.points.shape
        return min(4096, max(_BLOCK_CELLS // m, min(32 + d, 256)))

    def search(self, X: np.ndarray, width: int, n_jobs: int | None = None) -> Found:
        """The `width` nearest points. Which of those tied for the last place is not defined."""
        if width == 1 and len(self) <= _FEW_POINTS:
            points, squares = kernel("_search").closest(X, self.points)
            return Found(points, np.sqrt(squares))
        found = Found(np.empty((len(X), width), np.intp), np.empty((len(X), width)))
        search, size = (
            (self._search_tree, 4096) if self.uses_tree else (self._search_all, self._block_rows)
        )
        # In the tree's own order, successive rows visit the same leaves.
        order = self._tree.indices if self.uses_tree and X is self.points else None

        def fill(part: slice) -> None:
            rows = part if order is None else order[part]
            found.points[rows], found.distances[rows] = search(X[rows], width)

        threads.run(fill, threads.pieces(len(X), size), n_jobs)
        return found

    def _search_tree(self, X: np.ndarray, width: int) -> Found:
        distances, points = (part.reshape(-1, width) for part in self._tree.query(X, width))
        steps = distances[:, 1:] != distances[:, :-1]
        if (tied := ~steps.all(axis=1)).any():
            keys = points[tied]
            keys[:, 1:] += steps[tied].cumsum(axis=1) * len(self)
            points[tied] = np.sort(keys, axis=1) % len(self)
        return Found(points, distances)

    def _search_all(self, X: np.ndarray, width: int) -> Found:
        upper, _, margins = self._screen.bounds(X)
        # Any `width` points bound the last neighbour's distance; the best of each group do it well.
        depth = max(1, len(self) // max(4 * width, 4 * isqrt(len(self))))
        groups = upper[:, : len(self) // depth * depth].reshape(len(X), depth, -1).min(axis=1)
        if width > 1:
            groups.partition(width - 1)
        limits = (groups[:, width - 1] if width > 1 else groups.min(axis=1)) + margins
        points, squares = kernel("_search").nearest(
            X, self.points, upper, self._screen.slack, limits.astype(np.float32), width
        )
        return Found(points, np.sqrt(squares))

    def covering(self, X: np.ndarray, radii: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row, the total weight of the points that have it within their radius."""
        screen, squares = self._screen, radii * radii
        reach = np.minimum(radii / screen.unit, 1e18) ** 2 * (1 + screen.error)
        slack = (screen.slack + reach).astype(np.float32)

        def count(rows: slice) -> np.ndarray:
            upper, norms, margins = screen.bounds(X[rows])
            limits = (margins - norms).astype(np.float32)
            return kernel("_search").covering(
                X[rows], self.points, upper, slack, limits, squares, weights
            )

        return np.concatenate([count(rows) for rows in threads.pieces(len(X), self._block_rows)])
