"""How `Blend` compares its members, and the two members that are not forests.

None of this is from the three papers; the manual derives it.
"""

import math

import numpy as np

FARTHEST = 1e15  # in units; its square, summed over any table's columns, fits a float32


def calibration(s: np.ndarray) -> tuple[float, float, float]:
    """The knee, centre and spread of one member, from its scores s for the training rows."""
    knee = max(float(np.quantile(abs(s), 0.9) or abs(s).max() or 1) / 20, 1e-100)
    t = np.arcsinh(s / knee)
    centre = float(np.median(t))
    # The median resists a large cluster of anomalies; the mean survives a majority of ties.
    spread = float(np.median(abs(t - centre)) + np.mean(abs(t - centre))) / 2
    return knee, centre, spread if spread > 1e-12 else 1.0


def calibrated(
    s: np.ndarray, knee: np.ndarray, centre: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """z: how many spreads a score lies above the typical one, on a logarithmic scale."""
    return (np.arcsinh(s / knee) - centre) / spread


def joined(z: np.ndarray, consensus: float) -> np.ndarray:
    """Members x rows: each member's z, drawn toward the mean of all. A row takes the highest."""
    return (1 - consensus) * z + consensus * z.sum(axis=0) / len(z)


def with_findings(z: np.ndarray, excess: np.ndarray, line: float, gain: float) -> np.ndarray:
    """A row whose oddest cell is `excess` times the bar for a finding: over 1, it passes `line`."""
    return np.where(excess > 1, line, np.minimum(z, line)) + gain * (np.minimum(excess, 1e6) - 1)


def normal_score(x: float, knots: np.ndarray, heights: np.ndarray, unit: float) -> float:
    """Where x would lie if its column were standard normal. Each knot has its height."""
    i = int(np.searchsorted(knots, x, "right"))
    if i == 0:
        return heights[0] - (math.sqrt(1 + (knots[0] - x) / unit) - 1)
    if i == len(knots):
        return heights[-1] + (math.sqrt(1 + (x - knots[-1]) / unit) - 1)
    share = (x - knots[i - 1]) / (knots[i] - knots[i - 1])
    return heights[i - 1] + share * (heights[i] - heights[i - 1])


def tail_length(x: np.ndarray, knots: np.ndarray, heights: np.ndarray, units: np.ndarray) -> float:
    """The length of a row's vector of normal scores."""
    total = 0.0
    for column in zip(x, knots, heights, units, strict=True):
        g = normal_score(*column)
        total += g * g
    return math.sqrt(total)


def in_units(X: np.ndarray, centre: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Rows as landmarks are kept: centred, scaled and in single precision."""
    return ((X - centre) * (1 / units)).clip(-FARTHEST, FARTHEST).astype(np.float32)


def nearest_landmark(u: np.ndarray, group: np.ndarray) -> tuple[int, float]:
    """Its position and distance. One exact copy of u is passed over, since it may be u itself."""
    squares = np.cumsum((group - u) * (group - u), axis=1)[:, -1]
    first, second = np.argsort(squares, kind="stable")[:2]
    nearest = second if squares[first] == 0 else first
    return int(nearest), math.sqrt(squares[nearest])


def landmark_distance(u: np.ndarray, groups: np.ndarray) -> float:
    """The distance to the nearest landmark of a group, averaged over the groups."""
    total = 0.0
    for group in groups:
        total += nearest_landmark(u, group)[1]
    return total / len(groups)
