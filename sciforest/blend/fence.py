"""Signs, in a sample of a blend's scores, of more anomalies than the alarm budget has room for."""

import numpy as np

ALARM_BUDGET = 0.025
LARGE_CLUSTER = 0.05  # SCiForest's own fence flags more than this only when it finds one
_GAP = 1.5  # in spreads
_FEWEST_ABOVE = 20


def gap_fence(scores: np.ndarray) -> float:
    """The middle of the widest clear gap that the budget would pass over, or infinity."""
    scores, n = np.sort(scores), len(scores)
    strays = max(2, n // 400)  # rows that may lie within a gap
    upper = scores[int(0.75 * n) : n - max(_FEWEST_ABOVE, int(ALARM_BUDGET * n)) + strays]
    widths = upper[strays:] - upper[:-strays]
    if not len(widths) or widths.max() < _GAP:
        return np.inf
    return float(upper[widths.argmax()] + widths.max() / 2)
