"""The Fair-Cut Forest as a scikit-learn estimator."""

from sciforest.forests.base import ForestDetector
from sciforest.forests.methods import FairCutMethod


class FairCutForest(FairCutMethod, ForestDetector):
    """An isolation forest that cuts each random hyperplane at its most natural gap.

    From Cortes, "Revisiting randomized choices in isolation forests". Where `SCiForest` peels
    off a few rows at a time, this divides them into groups, so its trees are shallow and rows in
    small groups get short paths. It is less sharp than `SCiForest` on a lone extreme value.

    Parameters
    ----------
    acceptable_range : bool
        Do not count an edge when the row lies far outside the node's training rows, as in
        SCiForest. Without it, a value far beyond the training range goes unnoticed.

    The other parameters are those of `SCiForest`.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import FairCutForest
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> FairCutForest(random_state=0).fit(train).predict([[0, 0, 0], [0, 8, 0]])
    array([ 1, -1])
    """
