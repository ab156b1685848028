"""A grown forest as flat arrays, which both backends produce and read."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from sciforest.core.kernels import kernel
from sciforest.core.storage import Cached, require, require_array, storable
from sciforest.reference import tree as reference
from sciforest.reference.blame import WITNESS_ONE_IN, blame

_SMALL_HEIGHTS = np.array([reference.c(m) for m in range(257)])


@storable
@dataclass(frozen=True, eq=False)
class Forest(Cached):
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
    def from_trees(
        cls, trees: list[reference.Tree], n_columns: int, q: int, acceptable_range: bool
    ) -> Self:
        """Flatten the reference's trees."""
        nodes = [node for tree in trees for node in tree]
        forest = cls(
            n_columns,
            acceptable_range,
            n_nodes=np.array([len(tree) for tree in trees], np.int64),
            size=np.array([node.size for node in nodes], np.int32),
            right=np.full(len(nodes), -1, np.int32),
            split=np.zeros(len(nodes)),
            limit=np.zeros(len(nodes)),
            attributes=np.zeros((len(nodes), q), np.int32),
            weights=np.zeros((len(nodes), q)),
            centres=np.zeros((len(nodes), q)),
        )
        for at, node in enumerate(nodes):
            if isinstance(node, reference.InNode):
                terms = at, slice(len(node.f.Q))
                forest.right[at], forest.split[at], forest.limit[at] = node.right, node.f.p, node.v
                forest.attributes[terms], forest.weights[terms] = node.f.Q, node.f.weights
                forest.centres[terms] = node.centre
        return forest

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
        """c(size) for each leaf, and 0 for each inner node."""
        sizes = np.where(self.right < 0, self.size, 1)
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
        return kernel("_traverse").Walker(self)

    def path_lengths(self, X: np.ndarray, backend: str) -> np.ndarray:
        """h(x), rows x trees."""
        if backend == "cython":
            return self.walker.path_lengths(X, True).reshape(len(X), len(self.n_nodes))
        ranged = self.acceptable_range
        lengths = [[reference.path_length(x, T, ranged) for T in self.trees] for x in X]
        return np.reshape(lengths, (len(X), len(self.trees)))

    def expected_path_lengths(self, X: np.ndarray, backend: str) -> np.ndarray:
        """E(h(x)) for each row."""
        if backend == "cython":
            return self.walker.path_lengths(X, False)
        ranged = self.acceptable_range
        return np.array([reference.expected_path_length(x, self.trees, ranged) for x in X])

    @cached_property
    def _witness_walker(self) -> Any:
        return kernel("_traverse").Walker(self, WITNESS_ONE_IN)

    def blame(self, X: np.ndarray, backend: str) -> np.ndarray:
        """Rows x features, not yet normalised."""
        if backend == "cython":
            walker = self._witness_walker
            return kernel("_traverse").blame(walker, self.size, self.centres, X)
        return np.reshape([blame(x, self.trees) for x in X], X.shape)

    def _validate(self) -> None:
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
