"""The connectivity-based outlier factor."""

import numpy as np

from sciforest.backends import Backend
from sciforest.detectors.base import Measured
from sciforest.detectors.graph import Graph
from sciforest.detectors.neighbors import (
    MAX_PAIRED_NEIGHBORS,
    NeighborDetector,
    Neighbors,
    over_pairs,
)
from sciforest.detectors.training import SMALLEST
from sciforest.storage.tags import stored


@stored("cof")
class Chains(Neighbors):
    k_range = 1, MAX_PAIRED_NEIGHBORS

    chains: np.ndarray  # each training point's average chaining distance

    def score_graph(self, graph: Graph, backend: Backend) -> np.ndarray:
        near = graph.nearest(self.n_neighbors)
        return over_pairs(backend.chaining_distances, graph, near) / self.chains[near].mean(axis=1)

    def check(self) -> None:
        super().check()
        self.require_lengths(self.chains, "chaining distances")


class COF(NeighborDetector):
    """The connectivity-based outlier factor of Tang, Chen, Fu and Cheung (2002).

    The score is the row's chaining distance over the mean of its k distinct neighbours': about 1
    on a line or in a cluster, however sparse. A few anomalies close together hide each other.
    The parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import COF
    >>> COF(2, scale=False).fit_score([[0], [1], [3], [10]]).round(2)
    array([0.89, 0.89, 1.25, 3.56])
    """

    method_name, keeps = "cof", Chains

    def measure_graph(self, graph: Graph, k: int) -> Measured:
        near = graph.nearest(k)
        chains = np.maximum(over_pairs(self.engine.chaining_distances, graph, near), SMALLEST)
        kept = Chains(graph.index, graph.copies, k, chains)
        return Measured(kept, chains / chains[near].mean(axis=1))
