"""Get training scores, higher for anomalies, out of a detector of any make."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from sciforest.core import outside


class Baseline(BaseEstimator):
    """Flags every row or none, whatever the data: the marks that a detector has to beat."""

    def __init__(self, flag: bool = False) -> None:
        self.flag = flag

    def fit(self, X: Any, y: Any = None) -> "Baseline":
        return self


def training_scores(detector: Any, X: Any) -> np.ndarray:
    """Fit a copy of the detector to X, and return its scores for the same rows."""
    return outside.fit_score(clone(detector, safe=False), X)
