"""The members of `Blend(novelty=True)`, which compare a row u with kept rows known to be normal.

None of this is from the three papers; the manual derives it.
"""

import numpy as np


def squared_distances(u: np.ndarray, points: np.ndarray, in_lanes: bool) -> np.ndarray:
    """Summed in order, or in eight lanes and a rest, as the search does: rounding settles ties."""
    lanes, end = np.zeros((9, len(points))), len(u) // 8 * 8 if in_lanes else 0
    for j, steps in enumerate((points - u).T):
        lanes[j % 8 if j < end else 8] += steps * steps
    a, b, c, d = lanes[:4] + lanes[4:8]
    return lanes[8] + (a + b) + (c + d)


def nearest(squares: np.ndarray, k: int) -> np.ndarray:
    """The positions of the k nearest points, in order. Of tied points the earlier wins."""
    return np.argsort(squares, kind="stable")[:k]


def clearances(u: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """How far each value of u lies from the closest that any neighbour holds in that column."""
    return abs(neighbours - u).min(axis=0)


def surprises(clearance: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """What each cell adds to its row's squared score. A value that was seen before adds 0."""
    return np.square(np.log1p(clearance / usual))
