"""The attention forest without clusters, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np

from sciforest.core import parameters
from sciforest.core.storage import storable
from sciforest.core.tables import Table, spread_rows
from sciforest.forests.attentive import AttentiveDetector
from sciforest.forests.base import subsample_size
from sciforest.forests.clustered import ClusteredForest
from sciforest.reference.am_c_iforest import standardiser

_SCALE_ROWS = 8192


@storable
class AMIForest(AttentiveDetector):
    """An isolation forest that weights its trees anew for each row.

    The AM_IForest baseline of Murthy and Narayana, "Anomaly Detection in Streaming Data Using
    Attention Mechanism-Based Clustered Isolation Forest". Without `fit_attention` it ranks rows
    much as `IForest` does.

    Parameters
    ----------
    keys : "tree" or "leaf"
        What a row is compared with: the mean of a tree's leaves, as in the paper, or the leaf
        that the row reaches, as in Utkin, Ageev and Konstantinov's ABIForest.
    trees : "iforest" or "sciforest"
        The kind of tree.
    acceptable_range : bool
        As in `IForest`. The paper has none.

    The other parameters are those of `SCiForest`.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import AMIForest
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> AMIForest(random_state=0).fit(train).attention_weights(train[:5]).shape
    (5, 100)
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_samples: int | float = 256,
        keys: str = "tree",
        trees: str = "iforest",
        acceptable_range: bool = True,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.keys = keys
        self.trees = trees
        self.acceptable_range = acceptable_range
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's version. Other parameters may be given."""
        return cls(acceptable_range=False).set_params(**settings)

    def _grow(self, table: Table) -> ClusteredForest:
        psi = subsample_size(self.max_samples, table.n_rows)
        scales = standardiser(self.encoder_.encode(table, spread_rows(table.n_rows, _SCALE_ROWS)).X)
        forest = self._grow_one(table, None, psi, scales, parameters.seed(self.random_state))
        no_centroids = np.empty((0, self.encoder_.n_features))
        return ClusteredForest(psi, True, no_centroids, np.empty(0), (forest,), 1.0, True)
