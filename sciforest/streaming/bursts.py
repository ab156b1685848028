"""Tell a burst of anomalies from a lasting change."""

import numpy as np

UNJUDGED, QUIET, ALARM = range(3)  # how a row scored on arrival

_BLOCKS = 16  # per window
_LEAST_BLOCK = 16
_MARGIN = 0.1
_LEAST_PATIENCE, _ALARMING = 192, 0.2


def far_fence(fence: float) -> float:
    """The score of a path 0.6 times as long as the fence's. Mere wandering stays below it."""
    return fence**0.6


def grade(scores: np.ndarray, fence: float) -> np.ndarray:
    """Each row's grade; a score of 0 stands for none."""
    return (scores > 0).astype(np.int32) + (scores > fence)


def _patience(n_seen: int) -> int:
    return max(_LEAST_PATIENCE, n_seen // 5) // 4 * 4


def sure_calm(grades: np.ndarray, n_seen: int) -> int:
    """For so many more rows `has_lasted` is false, as its first quarter still has few alarms."""
    quarter = _patience(n_seen) // 4
    is_calm = np.count_nonzero(grades[-4 * quarter - 4 :] > QUIET) < _ALARMING * quarter
    return 3 * quarter * bool(is_calm)


def has_lasted(grades: np.ndarray, n_seen: int) -> bool:
    """Whether alarms have gone on through the latest fifth of a young stream.

    What came before is then too short to be the better witness of what is normal.
    """
    n_rows = _patience(n_seen)
    if len(grades) < n_rows:
        return False
    return bool((grades[-n_rows:] > QUIET).reshape(4, -1).mean(axis=1).min() > _ALARMING)


def find_bursts(grades: np.ndarray, window: int) -> np.ndarray:
    """Which of the latest rows, up to two windows of them, lie in a burst.

    The rows are cut into blocks. A block's lasting alarm rate is the highest that holds through
    a run of blocks around it, too long for anything under half a window to touch them all. A
    block far above its lasting rate is part of a burst.
    """
    n_blocks = min(_BLOCKS, window // _LEAST_BLOCK)
    if n_blocks < 4:
        return np.zeros(len(grades), bool)
    block = np.arange(len(grades))[::-1] * n_blocks // window  # counted back from now
    rates = np.bincount(block, grades > QUIET, 2 * n_blocks) * (n_blocks / window)
    run = (n_blocks + 1) // 2 + 2
    runs = np.arange(len(rates) - run + 1)[:, None] + np.arange(run)
    np.maximum.at(lasting := np.zeros(len(rates)), runs, rates[runs].min(axis=1, keepdims=True))
    return (rates > 2 * lasting + _MARGIN)[block] & (grades != UNJUDGED)
