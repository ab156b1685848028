import multiprocessing
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from sciforest import IForest, detectors
from sciforest.detectors import (
    ABOD,
    COF,
    HBOS,
    KNN,
    LDCOF,
    LOF,
    ODIN,
    ORCA,
    RPCA,
    FastABOD,
    KMeansOutlier,
    OneClassSVM,
    SharedNeighbors,
    index,
)
from sciforest.methods import METHODS, make_estimator

NEIGHBOUR_METHODS = [KNN, ODIN, LOF, COF, FastABOD, ORCA]
MODELS = [
    *(method(5) for method in NEIGHBOUR_METHODS),
    KMeansOutlier(random_state=0),
    LDCOF(3, random_state=0),
    ABOD(),
    HBOS(),
    RPCA(),
    OneClassSVM(),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
rng = np.random.default_rng(0)
X = rng.normal(size=(300, 3))
COLUMNS = {
    "size": np.where(rng.random(300) < 0.05, np.nan, X[:, 0]),
    "kind": rng.choice(["tcp", "udp", "icmp"], 300, p=[0.6, 0.38, 0.02]),
    "at": np.datetime64("2024-03-01T00", "us") + np.arange(300) * np.timedelta64(5, "h"),
}


def expected_failures(model):
    reason = "a training row is left out of its own neighbourhood, and a new row is not"
    if isinstance(model, KNN | ODIN | LOF | COF | ORCA):
        return dict.fromkeys(["check_outliers_fit_predict", "check_outliers_train"], reason)
    if isinstance(model, HBOS):
        reason = "these clean rows fill their own bins, so none reaches a new row's threshold"
        return dict.fromkeys(["check_outliers_fit_predict", "check_outliers_train"], reason)
    return {}


@parametrize_with_checks(MODELS, expected_failed_checks=expected_failures)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@each_model
def test_fit_agrees_with_fit_score_and_keeps_no_scores(model):
    model = clone(model)
    scores = model.fit_score(X)
    assert scores.dtype == np.float64
    assert_array_equal(model.fit_predict(X) == -1, scores > model.threshold_)
    assert clone(model).fit(X).threshold_ == model.threshold_
    assert not [name for name in vars(model) if name.startswith("_")]
    assert model.anomaly_score(X[:0]).shape == (0,)


@each_model
def test_frames(model):
    model = clone(model)
    scores = model.fit_score(COLUMNS)
    for frame in pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS):
        assert_array_equal(model.fit_score(frame), scores)
    assert (model.predict({**COLUMNS, "kind": np.full(300, "new")}) == -1).all()


@each_model
@pytest.mark.parametrize("d", [3, 20])
def test_threads_change_nothing(model, d):
    train, new = np.random.default_rng(d).normal(size=(2, 4200, d))
    if isinstance(model, ABOD | OneClassSVM):
        train = train[:150]
    one, two = (clone(model).set_params(n_jobs=n_jobs) for n_jobs in (None, 2))
    assert_array_equal(one.fit_score(train), two.fit_score(train))
    assert_allclose(one.anomaly_score(new[:1500]), two.anomaly_score(new[:1500]), atol=1e-12)


@pytest.mark.skipif(sys.platform == "win32", reason="no fork")
@pytest.mark.parametrize("model", [LOF(n_jobs=2), LDCOF(n_jobs=2)], ids=str)
def test_fork_after_a_threaded_fit(model):
    rows = np.random.default_rng(0).normal(size=(5000, 3))
    child = multiprocessing.get_context("fork").Process(target=model.fit(rows).fit, args=(rows,))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


@pytest.mark.parametrize(("d", "structure"), [(3, "Tree"), (20, "Screen")])
@pytest.mark.parametrize("method", NEIGHBOUR_METHODS)
def test_scoring_builds_no_index_twice(method, d, structure, monkeypatch):
    rows = np.random.default_rng(d).normal(size=(500, d))
    model = method().fit(rows)
    first = model.anomaly_score(rows[:1] / 2)
    monkeypatch.setattr(index, structure, None)
    assert model.anomaly_score(rows[:1] / 2) == first


SHARED_TABLES = {
    "narrow ties": rng.integers(9, size=(400, 3)),
    "wide ties": rng.random((300, 20)) < 0.1,
    "few distinct": np.tile(X[:12], (9, 1)),
    "frame": pd.DataFrame(COLUMNS),
}


@pytest.mark.parametrize("rows", SHARED_TABLES.values(), ids=SHARED_TABLES)
def test_shared_work_changes_no_score(rows):
    shared = SharedNeighbors(rows, 40)
    grid = [method(k) for method in NEIGHBOUR_METHODS for k in (3, 17, 40, 45)]
    for model in [*grid, *MODELS, KNN(1, scale=False), COF(1), IForest(5, random_state=0)]:
        together, alone = clone(model), clone(model)
        shared.fit_score(together).fill(-9)  # the caller owns the scores
        assert_array_equal(shared.fit_score(together), alone.fit_score(rows))
        assert_array_equal(together.decision_function(rows), alone.decision_function(rows))


def test_shared_neighbours_are_searched_once_and_only_if_needed(monkeypatch):
    searches, search = [], index.Index.search

    def counted(self, rows, *settings):
        searches.append(len(rows))
        return search(self, rows, *settings)

    monkeypatch.setattr(index.Index, "search", counted)
    shared = SharedNeighbors(np.tile(X, (4, 1)), 30)
    shared.fit_score(HBOS())
    assert not searches
    for method in NEIGHBOUR_METHODS:
        shared.fit_score(method(3)), shared.fit_score(method(30))
    assert searches == [len(X)]


@pytest.mark.parametrize(
    ("model", "setting"),
    [
        (KNN(), {"n_neighbors": 0}),
        (KNN(), {"n_neighbors": 2.5}),
        (KNN(), {"scale": "yes"}),
        (FastABOD(), {"n_neighbors": 2}),
        (COF(), {"n_neighbors": 2001}),
        (COF(), {"backend": "fortran"}),
        (LOF(), {"min_neighbors": 21}),
        (ORCA(), {"n_outliers": 0}),
        (LDCOF(), {"n_clusters": 0}),
        (LDCOF(2), {"init": [0, 300]}),
        (LDCOF(2), {"init": "best"}),
        (HBOS(), {"bins": "some"}),
        (HBOS(), {"n_bins": 10**9}),
        (RPCA(), {"components": 2}),
        (OneClassSVM(), {"nu": 0}),
        (OneClassSVM(), {"gamma": "auto"}),
        (OneClassSVM(), {"variant": "robust"}),
    ],
    ids=str,
)
def test_bad_parameter_is_named_and_the_old_model_survives(model, setting):
    scores, good = model.fit(X).anomaly_score(X), model.get_params()
    with pytest.raises(ValueError, match=next(iter(setting))):
        model.set_params(**setting).fit(X[:, :2])
    assert_array_equal(model.set_params(**good).anomaly_score(X), scores)


@pytest.mark.parametrize("method", [*NEIGHBOUR_METHODS, KMeansOutlier, LDCOF])
def test_k_must_be_below_the_number_of_rows(method):
    with pytest.raises(ValueError, match="at least 11 rows"):
        method(10).fit(X[:10])
    for rows in X[:11], np.tile(X[:2], (6, 1)), np.tile(X[:3], (4, 1)):
        model = method(10)
        assert np.isfinite([*model.fit_score(rows), *model.anomaly_score(X)]).all()


@pytest.mark.parametrize(
    ("model", "n"), [(ABOD(), 20_001), (OneClassSVM(), 50_001), (KNN(5000), 100_001)], ids=str
)
def test_a_fit_that_could_not_finish_is_refused(model, n):
    with pytest.raises(ValueError, match=f"at most {n - 1:,} distinct rows"):
        model.fit(np.arange(n)[:, None])


def test_a_refused_svm_names_the_cost():
    with pytest.raises(ValueError, match="about 100 times as long as 10,000; fit it to a sample"):
        OneClassSVM().fit(np.arange(100_000)[:, None])


def test_every_detector_is_a_method_of_the_command_line():
    offered = {type(make_estimator(method)).__name__ for method in METHODS}
    assert set(detectors.__all__) - offered == {"SharedNeighbors"}


@pytest.mark.parametrize("model", [*MODELS[6:], KNN(), LOF(), RPCA("minor")], ids=str)
@pytest.mark.parametrize(("n", "d"), [(300, 1), (300, 50), (150, 100)])
def test_few_clean_rows_are_flagged_in_narrow_and_wide_tables(model, n, d):
    own, new = [], []
    for seed in range(4):
        rows = np.random.default_rng(seed).normal(size=(n + 200, d))
        own.append(model.fit_predict(rows[:n]) == -1)
        new.append(model.predict(rows[n:]) == -1)
    assert np.mean(own) <= 0.05
    assert np.mean(new) <= 0.05


@pytest.mark.parametrize("model", [KNN(), LOF(), OneClassSVM()], ids=str)
@pytest.mark.parametrize("d", [1, 3])
def test_a_large_far_group_is_flagged_whole(model, d):
    rng = np.random.default_rng(d)
    rows = np.vstack([rng.normal(size=(280, d)), rng.normal(30, 0.1, size=(10, d))])
    assert (model.fit_predict(rows)[-10:] == -1).all()
