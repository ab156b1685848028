"""Repeated runs of one detector on one source of data."""

import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from paper_repro import Context
from paper_repro.measuring import sample_rows
from paper_repro.sciforest.data import Labelled
from sciforest import IForest, SCiForest
from sciforest.detectors import LOF, ORCA

Source = Callable[[int], Labelled]
QUICK_ROWS = 600


class Run(NamedTuple):
    seed: int
    rows: int
    auc: float
    seconds: float


def scores_of(detector: Any, X: np.ndarray, seed: int) -> np.ndarray:
    """Train a copy of the detector on all of X, and score X."""
    detector = copy(detector)
    if hasattr(detector, "random_state"):
        detector.random_state = seed
    return detector.fit_score(X)


def measure(source: Source, detector: Any, seeds: range, most_rows: int | None) -> list[Run]:
    runs = []
    for seed in seeds:
        X, y = source(seed)
        rows = sample_rows(y, most_rows, seed)
        X, y = X[rows], y[rows]
        start = time.process_time()
        scores = scores_of(detector, X, seed)
        seconds = time.process_time() - start
        runs.append(Run(seed, len(y), float(roc_auc_score(y, scores)), seconds))
    return runs


@dataclass
class Trials:
    """The paper's protocol, or for a quick run a miniature of it."""

    context: Context

    @property
    def seeds(self) -> range:
        return range(2 if self.context.quick else 10)

    def forest(self, kind: type = SCiForest, **settings: Any) -> Any:
        return kind(4 if self.context.quick else 100, **settings)

    def panel(self, k: int = 10) -> dict[str, Any]:
        """The four detectors of the figures."""
        forests = {"SCiForest": self.forest(), "iForest": self.forest(IForest)}
        return forests | {"ORCA": ORCA(k), "LOF": LOF(k)}

    def runs(
        self, source: Source, detector: Any, count: int | None = None, most_rows: int | None = None
    ) -> list[Run]:
        """One run for each seed, or for the first `count`."""
        most_rows = QUICK_ROWS if self.context.quick else most_rows
        return self.context.step(measure, source, detector, self.seeds[:count], most_rows)

    def aucs(self, source: Source, detector: Any, **limits: int | None) -> list[float]:
        return [run.auc for run in self.runs(source, detector, **limits)]
