"""Liu's 2008 isolation forest as a scikit-learn estimator."""

from typing import Any

from sciforest.core import parameters
from sciforest.core.storage import storable
from sciforest.core.tables import Table
from sciforest.forests.base import ForestDetector
from sciforest.forests.growing import Recipe


@storable
class IForest(ForestDetector):
    """The isolation forest of Liu, Ting and Zhou, "Isolation Forest".

    As published, it scores a value far beyond the training range no higher than the most extreme
    training value, and dense clusters of anomalies can mask themselves. Set `acceptable_range`
    for the first, or use `SCiForest` for both.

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

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        max_samples: int | float = 256,
        acceptable_range: bool = False,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.acceptable_range = acceptable_range
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    def _fit(self, table: Table) -> None:
        self.encoder_.refuse_overflowing_range(table, "IForest")
        super()._fit(table)

    def _recipe(self, t: int, psi: int) -> Recipe:
        ranged = parameters.flag("acceptable_range", self.acceptable_range)
        return Recipe(t, psi, acceptable_range=ranged)
