"""The member that looks at each column alone."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from sciforest.blend.units import require_units
from sciforest.core.encoding import LARGEST
from sciforest.core.kernels import kernel
from sciforest.core.storage import require, require_array, storable
from sciforest.reference.blend import normal_score, tail_length

_KNOT_SHARES = ndtr(np.linspace(-3.75, 3.75, 16))  # the kernel is built for 16


@storable
@dataclass(frozen=True, eq=False)
class Tails:
    """Finds rows that lie in the tails of many columns, whatever each column's shape."""

    knots: np.ndarray  # features x 16: quantiles, in order
    heights: np.ndarray  # the normal score of each
    units: np.ndarray

    @classmethod
    def fit(cls, sample: np.ndarray, units: np.ndarray) -> Self:
        columns, n = np.sort(sample.T), len(sample)
        knots = columns.take(np.rint(_KNOT_SHARES * (n - 1)).astype(np.intp), axis=1)
        # Equal values share the middle of their ranks.
        ranks = [
            (column.searchsorted(at) + 1 + column.searchsorted(at, "right")) / 2
            for column, at in zip(columns, knots, strict=True)
        ]
        return cls(knots, ndtri(np.array(ranks) / (n + 1)), units)

    def scores(self, X: np.ndarray, backend: str) -> np.ndarray:
        if backend == "cython":
            return kernel("_blend").tail_lengths(X, self.knots, self.heights, self.units)
        return np.array([tail_length(x, self.knots, self.heights, self.units) for x in X])

    def blame(self, X: np.ndarray, backend: str) -> np.ndarray:
        """Rows x features: the squared normal scores."""
        G = np.empty(X.shape)
        if backend == "cython":
            kernel("_blend").tail_lengths(X, self.knots, self.heights, self.units, G)
        else:
            for i, j in np.ndindex(X.shape):
                G[i, j] = normal_score(X.item(i, j), self.knots[j], self.heights[j], self.units[j])
        return G * G

    def _validate(self) -> None:
        require_units(self.units)
        for array in self.knots, self.heights:
            require_array(array, np.float64, (len(self.units), len(_KNOT_SHARES)), "knots")
            require(abs(array).max() <= LARGEST, "knots")
        require((np.diff(self.knots) >= 0).all(), "knots")
