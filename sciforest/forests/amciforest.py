"""AM_C_IForest on a fixed table, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from sciforest.forests.attention_base import AttentionDetector
from sciforest.forests.attention_methods import PUBLISHED, AMCIForestMethod


class AMCIForest(AMCIForestMethod, AttentionDetector):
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

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's version, which hides clustered anomalies. Other parameters may be given."""
        return cls(**PUBLISHED).set_params(**settings)

    @property
    def n_clusters_(self) -> int:
        """How many clusters have a forest."""
        return len(self._trees.centroids)

    def cluster_of(self, X: Any) -> np.ndarray:
        """The cluster whose forest scores each row."""
        return self._map(X, self._trees.labels)
