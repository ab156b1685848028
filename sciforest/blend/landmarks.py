"""The member that measures distances to a few ordinary rows."""

from functools import cached_property
from typing import Self

import numpy as np

from sciforest.backends import Backend
from sciforest.blend.units import feature_units, long_tails, require_units, tamed, without_flags
from sciforest.core.model import Scorer
from sciforest.data.encoding import LARGEST, Encoded
from sciforest.forests.discounts import Discounts
from sciforest.reference.blend import FARTHEST, in_units
from sciforest.reference.randomness import RandomStream
from sciforest.reference.tree import subsample
from sciforest.storage.tags import require, require_array, stored

_GROUP = 64  # landmarks, as the kernel has it
_MOST_GROUPS = 8
COLUMN_VISITS = 384  # groups x features: wide tables get fewer groups, to bound a row's cost
_CANDIDATES = 640
_SCOUTS = 8  # rows in a group of the first round: too few to hold a small cluster often
_KEPT = 0.8
_MERGED = 3  # rows in a landmark


@stored("landmarks")
class Landmarks(Scorer):
    """Finds rows that are far from every ordinary row, also where no single column shows it."""

    centre: np.ndarray
    units: np.ndarray
    groups: np.ndarray  # groups x landmarks x features, in units
    discounts: Discounts  # for the blame

    taming: np.ndarray | None = None  # see `units.tamed`

    @classmethod
    def fit(
        cls, X: np.ndarray, by_range: bool, discounts: Discounts, seed: int, backend: Backend
    ) -> Self:
        """A coarse first round drops the remotest rows, lest anomalies vouch for each other."""
        taming = long_tails(X)
        sample = tamed(X, taming)
        units = feature_units(sample)[0 if by_range else 1]
        stream, centre = RandomStream(seed), np.median(sample, axis=0)
        n_groups = min(_MOST_GROUPS, max(1, COLUMN_VISITS // len(units)))

        def groups_from(X: np.ndarray, count: int, size: int) -> np.ndarray:
            size = min(size, max(2, len(X) // 2))
            drawn = [subsample(len(X), size, stream) for _ in range(count)]
            return X[drawn].astype(np.float32).astype(np.float64)

        candidates = sample[subsample(len(sample), _CANDIDATES, stream)]
        # The rarer side of a flag or category is no reason to drop a row.
        plain = without_flags(candidates)
        measured = candidates if plain is None else plain
        scouts = cls(
            centre,
            units,
            groups_from(in_units(measured, centre, units), 4 * n_groups, _SCOUTS),
            discounts,
        )
        remoteness = backend.landmark_distances(scouts, measured)
        kept = candidates[remoteness <= np.quantile(remoteness, _KEPT, method="higher")]
        landmarks = _local_means(in_units(kept, centre, units).astype(np.float64))
        return cls(centre, units, groups_from(landmarks, n_groups, _GROUP), discounts, taming)

    @cached_property
    def layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        n_groups, size, d = self.groups.shape
        groups = np.full((n_groups, d, _GROUP), np.inf, np.float32)
        groups[:, :, :size] = self.groups.transpose(0, 2, 1)
        return self.centre, 1 / self.units, groups

    @property
    def n_features(self) -> int:
        return len(self.units)

    def in_units(self, X: np.ndarray) -> np.ndarray:
        return in_units(X, self.centre, self.units)

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return backend.landmark_distances(self, tamed(rows.X, self.taming))

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        """By the squared steps to the nearest landmarks."""
        X = tamed(rows.X, self.taming)
        U, total = self.in_units(X), np.zeros(rows.X.shape)
        for group, at in zip(self.groups, backend.nearest_landmarks(self, X).T, strict=True):
            total += np.square(group[at] - U)
        return self.discounts.shares(total, rows)

    def check(self) -> None:
        require_units(self.units)
        require_array(self.centre, np.float64, self.units.shape, "centres")
        require_array(self.groups, np.float64, (*self.groups.shape[:2], len(self.units)), "groups")
        if self.taming is not None:
            require_array(self.taming, np.float64, (2, len(self.units)), "taming")
        n_groups, size, _ = self.groups.shape
        require(1 <= n_groups <= _MOST_GROUPS and 2 <= size <= _GROUP, "groups")
        require(
            abs(self.centre).max() <= LARGEST and abs(self.groups).max() < 2 * FARTHEST, "groups"
        )


def _local_means(U: np.ndarray) -> np.ndarray:
    """Each row averaged with its nearest other rows, so that a model gives no row away."""
    distinct = np.unique(U, axis=0)
    squares = np.square(distinct).sum(axis=1) - 2 * U @ distinct.T
    total, count = np.zeros(U.shape), min(_MERGED, len(distinct))
    for _ in range(count):  # a partition would break ties differently on each processor
        total += distinct[nearest := squares.argmin(axis=1)]
        squares[np.arange(len(U)), nearest] = np.inf
    return total / count
