"""The training rows as these detectors see them: distinct, counted, centred and scaled."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Self, TypeVar

import numpy as np

from sciforest.core.encoding import LARGEST, Encoded, Encoder
from sciforest.core.kernels import kernel
from sciforest.core.storage import require, require_array, storable
from sciforest.core.tables import Table

Result = TypeVar("Result")
SMALLEST = 1 / LARGEST  # the floor under every length that divides another


@storable
@dataclass(frozen=True, eq=False)
class Scaling:
    """A feature x becomes (x - centre) / unit."""

    centre: np.ndarray
    unit: np.ndarray

    def apply(self, X: np.ndarray) -> np.ndarray:
        Z = X - self.centre
        Z /= self.unit
        return Z.clip(-LARGEST, LARGEST, Z)

    def _validate(self) -> None:
        require_bounded(self.centre, (self.unit.size,), "centres")
        require_bounded(self.unit, self.centre.shape, "units", low=SMALLEST)


@dataclass(eq=False)
class Training:
    """Each distinct row once, in order of first appearance."""

    points: np.ndarray
    copies: np.ndarray  # how many rows each point stands for, as floats
    point_of_row: np.ndarray
    scaling: Scaling
    remarks: Encoded  # on every row; its X is dropped
    min_neighbors: int  # a neighbour search finds at least this many, for detectors yet to come
    _results: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, table: Table, encoder: Encoder, scale: bool, min_neighbors: int = 0) -> Self:
        rows = encoder.encode(table, slice(None))
        first, point_of_row = kernel("_search").distinct_rows(rows.X)
        X = rows.X if len(first) == len(rows.X) else rows.X[first]
        copies = np.bincount(point_of_row).astype(np.float64)
        # The median is one of the values: constants become 0, and integers stay integers.
        centre = np.ldexp(encoder.median, encoder.exponent) - encoder.shift
        centre = centre.clip(-LARGEST, LARGEST)
        unit = standard_units(X - centre, copies) if scale else np.ones_like(centre)
        scaling = Scaling(centre, unit)
        remarks = rows._replace(X=np.empty(0))
        return cls(scaling.apply(X), copies, point_of_row, scaling, remarks, min_neighbors)

    def once(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """The result of `work`, shared by the detectors that are fitted to these rows."""
        if key not in self._results:
            self._results[key] = work()
        return self._results[key]

    def refuse_over(self, limit: int, owner: str) -> None:
        if len(self.points) > limit:
            raise ValueError(
                f"{owner} takes at most {limit:,} distinct rows, got {len(self.points):,}; "
                "fit it to a sample, then score the rest"
            )


@dataclass(slots=True)
class SharedTable(Table):
    """A table that remembers its `Training`, scaled and unscaled."""

    min_neighbors: int = 0
    trainings: dict[bool, Training] = field(default_factory=dict)


def training_of(table: Table, encoder: Encoder, scale: bool) -> Training:
    if not isinstance(table, SharedTable):
        return Training.read(table, encoder, scale)
    if scale not in table.trainings:
        table.trainings[scale] = Training.read(table, encoder, scale, table.min_neighbors)
    return table.trainings[scale]


def variances(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    deviations = X - weights @ X / weights.sum()
    return weights @ np.square(deviations, out=deviations) / weights.sum()


def standard_units(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each column's standard deviation, or 1 for a column of zeros."""
    sigma = np.sqrt(variances(X, weights))
    return np.where(sigma > 0, sigma.clip(SMALLEST, LARGEST), 1)


def trimmed(scores: np.ndarray, copies: np.ndarray, share: float) -> np.ndarray:
    """The copies left when at most this share of the rows, the highest scored, is dropped."""
    rows = np.repeat(scores, copies.astype(np.intp))
    last = len(rows) - 1 - int(share * len(rows))
    return np.where(scores <= np.partition(rows, last)[last], copies, 0)


def require_bounded(
    array: np.ndarray,
    shape: tuple[int, ...],
    what: str,
    low: float = -LARGEST,
    high: float = LARGEST,
) -> None:
    """A stored array of floats is not empty, and nothing in it can make a score overflow."""
    require_array(array, np.float64, shape, what)
    require(array.size and low <= array.min() and array.max() <= high, what)
