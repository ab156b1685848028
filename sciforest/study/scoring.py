"""Get training scores, higher for anomalies, out of a detector of any make."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline


class Baseline(BaseEstimator):
    """Flags every row or none, whatever the data: the marks that a detector has to beat."""

    def __init__(self, flag: bool = False) -> None:
        self.flag = flag

    def fit(self, X: Any, y: Any = None) -> "Baseline":
        return self


def training_scores(detector: Any, X: Any) -> np.ndarray:
    """Fit a copy of the detector to X, and return its scores for the same rows."""
    detector = clone(detector, safe=False)
    while isinstance(detector, Pipeline):
        X = detector[:-1].fit_transform(X) if len(detector) > 1 else X
        detector = detector[-1]
    if hasattr(detector, "fit_score"):
        return detector.fit_score(X)
    detector.fit(X)
    if hasattr(detector, "decision_scores_"):  # PyOD, whose decision_function rises with anomaly
        return detector.decision_scores_
    if hasattr(detector, "negative_outlier_factor_"):  # leaves each row out of its own neighbours
        return -detector.negative_outlier_factor_
    if hasattr(detector, "anomaly_score"):
        return detector.anomaly_score(X)
    for method in ("score_samples", "decision_function"):
        if hasattr(detector, method):
            return -np.asarray(getattr(detector, method)(X))
    raise TypeError(f"{type(detector).__name__} has no score_samples or decision_function")
