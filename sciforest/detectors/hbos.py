"""The histogram-based outlier score."""

from dataclasses import KW_ONLY
from math import isqrt

import numpy as np

from sciforest._kernels import load
from sciforest.backends import Backend
from sciforest.core import parameters
from sciforest.data.source import Source
from sciforest.detectors.base import Measure, Measured, PointDetector
from sciforest.detectors.training import SMALLEST, Training, require_bounded
from sciforest.reference import hbos
from sciforest.storage.tags import require, stored

MAX_BINS = 100_000


@stored("hbos")
class Histograms(Measure):
    edges: np.ndarray  # features x (bins + 1); a bin that is not needed has no width
    costs: np.ndarray  # features x bins: ln(1 / height)
    outside_costs: np.ndarray  # just past either end

    @property
    def n_features(self) -> int:
        return len(self.edges)

    def score(self, Z: np.ndarray, backend: Backend) -> np.ndarray:
        if backend.is_reference:
            return np.array([hbos.hbos(p, self.edges, self.costs, self.outside_costs) for p in Z])
        per_unit = _bins_per_unit(self.edges)
        return load().total_costs(Z, self.edges, per_unit, self.costs, self.outside_costs)

    def check(self) -> None:
        d, b = self.n_features, self.costs.shape[-1]
        require_bounded(self.costs, (d, b), "bin heights")
        require_bounded(self.outside_costs, (d,), "bin heights")
        require_bounded(self.edges, (d, b + 1), "bin edges")
        require((np.diff(self.edges) >= 0).all(), "bin edges")


@parameters.declared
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

    `contamination`, `n_jobs` and `backend` are as in `KNN`.

    Examples
    --------
    >>> from sciforest.detectors import HBOS
    >>> HBOS(2).fit_score([[0], [1], [3], [10]]).round(2)
    array([0. , 0. , 0. , 1.1])
    """

    method_name = "hbos"

    n_bins: int | None = None
    _: KW_ONLY
    bins: str = "static"

    def _is_refitted(self, source: Source) -> bool:
        """Fewer rows would get fewer bins, and so lower scores."""
        return False

    def measure(self, training: Training) -> Measured:
        Z, copies, n = training.points, training.copies, len(training.point_of_row)
        b = isqrt(n) if self.n_bins is None else parameters.integer("n_bins", self.n_bins, 1)
        if b > MAX_BINS:
            raise ValueError(f"n_bins must be at most {MAX_BINS:,}, got {b:,}")
        static = parameters.choice("bins", self.bins, "static", "dynamic") == "static"
        columns = (v[training.point_of_row] for v in Z.T)
        if static and not self.engine.is_reference:
            low, high = training.extremes[:, :, None]
            edges = np.hstack([low + (high - low) * np.arange(b) / b, high])
        else:
            edges_of = hbos.static_edges if static else hbos.dynamic_edges
            edges = np.array([edges_of(v, b) for v in columns])
        bins_per_unit = _bins_per_unit(edges)
        counts = load().bin_counts(Z, copies, edges, bins_per_unit)
        # Widths are in units of an equal-width bin, where an empty bin is worth half a row.
        widths = 1 if static else (np.diff(edges) * bins_per_unit[:, None]).clip(SMALLEST)
        heights = np.where(counts > 0, counts / widths, 0.5)
        tallest = heights.max(axis=1)
        outside = np.log(tallest / np.minimum(heights.min(axis=1), 0.5))
        kept = Histograms(edges, np.log(tallest[:, None] / heights), outside)
        if self.engine.is_reference:  # the counts above then serve only the threshold
            rows = Z[training.point_of_row]
            found = [hbos.histogram(v, e, static) for v, e in zip(rows.T, edges, strict=True)]
            kept = Histograms(edges, *map(np.array, zip(*found, strict=True)))

        def left_out(points: np.ndarray) -> np.ndarray:
            """Each row's bin has one row fewer, and a column's extremes lie outside the bins."""
            rows, inner = Z[points], edges.copy()
            if len(rows) == n:  # a sample seldom holds them
                inner[:, [0, -1]] = np.sort(rows.T.copy())[:, [1, -2]]
            costs = np.log(tallest[:, None] / np.where(counts > 1, (counts - 1) / widths, 0.5))
            return load().total_costs(rows, inner, bins_per_unit, costs, outside)

        return Measured(kept, kept.score(Z, self.engine), left_out)


def _bins_per_unit(edges: np.ndarray) -> np.ndarray:
    return (edges.shape[1] - 1) / np.maximum(edges[:, -1] - edges[:, 0], SMALLEST)
