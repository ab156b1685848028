"""What the neighbour methods share."""

from abc import abstractmethod

import numpy as np

from sciforest.core import parameters
from sciforest.core.storage import require
from sciforest.detectors.base import PointDetector
from sciforest.detectors.graph import Graph
from sciforest.detectors.index import Index
from sciforest.detectors.training import SMALLEST, Training, require_bounded

MAX_ROWS_WITHOUT_TREE = 1_000_000
MAX_EDGES = 500_000_000


class NeighborDetector(PointDetector):
    """A detector that scores a row by its nearest training rows."""

    row_budget = 20_000
    _k_range = (1, MAX_EDGES)
    n_neighbors_: int
    index_: Index
    copies_: np.ndarray

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        scale: bool = True,
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.scale = scale
        self.contamination = contamination
        self.n_jobs = n_jobs

    @abstractmethod
    def _score_graph(self, graph: Graph) -> np.ndarray: ...

    def _learn_graph(self, graph: Graph) -> np.ndarray:
        """Keep what new rows will be compared with, and score the training points."""
        return self._score_graph(graph)

    def _rows_needed(self) -> int:
        fewest, most = self._k_range
        if (k := parameters.integer("n_neighbors", self.n_neighbors, fewest)) > most:
            raise ValueError(f"n_neighbors must be at most {most:,}, got {k:,}")
        return max(3, k + 1)

    def _learn(self, training: Training) -> np.ndarray:
        self.n_neighbors_, self.copies_ = int(self.n_neighbors), training.copies
        index = training.once("index", lambda: Index(training.points))
        k = max(self.n_neighbors_, training.min_neighbors)
        name = type(self).__name__
        training.refuse_over(MAX_EDGES // min(k, len(index)), f"{name} with {k:,} neighbours")
        if not index.tree:
            training.refuse_over(
                MAX_ROWS_WITHOUT_TREE, f"{name} on rows that a tree cannot sort out"
            )
        graph = training.once(
            ("graph", k), lambda: Graph(index, training.copies, k, n_jobs=self.n_jobs)
        )
        self.index_ = graph.index
        return self._learn_graph(graph)

    def _score_points(self, Z: np.ndarray) -> np.ndarray:
        return self._score_graph(Graph(self.index_, self.copies_, self.n_neighbors_, Z))

    def _validate(self) -> None:
        super()._validate()
        require_points(self.index_, self.copies_, self.encoder_.n_features)
        fewest, most = self._k_range
        require(fewest <= self.n_neighbors_ <= min(most, self.copies_.sum() - 1), "n_neighbors")

    def _require_lengths(self, lengths: np.ndarray, what: str, *shape: int) -> None:
        require_bounded(lengths, (*shape, len(self.index_)), what, SMALLEST, 1e110)


def require_points(index: Index, copies: np.ndarray, n_features: int) -> None:
    require(index.points.shape[1] == n_features, "number of features")
    require_bounded(copies, (len(index),), "copies", 1, 2**48)
    require((copies % 1 == 0).all(), "copies")
