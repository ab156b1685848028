"""Liu's 2008 isolation forest as a scikit-learn estimator."""

from sciforest.forests.base import ForestDetector
from sciforest.forests.methods import IForestMethod


class IForest(IForestMethod, ForestDetector):
    """The isolation forest of Liu, Ting and Zhou, "Isolation Forest".

    As published, it scores a value beyond the training range no higher than the most extreme
    training value, unless it is over 1,000 ranges out, and dense clusters of anomalies can mask
    themselves. Set `acceptable_range` for the first, or use `SCiForest` for both.

    Parameters
    ----------
    acceptable_range : bool
        Do not count an edge when the row lies far outside the node's training rows, as in
        SCiForest.

    The other parameters are those of `SCiForest`.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import IForest
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> IForest(random_state=0).fit(train).predict([[0, 0, 0], [4, -4, 4]])
    array([ 1, -1])
    """
