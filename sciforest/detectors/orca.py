"""The rows farthest, on average, from their neighbours."""

import numpy as np

from sciforest.core import parameters
from sciforest.core.storage import require, storable
from sciforest.detectors.graph import Graph
from sciforest.detectors.neighbors import NeighborDetector


@storable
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

    cutoff_: float

    def __init__(
        self,
        n_neighbors: int = 10,
        *,
        n_outliers: int | float = 0.125,
        scale: bool = True,
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(n_neighbors, scale=scale, contamination=contamination, n_jobs=n_jobs)
        self.n_outliers = n_outliers

    def _learn_graph(self, graph: Graph) -> np.ndarray:
        self.cutoff_ = 0.0
        means = self._score_graph(graph)
        rows = np.repeat(means, self.copies_.astype(np.intp))
        if isinstance(self.n_outliers, float):
            share = parameters.number("n_outliers as a share", self.n_outliers, 0, 1)
            N = max(1, int(share * len(rows)))
        else:
            N = parameters.integer("n_outliers", self.n_outliers, 1)
        if len(rows) > N:
            self.cutoff_ = float(np.partition(rows, -N - 1)[-N - 1])
        return np.maximum(means, self.cutoff_)

    def _score_graph(self, graph: Graph) -> np.ndarray:
        means = [distances.mean(axis=1) for distances in graph.row_distances(self.n_neighbors_)]
        return np.maximum(np.concatenate(means), self.cutoff_)

    def _validate(self) -> None:
        super()._validate()
        require(0 <= self.cutoff_ < np.inf, "cut-off")
