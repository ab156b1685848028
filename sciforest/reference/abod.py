"""Kriegel, Schubert and Zimek's angle-based outlier factor."""

from itertools import combinations

import numpy as np


def abof(x: np.ndarray, rows: np.ndarray) -> float:
    """The weighted variance, over pairs of rows, of the angle at x. Low is anomalous."""
    differences = [y - x for y in rows if (y != x).any()]
    values, weights = [], []
    for u, v in combinations(differences, 2):
        values.append(u @ v / ((u @ u) * (v @ v)))
        weights.append(1 / np.sqrt((u @ u) * (v @ v)))
    if len(set(values)) < 2:
        return 0.0
    mean = np.average(values, weights=weights)
    return float(np.average((values - mean) ** 2, weights=weights))
