"""What the detectors of this package share."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from sciforest.core import parameters
from sciforest.core.detector import Detector
from sciforest.core.encoding import Encoded
from sciforest.core.kernels import kernel
from sciforest.core.storage import require
from sciforest.core.tables import Table, spread_rows
from sciforest.detectors.training import Scaling, Training, training_of

ALARM_BUDGET = 0.025
_SAMPLE_ROWS = 2048


class PointDetector(Detector):
    """A detector that takes each row as a point, and visits repeated rows once."""

    scale: bool
    scaling_: Scaling
    doubtful_score_: float  # a row of nothing but gaps gets at least this
    novel_score_: float  # and a row unlike any in training, this

    @abstractmethod
    def _learn(self, training: Training) -> np.ndarray:
        """Set the fitted state, and return the score of each training point."""

    @abstractmethod
    def _score_points(self, Z: np.ndarray) -> np.ndarray:
        """The scores of new rows, centred and scaled."""

    def _fit(self, table: Table) -> None:
        scale = bool(parameters.choice("scale", self.scale, True, False))
        self.encoder_.refuse_overflowing_range(table, type(self).__name__)
        self._lowest_fence = -np.inf
        with _libraries().limit(limits=1):
            training = training_of(table, self.encoder_, scale)
            self.scaling_ = training.scaling
            scores = self._learn(training)[training.point_of_row]
        sample = np.sort(scores[spread_rows(len(scores), _SAMPLE_ROWS)])
        self.doubtful_score_ = float(sample[int(0.9 * len(sample))])
        highest = max(float(scores.max()), self._fence(sample), self._lowest_fence)
        self.novel_score_ = highest + 0.01 * (abs(highest) or 1)
        self._scores = self._with_remarks(scores, training.remarks)

    def _allow_for_new_rows(
        self, training: Training, left_out: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """For a model that flatters its own rows: `left_out` scores points as if they were new."""
        rows = spread_rows(len(training.point_of_row), _SAMPLE_ROWS)
        self._lowest_fence = self._fences(left_out(training.point_of_row[rows]))[1]

    def _threshold(self, scores: np.ndarray) -> float:
        threshold, lowest = super()._threshold(scores), self.__dict__.pop("_lowest_fence", -np.inf)
        return max(threshold, lowest) if self._automatic else threshold

    def _training_scores(self, table: Table) -> np.ndarray:
        return self.__dict__.pop("_scores")

    def _train(self, X: Any, want_scores: bool) -> np.ndarray:
        # Fitting yields every score anyway, and this gives `fit` and `fit_score` one threshold.
        return super()._train(X, want_scores=True)

    def _fence(self, scores: np.ndarray) -> float:
        return max(self._fences(scores))

    def _fences(self, scores: np.ndarray) -> tuple[float, float]:
        """Tukey's fence, and the one that keeps to the alarm budget but stops at a far group."""
        scores = np.sort(scores)
        q1, q3, budget = scores[[int(p * len(scores)) for p in (0.25, 0.75, 1 - ALARM_BUDGET)]]
        if q3 - q1 > 1e-9 * (budget - q1):
            # With few features, clean rows' scores have a long tail: follow it to its first gap.
            near, far = q3 + (q3 - q1) * np.array([10, max(10, 40 / self.encoder_.n_features**2)])
            tail = np.concatenate([[near], scores[(near < scores) & (scores < far)], [far, np.inf]])
            budget = min(budget, tail[np.argmax(np.diff(tail) > 0.5 * (tail[:-1] - q1))])
        tukey = q3 + 1.5 * (q3 - q1)
        # Rounding must not carry a tied row past either.
        return float(tukey + 1e-9 * abs(tukey)), float(budget + 1e-9 * abs(budget))

    def anomaly_score(self, X: Any) -> np.ndarray:
        """One float64 per row; higher is more anomalous. Every row counts as new."""
        with _libraries().limit(limits=1):
            return super().anomaly_score(X)

    def _score(self, rows: Encoded) -> np.ndarray:
        if not len(rows.X):
            return np.empty(0)
        Z = self.scaling_.apply(rows.X)
        if not hasattr(self, "row_budget"):  # these score a row faster than they find its copies
            return self._with_remarks(self._score_points(Z), rows)
        first, point_of_row = kernel("_search").distinct_rows(Z)
        return self._with_remarks(self._score_points(Z[first])[point_of_row], rows)

    def _with_remarks(self, scores: np.ndarray, rows: Encoded) -> np.ndarray:
        """Raise the scores of rows whose numbers look more normal than the rows are."""
        if rows.gaps is not None:
            unknown = (rows.gaps * (1 - self.encoder_.gap_share)).mean(axis=1)
            scores = scores + unknown * np.maximum(self.doubtful_score_ - scores, 0)
        for novel in rows.beyond, None if rows.tails is None else rows.tails == 0:
            if novel is not None:
                np.maximum(scores, self.novel_score_, out=scores, where=novel.any(axis=1))
        return scores

    def _validate(self) -> None:
        super()._validate()
        require(len(self.scaling_.unit) == self.encoder_.n_features, "number of features")
        require(np.isfinite([self.doubtful_score_, self.novel_score_]).all(), "score marks")


@cache
def _libraries() -> ThreadpoolController:
    """BLAS and OpenMP, which are held to one thread so that `n_jobs` alone decides."""
    return ThreadpoolController()
