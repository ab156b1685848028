"""Which columns are given as the reasons for a row's score."""

from typing import NamedTuple

import numpy as np

from sciforest.files.writing import N_REASONS

_SMALLEST_SHARE = 0.05


class Leading(NamedTuple):
    """For each row, the features most to blame, first to last, with -1 where none is left."""

    features: np.ndarray
    shares: np.ndarray


def leading_reasons(shares: np.ndarray, smallest: float = _SMALLEST_SHARE) -> Leading:
    """After the first, a feature is a reason only if its share of the blame is worth reading."""
    features = np.argsort(-shares, axis=1, kind="stable")[:, :N_REASONS]
    shares = np.take_along_axis(shares, features, axis=1)
    features[:, 1:][shares[:, 1:] < smallest] = -1
    return Leading(features, shares)
