"""What the methods that visit every pair of a row's neighbours share."""

from abc import abstractmethod

import numpy as np

from sciforest.core import parameters, threads
from sciforest.detectors.graph import Graph
from sciforest.detectors.neighbors import NeighborDetector

MAX_NEIGHBORS = 2000


class PairDetector(NeighborDetector):
    """A neighbour method with a compiled kernel and a readable twin."""

    _k_range = (1, MAX_NEIGHBORS)

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        scale: bool = True,
        contamination: float | str = "auto",
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        super().__init__(n_neighbors, scale=scale, contamination=contamination, n_jobs=n_jobs)
        self.backend = backend

    @abstractmethod
    def _by_kernel(self, X: np.ndarray, neighbours: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def _by_reference(self, X: np.ndarray, neighbours: np.ndarray) -> np.ndarray: ...

    def _measure(self, graph: Graph, neighbours: np.ndarray) -> np.ndarray:
        """One number for each row of the graph, from the chosen backend."""
        compiled = parameters.choice("backend", self.backend, "cython", "python") == "cython"
        work = self._by_kernel if compiled else self._by_reference
        parts = threads.pieces(len(neighbours), 1 + 2**21 // neighbours.shape[1] ** 2)
        return np.concatenate(
            threads.run(lambda rows: work(graph.X[rows], neighbours[rows]), parts, graph.n_jobs)
        )
