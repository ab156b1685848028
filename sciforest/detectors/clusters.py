"""Scores from k-means clusters: the distance to a centroid, plain or relative."""

from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.cluster import KMeans, kmeans_plusplus

from sciforest.core import parameters
from sciforest.core.kernels import kernel
from sciforest.core.storage import require, storable
from sciforest.core.tables import spread_rows
from sciforest.detectors.base import PointDetector
from sciforest.detectors.index import Found, Index
from sciforest.detectors.training import SMALLEST, Training, require_bounded

_SEED_ROWS = 512
_WARM_ROWS, _WARM_PASSES = 1024, 20


@storable
class KMeansOutlier(PointDetector):
    """The distance to the nearest k-means centroid.

    A cluster of one row is dropped, or the farthest outliers would score 0. Two or more anomalies
    can still win a centroid and hide there; `LDCOF` guards against that.

    Parameters
    ----------
    n_clusters : int
        K; at most the number of distinct rows is used.
    init : "k-means++", "random" or array
        How the centroids start, or the K rows that they start at, numbered from 0.
    tol : float
        Stop when the centroids move less than this, as in scikit-learn. With 0, run until no row
        changes cluster, or for 300 passes.
    random_state : int, Generator, RandomState or None
        Seeds the start.

    The other parameters are those of `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import KMeansOutlier
    >>> KMeansOutlier(2, scale=False, random_state=0).fit_score([[0], [2], [20], [26]])
    array([1., 1., 3., 3.])
    """

    centroids_: Index

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        tol: float = 1e-3,
        scale: bool = True,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.tol = tol
        self.scale = scale
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _rows_needed(self) -> int:
        return max(3, parameters.integer("n_clusters", self.n_clusters, 1) + 1)

    def _smallest_cluster(self, n_rows: int) -> float:
        return 2

    def _learn(self, training: Training) -> np.ndarray:
        member, nearest = self._keep_large_clusters(training)
        cluster, distance = (part[:, 0] for part in nearest)
        scores = self._learn_distances(member, cluster, distance)
        # Without one of its c rows, a centroid lies c / (c - 1) times as far from it.
        sizes = np.bincount(cluster, training.copies * member)
        stretch = 1 / np.maximum(sizes - 1, 1)
        self._allow_for_new_rows(
            training, lambda at: scores[at] * (1 + member[at] * stretch[cluster[at]])
        )
        return scores

    def _learn_distances(
        self, member: np.ndarray, cluster: np.ndarray, distance: np.ndarray
    ) -> np.ndarray:
        return distance

    def _keep_large_clusters(self, training: Training) -> tuple[np.ndarray, Found]:
        """Returns whether each point is in a large cluster, and its nearest large centroid."""
        centroids, own = self._clusters(training)
        sizes = np.bincount(own.points[:, 0], training.copies, len(centroids))
        large = sizes >= min(self._smallest_cluster(len(training.point_of_row)), sizes.max())
        self.centroids_ = Index(centroids[large])
        member = large[own.points[:, 0]]
        nearest = Found((large.cumsum() - 1)[own.points], own.distances.copy())
        moved = self.centroids_.search(training.points[~member], 1)
        nearest.points[~member], nearest.distances[~member] = moved
        return member, nearest

    def _clusters(self, training: Training) -> tuple[np.ndarray, Found]:
        tol = parameters.number("tol", self.tol, 0, 1, closed=True)
        seed = parameters.seed(self.random_state) % 2**32
        if isinstance(self.init, str):
            init = parameters.choice("init", self.init, "k-means++", "random")
        else:
            init, n = tuple(np.ravel(self.init).tolist()), len(training.point_of_row)
            valid = all(isinstance(row, Integral) and row in range(n) for row in init)
            if not valid or len(init) != self.n_clusters:
                raise ValueError(f"init must list {self.n_clusters} row numbers below {n}")
        settings = int(self.n_clusters), init, tol, seed
        return training.once(("k-means", settings), partial(_k_means, training, *settings))

    def _score_points(self, Z: np.ndarray) -> np.ndarray:
        return self.centroids_.search(Z, 1).distances[:, 0]

    def _validate(self) -> None:
        super()._validate()
        require(self.centroids_.points.shape[1] == self.encoder_.n_features, "number of features")


@storable
class LDCOF(KMeansOutlier):
    """Amer and Goldstein's local density cluster-based outlier factor (2012).

    The score is the distance to the nearest large cluster's centroid, over the mean distance of
    that cluster's distinct rows. A cluster is large from a tenth of the mean size, so a group of
    anomalies of that size hides. The parameters are those of `KMeansOutlier`.

    Examples
    --------
    >>> from sciforest.detectors import LDCOF
    >>> model = LDCOF(2, scale=False, random_state=0).fit([[0], [2], [20], [26]])
    >>> model.anomaly_score([[7], [29]])
    array([6., 2.])
    """

    spreads_: np.ndarray

    def _smallest_cluster(self, n_rows: int) -> float:
        return max(2, 0.1 * n_rows / self.n_clusters)

    def _learn_distances(
        self, member: np.ndarray, cluster: np.ndarray, distance: np.ndarray
    ) -> np.ndarray:
        sizes = np.bincount(cluster[member])
        spreads = np.bincount(cluster[member], distance[member]) / sizes
        # Copies of one row have no spread of their own, so they borrow the others'.
        borrowed = spreads[sizes > 1].mean() if (sizes > 1).any() else 1
        self.spreads_ = np.maximum(np.where(sizes > 1, spreads, borrowed), SMALLEST)
        return distance / self.spreads_[cluster]

    def _score_points(self, Z: np.ndarray) -> np.ndarray:
        cluster, distance = self.centroids_.search(Z, 1)
        return (distance / self.spreads_[cluster])[:, 0]

    def _validate(self) -> None:
        super()._validate()
        require_bounded(self.spreads_, (len(self.centroids_),), "spreads", SMALLEST, 1e110)


def _k_means(
    training: Training, K: int, init: str | tuple[int, ...], tol: float, seed: int
) -> tuple[np.ndarray, Found]:
    """The centroids, and each point's nearest."""
    centroids = points = training.points
    if len(points) > K:
        with config_context(assume_finite=True, skip_parameter_validation=True):
            if isinstance(init, str):
                start = _seeds(training, K, seed) if init == "k-means++" else init
            else:
                start = points[training.point_of_row[list(init)]]
            model = KMeans(K, init=start, n_init=1, tol=tol, random_state=seed)
            centroids = model.fit(points, sample_weight=training.copies).cluster_centers_
    return centroids, Index(centroids).search(points, 1)


def _seeds(training: Training, K: int, seed: int) -> np.ndarray:
    """k-means++ and some passes on a sample, which leaves the whole table fewer passes to make."""
    points, copies = training.points, training.copies
    rows = spread_rows(len(points), max(_SEED_ROWS, 16 * K))
    if isinstance(rows, np.ndarray):
        rows = np.union1d(rows, np.argpartition(copies, -K)[-K:])  # a pile must not be missed
    seeds = kmeans_plusplus(points[rows], K, sample_weight=copies[rows], random_state=seed)[0]
    if len(points) < 3 * _WARM_ROWS:
        return seeds
    sample = training.point_of_row[spread_rows(len(training.point_of_row), _WARM_ROWS)]
    # With the seeds among the rows, no cluster starts empty.
    moved = kernel("_kmeans").k_means(np.vstack([points[sample], seeds]), seeds, _WARM_PASSES)[1]
    return moved if len(moved) == K else seeds
