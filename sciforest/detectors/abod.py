"""The angle-based outlier factor, over all rows or over the nearest."""

import numpy as np

from sciforest.backends import Backend, threads
from sciforest.detectors.base import Measured, ScaledDetector
from sciforest.detectors.graph import Graph
from sciforest.detectors.index import Index
from sciforest.detectors.neighbors import (
    MAX_PAIRED_NEIGHBORS,
    KeptPoints,
    NeighborDetector,
    Neighbors,
    over_pairs,
)
from sciforest.detectors.training import Training
from sciforest.storage.tags import require, stored

MAX_ROWS = 20_000
_HIGHEST = -np.log(np.finfo(float).tiny)  # the score where the angles do not vary at all


@stored("abod")
class AllAngles(KeptPoints):
    def score(self, Z: np.ndarray, backend: Backend, n_jobs: int | None = None) -> np.ndarray:
        points, copies = self.index.points, self.copies
        # A block shares the distances between points, which cost more the wider they are.
        blocks = threads.pieces(len(Z), min(32 + points.shape[1], 256))
        logs = threads.run(lambda block: backend.log_abof(Z[block], points, copies), blocks, n_jobs)
        return np.minimum(-np.concatenate(logs), _HIGHEST)

    def check(self) -> None:
        super().check()
        require(len(self.index) <= MAX_ROWS, "number of points")


@stored("fastabod")
class NearAngles(Neighbors):
    k_range = 3, MAX_PAIRED_NEIGHBORS

    def score_graph(self, graph: Graph, backend: Backend) -> np.ndarray:
        return self._among(graph.nearest(self.n_neighbors), graph, backend)

    def score(self, Z: np.ndarray, backend: Backend) -> np.ndarray:
        # A training point equal to the row makes no angle, so the next one takes its place.
        k = min(self.n_neighbors, len(self.index) - 1)
        graph = Graph(self.index, self.copies, k + 1, Z)
        neighbours = graph.nearest(k + 1)
        if neighbours.shape[1] > max(k, 1):
            equal = graph.radii(1, backend)[:, None] == 0
            neighbours = np.where(equal, neighbours[:, 1:], neighbours[:, :-1])
        return self._among(neighbours, graph, backend)

    def _among(self, neighbours: np.ndarray, graph: Graph, backend: Backend) -> np.ndarray:
        return np.minimum(-over_pairs(backend.log_abof_among, graph, neighbours), _HIGHEST)


class ABOD(ScaledDetector):
    """Kriegel, Schubert and Zimek, "Angle-Based Outlier Detection in High-dimensional Data".

    The score is -ln ABOF, where ABOF is the variance of the angles at the row between all pairs
    of training rows, weighted toward near ones. Two anomalies close together hide each other.
    Fitting takes cubic time, and is refused past 20,000 distinct rows. The parameters are those
    of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import ABOD
    >>> ABOD().fit_score([[0, 0], [0, 1], [1, 0], [1, 1], [5, 5]]).argmax()
    np.int64(4)
    """

    method_name, row_budget = "abod", 1000

    def rows_needed(self) -> int:
        return 4

    def measure(self, training: Training) -> Measured:
        training.refuse_over(MAX_ROWS, "ABOD")
        kept = AllAngles(Index(training.points), training.copies)
        return Measured(kept, kept.score(training.points, self.engine, self.n_jobs))


class FastABOD(NeighborDetector):
    """`ABOD` over each row's k nearest distinct neighbours only.

    One pair has no variance, so k must be at least 3. The parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import FastABOD
    >>> FastABOD(3).fit_score([[0, 0], [0, 1], [1, 0], [1, 1], [5, 5]]).argmax()
    np.int64(4)
    """

    method_name, keeps = "fastabod", NearAngles
