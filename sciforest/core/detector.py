"""The scikit-learn shell around a method and its model."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags

from sciforest.core import model_file, parameters, thresholds
from sciforest.core.findings import findings
from sciforest.core.method import Method
from sciforest.core.model import Model, Saved, Settings
from sciforest.methods import make_estimator


class OutlierEstimator(OutlierMixin, BaseEstimator, ABC):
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
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


class Detector(Method, OutlierEstimator):
    """A scikit-learn outlier estimator. It holds its parameters, and the model that it learned.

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

    model_: Model
    on_change: Callable[[Model], None] | None = None  # for an owner of the model, such as a stream

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows of X, an array or a frame. `y` is ignored."""
        return self.restore(self.learn(X, every_row=False).model)

    def fit_score(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return the anomaly scores of the training rows."""
        model, scores, _ = self.learn(X)
        self.restore(model)
        return scores

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and label the training rows: -1 for an anomaly, +1 for a normal row."""
        return np.where(self.fit_score(X) > self.threshold_, -1, 1)

    def anomaly_score(self, X: Any) -> np.ndarray:
        """One float64 per row; higher is more anomalous. Every row counts as new."""
        return self.fitted().score(X, self.engine)

    def p_value(self, X: Any) -> np.ndarray:
        """For each row, the estimated share of ordinary rows that score at least as high."""
        if not self.fitted().calibration:
            raise ValueError(
                "this model was saved by sciforest 0.1.0, which kept no calibration; "
                "fit it again, or call set_threshold with rows known to be normal"
            )
        return self.model_.p_value(self.anomaly_score(X))

    def findings(self, X: Any) -> Any:
        """Each row's score, verdict and p-value, and for an anomaly its reasons and what was
        expected. The result is a frame of X's kind, or else a dict of arrays.
        """
        return findings(self.fitted(), X, self.engine)

    def set_threshold(self, X: Any, false_alarm_rate: float) -> Self:
        """Calibrate on X, rows known to be normal, so that this share of such rows is flagged.

        Nothing is refitted. Rows that tie with the threshold are not flagged.
        """
        rate = parameters.number("false_alarm_rate", false_alarm_rate, 0, 1, closed=True)
        scores = self.anomaly_score(X)
        if not (n := len(scores)):
            raise ValueError("set_threshold needs at least 1 row")
        calibration = thresholds.Calibration.fit(scores)
        threshold = calibration.threshold(rate) if rate else float(scores.max())
        if 0 < rate < 1 / (n + 1):
            warnings.warn(
                f"{n:,} rows cannot show a rate of {rate:g}, so the threshold is extrapolated; "
                f"measuring it takes at least {np.ceil(1 / rate):,.0f} rows",
                stacklevel=2,
            )
        tied = np.sum(scores == scores[scores <= threshold].max(initial=-np.inf))
        thresholds.at_rate((threshold, int(np.sum(scores > threshold)), int(tied)), n, rate)
        return self.restore(
            replace(self.model_, threshold=threshold, calibration=calibration.thinned())
        )

    def teach(self, X: Any, is_anomaly: Any) -> Self:
        """Say which rows of X are real anomalies and which are fine; rows like them follow.

        Verdicts add up over calls and are saved with the model. Fitting again forgets them.
        """
        return self.restore(self.fitted().taught(X, is_anomaly))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one pickle-free file, which `sciforest.load` opens."""
        self.refuse_to_save_subclass()
        model_file.write(self.fitted(), path)

    def restore(self, model: Model) -> Self:
        """Take this as the fitted model."""
        self.model_ = model
        if self.on_change:
            self.on_change(model)
        return self

    def fitted(self) -> Model:
        try:
            return self.model_
        except AttributeError:
            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit") from None

    @property
    def threshold_(self) -> float:
        return self.fitted().threshold

    @threshold_.setter
    def threshold_(self, threshold: float) -> None:
        self.restore(replace(self.fitted(), threshold=float(threshold)))

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_kinds_)

    @property
    def feature_kinds_(self) -> tuple[str, ...]:
        return self.fitted().encoder.schema.kinds

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self.fitted().encoder.schema.names) is None:
            raise AttributeError("the training columns had no names")
        return np.array(names, object)

    @feature_names_in_.setter
    def feature_names_in_(self, _names: Any) -> None:
        """SHAP clears the names, to pass arrays. Those are taken in training order anyway."""


class ExplainingDetector(Detector):
    def explain(self, X: Any) -> np.ndarray:
        """Rows x columns: each column's share of the blame, in training order. Rows sum to 1."""
        return self.fitted().blame(X, self.engine)


def as_estimator(value: Any, **run_time: Any) -> Any:
    """A fitted estimator for a model or a saved stream, and an unfitted one for settings."""
    if isinstance(value, Saved):
        return as_estimator(value.settings, **run_time).restore(value)
    if isinstance(value, Settings):
        values = {name: as_estimator(item, **run_time) for name, item in value.values.items()}
        return make_estimator(value.method, **values | run_time)
    if isinstance(value, tuple):
        return tuple(as_estimator(item, **run_time) for item in value)
    return value


def load(
    path: str | os.PathLike[str], *, backend: str = "cython", n_jobs: int | None = None
) -> Any:
    """Open a file written by a detector's `save`. It scores exactly as the saved model did.

    No code in the file is run, and everything in it is validated first. A damaged file raises
    `sciforest.core.model_file.ModelFileError`, a `ValueError`.
    """
    parameters.choice("backend", backend, "cython", "python")
    return as_estimator(model_file.read(path), backend=backend, n_jobs=n_jobs)
