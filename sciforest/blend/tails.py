"""The member that looks at each column alone."""

from statistics import NormalDist
from typing import Self

import numpy as np

from sciforest.backends import Backend
from sciforest.blend.units import require_units
from sciforest.core.model import Scorer
from sciforest.data.encoding import LARGEST, Encoded
from sciforest.forests.discounts import Discounts
from sciforest.storage.tags import require, require_array, stored

_NORMAL = NormalDist()
_KNOT_SHARES = np.vectorize(_NORMAL.cdf)(np.linspace(-3.75, 3.75, 16))  # the kernel takes 16


@stored("tails")
class Tails(Scorer):
    """Finds rows that lie in the tails of many columns, whatever each column's shape."""

    knots: np.ndarray  # features x 16: quantiles, in order
    heights: np.ndarray  # the normal score of each
    units: np.ndarray
    discounts: Discounts  # for the blame

    @classmethod
    def fit(cls, sample: np.ndarray, units: np.ndarray, discounts: Discounts) -> Self:
        columns, n = np.sort(sample.T.copy()), len(sample)
        knots = columns.take(np.rint(_KNOT_SHARES * (n - 1)).astype(np.intp), axis=1)
        # Equal values share the middle of their ranks.
        ranks = [
            (column.searchsorted(at) + 1 + column.searchsorted(at, "right")) / 2
            for column, at in zip(columns, knots, strict=True)
        ]
        shares, places = np.unique(np.array(ranks) / (n + 1), return_inverse=True)
        heights = np.vectorize(_NORMAL.inv_cdf)(shares)[places].reshape(knots.shape)
        return cls(knots, heights, units, discounts)

    @property
    def n_features(self) -> int:
        return len(self.units)

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return backend.tail_lengths(self, rows.X)

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return self.discounts.shares(backend.normal_scores(self, rows.X) ** 2, rows)

    def check(self) -> None:
        require_units(self.units)
        for array in self.knots, self.heights:
            require_array(array, np.float64, (len(self.units), len(_KNOT_SHARES)), "knots")
            require(abs(array).max() <= LARGEST, "knots")
        require((np.diff(self.knots) >= 0).all(), "knots")
