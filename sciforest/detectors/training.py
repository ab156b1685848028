"""The training rows as these detectors see them: distinct, counted, centred and scaled."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sciforest._kernels import load
from sciforest.data.encoding import LARGEST, Encoded
from sciforest.data.schema import ENCODER_ROWS
from sciforest.data.source import Sharing, Source
from sciforest.data.table import ALL, golden_rows, rows_of
from sciforest.storage.tags import require, require_array, stored

SMALLEST = 1 / LARGEST  # the floor under every length that divides another


@stored("scaling")
class Scaling:
    """A feature x becomes (x - centre) / unit."""

    centre: np.ndarray
    unit: np.ndarray

    def apply(self, X: np.ndarray) -> np.ndarray:
        return self.shrink(X - self.centre)

    def shrink(self, centred: np.ndarray) -> np.ndarray:
        """Scale in place."""
        if self._scales:
            centred /= self.unit
        return centred.clip(-LARGEST, LARGEST, centred)

    @cached_property
    def _scales(self) -> bool:
        return bool((self.unit != 1).any())

    def check(self) -> None:
        require_bounded(self.centre, (self.unit.size,), "centres")
        require_bounded(self.unit, self.centre.shape, "units", low=SMALLEST)


@dataclass(eq=False)
class Training(Sharing):
    """Each distinct row once, in order of first appearance."""

    points: np.ndarray
    copies: np.ndarray  # how many rows each point stands for, as floats
    point_of_row: np.ndarray
    extremes: np.ndarray  # each feature's lowest value, and its highest
    scaling: Scaling
    remarks: Encoded  # on every row; its X is dropped
    min_neighbors: int

    @classmethod
    def read(cls, source: Source, scale: bool) -> Self:
        rows, encoder = source.take(ALL), source.encoder
        first, point_of_row = load().distinct_rows(rows.X)
        copies = np.bincount(point_of_row).astype(np.float64)
        marks = encoder.rescaled(np.array([encoder.median, encoder.low, encoder.high]))
        marks = marks.clip(-LARGEST, LARGEST)
        # The median is one of the values: constants become 0, and integers stay integers.
        centre, Z = marks[0], rows.X.take(first, axis=0)
        if source.n_rows > ENCODER_ROWS:  # any would do, but its rounding decides ties
            sample = rows_of(rows.X, golden_rows(source.n_rows, ENCODER_ROWS))
            centre = np.sort(sample.T.copy())[:, (ENCODER_ROWS - 1) // 2]
        Z -= centre
        scaling = Scaling(centre, standard_units(Z, copies) if scale else np.ones_like(centre))
        return cls(
            scaling.shrink(Z),
            copies,
            point_of_row,
            scaling.apply(marks[1:]),
            scaling,
            rows._replace(X=np.empty(0)),
            source.min_neighbors,
        )

    def refuse_over(self, limit: int, owner: str, cost: str = "") -> None:
        if len(self.points) > limit:
            raise ValueError(
                f"{owner} takes at most {limit:,} distinct rows, got {len(self.points):,}{cost}; "
                "fit it to a sample, then score the rest"
            )


def variances(X: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of columns centred on their medians, which lie too near the means for this to cancel."""
    shares = weights / weights.sum()
    return np.maximum(shares @ np.square(X) - np.square(shares @ X), 0)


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
