"""The distance to the k-th nearest neighbour."""

import numpy as np

from sciforest.backends import Backend
from sciforest.detectors.graph import Graph
from sciforest.detectors.neighbors import NeighborDetector, Neighbors
from sciforest.reference.neighbours import knn
from sciforest.storage.tags import stored


@stored("knn")
class KthDistance(Neighbors):
    def score_graph(self, graph: Graph, backend: Backend) -> np.ndarray:
        if backend.is_reference:
            return np.array([knn(p, D, self.n_neighbors) for p, D, _ in graph.each_row()])
        blocks = graph.row_distances(self.n_neighbors)
        return np.concatenate([distances[:, -1].copy() for distances in blocks])


class KNN(NeighborDetector):
    """Ramaswamy, Rastogi and Shim, "Efficient Algorithms for Mining Outliers from Large Data Sets".

    The score is the distance to the k-th nearest training row. It misses a group of more than k
    anomalies, and ranks all of a sparse normal cluster above a dense one's outliers.

    Parameters
    ----------
    n_neighbors : int
        k. A training row is not its own neighbour.
    scale : bool
        Divide each column by its standard deviation. False gives the textbook form.
    contamination : float or "auto"
        The share of training rows to flag, or "auto" for 1% of ordinary rows and any far cluster.
    n_jobs : int or None
        Threads. None means one, and -1 all.
    backend : "cython" or "python"
        Run the fast code, or the definition in `sciforest.reference`.

    Examples
    --------
    >>> from sciforest.detectors import KNN
    >>> KNN(2, scale=False).fit_score([[0], [1], [3], [10]])
    array([3., 2., 3., 9.])
    """

    method_name, keeps = "knn", KthDistance
