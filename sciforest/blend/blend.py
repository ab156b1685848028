"""Several detectors as one."""

import os
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from sklearn.base import clone

from sciforest.blend.listed import Outsider
from sciforest.blend.method import BlendMethod
from sciforest.blend.mixture import Member, Mixture
from sciforest.core.detector import ExplainingDetector, as_estimator
from sciforest.core.model import Model
from sciforest.methods import title_of


class Blend(BlendMethod, ExplainingDetector):
    """Several detectors that cover each other's misses. The default needs no tuning.

    The default looks at whole rows with three forests, the columns' tails and two distances, and
    at single cells with the checks of a careful analyst: a value that its column almost never
    has, that is wrong for its group, or that breaks a relation with other columns. One member that
    suits the data well usually beats the blend, but without labels you cannot know which. The
    manual's "Choosing a detector" has the figures.

    Parameters
    ----------
    detectors : list of estimators or None
        None for the default members. A list may hold this package's detectors and those in the
        style of scikit-learn or PyOD, which get the rows as finite floats. Each is copied, and
        seeded if it has no seed. `explain` and `save` then need every member to have them.
    novelty : bool
        The training rows are known to be normal. Rows are then judged by their distances to some
        of those, which the model holds, and by the checks on cells.
    n_estimators : int
        Trees in the default's SCiForest and iForest. Its Fair-Cut Forest has half as many.
    max_samples : int or float
        ψ for the default's forests. Fair-Cut's is at most an eighth of the rows.

    The other parameters are those of `SCiForest`. Listed detectors keep their own `backend`.

    Attributes
    ----------
    member_names_ : tuple of str
        The class of each member, in the order of `member_scores`.
    detectors_ : tuple of estimators
        Copies of the fitted members; of the default, its three forests.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import Blend
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> Blend(random_state=0).fit(train).predict([[0, 0, 0], [0, 8, 0]])
    array([ 1, -1])
    """

    @property
    def _mixture(self) -> Mixture:
        return cast(Mixture, self.fitted().scorer)

    @property
    def member_names_(self) -> tuple[str, ...]:
        names = tuple(member.name for member in self._mixture.members)
        return (*names, "Cells") if self._mixture.cells else names

    @property
    def detectors_(self) -> tuple[Any, ...]:
        found = []
        for i, member in enumerate(self._mixture.members):
            if isinstance(member.scorer, Outsider):
                found.append(member.scorer.detector)
            elif member.settings and member.threshold is not None:
                model = Model(
                    member.settings,
                    self.model_.encoder,
                    member.scorer,
                    member.threshold,
                    member.calibration,
                )
                own = as_estimator(model, backend=self.backend, n_jobs=self.n_jobs)
                listed = (self.detectors or ())[i : i + 1]
                if listed and type(listed[0]).__name__ == member.name:
                    seed = (
                        {"random_state": own.random_state} if hasattr(own, "random_state") else {}
                    )
                    own = clone(listed[0]).set_params(**seed).restore(model)
                found.append(own)
        return tuple(found)

    def member_scores(self, X: Any) -> np.ndarray:
        """Rows x members, on the common scale. A row's `anomaly_score` is the highest of them."""
        mixture, backend = self._mixture, self.engine
        return self.model_.map(X, lambda rows: mixture.member_scores(rows, backend).T, backend)

    def explain(self, X: Any) -> np.ndarray:
        """Rows x columns: each column's share of the blame, in training order. Rows sum to 1.

        Each member has a say that grows with its score for the row.
        """
        _require(self._mixture, "explain", lambda member: member.scorer.explains)
        return super().explain(X)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one pickle-free file, which `sciforest.load` opens."""
        _require(self._mixture, "save", _is_our_own)
        super().save(path)


def _is_our_own(member: Member) -> bool:
    is_subclass = member.settings and member.name != title_of(member.settings.method)
    return not (is_subclass or isinstance(member.scorer, Outsider))


def _require(mixture: Mixture, action: str, can: Callable[[Member], bool]) -> None:
    for member in mixture.members:
        if isinstance(member.scorer, Mixture):
            _require(member.scorer, action, can)
        if not can(member):
            raise TypeError(f"this Blend cannot {action}: its {member.name} cannot")
