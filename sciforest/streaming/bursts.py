"""Tell a burst of anomalies from a lasting change."""

import numpy as np

_BLOCKS = 16
_LEAST_BLOCK = 16
_MARGIN = 0.1


def find_bursts(alarmed: np.ndarray, window: int, n_unjudged: int) -> tuple[np.ndarray, float]:
    """Which of the latest rows lie in a burst, and the lasting alarm rate.

    The window is cut into blocks. The lasting rate is the highest that more blocks reach than
    anything shorter than half a window could touch. A block far above it is part of a burst.
    The first `n_unjudged` rows, from the warm-up, had no model to raise an alarm.
    """
    n_blocks = min(_BLOCKS, window // _LEAST_BLOCK)
    if n_blocks < 4:
        return np.zeros(len(alarmed), bool), 0.0
    # Counted back from now. The blocks that a young stream lacks are like its first judged rows:
    # if those already raise alarms, the warm-up was never typical.
    block = np.arange(len(alarmed))[::-1] * n_blocks // window
    first = alarmed[n_unjudged:][: window // n_blocks]
    rates = np.bincount(block, alarmed, n_blocks) * (n_blocks / window)
    if n_unjudged and len(first):
        rates[block[n_unjudged - 1] :] = first.mean()
    lasting = np.sort(rates)[-((n_blocks + 1) // 2 + 2)]
    return (rates > 2 * lasting + _MARGIN)[block], float(lasting)
