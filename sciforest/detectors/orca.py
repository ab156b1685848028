"""The rows farthest, on average, from their neighbours."""

from dataclasses import KW_ONLY

import numpy as np

from sciforest.backends import Backend
from sciforest.core import parameters
from sciforest.detectors.base import Measured
from sciforest.detectors.graph import Graph
from sciforest.detectors.neighbors import NeighborDetector, Neighbors
from sciforest.reference import neighbours
from sciforest.storage.tags import require, stored


@stored("orca")
class MeanDistance(Neighbors):
    cutoff: float = 0.0

    def score_graph(self, graph: Graph, backend: Backend) -> np.ndarray:
        if backend.is_reference:
            k, c = self.n_neighbors, self.cutoff
            return np.array([neighbours.orca(p, D, k, c) for p, D, _ in graph.each_row()])
        means = [distances.mean(axis=1) for distances in graph.row_distances(self.n_neighbors)]
        return np.maximum(np.concatenate(means), self.cutoff)

    def check(self) -> None:
        super().check()
        require(0 <= self.cutoff < np.inf, "cut-off")


@parameters.declared
class ORCA(NeighborDetector):
    """Bay and Schwabacher's distance-based outliers, the baseline of the SCiForest paper.

    The N training rows with the largest mean distance to their k neighbours score that distance,
    and all others tie at `cutoff_`. This is ORCA's result, found by the shared neighbour search
    in place of its pruned loop. It misses a group of more than k anomalies.

    Parameters
    ----------
    n_outliers : int or float
        N, as a count or a share of the rows.

    The other parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import ORCA
    >>> ORCA(2, n_outliers=1, scale=False).fit_score([[0], [1], [3], [10]])
    array([2.5, 2.5, 2.5, 8. ])
    """

    method_name, keeps = "orca", MeanDistance

    n_neighbors: int = 10
    _: KW_ONLY
    n_outliers: int | float = 0.125

    def measure_graph(self, graph: Graph, k: int) -> Measured:
        means = super().measure_graph(graph, k).scores
        rows = np.repeat(means, graph.copies.astype(np.intp))
        if isinstance(self.n_outliers, float):
            share = parameters.number("n_outliers as a share", self.n_outliers, 0, 1)
            N = max(1, int(share * len(rows)))
        else:
            N = parameters.integer("n_outliers", self.n_outliers, 1)
        cutoff = neighbours.cutoff(rows, N)
        kept = MeanDistance(graph.index, graph.copies, k, cutoff)
        return Measured(kept, np.maximum(means, cutoff))

    @property
    def cutoff_(self) -> float:
        return self.kept.cutoff
