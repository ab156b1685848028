"""In-degree in the nearest-neighbour graph."""

import numpy as np

from sciforest.core.storage import storable
from sciforest.detectors.base import ALARM_BUDGET
from sciforest.detectors.graph import TIE, Graph
from sciforest.detectors.neighbors import NeighborDetector
from sciforest.detectors.training import SMALLEST


@storable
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

    radii_: np.ndarray

    def _learn_graph(self, graph: Graph) -> np.ndarray:
        self.radii_ = np.maximum(graph.radii(self.n_neighbors_), SMALLEST)
        degrees = np.full(len(self.radii_), -1.0)  # each row lies within its own radius
        for near in graph.neighbourhoods(self.n_neighbors_):
            np.add.at(degrees, near.points, self.copies_[near.rows].repeat(near.sizes))
        return 0 - degrees / self.n_neighbors_

    def _score_points(self, Z: np.ndarray) -> np.ndarray:
        return 0 - self.index_.covering(Z, TIE * self.radii_, self.copies_) / self.n_neighbors_

    def _score_graph(self, graph: Graph) -> np.ndarray:
        return self._score_points(graph.X)

    def _fence(self, scores: np.ndarray) -> float:
        # No score passes 0, so a fence there flags nothing. That is right only if 0 is common.
        if np.mean(scores == 0) > 1.5 * ALARM_BUDGET:
            return 0.0
        return min(super()._fence(scores), -0.5 / self.n_neighbors_)

    def _validate(self) -> None:
        super()._validate()
        self._require_lengths(self.radii_, "radii")
