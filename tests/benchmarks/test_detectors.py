import os
import tracemalloc
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from pyod.models import abod, cblof, cof, hbos, knn, lof, ocsvm, pca
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors

from sciforest import datasets, detectors
from sciforest.detectors import COF, KNN, LOF, ODIN, FastABOD, SharedNeighbors

pytestmark = pytest.mark.real_data
both_sides = pytest.mark.parametrize("who", ["cython", "peer"])
GRID = [1, 2, 3, 5, 10, 20, 50, 100]


def gaussian(n, d):
    return np.random.default_rng(0).normal(size=(n, d))


SHAPES = {
    "300x5": lambda: gaussian(300, 5),
    "20000x1": lambda: gaussian(20_000, 1),
    "5000x12": lambda: gaussian(5000, 12),
    "1000x2000": lambda: gaussian(1000, 2000),
    "90%-copies": lambda: gaussian(1000, 20)[np.random.default_rng(0).integers(1000, size=10_000)],
    "float32-Fortran": lambda: np.asfortranarray(rows("satellite"), np.float32),
    "200000x3": lambda: gaussian(200_000, 3),
}


def cluster_peer():
    return cblof.CBLOF(alpha=0.6, beta=2)  # its defaults refuse some of these sets


# PyOD's counterpart, and as many rows as it fits in a few seconds. It has no ODIN or ORCA.
PEERS = {
    "KNN": (lambda: knn.KNN(n_neighbors=20), None),
    "ODIN": (lambda: knn.KNN(n_neighbors=20), None),
    "ORCA": (lambda: knn.KNN(n_neighbors=10, method="mean"), None),
    "LOF": (lambda: lof.LOF(n_neighbors=20), None),
    "COF": (lambda: cof.COF(n_neighbors=20), 6435),
    "FastABOD": (lambda: abod.ABOD(n_neighbors=20), 2000),
    "ABOD": (lambda: abod.ABOD(method="default"), 100),
    "HBOS": (hbos.HBOS, None),
    "RPCA": (pca.PCA, None),
    "KMeansOutlier": (cluster_peer, None),
    "LDCOF": (cluster_peer, None),
    "OneClassSVM": (ocsvm.OCSVM, 6435),
}


def standardised(X):
    return (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)


@cache
def rows(name):
    X = datasets.load(name)[0]
    return standardised(X[np.random.default_rng(0).permutation(len(X))[:20_000]])


def make(method, who):
    return PEERS[method][0]() if who == "peer" else getattr(detectors, method)()


def fit(method, who, X):
    """k-means takes very different times from different starts, so it gets ten."""
    if method not in ("KMeansOutlier", "LDCOF"):
        return make(method, who).fit(X)
    for seed in range(10):
        make(method, who).set_params(random_state=seed).fit(X)


def race_to_fit(race, job, method, name, who, X):
    X, slow = X[: PEERS[method][1]], who == "peer" and PEERS[method][1]
    make(method, who).fit(gaussian(40, 3).astype(X.dtype))  # PyOD compiles on first use
    rounds = 10 if method in ("HBOS", "RPCA") and X.shape[1] < 1000 else 2
    rounds = 1 if slow or X.size > 500_000 else rounds
    race(f"{method} {job}", who, name, lambda: fit(method, who, X), rounds=rounds)


@both_sides
@pytest.mark.parametrize("name", ["satellite", "shuttle"])
@pytest.mark.parametrize("method", PEERS)
def test_fit(race, method, name, who):
    race_to_fit(race, "fit", method, name, who, rows(name))


@both_sides
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", ["KNN", "LOF", "HBOS", "RPCA", "LDCOF", "OneClassSVM"])
def test_other_shapes(race, method, shape, who):
    X = SHAPES[shape]()[: 3000 if method == "OneClassSVM" else None]
    race_to_fit(race, "on other shapes", method, shape, who, X)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("method", ["KNN", "ODIN", "ORCA", "COF", "FastABOD"])
def test_other_shapes_without_a_peer(race, method, shape):
    """PyOD lacks these or takes minutes, so kNN's time is the yardstick."""
    X, who = SHAPES[shape](), "cython" if method == "KNN" else method
    race("neighbour methods", who, shape, lambda: make(method, "cython").fit(X), rounds=1)


@both_sides
@pytest.mark.parametrize("batch", [1, 1000])
@pytest.mark.parametrize("name", ["satellite", "http", "internetads"])
@pytest.mark.parametrize("method", ["KNN", "LOF", "HBOS", "RPCA", "LDCOF", "OneClassSVM"])
def test_new_rows(race, method, name, batch, who):
    model, new = make(method, who).fit(rows(name)[1000:4000]), rows(name)[:batch]
    race(f"{method}, {batch} new", who, name, lambda: model.decision_function(new), batch, 5)


@pytest.mark.parametrize("who", ["cython", "separately"])
@pytest.mark.parametrize("name", ["satellite", "shuttle"])
def test_k_grid(race, name, who):
    X = rows(name)
    grid = [method(k) for method in (KNN, ODIN, LOF, COF) for k in GRID]
    grid += [FastABOD(k) for k in GRID if k >= 3]

    def run():
        shared = SharedNeighbors(X, max(GRID))
        for model in grid:
            shared.fit_score(model) if who == "cython" else model.fit_score(X)

    race("k grid", who, name, run, rounds=1)


@cache
def corrected():
    path = Path(os.environ["SCIFOREST_DATA"], "intrusion", "corrected.gz")
    X = standardised(np.loadtxt(path, delimiter=",", usecols=[0, *range(4, 41)]))
    return X[np.random.default_rng(0).permutation(len(X))]


@pytest.mark.filterwarnings("ignore:Duplicate values")
@pytest.mark.parametrize(
    ("who", "n"), [("cython", 60_000), ("scikit-learn", 60_000), ("cython", 311_029)]
)
@pytest.mark.parametrize("method", ["KNN", "LOF"])
def test_kdd(race, method, who, n):
    X = corrected()[:n]
    if who == "cython":
        run = make(method, who).fit_score
    elif method == "LOF":
        run = LocalOutlierFactor(20).fit
    else:

        def run(X):
            return NearestNeighbors(n_neighbors=20).fit(X).kneighbors()

    race(f"{method} on KDD", who, f"{n} rows", lambda: run(X), rounds=1)


def all_tied(n):
    """Half the rows are identical, and the rest are distinct but tie with each other."""
    X = np.zeros((n, 128))
    ones = np.transpose(np.triu_indices(128, 1))[: n // 2]
    X[np.arange(n // 2)[:, None], ones] = 1
    return X


@pytest.mark.parametrize("method", [KNN, ODIN, LOF, COF, FastABOD])
@pytest.mark.parametrize("data", [lambda: rows("shuttle"), lambda: all_tied(16_000)])
def test_memory_is_far_below_n_by_n(method, data):
    X = data()
    tracemalloc.start()
    method(scale=False).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) * (3 * X.shape[1] + 8 * 20) + 20e6
