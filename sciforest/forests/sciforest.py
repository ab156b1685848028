"""SCiForest as a scikit-learn estimator."""

from typing import Any

from sciforest.core import parameters
from sciforest.core.storage import storable
from sciforest.forests.base import ForestDetector
from sciforest.forests.fence import CHAIN_FENCE, Fence
from sciforest.forests.growing import Recipe


@storable
class SCiForest(ForestDetector):
    """An isolation forest whose hyperplane splits seek out clustered anomalies.

    From Liu, Ting and Zhou, "On Detecting Clustered Anomalies using SCiForest", with the
    paper's defaults. It does less well than `IForest` when normal rows themselves form small,
    tight groups, which it isolates as readily as anomalous ones.

    Parameters
    ----------
    n_estimators : int
        The number of trees, t.
    max_samples : int or float
        Rows drawn for each tree, ψ, or their share of all rows.
    n_attributes : int
        Attributes in each hyperplane, q. Raise it when anomalies show only in many columns at once.
    n_hyperplanes : int
        Hyperplanes tried at each node, τ. A table of one column needs only one.
    contamination : "auto" or float
        The share of training rows to flag, or "auto" for a robust fence.
    random_state : int, RandomState, Generator or None
        An integer gives the same forest with either backend and any `n_jobs`.
    n_jobs : int or None
        Threads; -1 for one per core.
    backend : "cython" or "python"
        The compiled kernels, or the readable reference.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import SCiForest
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> SCiForest(random_state=0).fit(train).predict([[0, 0, 0], [0, 8, 0]])
    array([ 1, -1])
    """

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_samples: int | float = 256,
        n_attributes: int = 2,
        n_hyperplanes: int = 10,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.n_attributes = n_attributes
        self.n_hyperplanes = n_hyperplanes
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    @property
    def _fence_rule(self) -> Fence:
        return CHAIN_FENCE

    def _recipe(self, t: int, psi: int) -> Recipe:
        q = parameters.integer("n_attributes", self.n_attributes, 1)
        tau = parameters.integer("n_hyperplanes", self.n_hyperplanes, 1)
        if self.encoder_.n_features == 1:
            tau = 1  # on one line, all hyperplanes offer the same cuts
        return Recipe(t, psi, acceptable_range=True, q=q, tau=tau)
