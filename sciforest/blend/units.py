"""The length that counts as one step along each feature."""

import numpy as np

from sciforest.core.encoding import LARGEST, Encoder
from sciforest.core.storage import require, require_array


def feature_units(sample: np.ndarray, encoder: Encoder) -> np.ndarray:
    """The standard deviation, but at least a tenth of the range.

    Without that floor, one flipped flag in a nearly constant column outweighs everything else.
    """
    span = np.ptp(sample, axis=0)
    with np.errstate(over="ignore"):  # the sample may have missed every value of a sparse column
        span = np.where(span > 0, span, np.ldexp(encoder.high - encoder.low, encoder.exponent))
    units = np.maximum((sample - sample[0]).std(axis=0), span / 10)
    return np.where(units > 0, units.clip(1 / LARGEST, LARGEST), 1)


def require_units(units: np.ndarray) -> None:
    require_array(units, np.float64, (units.size,), "units")
    require(units.min() >= 1 / LARGEST and units.max() <= LARGEST, "units")
