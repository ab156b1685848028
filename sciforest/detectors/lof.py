"""The local outlier factor."""

import numpy as np

from sciforest.core import parameters
from sciforest.core.storage import require, storable
from sciforest.detectors.graph import Graph, Neighbourhoods
from sciforest.detectors.neighbors import NeighborDetector
from sciforest.detectors.training import SMALLEST


@storable
class LOF(NeighborDetector):
    """Breunig, Kriegel, Ng and Sander, "LOF: Identifying Density-Based Local Outliers".

    The score is the neighbours' mean density over the row's own: about 1 inside a cluster. A
    neighbourhood reaches to the k-th distinct row and includes ties, so repeated rows never make
    a density infinite. A group of more than k anomalies looks like a cluster.

    Parameters
    ----------
    min_neighbors : int or None
        If given, score by LOF-UB: the highest factor for any k from this up to `n_neighbors`.

    The other parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import LOF
    >>> LOF(1, scale=False).fit_score([[0], [1], [3], [10]])
    array([1. , 1. , 2. , 3.5])
    """

    # Each has one row for every k, from `n_neighbors_` down.
    radii_: np.ndarray
    reaches_: np.ndarray  # mean reachability distances: 1 / density

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        min_neighbors: int | None = None,
        scale: bool = True,
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, scale=scale, contamination=contamination, n_jobs=n_jobs)
        self.min_neighbors = min_neighbors

    def _learn_graph(self, graph: Graph) -> np.ndarray:
        lowest = highest = self.n_neighbors_
        if self.min_neighbors is not None:
            lowest = parameters.integer("min_neighbors", self.min_neighbors, 1)
        if lowest > highest:
            raise ValueError(f"min_neighbors is {lowest}, above n_neighbors, which is {highest}")
        ks = range(highest, lowest - 1, -1)
        self.radii_ = np.maximum([graph.radii(k) for k in ks], SMALLEST)
        self.reaches_ = np.empty_like(self.radii_)
        for k, radii, reaches in zip(ks, self.radii_, self.reaches_, strict=True):
            for near in graph.neighbourhoods(k):
                reaches[near.rows] = _mean_reach(near, radii)
        return self._score_graph(graph)

    def _score_graph(self, graph: Graph) -> np.ndarray:
        scores = np.zeros(len(graph.X))
        for step, (radii, reaches) in enumerate(zip(self.radii_, self.reaches_, strict=True)):
            for near in graph.neighbourhoods(self.n_neighbors_ - step):
                factors = _mean_reach(near, radii) * near.mean(1 / reaches[near.points])
                scores[near.rows] = np.maximum(scores[near.rows], factors)
        return scores

    def _validate(self) -> None:
        super()._validate()
        require(len(self.radii_) <= self.n_neighbors_, "range of k")
        self._require_lengths(self.radii_, "radii", len(self.radii_))
        self._require_lengths(self.reaches_, "reachability distances", len(self.radii_))


def _mean_reach(near: Neighbourhoods, radii: np.ndarray) -> np.ndarray:
    return np.maximum(near.mean(np.maximum(near.distances, radii[near.points])), SMALLEST)
