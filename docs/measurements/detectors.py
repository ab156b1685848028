"""Measure the detectors on the 25 ADBench sets, for the manual's tables.

    python -m docs.measurements.detectors [NAME ...]   # writes all.csv, or only NAMEs' rows

It needs the `bench` extra.
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path

import isotree
import numpy as np
import pandas as pd
from pyod.models import copod, ecod, hbos, inne, knn
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from threadpoolctl import threadpool_limits

import sciforest
from paper_repro.sciforest.baselines import ISOTREE_SETTINGS
from sciforest import datasets, detectors
from sciforest.core import outside
from sciforest.datasets.catalogue import entries

HERE = Path(__file__).parent
SETS = sorted(name for name, entry in entries().items() if entry.file.endswith(".npz"))
FEWEST_ANOMALIES = 30
ABOD_ROWS = 200  # its cost is cubic


class Isotree(isotree.IsolationForest):
    def anomaly_score(self, X):
        return self.predict(X)


FORESTS = "Blend SCiForest IForest FairCutForest AMIForest AMCIForest StreamingAMCIForest"
DETECTORS = {
    **{name: getattr(sciforest, name) for name in FORESTS.split()},
    **{name: getattr(detectors, name) for name in detectors.__all__ if name != "SharedNeighbors"},
    "scikit-learn iForest": IsolationForest,
    "isotree SCiForest": partial(Isotree, **ISOTREE_SETTINGS),
    "PyOD ECOD": ecod.ECOD,
    "PyOD COPOD": copod.COPOD,
    "PyOD HBOS": hbos.HBOS,
    "PyOD kNN": knn.KNN,
    "PyOD INNE": inne.INNE,
}


def sample(X, y, n_rows, seed):
    """Rows in random order, topped up with anomalies if they hold few."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(y))
    rows = rng.permutation(np.union1d(order[:n_rows], order[y[order] == 1][:FEWEST_ANOMALIES]))
    return X[rows], y[rows]


def accuracy(y, scores):
    return {"auc": roc_auc_score(y, scores), "ap": average_precision_score(y, scores)}


def training_scores(detector, X):
    model = outside.seeded(DETECTORS[detector](), 0)
    if detector != "ABOD" or len(X) <= ABOD_ROWS:
        return outside.fit_score(model, X)
    return np.append(model.fit_score(X[:ABOD_ROWS]), model.anomaly_score(X[ABOD_ROWS:]))


def measure_all(chosen):
    """One seed; fit to 3,000 rows, and score the same."""
    for detector in chosen:
        training_scores(detector, np.random.default_rng(0).normal(size=(300, 3)))  # warm up
    for name in SETS:
        X, y = sample(*datasets.load(name), 3000, seed=0)
        for detector in chosen:
            start = time.process_time()
            scores = training_scores(detector, X)
            seconds = time.process_time() - start
            yield {"detector": detector, "set": name, **accuracy(y, scores), "seconds": seconds}


if __name__ == "__main__":
    chosen = sys.argv[1:]
    path = HERE / "all.csv"
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        table = pd.DataFrame(measure_all(chosen or DETECTORS))
    if chosen:
        table = pd.concat([pd.read_csv(path).query("detector not in @chosen"), table])
    table.sort_values(["detector", "set"]).to_csv(path, index=False, float_format="%.4f")
