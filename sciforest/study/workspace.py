"""Carry out runs on one sample of one subset. This is all that a worker does."""

import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from threadpoolctl import ThreadpoolController

from sciforest.core import outside
from sciforest.core.detector import Detector
from sciforest.data.table import ALL, Table
from sciforest.detectors import SharedNeighbors
from sciforest.study.metrics import Counts, interquartile_threshold, ranking_metrics

Outcome = dict[str, Any]


class Baseline(BaseEstimator):
    """Flags every row or none, whatever the data: the marks that a detector has to beat."""

    def __init__(self, flag: bool = False) -> None:
        self.flag = flag

    def fit(self, X: Any, y: Any = None) -> "Baseline":
        return self


@dataclass
class Workspace:
    """The rows, and what their runs share: clusters, and one search for `n_neighbors`."""

    table: Table
    y: np.ndarray
    n_neighbors: int

    def run(self, detector: Any) -> Outcome:
        """The measurements of one run, or its error."""
        wall, cpu = time.perf_counter(), time.thread_time()
        try:
            # One thread, so that a result does not depend on the number of jobs.
            with ThreadpoolController().limit(limits=1), warnings.catch_warnings(action="ignore"):
                outcome = self._measure(detector)
        except Exception as error:
            outcome = {"error": f"{type(error).__name__}: {error}"}
        return outcome | {
            "seconds": time.perf_counter() - wall,
            "cpu_seconds": time.thread_time() - cpu,
        }

    def _measure(self, detector: Any) -> Outcome:
        if isinstance(detector, Baseline):
            scores, threshold = np.zeros(len(self.y)), -1.0 if detector.flag else 1.0
        else:
            scores = np.asarray(self._scores(detector), np.float64)
            if scores.shape != self.y.shape or not np.isfinite(scores).all():
                raise ValueError("the detector did not give one finite score for each row")
            threshold = interquartile_threshold(scores)
        auc, average_precision = ranking_metrics(self.y, scores)
        counts = Counts.of(self.y, scores > threshold)._asdict()
        return counts | {"threshold": threshold, "auc": auc, "average_precision": average_precision}

    def _scores(self, detector: Any) -> np.ndarray:
        if isinstance(detector, Detector):
            return self._shared.fit_score(clone(detector))
        # A fresh matrix each time, since a pipeline may scale it in place.
        X = self._shared.source.take(ALL).X.copy()
        return outside.fit_score(clone(detector, safe=False), X)

    @cached_property
    def _shared(self) -> SharedNeighbors:
        return SharedNeighbors(self.table, self.n_neighbors)
