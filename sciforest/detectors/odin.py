"""In-degree in the nearest-neighbour graph."""

import numpy as np

from sciforest.backends import Backend
from sciforest.core.thresholds import Calibration
from sciforest.detectors.base import Measured
from sciforest.detectors.graph import Graph
from sciforest.detectors.neighbors import NeighborDetector, Neighbors
from sciforest.detectors.training import SMALLEST
from sciforest.reference.neighbours import TIE, odin
from sciforest.storage.tags import require, stored

_MOST_TIED = 0.04


@stored("odin")
class InDegree(Neighbors):
    radii: np.ndarray
    tie: float = TIE

    def score(self, Z: np.ndarray, backend: Backend) -> np.ndarray:
        if backend.is_reference:
            return super().score(Z, backend)
        return 0 - self.index.covering(Z, self.tie * self.radii, self.copies) / self.n_neighbors

    def score_graph(self, graph: Graph, backend: Backend) -> np.ndarray:
        if backend.is_reference:
            k, r = self.n_neighbors, self.radii
            return np.array([odin(p, D, k, r[at], self.tie) for p, D, at in graph.each_row()])
        # Only the training points' own graph gets here.
        degrees = np.full(len(self.radii), -1.0)  # each row lies within its own radius
        for near in graph.neighbourhoods(self.n_neighbors, self.tie):
            np.add.at(degrees, near.points, self.copies[near.rows].repeat(near.sizes))
        return 0 - degrees / self.n_neighbors

    def threshold(self, calibration: Calibration) -> float:
        """No score is above 0, so rows that tie there are flagged unless they are commonplace."""
        usual, is_rare = calibration.threshold(), calibration.p_values(np.zeros(1)) <= _MOST_TIED
        return -0.5 / self.n_neighbors if usual >= 0 and is_rare else usual

    def check(self) -> None:
        super().check()
        self.require_lengths(self.radii, "radii")
        require(1 <= self.tie < 1.01, "tie")


class ODIN(NeighborDetector):
    """Hautamäki, Kärkkäinen and Fränti, "Outlier Detection Using k-Nearest Neighbour Graph".

    The score is minus the number of training rows that have the row as a neighbour, over k. All
    rows that are nobody's neighbour tie at 0, however far out, and with many columns or a small
    k that is many rows. The parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import ODIN
    >>> ODIN(2, scale=False).fit_score([[0], [1], [3], [10]])
    array([-1. , -1.5, -1.5,  0. ])
    """

    method_name, keeps = "odin", InDegree

    def measure_graph(self, graph: Graph, k: int) -> Measured:
        radii = np.maximum(graph.radii(k, self.engine), SMALLEST)
        kept = InDegree(graph.index, graph.copies, k, radii)
        return Measured(kept, kept.score_graph(graph, self.engine))
