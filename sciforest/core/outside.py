"""Get scores, higher for anomalies, out of a detector of any make."""

from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline


def fit_score(detector: Any, X: Any) -> np.ndarray:
    """Fit the detector to X, and return its scores for the same rows."""
    while isinstance(detector, Pipeline):
        X = detector[:-1].fit_transform(X) if len(detector) > 1 else X
        detector = detector[-1]
    if hasattr(detector, "fit_score"):
        return detector.fit_score(X)
    detector.fit(X)
    if hasattr(detector, "decision_scores_"):  # PyOD
        return detector.decision_scores_
    if hasattr(detector, "negative_outlier_factor_"):  # leaves each row out of its own neighbours
        return -detector.negative_outlier_factor_
    return anomaly_score(detector, X)


def anomaly_score(detector: Any, X: Any) -> np.ndarray:
    """A fitted detector's scores for new rows."""
    while isinstance(detector, Pipeline):
        for _, step in detector.steps[:-1]:
            X = X if step in (None, "passthrough") else step.transform(X)
        detector = detector[-1]
    if hasattr(detector, "anomaly_score"):
        return detector.anomaly_score(X)
    if hasattr(detector, "decision_scores_"):  # PyOD, whose decision_function rises with anomaly
        return detector.decision_function(X)
    for method in ("score_samples", "decision_function"):
        if hasattr(detector, method):
            return -np.asarray(getattr(detector, method)(X))
    advice = "; set novelty=True" if hasattr(detector, "novelty") else ""
    raise TypeError(f"{type(detector).__name__} has no score_samples or decision_function{advice}")


def seeded(detector: Any, seed: int) -> Any:
    """Give this seed to every part of the detector that has none."""
    settings = detector.get_params() if hasattr(detector, "get_params") else {}
    unseeded = {
        name: seed
        for name, value in settings.items()
        if name.rpartition("__")[2] == "random_state" and value is None
    }
    return detector.set_params(**unseeded) if unseeded else detector
