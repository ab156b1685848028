"""The member that measures distances to a few ordinary rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sciforest.blend.units import require_units, without_flags
from sciforest.core.encoding import LARGEST
from sciforest.core.kernels import kernel
from sciforest.core.storage import Cached, require, require_array, storable
from sciforest.reference.blend import FARTHEST, in_units, landmark_distance, nearest_landmark
from sciforest.reference.randomness import RandomStream
from sciforest.reference.tree import subsample

_GROUP = 64  # landmarks, as the kernel has it
_MOST_GROUPS = 8
COLUMN_VISITS = 384  # groups x features: wide tables get fewer groups, to bound a row's cost
_CANDIDATES = 640
_SCOUTS = 8  # rows in a group of the first round: too few to hold a small cluster often
_KEPT = 0.8


@storable
@dataclass(frozen=True, eq=False)
class Landmarks(Cached):
    """Finds rows that are far from every ordinary row, also where no single column shows it."""

    centre: np.ndarray
    units: np.ndarray
    groups: np.ndarray  # groups x landmarks x features, in units

    @classmethod
    def fit(cls, sample: np.ndarray, units: np.ndarray, seed: int, backend: str) -> Self:
        """A coarse first round drops the remotest rows, lest anomalies vouch for each other."""
        stream, centre = RandomStream(seed), np.median(sample, axis=0)
        n_groups = min(_MOST_GROUPS, max(1, COLUMN_VISITS // len(units)))

        def groups_from(X: np.ndarray, count: int, size: int) -> np.ndarray:
            size = min(size, max(2, len(X) // 2))
            drawn = [subsample(len(X), size, stream) for _ in range(count)]
            return in_units(X[drawn], centre, units).astype(np.float64)

        candidates = sample[subsample(len(sample), _CANDIDATES, stream)]
        # The rarer side of a flag or category is no reason to drop a row.
        plain = without_flags(candidates)
        measured = candidates if plain is None else plain
        scouts = cls(centre, units, groups_from(measured, 4 * n_groups, _SCOUTS))
        remoteness = scouts.scores(measured, backend)
        kept = candidates[remoteness <= np.quantile(remoteness, _KEPT, method="higher")]
        return cls(centre, units, groups_from(kept, n_groups, _GROUP))

    @cached_property
    def _layout(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        n_groups, size, d = self.groups.shape
        groups = np.full((n_groups, d, _GROUP), np.inf, np.float32)
        groups[:, :, :size] = self.groups.transpose(0, 2, 1)
        return self.centre, 1 / self.units, groups

    def scores(self, X: np.ndarray, backend: str) -> np.ndarray:
        if backend == "cython":
            return kernel("_blend").landmark_distances(X, *self._layout)
        groups = self.groups.astype(np.float32)
        return np.array(
            [landmark_distance(u, groups) for u in in_units(X, self.centre, self.units)]
        )

    def blame(self, X: np.ndarray, backend: str) -> np.ndarray:
        """Rows x features: the squared steps to the nearest landmarks."""
        U = in_units(X, self.centre, self.units)
        nearest = np.empty((len(X), len(self.groups)), np.int64)
        if backend == "cython":
            kernel("_blend").landmark_distances(X, *self._layout, nearest)
        else:
            for i, g in np.ndindex(nearest.shape):
                nearest[i, g] = nearest_landmark(U[i], self.groups[g].astype(np.float32))[0]
        total = np.zeros(X.shape)
        for group, positions in zip(self.groups, nearest.T, strict=True):
            total += np.square(group[positions] - U)
        return total

    def _validate(self) -> None:
        require_units(self.units)
        require_array(self.centre, np.float64, self.units.shape, "centres")
        require_array(self.groups, np.float64, (*self.groups.shape[:2], len(self.units)), "groups")
        n_groups, size, _ = self.groups.shape
        require(1 <= n_groups <= _MOST_GROUPS and 2 <= size <= _GROUP, "groups")
        require(
            abs(self.centre).max() <= LARGEST and abs(self.groups).max() < 2 * FARTHEST, "groups"
        )


@storable
class RangeLandmarks(Landmarks):
    """The same with each feature's range as its unit, so long-tailed columns count for less."""
