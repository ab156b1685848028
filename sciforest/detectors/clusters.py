"""Scores from k-means clusters: the distance to a centroid, plain or relative."""

from dataclasses import KW_ONLY
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.cluster import KMeans, kmeans_plusplus

from sciforest._kernels import load
from sciforest.backends import Backend
from sciforest.core import parameters
from sciforest.data.table import golden_rows
from sciforest.detectors.base import Measure, Measured, ScaledDetector
from sciforest.detectors.index import Found, Index
from sciforest.detectors.training import SMALLEST, Training, require_bounded
from sciforest.reference import clusters
from sciforest.storage.tags import stored

_SEED_ROWS = 512
_WARM_ROWS, _WARM_PASSES = 1024, 20


@stored("kmeans")
class Centroids(Measure):
    centroids: Index

    @property
    def n_features(self) -> int:
        return self.centroids.points.shape[1]

    def score(self, Z: np.ndarray, backend: Backend) -> np.ndarray:
        if backend.is_reference:
            return np.array([self.by_reference(p) for p in Z])
        return self.relative(*(part[:, 0] for part in self.centroids.search(Z, 1)))

    def by_reference(self, p: np.ndarray) -> float:
        return clusters.kmeans_outlier(p, self.centroids.points)

    def relative(self, cluster: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return distance


@stored("ldcof")
class SpreadCentroids(Centroids):
    spreads: np.ndarray

    def by_reference(self, p: np.ndarray) -> float:
        return clusters.ldcof(p, self.centroids.points, self.spreads)

    def relative(self, cluster: np.ndarray, distance: np.ndarray) -> np.ndarray:
        return distance / self.spreads[cluster]

    def check(self) -> None:
        require_bounded(self.spreads, (len(self.centroids),), "spreads", SMALLEST, 1e110)


@parameters.declared
class KMeansOutlier(ScaledDetector):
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

    method_name = "kmeans"

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    tol: float = 1e-3
    random_state: Any = None

    def rows_needed(self) -> int:
        return max(3, parameters.integer("n_clusters", self.n_clusters, 1) + 1)

    def _smallest_cluster(self, n_rows: int) -> float:
        return 2

    def measure(self, training: Training) -> Measured:
        centroids, own = self._clusters(training)
        sizes = np.bincount(own.points[:, 0], training.copies, len(centroids))
        least = self._smallest_cluster(len(training.point_of_row))
        large = sizes >= min(least, sizes.max())
        index, member = Index(centroids[large]), large[own.points[:, 0]]
        cluster, distance = (large.cumsum() - 1)[own.points[:, 0]], own.distances[:, 0].copy()
        moved = index.search(training.points[~member], 1)
        cluster[~member], distance[~member] = moved.points[:, 0], moved.distances[:, 0]
        if self.engine.is_reference:  # the search above then serves only the threshold
            kept = self._keep_by_reference(training, centroids, least)
            scores = kept.score(training.points, self.engine)
        else:
            kept = self._keep(index, cluster[member], distance[member])
            scores = kept.relative(cluster, distance)
        # Without one of its c rows, a centroid lies c / (c - 1) times as far from it.
        stretch = 1 / np.maximum(sizes[large] - 1, 1)
        return Measured(
            kept, scores, lambda at: scores[at] * (1 + member[at] * stretch[cluster[at]])
        )

    def _keep(self, centroids: Index, cluster: np.ndarray, distance: np.ndarray) -> Centroids:
        """From the large clusters' centroids and members."""
        return Centroids(centroids)

    def _keep_by_reference(self, training: Training, mu: np.ndarray, least: float) -> Centroids:
        large = clusters.large_clusters(training.points, training.copies, mu, least)
        return Centroids(Index(mu[large]))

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
        settings = int(self.n_clusters), init, tol, seed, self.engine.is_reference
        return training.once(("k-means", settings), partial(_k_means, training, *settings))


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

    method_name = "ldcof"

    def _smallest_cluster(self, n_rows: int) -> float:
        return max(2, 0.1 * n_rows / self.n_clusters)

    def _keep(self, centroids: Index, cluster: np.ndarray, distance: np.ndarray) -> Centroids:
        sizes = np.bincount(cluster)
        spreads = np.bincount(cluster, distance) / sizes
        # Copies of one row have no spread of their own, so they borrow the others'.
        borrowed = spreads[sizes > 1].mean() if (sizes > 1).any() else 1
        return SpreadCentroids(centroids, np.where(sizes > 1, spreads, borrowed).clip(SMALLEST))

    def _keep_by_reference(self, training: Training, mu: np.ndarray, least: float) -> Centroids:
        large = clusters.large_clusters(training.points, training.copies, mu, least)
        spreads = clusters.distance_avg(training.points, mu, large)
        return SpreadCentroids(Index(mu[large]), spreads.clip(SMALLEST))


def _k_means(
    training: Training, K: int, init: str | tuple[int, ...], tol: float, seed: int, plain: bool
) -> tuple[np.ndarray, Found]:
    """The centroids, and each point's nearest."""
    centroids = points = training.points
    if len(points) > K:
        copies = training.copies
        with config_context(assume_finite=True, skip_parameter_validation=True):
            if init == "k-means++":
                start = _seeds(training, K, seed)
            elif init == "random":  # the rows that scikit-learn would draw
                shares = copies / copies.sum()
                start = points[np.random.RandomState(seed).choice(len(points), K, False, shares)]
            else:
                start = points[training.point_of_row[np.array(init)]]
            if plain:
                centroids = clusters.lloyd(points, copies, start, tol)
            else:
                mean = np.ones(len(points)) @ points / len(points)
                variance = np.vdot(points, points) / points.size - mean @ mean / len(mean)
                least_move = tol * variance
                centroids = load().k_means(points, start, clusters.PASSES, copies, least_move)[1]
            if len(centroids) < K:  # a cluster emptied, which the kernel cannot mend
                model = KMeans(K, init=start, n_init=1, tol=tol)
                centroids = model.fit(points, sample_weight=copies).cluster_centers_
    return centroids, Index(centroids).search(points, 1)


def _seeds(training: Training, K: int, seed: int) -> np.ndarray:
    """k-means++ and some passes on a sample, which leaves the whole table fewer passes to make."""
    points, copies = training.points, training.copies
    rows = golden_rows(len(points), max(_SEED_ROWS, 16 * K))
    if isinstance(rows, np.ndarray):
        # A pile must not be missed. Only a stable sort breaks ties alike on every processor.
        rows = np.union1d(rows, np.argsort(copies, kind="stable")[-K:])
    seeds = kmeans_plusplus(points[rows], K, sample_weight=copies[rows], random_state=seed)[0]
    if len(points) < 3 * _WARM_ROWS:
        return seeds
    sample = training.point_of_row[golden_rows(len(training.point_of_row), _WARM_ROWS)]
    # With the seeds among the rows, no cluster starts empty.
    moved = load().k_means(np.vstack([points[sample], seeds]), seeds, _WARM_PASSES)[1]
    return moved if len(moved) == K else seeds
