"""A grown forest as flat arrays, which both backends produce and read."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from sciforest._kernels import load
from sciforest.backends.readable import Backend, Growth, Recipe, Take
from sciforest.reference import tree as reference
from sciforest.reference.blame import WITNESS_ONE_IN
from sciforest.storage.tags import require, require_array, stored

_MAX_LEAVES = 2**28  # tens of gigabytes
_MOST_DEEP_ROWS = 2**15
_SMALL_HEIGHTS = np.array([reference.c(m) for m in range(257)])


@stored("forest")
class Forest:
    """Trees laid end to end, each with its nodes depth first and left first."""

    n_columns: int
    acceptable_range: bool
    n_nodes: np.ndarray  # per tree; every array below is per node
    size: np.ndarray  # subsample rows that reached the node
    right: np.ndarray  # position in its tree, or -1 for a leaf; the left child is the next node
    split: np.ndarray  # p
    limit: np.ndarray  # v
    attributes: np.ndarray  # nodes x q; unused terms have weight 0
    weights: np.ndarray
    centres: np.ndarray

    @classmethod
    def grow(
        cls, recipe: Recipe, take: Take, n_rows: int, seed: int, backend: Backend
    ) -> tuple[Self, Growth]:
        t, psi = recipe.t, min(recipe.psi, n_rows)
        if t * psi > _MAX_LEAVES:
            raise ValueError(f"n_estimators x max_samples is {t * psi}; the limit is {_MAX_LEAVES}")
        if recipe.tau and not recipe.fair and psi > _MOST_DEEP_ROWS:
            raise ValueError(
                f"max_samples is {psi:,} rows, and the limit for SCiForest's trees is "
                f"{_MOST_DEEP_ROWS:,}: each would take many minutes. The paper uses 256"
            )
        growth = backend.grow(recipe._replace(psi=psi), take, n_rows, seed)
        return cls(growth.X.shape[1], recipe.acceptable_range, **growth.arrays), growth

    def tree(self, index: int) -> reference.Tree:
        """One tree, as the reference's nodes."""
        index = range(len(self.n_nodes))[index]
        root = int(self.n_nodes[:index].sum())
        return [self._node(root + at, at) for at in range(self.n_nodes[index])]

    def _node(self, node: int, position: int) -> reference.Node:
        if self.right[node] < 0:
            return reference.ExNode(int(self.size[node]))
        terms = node, self.weights[node] != 0
        f = reference.Hyperplane(
            self.attributes[terms].tolist(), self.weights[terms].tolist(), float(self.split[node])
        )
        return reference.InNode(
            int(self.size[node]),
            f,
            float(self.limit[node]),
            self.centres[terms].tolist(),
            left=position + 1,
            right=int(self.right[node]),
        )

    @cached_property
    def psi(self) -> int:
        """Rows in each tree's subsample."""
        return int(self.size[0])

    @property
    def n_leaves(self) -> np.ndarray:
        """Per tree."""
        return (self.n_nodes + 1) // 2

    def unbuilt_heights(self) -> np.ndarray:
        """c(size) for each leaf."""
        sizes = self.size.compress(self.right < 0)
        heights = _SMALL_HEIGHTS.take(sizes, mode="clip")
        large = sizes >= len(_SMALL_HEIGHTS)
        heights[large] = [reference.c(m) for m in sizes[large].tolist()]
        return heights

    @cached_property
    def trees(self) -> list[reference.Tree]:
        """Every tree, for the Python backend."""
        return [self.tree(index) for index in range(len(self.n_nodes))]

    @cached_property
    def walker(self) -> Any:
        """The forest laid out for the Cython backend."""
        return load().Walker(self)

    @cached_property
    def witness_walker(self) -> Any:
        return load().Walker(self, WITNESS_ONE_IN)

    def expected_path_lengths(self, X: np.ndarray, backend: Backend) -> np.ndarray:
        return backend.mean_path_lengths(self, X)

    def blame(self, X: np.ndarray, backend: Backend) -> np.ndarray:
        return backend.blame(self, X)

    def check(self) -> None:
        """Kernels check no bounds: they rely on all of this."""
        n_trees, total, q = len(self.n_nodes), len(self.size), self.weights.shape[-1]
        require_array(self.n_nodes, np.int64, (n_trees,), "tree sizes")
        require(n_trees and self.n_nodes.min() >= 1 and self.n_nodes.max() <= total, "tree sizes")
        require(self.n_nodes.sum() == total < 2**31 and 1 <= q <= self.n_columns, "forest shape")
        require_array(self.size, np.int32, (total,), "node sizes")
        require_array(self.right, np.int32, (total,), "children")
        require_array(self.split, np.float64, (total,), "split points")
        require_array(self.limit, np.float64, (total,), "ranges")
        require_array(self.attributes, np.int32, (total, q), "attributes")
        require_array(self.weights, np.float64, (total, q), "weights")
        require_array(self.centres, np.float64, (total, q), "centres")
        require(0 <= self.attributes.min() <= self.attributes.max() < self.n_columns, "attributes")
        require(max(abs(self.weights).max(), abs(self.centres).max()) < 1e151, "hyperplanes")

        ends = np.cumsum(self.n_nodes)
        roots = ends - self.n_nodes
        inner = np.flatnonzero(self.right >= 0)
        tree = ends.searchsorted(inner, "right")
        left, right = inner + 1, roots[tree] + self.right[inner]
        require(((left < right) & (right < ends[tree])).all(), "children")
        require(
            (np.bincount(np.concatenate([roots, left, right]), minlength=total) == 1).all(), "trees"
        )
        size = self.size.astype(np.int64)
        require(size.min() >= 1 and (size[roots] == size[0]).all() and size[0] >= 2, "node sizes")
        require((size[left] + size[right] == size[inner]).all(), "node sizes")
        require((self.limit[inner] > 0).all(), "ranges")
        require(not self.weights[self.right < 0].any(), "leaves")
