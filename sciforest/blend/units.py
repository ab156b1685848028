"""The length that counts as one step along each feature."""

import numpy as np

from sciforest.data.encoding import LARGEST
from sciforest.storage.tags import require, require_array

FEW_LEVELS = 3
_TRIMMED = 0.005
_LONG = 8  # a long tail reaches so many typical steps from the median
_REACH = 3  # in trimmed ranges


def long_tails(sample: np.ndarray) -> np.ndarray | None:
    """Each feature's origin and knee for `tamed`. The knee is 0 unless a tail is long."""
    columns, cut = np.sort(sample.T.copy()), int(_TRIMMED * len(sample))
    low, median, high = columns[:, [cut, len(sample) // 2, -1 - cut]].T
    steps = np.sort(abs(columns - median[:, None]))  # the zeros come first
    typical = steps[range(len(steps)), (np.sum(steps == 0, axis=1) + len(sample) - 1) // 2]
    is_long = np.maximum(high - median, median - low) > _LONG * typical
    knees = np.where(low >= 0, np.where(median > 0, median, typical) / 4, typical)
    return np.array([np.where(low >= 0, 0, median), knees * is_long]) if is_long.any() else None


def tamed(X: np.ndarray, taming: np.ndarray | None) -> np.ndarray:
    """With long-tailed features on a logarithmic scale: arsinh((x - origin) / knee)."""
    if taming is None:
        return X
    origins, knees = taming[:, long := np.flatnonzero(taming[1] > 1 / LARGEST)]
    X = X.copy()
    X[:, long] = np.arcsinh((X[:, long] - origins) / knees)
    return X


def without_flags(sample: np.ndarray) -> np.ndarray | None:
    """With each feature of a few levels at its median. None if no feature is so, or all are."""
    columns = np.sort(sample, axis=0)
    steps = np.count_nonzero(np.diff(columns, axis=0), axis=0)
    if steps.max() < FEW_LEVELS or not ((steps > 0) & (steps < FEW_LEVELS)).any():
        return None
    return np.where(steps < FEW_LEVELS, columns[len(sample) // 2], sample)


def feature_units(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's range; and its standard deviation, but at least a tenth of the range.

    Without that floor, one flipped flag in a nearly constant column outweighs everything else.
    Wild values are pulled in first, so that one sentinel does not hide its column's other errors.
    """
    columns, cut = np.sort(sample.T.copy()).T, int(_TRIMMED * len(sample)) + 1
    low, high = columns[cut], columns[-1 - cut]
    margin = np.where(high > low, _REACH * (high - low), np.inf)
    bulk = sample.clip(low - margin, high + margin)
    ranges = np.ptp(bulk, axis=0)
    ranges = np.where(ranges > 0, ranges.clip(10 / LARGEST, LARGEST), 1)
    return ranges, np.maximum((bulk - bulk[0]).std(axis=0), ranges / 10).clip(1 / LARGEST, LARGEST)


def require_units(units: np.ndarray) -> None:
    require_array(units, np.float64, (units.size,), "units")
    require(units.min() >= 1 / LARGEST and units.max() <= LARGEST, "units")
