"""The length that counts as one step along each feature."""

import numpy as np

from sciforest.core.encoding import LARGEST, Encoder
from sciforest.core.storage import require, require_array


def feature_ranges(sample: np.ndarray, encoder: Encoder) -> np.ndarray:
    """Each feature's range in the sample, or in all rows if the sample missed its few values."""
    ranges = np.ptp(sample, axis=0)
    with np.errstate(over="ignore"):
        ranges = np.where(
            ranges > 0, ranges, np.ldexp(encoder.high - encoder.low, encoder.exponent)
        )
    return np.where(ranges > 0, ranges.clip(10 / LARGEST, LARGEST), 1)


def feature_units(sample: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """The standard deviation, but at least a tenth of the range.

    Without that floor, one flipped flag in a nearly constant column outweighs everything else.
    """
    return np.maximum((sample - sample[0]).std(axis=0), ranges / 10).clip(1 / LARGEST, LARGEST)


def require_units(units: np.ndarray) -> None:
    require_array(units, np.float64, (units.size,), "units")
    require(units.min() >= 1 / LARGEST and units.max() <= LARGEST, "units")
