"""Exact nearest-neighbour search: a k-d tree where it prunes well, and else matrix products."""

from functools import cached_property
from math import isqrt
from typing import NamedTuple

import numpy as np

from sciforest._kernels import load
from sciforest.backends import threads
from sciforest.detectors.training import SMALLEST, require_bounded
from sciforest.storage.tags import require, stored

_BLOCK_CELLS = 2**21
_LEAF_POINTS = 48
_POINTS_PER_FEATURE = 150  # with fewer, a tree is not worth building
_TRIAL_ROWS, _TRIAL_WIDTH = 32, 24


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


class Tree:
    """SciPy's k-d tree, walked by a kernel that prunes with the nodes' bounding boxes."""

    def __init__(self, points: np.ndarray) -> None:
        from scipy.spatial import cKDTree  # slow to import, and the default Blend needs none

        tree = cKDTree(points, leafsize=_LEAF_POINTS, balanced_tree=False)
        nodes, table = [tree.tree], []
        for node in nodes:
            table.append((node.start_idx, node.children, len(nodes) if node.lesser else 0))
            nodes += [node.lesser, node.greater] if node.lesser else []
        self.order = tree.indices
        self.leaves = load().Leaves(points, self.order, np.array(table, np.intp))

    def beats_screen(self, points: np.ndarray) -> bool:
        """Judged by counts, not by the clock, so that the same points always get the same search.

        A pair costs the tree about eight times as much, and the screen has a fixed cost too.
        """
        trial = points[self.order[:: len(points) // _TRIAL_ROWS]]
        pairs = self.leaves.nearest(trial, _TRIAL_WIDTH)[2] / len(trial)
        return 8 * pairs < len(points) + 3000


@stored("index")
class Index:
    """Points to search. The search structure is built on first use, and never stored."""

    points: np.ndarray

    def check(self) -> None:
        require(self.points.ndim == 2, "points")
        require_bounded(self.points, self.points.shape, "points")

    def __len__(self) -> int:
        return len(self.points)

    @cached_property
    def tree(self) -> Tree | None:
        m, d = self.points.shape
        if m <= _LEAF_POINTS:
            return Tree(self.points)
        if m >= _POINTS_PER_FEATURE * d and (tree := Tree(self.points)).beats_screen(self.points):
            return tree
        return None

    @cached_property
    def _screen(self) -> Screen:
        return Screen(self.points)

    @property
    def _block_rows(self) -> int:
        m, d = self.points.shape
        return min(4096, max(_BLOCK_CELLS // m, min(32 + d, 256)))

    def search(self, X: np.ndarray, width: int, n_jobs: int | None = None) -> Found:
        """The `width` nearest points. Of those tied for the last place, the first are taken."""
        found = Found(np.empty((len(X), width), np.intp), np.empty((len(X), width)))
        tree = self.tree
        search, size = (tree.leaves.nearest, 2048) if tree else (self._screened, self._block_rows)
        # In the tree's own order, successive rows visit the same leaves.
        order = tree.order if tree and X is self.points else None

        def fill(part: slice) -> None:
            rows = part if order is None else order[part]
            points, squares = search(X[rows], width)[:2]
            found.points[rows], found.distances[rows] = points, np.sqrt(squares, out=squares)

        threads.run(fill, threads.pieces(len(X), size), n_jobs)
        return found

    def _screened(self, X: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
        upper, _, margins = self._screen.bounds(X)
        # Any `width` points bound the last neighbour's distance; the best of each group do it well.
        depth = max(1, len(self) // max(4 * width, 4 * isqrt(len(self))))
        groups = upper[:, : len(self) // depth * depth].reshape(len(X), depth, -1).min(axis=1)
        if width > 1:
            groups.partition(width - 1)
        limits = (groups[:, width - 1] if width > 1 else groups.min(axis=1)) + margins
        return load().screened_nearest(
            X, self.points, upper, self._screen.slack, limits.astype(np.float32), width
        )

    def covering(self, X: np.ndarray, radii: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """For each row, the total weight of the points that have it within their radius."""
        squares = radii * radii
        if self.tree:
            return self.tree.leaves.covering(X, squares, weights)
        screen = self._screen
        reach = np.minimum(radii / screen.unit, 1e18) ** 2 * (1 + screen.error)
        slack = (screen.slack + reach).astype(np.float32)

        def count(rows: slice) -> np.ndarray:
            upper, norms, margins = screen.bounds(X[rows])
            limits = (margins - norms).astype(np.float32)
            return load().screened_covering(
                X[rows], self.points, upper, slack, limits, squares, weights
            )

        return np.concatenate([count(rows) for rows in threads.pieces(len(X), self._block_rows)])
