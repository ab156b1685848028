"""The members for training rows that are known to be normal. They keep those rows."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sciforest.backends import Backend
from sciforest.blend.tails import Tails
from sciforest.blend.units import feature_units, require_units
from sciforest.core.model import Scorer
from sciforest.data.encoding import LARGEST, Encoded
from sciforest.detectors.index import Index
from sciforest.detectors.training import Scaling
from sciforest.forests.discounts import Discounts
from sciforest.reference.novelty import surprises
from sciforest.storage.tags import require, stored

KEPT_ROWS = 4096  # bounds the cost of scoring a row
_NEAREST = 5
_LOCAL = 10
_FOLDS = 10
_FINEST = 1e-5  # in ranges: the least usual clearance, for columns whose values all repeat


@stored("nearest rows")
class NearestRows(Scorer):
    """Finds rows that are far from every kept row, once each column is made standard normal."""

    uses_blas = holds_rows = True

    tails: Tails  # maps values to normal scores, and has the discounts for the blame
    index: Index  # the kept rows, as normal scores
    k: int

    @property
    def n_features(self) -> int:
        return self.tails.n_features

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        G = _normal_scores(self.tails, rows.X, backend)
        return backend.nearest_points(self.index, G, self.k)[1].mean(axis=1)

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        """By the squared steps to the nearest rows."""
        G, total = _normal_scores(self.tails, rows.X, backend), np.zeros(rows.X.shape)
        for at in backend.nearest_points(self.index, G, self.k)[0].T:
            total += np.square(self.index.points[at] - G)
        return self.tails.discounts.shares(total, rows)

    def check(self) -> None:
        _require_search(self.index, self.k, self.n_features)


@stored("clearances")
class Clearances(Scorer):
    """Finds values that none of the k nearest kept rows comes close to. k may be all of them."""

    uses_blas = holds_rows = True

    scaling: Scaling
    index: Index  # the kept rows, scaled
    k: int
    usual: np.ndarray  # each feature's mean clearance
    discounts: Discounts  # for the blame

    @cached_property
    def columns(self) -> np.ndarray:
        """Each feature's kept values in order, between two infinities."""
        ends = (-np.inf, np.inf)
        return np.pad(np.sort(self.index.points.T.copy()), ((0, 0), (1, 1)), constant_values=ends)

    @property
    def n_features(self) -> int:
        return len(self.scaling.unit)

    def _surprises(self, X: np.ndarray, backend: Backend) -> np.ndarray:
        return surprises(backend.clearances(self, self.scaling.apply(X), False), self.usual)

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return np.sqrt(self._surprises(rows.X, backend).sum(axis=1))

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return self.discounts.shares(self._surprises(rows.X, backend), rows)

    def check(self) -> None:
        _require_search(self.index, self.k, self.n_features)
        require(self.usual.shape == (self.n_features,), "clearances")
        require_units(self.usual)


def fit_neighbours(
    X: np.ndarray, n_scored: int, discounts: Discounts, backend: Backend
) -> dict[str, tuple[Scorer, np.ndarray]]:
    """Each member by name, with its scores for X[:n_scored] as if new. X has at least 3 rows."""
    n, left_out = len(X), np.empty(n_scored)
    # A new row may lie beyond the map's ends, so a row is scored by a map that has not seen it.
    for fold in np.array_split(np.arange(n_scored), min(_FOLDS, n_scored)):
        tails = _fit_map(np.delete(X, fold, axis=0), discounts)
        G = _normal_scores(tails, X, backend)
        distances = backend.nearest_points(Index(G), G[fold], min(_NEAREST + 1, n))[1]
        left_out[fold] = distances[:, 1:].mean(axis=1)
    tails = _fit_map(X, discounts)
    far = NearestRows(tails, Index(_normal_scores(tails, X, backend)), min(_NEAREST, n - 1))
    members: dict[str, tuple[Scorer, np.ndarray]] = {"Neighbours": (far, left_out)}

    scaling = Scaling(np.median(X, axis=0), feature_units(X)[0])
    index = Index(scaling.apply(X))
    # Without its one odd row a column is constant, and so has a unit of 1.
    finest = _FINEST / np.where(np.count_nonzero(index.points, axis=0) == 1, scaling.unit, 1)
    for name, k in ("LocalClearances", min(_LOCAL, n - 1)), ("Clearances", n):
        member = Clearances(scaling, index, k, finest, discounts)
        own = backend.clearances(member, index.points, True)
        capped = np.minimum(own, 1)  # so that one wild value does not set its column's scale
        usual = (capped.sum(axis=0) - capped[:n_scored]) / (n - 1) + finest
        scores = np.sqrt(surprises(own[:n_scored], usual).sum(axis=1))
        members[name] = replace(member, usual=capped.mean(axis=0) + _FINEST), scores
    return members


def _fit_map(X: np.ndarray, discounts: Discounts) -> Tails:
    return Tails.fit(X, feature_units(X)[1], discounts)


def _normal_scores(tails: Tails, X: np.ndarray, backend: Backend) -> np.ndarray:
    return backend.normal_scores(tails, X).clip(-LARGEST, LARGEST)


def _require_search(index: Index, k: int, n_features: int) -> None:
    require(index.points.shape[1] == n_features, "points")
    require(type(k) is int and 1 <= k <= len(index), "number of neighbours")
