import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sciforest import IForest, SCiForest, study
from sciforest.core import outside
from sciforest.detectors.index import Index
from sciforest.study import Contender


class Column(BaseEstimator):
    """Scores by one column, in the manner of PyOD."""

    def __init__(self, j=0):
        self.j = j

    def fit(self, X):
        self.decision_scores_ = X[:, self.j]

    def decision_function(self, X):
        return X[:, self.j]


def test_a_run_measures_the_detectors_own_scores(data, subset):
    X, y = data
    run, flag_all, flag_nothing = study.run(subset, [SCiForest(10)], seed=7).runs()
    scores = SCiForest(10, random_state=7).fit_score(X)
    flagged = scores > study.interquartile_threshold(scores)
    assert run["auc"] == pytest.approx(roc_auc_score(y, scores))
    assert (run["tp"], run["fp"]) == (flagged[y].sum(), flagged[~y].sum())
    assert (run["seed"], run["subsampled"], run["family"]) == (7, False, "Classification")
    assert run["cpu_seconds"] > 0
    assert (flag_all["recall"], flag_all["precision"], flag_all["auc"]) == (1, 0.05, 0.5)
    assert (flag_nothing["f_score"], flag_nothing["accuracy"], flag_nothing["mcc"]) == (0, 0.95, 0)


@pytest.mark.parametrize(
    "detector",
    [
        IsolationForest(n_estimators=20),
        LocalOutlierFactor(),
        make_pipeline(StandardScaler(copy=False), LocalOutlierFactor()),
        make_pipeline(StandardScaler(), IForest(20)),
        make_pipeline(FunctionTransformer(lambda X: (X**2).sum(1, keepdims=True)), Column()),
    ],
    ids=["IsolationForest", "LocalOutlierFactor", "pipeline", "our pipeline", "PyOD style"],
)
def test_other_detectors_join_with_the_right_sign(data, detector):
    X, y = data
    columns = {"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "kind": np.array(["x", "y"] * 150)}
    (run, *_) = study.run(study.Subset(columns, y), detector).runs()
    assert run["error"] is None
    assert run["auc"] > 0.95


def test_a_pyod_detector_joins(subset):
    models = pytest.importorskip("pyod.models.pca")
    assert study.run(subset, [models.PCA()]).runs()[0]["auc"] > 0.95


def test_a_failure_is_recorded_and_the_rest_go_on(subset):
    contenders = [Contender(Column(), {"j": [9, 0]})]
    results = study.run(subset, contenders, store="s.db")
    (failure,) = results.failures()
    assert (failure["setting"], failure["auc"]) == ("j=9", None)
    assert failure["error"].startswith("IndexError")
    assert [row["runs"] for row in results.summary() if row["algorithm"] == "Column"] == [1]
    assert study.run(subset, contenders, store="s.db").n_reused == 4
    assert study.run(subset, contenders, store="s.db", retry_failed=True).n_reused == 3


@pytest.mark.parametrize("tuned_on", [None, "auc"])
def test_a_detector_that_always_fails_stays_in_the_summary(subset, tuned_on):
    contenders = [Contender(Column(9), name="broken"), Contender(Column(), {"j": [0, 8, 9]})]
    *others, last = study.run(subset, contenders).summary(tuned_on=tuned_on)
    assert (last["algorithm"], last["runs"], last["failed"]) == ("broken", 0, 1)
    assert np.isnan(last["auc"])
    failed = {row["algorithm"]: row["failed"] for row in others}
    assert failed == {"Column": 2, "Flag all": 0, "Flag nothing": 0}


def test_budgets_are_recorded(subset):
    contenders = [Contender(Column(), row_budget=100), IForest(5)]
    for max_rows, rows in (None, [100, 300]), (200, [100, 200]):
        runs = study.run(subset, contenders, max_rows=max_rows).runs()[:2]
        assert [run["tp"] + run["fp"] + run["fn"] + run["tn"] for run in runs] == rows
        assert [(run["rows"], run["subsampled"]) for run in runs] == [(n, n < 300) for n in rows]


def test_a_grid_leaves_out_what_needs_more_rows(subset):
    contender = Contender.with_standard_grid(LocalOutlierFactor())
    results = study.run(subset, [contender], max_rows=20)
    assert [run["setting"] for run in results.runs()[:-2]] == [
        f"n_neighbors={k}" for k in (1, 2, 3, 5, 10)
    ]


def test_the_default_grid_shares_one_search_and_changes_no_score(data, subset, monkeypatch):
    searches = []
    search = Index.search
    monkeypatch.setattr(Index, "search", lambda *a, **k: searches.append(a[2]) or search(*a, **k))
    results = study.run(subset)
    assert sum(k > 1 for k in searches) == 1
    assert (len(results), results.failures()) == (9 * 8 + 4 + 2, [])
    assert len(results.summary("family")) == 6 + 1
    X, y = data
    for contender in study.paper_contenders():
        setting = {name: values[4] for name, values in contender.grid.items()}
        detector = outside.seeded(contender.detector.set_params(**setting), 0)
        run = results.select(algorithm=contender.name).runs()[4 if setting else 0]
        assert run["auc"] == pytest.approx(roc_auc_score(y, detector.fit_score(X)))


def test_two_detectors_may_not_share_a_name(subset):
    with pytest.raises(ValueError, match="both called 'IForest'"):
        study.run(subset, [IForest(5), IForest(6)])


def test_summaries():
    y = np.arange(20) < 2
    perfect, inverse, useless = y * 1.0, y * -1.0, np.zeros(20)
    subsets = [
        study.Subset(np.c_[perfect, inverse, useless], y, "one"),
        study.Subset(np.c_[useless, useless, perfect], y, "two"),
    ]
    results = study.run(subsets, [Contender(Column(), {"j": [0, 1, 2]})])
    (row,) = (row for row in results.summary() if row["algorithm"] == "Column")
    assert (row["runs"], row["auc"], row["label_tuned"]) == (6, 0.5, False)
    assert row["auc_std"] == pytest.approx(np.std([1, 0, 0.5, 0.5, 0.5, 1]))
    best = results.summary(tuned_on="auc")[0]
    assert (best["runs"], best["auc"], best["f_score"], best["label_tuned"]) == (2, 1, 1, True)
    assert [row["runs"] for row in results.summary("dataset")] == [3, 3]
    (row,) = results.sensitivity()
    assert (row["worst"], row["best"], row["range"], row["settings"]) == (0.25, 1, 0.75, 3)
    as_published = {row["algorithm"]: row for row in results.summary(positive="normal")}
    assert as_published["Flag nothing"]["f_score"] == pytest.approx(36 / 38)
