"""AM_C_IForest on a fixed table, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from sciforest.clusters.search import find_clusters, nearest
from sciforest.core import parameters
from sciforest.core.storage import storable
from sciforest.core.tables import Table, spread_rows
from sciforest.forests.attentive import AttentiveDetector
from sciforest.forests.base import subsample_size
from sciforest.forests.clustered import ClusteredForest
from sciforest.reference.am_c_iforest import child_seed, standardise, standardiser

_K_MEANS_PASSES = 20
_WITHIN_RADIUS = 0.99
_LEAST_RADIUS = 0.1  # of the whole sample's root-mean-square radius
PUBLISHED: dict[str, Any] = {
    "min_cluster_share": 0.0,
    "proportional_samples": False,
    "global_weight": 0.0,
    "acceptable_range": False,
    "distance_filter": False,
    "scale": False,
    "split_past_refusals": False,
    "cluster_rows": None,
}


@storable
class AMCIForest(AttentiveDetector):
    """X-means clusters, each with its own attention-weighted isolation forest.

    From Murthy and Narayana, "Anomaly Detection in Streaming Data Using Attention Mechanism-Based
    Clustered Isolation Forest". As published, a cluster of anomalies gets a forest of its own and
    looks normal there, so the defaults depart from the paper; `as_published()` does not.

    Parameters
    ----------
    max_clusters : int
        K_max for X-means.
    min_cluster_share : float
        A cluster with a smaller share of the rows gets no forest; the nearest cluster that has
        one scores its rows. Published: 0.
    proportional_samples : bool
        Divide ψ among the clusters by size and measure all paths against one c(ψ), so that rows
        of a small cluster have short paths. Published: False.
    global_weight : float
        The weight of one further forest, grown on all rows. Published: 0.
    acceptable_range : bool
        As in `IForest`. Published: False.
    distance_filter : bool
        Shorten the path of a row that is farther from its centroid than 99% of that cluster's
        rows. The paper mentions such a filter but defines none. Published: False.
    scale : bool
        Cluster on standardised columns. Published: False.
    split_past_refusals : bool
        As in `XMeans`. Published: False.
    cluster_rows : int or None
        X-means sees at most this many rows, spread through the table. Published: None, for all.

    The other parameters are those of `AMIForest`.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import AMCIForest
    >>> X = np.random.default_rng(0).normal(size=(1000, 3))
    >>> X[:30] = 9 + X[:30] / 10  # a tight cluster of anomalies
    >>> AMCIForest(random_state=0).fit(X).predict([[9, 9, 9]])
    array([-1])
    >>> AMCIForest.as_published(random_state=0).fit(X).predict([[9, 9, 9]])
    array([1])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_samples: int | float = 256,
        max_clusters: int = 10,
        keys: str = "tree",
        trees: str = "iforest",
        min_cluster_share: float = 0.05,
        proportional_samples: bool = True,
        global_weight: float = 0.5,
        acceptable_range: bool = True,
        distance_filter: bool = True,
        scale: bool = True,
        split_past_refusals: bool = True,
        cluster_rows: int | None = 1024,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.max_clusters = max_clusters
        self.keys = keys
        self.trees = trees
        self.min_cluster_share = min_cluster_share
        self.proportional_samples = proportional_samples
        self.global_weight = global_weight
        self.acceptable_range = acceptable_range
        self.distance_filter = distance_filter
        self.scale = scale
        self.split_past_refusals = split_past_refusals
        self.cluster_rows = cluster_rows
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's version, which hides clustered anomalies. Other parameters may be given."""
        return cls(**PUBLISHED).set_params(**settings)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        parameters.integer("max_clusters", self.max_clusters, 1)
        if self.cluster_rows is not None:
            parameters.integer("cluster_rows", self.cluster_rows, 3)
        for name in "min_cluster_share", "global_weight":
            parameters.number(name, getattr(self, name), 0, 1, closed=True)
        for name in "proportional_samples", "distance_filter", "scale", "split_past_refusals":
            parameters.flag(name, getattr(self, name))

    def _grow(self, table: Table) -> ClusteredForest:
        n, seed = table.n_rows, parameters.seed(self.random_state)
        psi = subsample_size(self.max_samples, n)
        proportional, weight = bool(self.proportional_samples), float(self.global_weight)
        scales, members, centroids, squared_radii = self._cluster(table)

        sizes = np.array([len(rows) for rows in members])
        kept = np.flatnonzero(
            sizes >= min(max(2, self.min_cluster_share * n), sizes.max())
        ).tolist()
        forests = [
            self._grow_one(
                table,
                members[k],
                max(2, round(psi * sizes[k] / n)) if proportional else psi,
                scales,
                child_seed(seed, k),
            )
            for k in kept
        ]
        if weight:
            forests.append(self._grow_one(table, None, psi, scales, child_seed(seed, len(sizes))))
        radii = squared_radii[kept] if self.distance_filter else np.empty(0)
        return ClusteredForest(
            psi, bool(self.scale), centroids[kept], radii, tuple(forests), weight, proportional
        )

    def _cluster(
        self, table: Table
    ) -> tuple[tuple[np.ndarray, np.ndarray], list[Any], np.ndarray, np.ndarray]:
        """The columns' scales, each cluster's rows, the centroids and their squared radii."""
        backend, limit = self.backend, self.cluster_rows or table.n_rows
        sample = self.encoder_.encode(table, spread_rows(table.n_rows, limit)).X
        scales = standardiser(sample)

        def placed(X: np.ndarray) -> np.ndarray:
            return standardise(X, *scales) if self.scale else X

        sample = placed(sample)
        labels, centroids = find_clusters(
            sample,
            1,
            self.max_clusters,
            _K_MEANS_PASSES,
            self.split_past_refusals,
            0,
            backend,
        )
        squared_radii = _squared_radii(sample, labels, centroids)

        def label(part: Table) -> np.ndarray:
            return self._in_chunks(part, lambda rows: nearest(placed(rows.X), centroids, backend))

        if len(sample) < table.n_rows:
            members = table.groups(label, len(centroids))
        else:
            members = [np.flatnonzero(labels == k) for k in range(len(centroids))]
        return scales, members, centroids, squared_radii

    @property
    def n_clusters_(self) -> int:
        """How many clusters have a forest."""
        return len(self.forest_.centroids)

    def cluster_of(self, X: Any) -> np.ndarray:
        """The cluster whose forest scores each row."""
        table, model = self._align(X), self.forest_
        return self._in_chunks(table, lambda rows: model.labels(rows.X, self.backend))


def _squared_radii(sample: np.ndarray, labels: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """How far each cluster reaches. One of repeated rows gets the least radius, not zero."""
    squares = ((sample - centroids[labels]) ** 2).sum(axis=1)
    sizes = np.bincount(labels)
    ranks = np.cumsum(sizes) - sizes + np.ceil(_WITHIN_RADIUS * (sizes - 1)).astype(int)
    least = _LEAST_RADIUS**2 * sample.var(axis=0).sum() or 1.0
    return np.maximum(squares[np.lexsort((squares, labels))[ranks]], least)
