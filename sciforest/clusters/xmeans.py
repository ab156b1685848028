"""X-means as a scikit-learn clusterer."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from sciforest import backends
from sciforest.clusters.search import find_clusters
from sciforest.core import parameters


@parameters.declared
class XMeans(ClusterMixin, BaseEstimator):
    """k-means that chooses the number of clusters by BIC.

    From Pelleg and Moore, "X-means: Extending K-means with Efficient Estimation of the Number of
    Clusters". It models clusters as round and equally wide, so it cuts long or curved ones into
    several. Columns are used as they are: standardise those in different units first.

    Parameters
    ----------
    min_clusters, max_clusters : int
        K_min and K_max. There are fewer than K_min only if the rows cannot fill that many.
    max_passes : int
        I_max, the most passes in any one k-means run.
    split_past_refusals : bool
        Keep splitting where BIC refuses, and return the partition with the best global BIC.
        Otherwise stop as the AM_C_IForest paper's Algorithm 1 does, which can leave twenty
        evenly spread blobs as one cluster. Only the default counts a repeated row once.
    random_state : int, RandomState, Generator or None
        Places Algorithm 1's first centroids if `min_clusters` is above 1. Nothing else is random.
    backend : "cython" or "python"
        The compiled k-means, or the readable one.

    Attributes
    ----------
    n_clusters_ : int
    cluster_centers_ : ndarray, clusters x columns
    labels_ : ndarray
        The cluster of each training row.

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sciforest import XMeans
    >>> X, _ = make_blobs(300, centers=[[0, 0], [10, 0], [0, 10]], random_state=0)
    >>> XMeans().fit(X).n_clusters_
    3
    """

    _: KW_ONLY
    min_clusters: int = 1
    max_clusters: int = 32
    max_passes: int = 20
    split_past_refusals: bool = True
    random_state: Any = None
    backend: str = "cython"

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """Algorithm 1 of the AM_C_IForest paper. Other parameters may be given."""
        return cls(split_past_refusals=False).set_params(**settings)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the rows of X, which must be finite numbers. `y` is ignored."""
        K_min = parameters.integer("min_clusters", self.min_clusters, 1)
        K_max = parameters.integer("max_clusters", self.max_clusters, K_min)
        I_max = parameters.integer("max_passes", self.max_passes, 1)
        past_refusals = parameters.flag("split_past_refusals", self.split_past_refusals)
        backend = backends.named(parameters.choice("backend", self.backend, "cython", "python"))
        seed = parameters.seed(self.random_state)
        X = validate_data(self, X, dtype=np.float64, order="C", ensure_min_samples=K_min)
        # One shift and one power of two keep the geometry, and keep squares from overflowing.
        self._origin = X[0] / 2
        self._exponent = -np.frexp(np.abs(X / 2 - self._origin).max())[1]
        D = self._normalised(X)
        informative = _without_repeats(D, K_max) if past_refusals else D
        _, self._mu = find_clusters(
            informative, K_min, K_max, I_max, past_refusals, seed, backend.k_means
        )
        if informative is not D:
            self._mu = backend.k_means(D, self._mu, I_max).mu
        used, self.labels_ = np.unique(backend.nearest(D, self._mu), return_inverse=True)
        self._mu = self._mu[used]
        self.cluster_centers_ = (np.ldexp(self._mu, -self._exponent) + self._origin) * 2
        self.n_clusters_ = len(self._mu)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The nearest cluster of each row."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return backends.named(self.backend).nearest(self._normalised(X), self._mu)

    def _normalised(self, X: np.ndarray) -> np.ndarray:
        return np.ldexp(X / 2 - self._origin, self._exponent)


def _without_repeats(D: np.ndarray, K_max: int) -> np.ndarray:
    """Copies have no spread, so BIC would pay for any split that gives them a cluster."""
    first = np.unique((D + 0.0).view(f"V{D.itemsize * D.shape[1]}"), return_index=True)[1]
    return D[np.sort(first)] if K_max < len(first) < len(D) else D
