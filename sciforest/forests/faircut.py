"""The Fair-Cut Forest as a scikit-learn estimator."""

from typing import Any

import numpy as np

from sciforest.core import parameters
from sciforest.core.storage import storable
from sciforest.forests.base import ForestDetector
from sciforest.forests.growing import Recipe
from sciforest.reference.tree import c

# A tree sends its own rows this many edges deeper than new ones, which can fall into its gaps.
_OWN_ROW_DEPTH = 1 / 3


@storable
class FairCutForest(ForestDetector):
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

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_samples: int | float = 256,
        n_attributes: int = 2,
        acceptable_range: bool = True,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.n_attributes = n_attributes
        self.acceptable_range = acceptable_range
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    def _fence(self, scores: np.ndarray) -> float:
        psi = self.forest_.psi
        seen = min(1, psi / len(scores))
        return super()._fence(scores) * 2 ** (seen * _OWN_ROW_DEPTH / c(psi))

    def _recipe(self, t: int, psi: int) -> Recipe:
        q = parameters.integer("n_attributes", self.n_attributes, 1)
        ranged = parameters.flag("acceptable_range", self.acceptable_range)
        return Recipe(t, psi, ranged, q=q, tau=1, fair=True)
