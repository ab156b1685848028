"""Gather the flagged rows that differ from normal ones in the same way."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

_CUT = 0.5
_FEWEST_ROWS = 3


def find_groups(deviations: Sequence[np.ndarray], weights: np.ndarray) -> list[np.ndarray]:
    """The members of each group, the most striking group first. Lone rows are in none.

    `deviations` has an array for each column, and a row stands for `weights` rows of the table.
    Cubing the deviations lets a row's few unusual values outweigh its many ordinary ones.
    Distances are relative, |u - v| / (|u| + |v|), so one cut serves mild and extreme rows alike.
    """
    if len(weights) < _FEWEST_ROWS:
        return []
    points = np.hstack(deviations) ** 3
    distances = points @ points.T
    squares = distances.diagonal().copy()
    lengths = np.sqrt(squares)
    for i, row in enumerate(distances):
        gaps = np.sqrt(np.maximum(squares[i] + squares - 2 * row, 0))
        row[:] = gaps / np.maximum(lengths[i] + lengths, 1)
    labels = fcluster(linkage(squareform(distances, checks=False), "average"), _CUT, "distance")
    groups = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    groups = [members for members in groups if len(members) >= _FEWEST_ROWS]
    return sorted(groups, key=lambda members: -weights[members] @ squares[members])
