"""The contract that every detector keeps."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from sciforest.core import model_file, parameters, threads
from sciforest.core.encoding import Encoded, Encoder
from sciforest.core.storage import require
from sciforest.core.tables import Table, as_table, spread_rows

_FENCE_ROWS = 2048
_WHOLE = slice(None)


class Scorer(OutlierMixin, BaseEstimator, ABC):
    """What scikit-learn expects of an outlier estimator, from a score and a threshold."""

    @abstractmethod
    def anomaly_score(self, X: Any) -> np.ndarray: ...

    def score_samples(self, X: Any) -> np.ndarray:
        """Minus `anomaly_score`, since scikit-learn wants lower to mean more anomalous."""
        return -self.anomaly_score(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """`threshold_` minus `anomaly_score`: negative for anomalies."""
        scores = self.anomaly_score(X)
        return np.subtract(self.threshold_, scores, out=scores)

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an anomaly, +1 for a normal row."""
        return np.where(self.anomaly_score(X) > self.threshold_, -1, 1)

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class Detector(Scorer):
    """A scikit-learn outlier estimator that reads its rows through the shared input layer.

    Attributes
    ----------
    threshold_ : float
        A row is an anomaly when its `anomaly_score` is above this.
    offset_ : float
        Minus `threshold_`, under scikit-learn's name.
    n_features_in_ : int
        The number of columns in training.
    feature_names_in_ : ndarray of str
        Their names, if they had any.
    feature_kinds_ : tuple of str
        How each was read: "number", "category" or "datetime".
    """

    contamination: float | str
    n_jobs: int | None
    encoder_: Encoder
    threshold_: float

    @abstractmethod
    def _fit(self, table: Table) -> None:
        """Learn from an aligned table; `encoder_` is set."""

    @abstractmethod
    def _score(self, rows: Encoded) -> np.ndarray:
        """Anomaly scores of some rows."""

    @abstractmethod
    def _fence(self, scores: np.ndarray) -> float:
        """The threshold for `contamination="auto"`, from a sample of training scores."""

    def _rows_needed(self) -> int:
        return 3

    def _training_scores(self, table: Table) -> np.ndarray:
        return self._in_chunks(table, self._score)

    def _fence_scores(self, table: Table) -> np.ndarray:
        return self._score(self.encoder_.encode(table, spread_rows(table.n_rows, _FENCE_ROWS)))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows of X, an array or a frame. `y` is ignored."""
        self._train(X, want_scores=False)
        return self

    def fit_score(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the anomaly scores of the training rows."""
        return self._train(X, want_scores=True)

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and label the training rows: -1 for an anomaly, +1 for a normal row."""
        return np.where(self.fit_score(X) > self.threshold_, -1, 1)

    def _check_parameters(self) -> None:
        if not self._automatic:
            parameters.number('contamination, unless "auto",', self.contamination, 0, 0.5)
        if self.n_jobs is not None and not (
            isinstance(self.n_jobs, int | np.integer) and self.n_jobs
        ):
            raise ValueError(f"n_jobs must be None or a non-zero integer, got {self.n_jobs!r}")

    def _train(self, X: Any, want_scores: bool) -> np.ndarray:
        self._check_parameters()
        table = as_table(X)
        self._check_size(table)
        before = dict(vars(self))
        try:
            self.encoder_, table = Encoder.fit(table)
            self._fit(table)
            every_row = want_scores or not self._automatic
            scores = self._training_scores(table) if every_row else self._fence_scores(table)
            self.threshold_ = self._threshold(scores)
        except BaseException:  # a failed or interrupted refit leaves the old model whole
            self.__dict__ = before
            raise
        return scores

    def _fit_and_sample(self, table: Table, rows: np.ndarray | slice) -> np.ndarray:
        """Fit, but take the threshold from these rows alone. Returns their scores."""
        self.encoder_, table = Encoder.fit(table)
        self._fit(table)
        scores = self._score(self.encoder_.encode(table, rows))
        self.threshold_ = self._threshold(scores)
        return scores

    @property
    def _automatic(self) -> bool:
        return isinstance(self.contamination, str) and self.contamination == "auto"

    def _threshold(self, scores: np.ndarray) -> float:
        if self._automatic:
            return self._fence(scores[spread_rows(len(scores), _FENCE_ROWS)])
        return _cut(scores, float(self.contamination))

    def _check_size(self, table: Table) -> None:
        if not table.n_columns:
            shape = (table.n_rows, 0)
            raise ValueError(
                f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
            )
        if table.n_rows < self._rows_needed():
            raise ValueError(
                f"{type(self).__name__} needs at least {self._rows_needed()} rows, "
                f"got {table.n_rows} sample(s)"
            )

    def anomaly_score(self, X: Any) -> np.ndarray:
        """One float64 per row; higher is more anomalous."""
        encoder, rows = self._fitted_encoder(), X
        if type(X) is Table and encoder.schema.names is None:
            rows = X.data
        if getattr(self, "backend", None) != "python" and encoder.is_encoded(rows):
            return self._score(Encoded(rows))
        return self._in_chunks(self._align(X), self._score)

    def set_threshold(self, X: Any, false_alarm_rate: float) -> Self:
        """Move the threshold so that it flags this share of X, rows known to be normal.

        Nothing is refitted. Rows that tie with the threshold are not flagged.
        """
        rate = parameters.number("false_alarm_rate", false_alarm_rate, 0, 1, closed=True)
        scores = self.anomaly_score(X)
        if not len(scores):
            raise ValueError("set_threshold needs at least 1 row")
        self.threshold_ = _cut(scores, rate)
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one pickle-free file, which `sciforest.load` opens."""
        self._fitted_encoder()
        model_file.write(self, path)

    def _validate(self) -> None:
        """Check a loaded model's state. Subclasses add their own."""
        require(not np.isnan(self.threshold_), "threshold")

    def _align(self, X: Any) -> Table:
        return self._fitted_encoder().schema.align(as_table(X), type(self).__name__)

    def _fitted_encoder(self) -> Encoder:
        try:
            return self.encoder_
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit") from None

    def _in_chunks(self, table: Table, work: Callable[[Encoded], np.ndarray]) -> np.ndarray:
        """`work` on every row, holding only a few encoded chunks at a time."""
        encoder = self.encoder_
        if table.n_rows <= min(threads.FEWEST_SHARED_ROWS, encoder.chunk_rows):
            return work(encoder.encode(table, _WHOLE))
        empty = work(encoder.encode(table, slice(0)))
        result = np.empty((table.n_rows, *empty.shape[1:]), empty.dtype)

        def fill(rows: slice) -> None:
            result[rows] = work(encoder.encode(table, rows))

        size = min(encoder.chunk_rows, threads.fair_share(table.n_rows, self.n_jobs))
        threads.run(fill, threads.pieces(table.n_rows, size), self.n_jobs)
        return result

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_kinds_)

    @property
    def feature_kinds_(self) -> tuple[str, ...]:
        return self._fitted_encoder().schema.kinds

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self._fitted_encoder().schema.names) is None:
            raise AttributeError("the training columns had no names")
        return np.array(names, object)


def _cut(scores: np.ndarray, rate: float) -> float:
    """The score that `rate` of the rows exceed."""
    threshold = float(np.quantile(scores, 1 - rate))
    flagged, tied = np.count_nonzero(scores > threshold), np.count_nonzero(scores == threshold)
    warn_of_ties(int(flagged), int(tied), len(scores), rate)
    return threshold


def warn_of_ties(flagged: int, tied: int, n_rows: int, rate: float) -> None:
    """Say so if rows that equal the threshold leave far fewer than `rate` of them flagged."""
    if flagged + 1 < 0.75 * rate * n_rows:
        warnings.warn(
            f"{tied} rows tie at the threshold and are not "
            f"flagged, so {flagged / n_rows:.2%} of the rows are flagged, not {rate:.2%}",
            stacklevel=4,
        )
