"""The length that counts as one step along each feature."""

import numpy as np

from sciforest.data.encoding import LARGEST, Encoder
from sciforest.storage.tags import require, require_array

FEW_LEVELS = 3
_TRIMMED = 0.005
_REACH = 3  # in trimmed ranges


def tamed(sample: np.ndarray) -> np.ndarray:
    """With wild values pulled in, so that one sentinel does not hide its column's other errors."""
    columns, cut = np.sort(sample, axis=0), int(_TRIMMED * len(sample)) + 1
    low, high = columns[cut], columns[-1 - cut]
    margin = np.where(high > low, _REACH * (high - low), np.inf)
    return sample.clip(low - margin, high + margin)


def without_flags(sample: np.ndarray) -> np.ndarray | None:
    """With each feature of a few levels at its median. None if no feature is so, or all are."""
    columns = np.sort(sample, axis=0)
    steps = np.count_nonzero(np.diff(columns, axis=0), axis=0)
    if steps.max() < FEW_LEVELS or not ((steps > 0) & (steps < FEW_LEVELS)).any():
        return None
    return np.where(steps < FEW_LEVELS, columns[len(sample) // 2], sample)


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
