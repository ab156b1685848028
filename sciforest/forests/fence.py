"""The automatic threshold of a forest."""

import numpy as np

_ALARM_BUDGET = 0.035


def path_fence(lengths: np.ndarray) -> float:
    """The expected path length below which a row is flagged.

    Two fences come from the median and the lower quartile, which anomalies barely move. The
    inner one holds while it flags no more than the budget. Otherwise the threshold retreats to
    the budget's quantile, but never past the outer one, so a large far cluster is flagged whole.
    """
    budget, quartile, median = np.quantile(lengths, [_ALARM_BUDGET, 0.25, 0.5]).tolist()
    inner = median - 1.5 * (median - quartile)
    outer = median * min(0.6, (quartile / median) ** 5) if median else 0.0
    return max(outer, min(inner, budget))
