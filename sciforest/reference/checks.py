"""How surprising a cell is, alone and beside other cells. Not from the papers; see the manual."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np


@dataclass
class Check:
    """A weighted sum of cells, and what is usual for it. The first cell is the one on trial."""

    columns: Sequence[int]
    weights: Sequence[float]
    # For each level of the key column: the sum's centre, its scales below and above that, and the
    # surprise of the level itself. Without a key, there is one level.
    levels: np.ndarray
    tails: (
        np.ndarray
    )  # below and above: the edge, the surprise there, and the scale and shape past it
    key: int = -1
    logged: bool = False  # the cells count by their logarithms, so that products become sums
    events: Sequence[float] = field(default=(0, 0, 0))  # for a negative sum, a positive one, a gap


def level(x: float, edges: np.ndarray) -> int:
    """How many edges lie below x. A gap has a level of its own, after all others."""
    return len(edges) + 1 if math.isnan(x) else int(np.sum(edges < x))


def logarithm(x: float, shift: float) -> float:
    return math.log(x + shift) if x + shift > 0 else math.nan


def tail_surprise(z: float, edge: float, height: float, scale: float, shape: float) -> float:
    """-ln P(Z ≥ z): a straight line up to the edge, and a generalised Pareto tail past it."""
    if z <= edge:
        return height * z / edge if z > 0 else 0.0
    return height + math.log1p(shape * (z - edge) / scale) / shape


def surprise(x: np.ndarray, check: Check, edges: list[np.ndarray], shifts: np.ndarray) -> float:
    """One check's verdict on the row x, in nats. Each column has its `edges` and its shift."""
    total = 0.0
    for j, weight in zip(check.columns, check.weights, strict=True):
        total += weight * (logarithm(x.item(j), shifts.item(j)) if check.logged else x.item(j))
    if math.isnan(total):
        return check.events[2]
    at = 0 if check.key < 0 else level(x.item(check.key), edges[check.key])
    centre, below, above, rarity = check.levels[at].tolist()
    side, z = (1, (total - centre) / above) if total > centre else (0, (centre - total) / below)
    sign = check.events[0] if total < 0 else check.events[1] if total > 0 else 0.0
    return max(tail_surprise(z, *check.tails[side].tolist()), rarity, sign)
