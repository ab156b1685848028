"""The histogram-based outlier score."""

from math import isqrt

import numpy as np

from sciforest.core import parameters
from sciforest.core.kernels import kernel
from sciforest.core.storage import require, storable
from sciforest.detectors.base import PointDetector
from sciforest.detectors.training import SMALLEST, Training, require_bounded

MAX_BINS = 100_000
_AMPLE_ROWS = 200  # per feature: from here on, leaving a row out hardly moves its score


@storable
class HBOS(PointDetector):
    """Goldstein and Dengel, "Histogram-based Outlier Score (HBOS)".

    The score is the sum over columns of ln(1 / height), with each column's tallest bin at 1. It
    looks at one column at a time, so it misses a row that only breaks a relation between them.

    Parameters
    ----------
    n_bins : int or None
        Bins per column. None means the square root of the number of rows.
    bins : "static" or "dynamic"
        Bins of equal width, or of about equal count.

    `contamination` and `n_jobs` are as in `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import HBOS
    >>> HBOS(2).fit_score([[0], [1], [3], [10]]).round(2)
    array([0. , 0. , 0. , 1.1])
    """

    scale = False  # it would change nothing
    edges_: np.ndarray  # features x (bins + 1); a bin that is not needed has no width
    costs_: np.ndarray  # features x bins: ln(1 / height)
    outside_costs_: np.ndarray  # just past either end

    def __init__(
        self,
        n_bins: int | None = None,
        *,
        bins: str = "static",
        contamination: float | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_bins = n_bins
        self.bins = bins
        self.contamination = contamination
        self.n_jobs = n_jobs

    def _learn(self, training: Training) -> np.ndarray:
        Z, copies, n = training.points, training.copies, len(training.point_of_row)
        b = isqrt(n) if self.n_bins is None else parameters.integer("n_bins", self.n_bins, 1)
        if b > MAX_BINS:
            raise ValueError(f"n_bins must be at most {MAX_BINS:,}, got {b:,}")
        static = parameters.choice("bins", self.bins, "static", "dynamic") == "static"
        if static:
            low, high = training.extremes[:, :, None]
            self.edges_ = np.hstack([low + (high - low) * np.arange(b) / b, high])
        else:
            self.edges_ = np.array([_equal_count_edges(column, copies, b) for column in Z.T])
        bins_per_unit = self._bins_per_unit()
        counts = kernel("_histogram").counts(Z, copies, self.edges_, bins_per_unit)
        # Widths are in units of an equal-width bin, where an empty bin is worth half a row.
        widths = 1 if static else (np.diff(self.edges_) * bins_per_unit[:, None]).clip(SMALLEST)
        heights = np.where(counts > 0, counts / widths, 0.5)
        tallest = heights.max(axis=1)
        self.costs_ = np.log(tallest[:, None] / heights)
        self.outside_costs_ = np.log(tallest / np.minimum(heights.min(axis=1), 0.5))

        def left_out(points: np.ndarray) -> np.ndarray:
            """Each row's bin has one row fewer, and a column's extremes lie outside the bins."""
            rows, edges = Z[points], self.edges_.copy()
            edges[:, [0, -1]] = np.sort(rows.T.copy())[:, [1, -2]]
            costs = np.log(tallest[:, None] / np.where(counts > 1, (counts - 1) / widths, 0.5))
            return total_costs(rows, edges, bins_per_unit, costs, self.outside_costs_)

        total_costs = kernel("_histogram").total_costs
        if n < _AMPLE_ROWS * Z.shape[1]:
            self._allow_for_new_rows(training, left_out)
        return self._score_points(Z)

    def _bins_per_unit(self) -> np.ndarray:
        span = self.edges_[:, -1] - self.edges_[:, 0]
        return (self.edges_.shape[1] - 1) / np.maximum(span, SMALLEST)

    def _score_points(self, Z: np.ndarray) -> np.ndarray:
        return kernel("_histogram").total_costs(
            Z, self.edges_, self._bins_per_unit(), self.costs_, self.outside_costs_
        )

    def _validate(self) -> None:
        super()._validate()
        d, b = self.encoder_.n_features, self.costs_.shape[-1]
        require_bounded(self.costs_, (d, b), "bin heights")
        require_bounded(self.outside_costs_, (d,), "bin heights")
        require_bounded(self.edges_, (d, b + 1), "bin edges")
        require((np.diff(self.edges_) >= 0).all(), "bin edges")


def _equal_count_edges(column: np.ndarray, copies: np.ndarray, b: int) -> np.ndarray:
    """Equal values share a bin, that of their middle rank, and bins meet halfway between values."""
    values, inverse = np.unique(column, return_inverse=True)
    counts = np.bincount(inverse, copies)
    bins = (counts.cumsum() - counts / 2) * b // counts.sum()
    cuts = np.flatnonzero(np.diff(bins))
    below, above = values[cuts], values[cuts + 1]
    halfway = np.maximum((below + above) / 2, np.nextafter(below, above))
    return np.concatenate([np.full(b - len(cuts), values[0]), halfway, values[-1:]])
