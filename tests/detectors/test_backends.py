"""Each detector's fast code against `sciforest.reference`, on generated tables."""

import cProfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone

import sciforest
from sciforest import detectors
from sciforest.reference import clusters, hbos, neighbours, rpca, svm

SMOOTH = [
    lambda rng, n, d: rng.normal(size=(n, d)) @ rng.normal(size=(d, d)),
    lambda rng, n, d: rng.standard_t(2, (n, d)),
    lambda rng, n, d: rng.normal(8 * rng.integers(3, size=(n, 1)), 1, (n, d)),
    lambda rng, n, d: rng.normal(size=(n, d))[rng.integers(n, size=n)],  # copies
    lambda rng, n, d: np.c_[rng.normal(size=(n, d)), np.ones(n)],
]
TIED = [
    lambda rng, n, d: rng.integers(4, size=(n, d)) * 0.1,
    lambda rng, n, d: (rng.random((n, d)) < 0.1) * 1.0,
    lambda rng, n, d: np.eye(n)[rng.integers(n, size=n)],
    lambda rng, n, d: np.ones((n, d)),
]
quick = settings(max_examples=40)
seeds, ks = st.integers(0, 999), st.integers(1, 9)


@st.composite
def tables(draw, kinds, widths=(1, 2, 3, 4, 12)):
    """Training rows, and new ones: unseen, seen and far out."""
    rng, kind = np.random.default_rng(draw(seeds)), draw(st.sampled_from(kinds))
    X = kind(rng, rng.integers(30, 90), rng.choice(widths))
    return X[5:], np.vstack([X[:8], 5 * X[:3]])


def assert_backends_agree(model, table, rtol=1e-9, atol=1e-12):
    results = []
    for backend in "cython", "python":
        own = model.set_params(backend=backend).fit_score(table[0])
        results.append(np.r_[own, model.anomaly_score(table[1])])
    assert_allclose(*results, rtol=rtol, atol=atol, equal_nan=False)


@pytest.mark.parametrize("method", [detectors.KNN, detectors.ODIN])
@quick
@given(tables(SMOOTH + TIED), ks, st.booleans())
def test_knn_and_odin_backends(method, table, k, scale):
    assert_backends_agree(method(k, scale=scale), table)


@quick
@given(tables(SMOOTH + TIED), ks, st.sampled_from([1, 12, 500, 0.125, 1.0]))
def test_orca_backends(table, k, N):
    assert_backends_agree(detectors.ORCA(k, n_outliers=N), table)


@quick
@given(tables(SMOOTH + TIED), ks, st.integers(0, 2), st.booleans())
def test_lof_backends(table, k, more, scale):
    assert_backends_agree(detectors.LOF(k + more, min_neighbors=k, scale=scale), table)


@quick
@given(tables(SMOOTH + TIED), st.none() | ks, st.sampled_from(["static", "dynamic"]))
def test_hbos_backends(table, k, bins):
    assert_backends_agree(detectors.HBOS(k, bins=bins), table)


@quick
@given(tables(SMOOTH), st.sampled_from(["all", "major", "minor"]), st.booleans())
def test_rpca_backends(table, components, scale):
    assert_backends_agree(detectors.RPCA(components, scale=scale), table, rtol=1e-6)


@pytest.mark.parametrize("method", [detectors.KMeansOutlier, detectors.LDCOF])
@quick
@given(tables(SMOOTH), ks, st.sampled_from(["k-means++", "random", "rows"]), seeds)
def test_cluster_backends(method, table, K, init, seed):
    init, tol = list(range(K)) if init == "rows" else init, [0, 1e-3, 0.1][seed % 3]
    assert_backends_agree(method(K, init=init, tol=tol, random_state=seed), table)


@pytest.mark.parametrize("variant", ["plain", "eta"])
@settings(max_examples=20)
@given(tables(SMOOTH, (2, 3, 4)), st.sampled_from([0.413, 0.707]), st.sampled_from(["scale", 0.1]))
def test_svm_backends(variant, table, nu, gamma):
    """libsvm stops within 1e-3. With these ν some row is between its bounds, which fixes ρ."""
    model = detectors.OneClassSVM(nu, gamma=gamma, variant=variant)
    assert_backends_agree(model, table, rtol=0, atol=1e-3)


def calls(work):
    """The code of every function that `work` runs."""
    with cProfile.Profile() as profile:
        work()
    return {entry.code for entry in profile.getstats()}


@pytest.mark.parametrize(
    ("model", "fitting", "scoring"),
    [
        (detectors.KNN(3), neighbours.knn, neighbours.knn),
        (detectors.ORCA(3), neighbours.orca, neighbours.orca),
        (detectors.ODIN(3), neighbours.knn, neighbours.odin),
        (detectors.LOF(3), neighbours.lrd, neighbours.lof),
        (detectors.HBOS(), hbos.histogram, hbos.hbos),
        (detectors.RPCA(), rpca.components, rpca.rpca),
        (detectors.KMeansOutlier(3, random_state=0), clusters.lloyd, clusters.kmeans_outlier),
        (detectors.LDCOF(3, random_state=0), clusters.distance_avg, clusters.ldcof),
        (detectors.OneClassSVM(0.413), svm.solve, svm.score),
    ],
    ids=lambda value: getattr(value, "__name__", type(value).__name__),
)
def test_only_python_runs_the_reference_and_its_file_serves_both(model, fitting, scoring, tmp_path):
    X, path = np.random.default_rng(0).normal(size=(60, 3)), tmp_path / "model.npz"
    plain = clone(model).set_params(backend="python")
    assert fitting.__code__ not in calls(lambda: model.fit(X))
    assert fitting.__code__ in calls(lambda: plain.fit(X))
    assert plain.threshold_ == pytest.approx(model.threshold_, abs=1e-3)
    plain.save(path)
    fast, slow = (sciforest.load(path, backend=backend) for backend in ("cython", "python"))
    assert scoring.__code__ not in calls(lambda: fast.anomaly_score(X))
    assert scoring.__code__ in calls(lambda: slow.anomaly_score(X))
    assert_allclose(fast.anomaly_score(2 * X), slow.anomaly_score(2 * X), atol=1e-12)


@pytest.mark.parametrize("shape", [(5, 9), (30, 100), (38, 91)], ids=str)
def test_rpca_with_fewer_rows_than_columns(shape):
    X, new = np.random.default_rng(0).standard_t(3, size=(2, *shape))
    X[:, 0], new[:, 0], X[:, 1], X[1] = 4, 4, X[:, 2], X[0]
    fast, plain = (detectors.RPCA(backend=name) for name in ("cython", "python"))
    assert_allclose(fast.fit_score(X), plain.fit_score(X), rtol=1e-6)
    assert_allclose(fast.anomaly_score(new), plain.anomaly_score(new), rtol=1e-6)
