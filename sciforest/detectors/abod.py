"""The angle-based outlier factor, over all rows or over the nearest."""

import numpy as np

from sciforest.core import parameters, threads
from sciforest.core.kernels import kernel
from sciforest.core.storage import require, storable
from sciforest.detectors.base import PointDetector
from sciforest.detectors.graph import Graph
from sciforest.detectors.index import Index
from sciforest.detectors.neighbors import require_points
from sciforest.detectors.pairs import MAX_NEIGHBORS, PairDetector
from sciforest.detectors.training import Training
from sciforest.reference.abod import abof

MAX_ROWS = 20_000
_HIGHEST = -np.log(np.finfo(float).tiny)  # the score where the angles do not vary at all


@storable
class ABOD(PointDetector):
    """Kriegel, Schubert and Zimek, "Angle-Based Outlier Detection in High-dimensional Data".

    The score is -ln ABOF, where ABOF is the variance of the angles at the row between all pairs
    of training rows, weighted toward near ones. Two anomalies close together hide each other.
    Fitting takes cubic time, and is refused past 20,000 distinct rows. The parameters are those
    of `COF`.

    Examples
    --------
    >>> from sciforest.detectors import ABOD
    >>> ABOD().fit_score([[0, 0], [0, 1], [1, 0], [1, 1], [5, 5]]).argmax()
    np.int64(4)
    """

    row_budget = 1000
    index_: Index
    copies_: np.ndarray

    def __init__(
        self,
        *,
        scale: bool = True,
        contamination: float | str = "auto",
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.scale = scale
        self.contamination = contamination
        self.n_jobs = n_jobs
        self.backend = backend

    def _rows_needed(self) -> int:
        return 4

    def _learn(self, training: Training) -> np.ndarray:
        training.refuse_over(MAX_ROWS, "ABOD")
        self.index_, self.copies_ = Index(training.points), training.copies
        return self._score_points(training.points, self.n_jobs)

    def _score_points(self, Z: np.ndarray, n_jobs: int | None = None) -> np.ndarray:
        points, copies = self.index_.points, self.copies_
        if parameters.choice("backend", self.backend, "cython", "python") == "python":
            rows = points.repeat(copies.astype(np.intp), axis=0)
            return _scores(_log([abof(x, rows) for x in Z]))
        log_abof = kernel("_pairs").log_abof
        # A block shares the distances between points, which cost more the wider they are.
        blocks = threads.pieces(len(Z), min(32 + points.shape[1], 256))
        logs = threads.run(lambda block: log_abof(Z[block], points, copies), blocks, n_jobs)
        return _scores(np.concatenate(logs))

    def _validate(self) -> None:
        super()._validate()
        require_points(self.index_, self.copies_, self.encoder_.n_features)
        require(len(self.index_) <= MAX_ROWS, "number of points")


@storable
class FastABOD(PairDetector):
    """`ABOD` over each row's k nearest distinct neighbours only.

    One pair has no variance, so k must be at least 3. The parameters are those of `COF`.

    Examples
    --------
    >>> from sciforest.detectors import FastABOD
    >>> FastABOD(3).fit_score([[0, 0], [0, 1], [1, 0], [1, 1], [5, 5]]).argmax()
    np.int64(4)
    """

    _k_range = (3, MAX_NEIGHBORS)

    def _by_kernel(self, X: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        return kernel("_pairs").log_abof_among(X, self.index_.points, neighbours)

    def _by_reference(self, X: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        return _log(list(map(abof, X, self.index_.points[neighbours])))

    def _score_graph(self, graph: Graph) -> np.ndarray:
        return _scores(self._measure(graph, graph.nearest(self.n_neighbors_)))

    def _score_points(self, Z: np.ndarray) -> np.ndarray:
        # A training point equal to the row makes no angle, so the next one takes its place.
        k = min(self.n_neighbors_, len(self.index_) - 1)
        graph = Graph(self.index_, self.copies_, k + 1, Z)
        neighbours = graph.nearest(k + 1)
        if neighbours.shape[1] > max(k, 1):
            equal = graph.radii(1)[:, None] == 0
            neighbours = np.where(equal, neighbours[:, 1:], neighbours[:, :-1])
        return _scores(self._measure(graph, neighbours))


def _log(factors: list[float]) -> np.ndarray:
    with np.errstate(divide="ignore"):
        return np.log(factors)


def _scores(log_factors: np.ndarray) -> np.ndarray:
    return np.minimum(-log_factors, _HIGHEST)
