"""Tell a burst of anomalies from a lasting change."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

UNJUDGED, QUIET, MILD, STRONG = range(4)  # how a row scored on arrival

_BLOCKS = 16  # per window
_LEAST_BLOCK = 16
_MARGIN = 0.1
_UNTYPICAL = 0.5


def far_fence(fence: float) -> float:
    """The score of a path 0.6 times as long as the fence's. Mere wandering stays below it."""
    return fence**0.6


def grade(scores: np.ndarray, fence: float) -> np.ndarray:
    """Each row's grade; a score of 0 stands for none."""
    return (scores > 0).astype(np.int32) + (scores > fence) + (scores > far_fence(fence))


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
    if (start := int(np.argmax(grades != UNJUDGED))) > 0:
        # If the first rows judged had already strayed, the warm-up was never typical.
        strayed = np.mean(grades[start : start + window // n_blocks] == MILD) > _UNTYPICAL
        rates[block[start - 1] :] = strayed
    run = (n_blocks + 1) // 2 + 2
    held_through = np.pad(sliding_window_view(rates, run).min(axis=1), run - 1)
    lasting = sliding_window_view(held_through, run).max(axis=1)
    return (rates > 2 * lasting + _MARGIN)[block] & (grades != UNJUDGED)
