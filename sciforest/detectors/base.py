"""What the detectors of this package share: each takes a row as a point, and copies once."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from sciforest._kernels import load
from sciforest.backends import Backend, threads
from sciforest.core import parameters
from sciforest.core.detector import Detector
from sciforest.core.left_out import sample_as_new, sample_rows
from sciforest.core.method import Grown
from sciforest.core.model import Scorer
from sciforest.core.thresholds import Calibration
from sciforest.data.encoding import Encoded
from sciforest.data.source import Source
from sciforest.detectors.training import Scaling, Training
from sciforest.storage.tags import require, stored

_MOST_REFITTED, _ROWS_PER_FEATURE = 512, 25


class Measure(ABC):
    """What a detector keeps of its training points."""

    is_costly: ClassVar[bool] = False  # scoring a row takes longer than finding its copies

    @property
    @abstractmethod
    def n_features(self) -> int: ...

    @abstractmethod
    def score(self, Z: np.ndarray, backend: Backend) -> np.ndarray:
        """The scores of new rows, centred and scaled."""

    def threshold(self, calibration: Calibration) -> float:
        return calibration.threshold()


class Measured(NamedTuple):
    measure: Measure
    scores: np.ndarray  # of each training point
    # For a measure that flatters its own points: the scores of some of them, as if they were new.
    left_out: Callable[[np.ndarray], np.ndarray] | None = None


@stored("points")
class Points(Scorer):
    uses_blas = True

    scaling: Scaling
    measure: Measure
    doubtful_score: float  # a row of nothing but gaps gets at least this
    novel_score: float  # and a row unlike any in training, this

    @property
    def n_features(self) -> int:
        return len(self.scaling.unit)

    @property
    def holds_rows(self) -> bool:
        return self.measure.is_costly  # as a row is measured against every one of them

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        if not len(rows.X):
            return np.empty(0)
        Z = self.scaling.apply(rows.X)
        if not self.measure.is_costly:
            return self.with_remarks(self.measure.score(Z, backend), rows)
        first, point_of_row = load().distinct_rows(Z)
        return self.with_remarks(self.measure.score(Z[first], backend)[point_of_row], rows)

    def threshold(self, calibration: Calibration) -> float:
        return self.measure.threshold(calibration)

    def with_remarks(self, scores: np.ndarray, rows: Encoded) -> np.ndarray:
        """Raise the scores of rows whose numbers look more normal than the rows are."""
        if rows.gaps is not None:
            unknown = (rows.gaps * (1 - rows.encoder.gap_share)).mean(axis=1)
            scores = scores + unknown * np.maximum(self.doubtful_score - scores, 0)
        for novel in rows.beyond, None if rows.tails is None else rows.tails == 0:
            if novel is not None:
                np.maximum(scores, self.novel_score, out=scores, where=novel.any(axis=1))
        return scores

    def check(self) -> None:
        require(self.measure.n_features == self.n_features, "number of features")
        require(np.isfinite([self.doubtful_score, self.novel_score]).all(), "score marks")


@parameters.declared
class PointDetector(Detector):
    """A detector gives `measure`; scaling, gaps and the threshold are done for it."""

    scorer = Points

    _: KW_ONLY
    backend: str = "cython"

    @abstractmethod
    def measure(self, training: Training) -> Measured: ...

    def grow(self, source: Source) -> Grown:
        scale = parameters.flag("scale", getattr(self, "scale", False))
        source.encoder.refuse_overflowing_range(self.title)
        with threads.single_threaded_blas():
            training = source.once(("training", scale), lambda: Training.read(source, scale))
            measure, scores, left_out = self.measure(training)
            sampled = training.point_of_row[sample_rows(source)]
            as_new = left_out(sampled) if left_out else scores[sampled]
        highest = max(float(scores.max()), Calibration.fit(as_new).threshold(), float(as_new.max()))
        doubtful = float(np.sort(scores[sampled])[int(0.9 * len(sampled))])
        points = Points(training.scaling, measure, doubtful, highest + 0.01 * (abs(highest) or 1))
        scores = points.with_remarks(scores[training.point_of_row], training.remarks)
        if self._is_refitted(source):
            return Grown(points, None, scores)
        return Grown(points, points.with_remarks(as_new, sample_as_new(source)), scores)

    def _is_refitted(self, source: Source) -> bool:
        """With few rows for its columns, a row bends their very scales, which no formula undoes."""
        few = min(_MOST_REFITTED, _ROWS_PER_FEATURE * (source.encoder.n_features - 4))
        starts_at_rows = not isinstance(getattr(self, "init", ""), str)
        return 2 * self.rows_needed() <= source.n_rows <= few and not starts_at_rows

    @property
    def kept(self) -> Any:
        """The fitted model's `Measure`."""
        return cast(Points, self.fitted().scorer).measure


@parameters.declared
class ScaledDetector(PointDetector):
    _: KW_ONLY
    scale: bool = True
