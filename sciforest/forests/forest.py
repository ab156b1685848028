"""A grown forest as flat arrays, which both backends produce and read."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from sciforest.core.kernels import kernel
from sciforest.reference import tree as reference


@dataclass(frozen=True, eq=False)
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

    def unbuilt_heights(self) -> np.ndarray:
        """c(size) for each node."""
        heights = np.zeros(self.psi + 1)
        for size in np.flatnonzero(np.bincount(self.size[self.right < 0])).tolist():
            heights[size] = reference.c(size)
        return heights[self.size]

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
            return self.walker.path_lengths(X, True)
        ranged = self.acceptable_range
        lengths = [[reference.path_length(x, T, ranged) for T in self.trees] for x in X]
        return np.reshape(lengths, (len(X), len(self.trees)))

    def expected_path_lengths(self, X: np.ndarray, backend: str) -> np.ndarray:
        """E(h(x)) for each row."""
        if backend == "cython":
            return self.walker.path_lengths(X, False)[:, 0]
        ranged = self.acceptable_range
        return np.array([reference.expected_path_length(x, self.trees, ranged) for x in X])

    def __getstate__(self) -> dict[str, Any]:
        # The cached layouts are rebuilt on demand, perhaps on another processor.
        return {field.name: getattr(self, field.name) for field in fields(self)}
