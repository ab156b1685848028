"""The local outlier factor."""

from dataclasses import KW_ONLY

import numpy as np

from sciforest.backends import Backend
from sciforest.core import parameters
from sciforest.detectors.base import Measured
from sciforest.detectors.graph import Graph, Neighbourhoods
from sciforest.detectors.neighbors import NeighborDetector, Neighbors
from sciforest.detectors.training import SMALLEST
from sciforest.reference.neighbours import TIE, lof, lrd
from sciforest.storage.tags import require, stored


@stored("lof")
class Densities(Neighbors):
    # Each has one row for every k, from `n_neighbors` down.
    radii: np.ndarray
    reaches: np.ndarray  # mean reachability distances: 1 / density
    tie: float = TIE

    def score_graph(self, graph: Graph, backend: Backend) -> np.ndarray:
        scores = np.zeros(len(graph.X))
        for step, (radii, reaches) in enumerate(zip(self.radii, self.reaches, strict=True)):
            k = self.n_neighbors - step
            if backend.is_reference:
                r = graph.radii(k, backend)
                for i, (p, D, at) in enumerate(graph.each_row()):
                    factor = lof(p, D, r[i], radii[at], 1 / reaches[at], self.tie)
                    scores[i] = max(scores[i], factor)
                continue
            for near in graph.neighbourhoods(k, self.tie):
                factors = _mean_reach(near, radii) * near.mean(1 / reaches[near.points])
                scores[near.rows] = np.maximum(scores[near.rows], factors)
        return scores

    def check(self) -> None:
        super().check()
        require(len(self.radii) <= self.n_neighbors and 1 <= self.tie < 1.01, "neighbourhoods")
        self.require_lengths(self.radii, "radii", len(self.radii))
        self.require_lengths(self.reaches, "reachability distances", len(self.radii))


@parameters.declared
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

    method_name, keeps = "lof", Densities

    _: KW_ONLY
    min_neighbors: int | None = None

    def measure_graph(self, graph: Graph, k: int) -> Measured:
        lowest = highest = k
        if self.min_neighbors is not None:
            lowest = parameters.integer("min_neighbors", self.min_neighbors, 1)
        if lowest > highest:
            raise ValueError(f"min_neighbors is {lowest}, above n_neighbors, which is {highest}")
        ks = range(highest, lowest - 1, -1)
        radii = np.maximum([graph.radii(k, self.engine) for k in ks], SMALLEST)
        reaches = np.empty_like(radii)
        for step, k in enumerate(ks):
            if self.engine.is_reference:
                for i, (p, D, at) in enumerate(graph.each_row()):
                    reaches[step, i] = max(1 / lrd(p, D, radii[step, i], radii[step, at]), SMALLEST)
                continue
            for near in graph.neighbourhoods(k, TIE):
                reaches[step, near.rows] = _mean_reach(near, radii[step])
        kept = Densities(graph.index, graph.copies, highest, radii, reaches)
        return Measured(kept, kept.score_graph(graph, self.engine))


def _mean_reach(near: Neighbourhoods, radii: np.ndarray) -> np.ndarray:
    return np.maximum(near.mean(np.maximum(near.distances, radii[near.points])), SMALLEST)
