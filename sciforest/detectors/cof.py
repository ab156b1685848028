"""The connectivity-based outlier factor."""

import numpy as np

from sciforest.core.kernels import kernel
from sciforest.core.storage import storable
from sciforest.detectors.graph import Graph
from sciforest.detectors.pairs import PairDetector
from sciforest.detectors.training import SMALLEST
from sciforest.reference.cof import chaining_distance


@storable
class COF(PairDetector):
    """The connectivity-based outlier factor of Tang, Chen, Fu and Cheung (2002).

    The score is the row's chaining distance over the mean of its k distinct neighbours': about 1
    on a line or in a cluster, however sparse. A few anomalies close together hide each other.

    Parameters
    ----------
    backend : "cython" or "python"
        Run the compiled kernel or its definition in `sciforest.reference`.

    The other parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import COF
    >>> COF(2, scale=False).fit_score([[0], [1], [3], [10]]).round(2)
    array([0.89, 0.89, 1.25, 3.56])
    """

    chains_: np.ndarray  # each training point's average chaining distance

    def _by_kernel(self, X: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        return kernel("_pairs").chaining_distances(X, self.index_.points, neighbours)

    def _by_reference(self, X: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        return np.array(list(map(chaining_distance, X, self.index_.points[neighbours])))

    def _learn_graph(self, graph: Graph) -> np.ndarray:
        neighbours = graph.nearest(self.n_neighbors_)
        self.chains_ = np.maximum(self._measure(graph, neighbours), SMALLEST)
        return self.chains_ / self.chains_[neighbours].mean(axis=1)

    def _score_graph(self, graph: Graph) -> np.ndarray:
        neighbours = graph.nearest(self.n_neighbors_)
        return self._measure(graph, neighbours) / self.chains_[neighbours].mean(axis=1)

    def _validate(self) -> None:
        super()._validate()
        self._require_lengths(self.chains_, "chaining distances")
