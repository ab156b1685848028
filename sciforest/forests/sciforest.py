"""SCiForest as a scikit-learn estimator."""

from sciforest.forests.base import ForestDetector
from sciforest.forests.methods import SCiForestMethod


class SCiForest(SCiForestMethod, ForestDetector):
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
        The share of training rows to flag, or "auto" for 1% of ordinary rows and any far cluster.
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
