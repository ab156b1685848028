"""What the neighbour methods share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import ClassVar

import numpy as np

from sciforest.backends import Backend, threads
from sciforest.core import parameters
from sciforest.detectors.base import Measure, Measured, ScaledDetector
from sciforest.detectors.graph import Graph
from sciforest.detectors.index import Index
from sciforest.detectors.training import SMALLEST, Training, require_bounded
from sciforest.storage.tags import require, stored

MAX_ROWS_WITHOUT_TREE = 1_000_000
MAX_EDGES = 500_000_000
MAX_PAIRED_NEIGHBORS = 2000  # for the methods that visit every pair of them


@stored("kept points")
class KeptPoints(Measure):
    """Every distinct training row, and how many copies it had."""

    is_costly = True

    index: Index
    copies: np.ndarray

    @property
    def n_features(self) -> int:
        return self.index.points.shape[1]

    def check(self) -> None:
        require_bounded(self.copies, (len(self.index),), "copies", 1, 2**48)
        require((self.copies % 1 == 0).all(), "copies")

    def require_lengths(self, lengths: np.ndarray, what: str, *shape: int) -> None:
        require_bounded(lengths, (*shape, len(self.index)), what, SMALLEST, 1e110)


@stored("neighbours")
class Neighbors(KeptPoints):
    k_range: ClassVar[tuple[int, int]] = 1, MAX_EDGES

    n_neighbors: int

    @abstractmethod
    def score_graph(self, graph: Graph, backend: Backend) -> np.ndarray: ...

    def score(self, Z: np.ndarray, backend: Backend) -> np.ndarray:
        return self.score_graph(Graph(self.index, self.copies, self.n_neighbors, Z), backend)

    def check(self) -> None:
        super().check()
        fewest, most = self.k_range
        require(fewest <= self.n_neighbors <= min(most, self.copies.sum() - 1), "n_neighbors")


@parameters.declared
class NeighborDetector(ScaledDetector):
    """A detector that scores a row by its nearest training rows."""

    row_budget = 20_000
    keeps: ClassVar[type[Neighbors]]

    n_neighbors: int = 20

    def measure_graph(self, graph: Graph, k: int) -> Measured:
        """Keep what new rows will be compared with, and score the training points."""
        kept = self.keeps(graph.index, graph.copies, k)
        return Measured(kept, kept.score_graph(graph, self.engine))

    def rows_needed(self) -> int:
        fewest, most = self.keeps.k_range
        if (k := parameters.integer("n_neighbors", self.n_neighbors, fewest)) > most:
            raise ValueError(f"n_neighbors must be at most {most:,}, got {k:,}")
        return max(3, k + 1)

    def measure(self, training: Training) -> Measured:
        index = training.once("index", lambda: Index(training.points))
        k, name = max(int(self.n_neighbors), training.min_neighbors), self.title
        training.refuse_over(MAX_EDGES // min(k, len(index)), f"{name} with {k:,} neighbours")
        if not index.tree:
            training.refuse_over(
                MAX_ROWS_WITHOUT_TREE, f"{name} on rows that a tree cannot sort out"
            )
        graph = training.once(
            ("graph", k), lambda: Graph(index, training.copies, k, n_jobs=self.n_jobs)
        )
        return self.measure_graph(graph, int(self.n_neighbors))


def over_pairs(work: Callable[..., np.ndarray], graph: Graph, near: np.ndarray) -> np.ndarray:
    """One number for each row of the graph, from a backend's work on its neighbours."""
    X, points = graph.X, graph.index.points
    parts = threads.pieces(len(near), 1 + 2**21 // near.shape[1] ** 2)
    return np.concatenate(
        threads.run(lambda at: work(X[at], points, near[at]), parts, graph.n_jobs)
    )
