"""Tang, Chen, Fu and Cheung's connectivity-based outlier factor: the chaining distance."""

import math

import numpy as np


def chaining_distance(x: np.ndarray, neighbours: np.ndarray) -> float:
    """Grow a chain from x by the shortest edge each time; early edges weigh most.

    `neighbours` lists the nearest first, and of equally short edges the first listed is taken.
    """
    k = len(neighbours)
    chain, waiting = [x], list(neighbours)
    ac = 0.0
    for i in range(1, k + 1):
        gaps = [min(squared_distance(y, member) for member in chain) for y in waiting]
        e = math.sqrt(min(gaps))
        chain.append(waiting.pop(gaps.index(min(gaps))))
        ac += 2 * (k + 1 - i) * e
    return ac / (k * (k + 1))


def squared_distance(x: np.ndarray, y: np.ndarray) -> float:
    """Summed column by column, so that the kernel sees the same ties."""
    return float(np.cumsum((x - y) * (x - y))[-1])
