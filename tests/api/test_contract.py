import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import IsolationForest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from sciforest import Blend, FairCutForest, IForest, SCiForest
from sciforest import _kernels as kernels

X = np.random.default_rng(0).normal(size=(300, 3))
forests = pytest.mark.parametrize("forest", [SCiForest, IForest, FairCutForest, Blend])


@parametrize_with_checks(
    [
        SCiForest(20),
        IForest(20),
        IForest(20, acceptable_range=True),
        FairCutForest(20),
        Blend(n_estimators=20),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@forests
def test_pipeline_grid_search_and_pickle(forest):
    y = np.where(np.arange(300) % 20, 1, -1)
    rows = np.where(y[:, None] < 0, X + 8, X)
    pipeline = make_pipeline(StandardScaler(), forest(n_estimators=30, random_state=0))
    grid = {f"{forest.__name__.lower()}__max_samples": [32, 128]}
    search = GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3).fit(rows, y)
    assert search.best_score_ > 0.95
    revived = pickle.loads(pickle.dumps(search))
    assert_array_equal(revived.decision_function(rows), search.decision_function(rows))


@forests
def test_scores_agree_with_each_other(forest):
    model = forest(random_state=0)
    scores = model.fit_score(X)
    assert_array_equal(scores, model.anomaly_score(X))
    assert model.threshold_ == clone(model).fit(X).threshold_
    assert_array_equal(model.score_samples(X), -scores)
    assert_array_equal(model.decision_function(X), -scores - model.offset_)
    assert_array_equal(model.predict(X) == -1, scores > model.threshold_)
    assert forest is Blend or model.path_lengths(X).shape == (300, 100)
    assert model.anomaly_score(X[:0]).shape == (0,)


def test_iforest_agrees_with_scikit_learns_within_seed_noise():
    theirs, again = (
        -IsolationForest(n_estimators=300, random_state=s).fit(X).score_samples(X) for s in (0, 1)
    )
    ours = IForest(300, random_state=0).fit_score(X)
    assert np.abs(ours - theirs).mean() < 1.5 * np.abs(again - theirs).mean()


def test_format_tree():
    model = IForest(1, random_state=0).fit({"bytes": np.array([0.0, 0.0, 10.0])})
    p = model.tree(0)[0].f.p
    assert model.format_tree(0).splitlines() == [
        f"[n=3] 1*bytes < {p:.4g}, range 10",
        "  [n=2] leaf, worth 1",
        "  [n=1] leaf, worth 0",
    ]


@pytest.mark.parametrize(
    "setting",
    [
        {"n_estimators": 0},
        {"n_estimators": 2**30},
        {"max_samples": 2},
        {"max_samples": 1.5},
        {"n_attributes": 0},
        {"n_hyperplanes": 2.5},
        {"contamination": 0.7},
        {"contamination": "some"},
        {"backend": "fortran"},
        {"n_jobs": 0},
        {"random_state": -1},
    ],
    ids=str,
)
def test_bad_parameter_is_named_and_the_old_model_survives(setting):
    model = SCiForest(5, random_state=0).fit(X)
    scores, good = model.anomaly_score(X), model.get_params()
    with pytest.raises(ValueError, match=next(iter(setting))):
        model.set_params(**setting).fit(X[:, :2])
    assert_array_equal(model.set_params(**good).anomaly_score(X), scores)


def test_missing_extension_says_how_to_build_it(monkeypatch):
    monkeypatch.setattr(kernels, "find_spec", lambda name: None)
    monkeypatch.setattr(kernels, "instruction_sets", kernels.instruction_sets.__wrapped__)
    monkeypatch.delenv("SCIFOREST_SIMD", raising=False)
    kernels.load.cache_clear()
    with pytest.raises(ImportError, match="pip install"):
        IForest().fit(X)
    assert IForest(2, backend="python").fit_score(X).shape == (300,)


def test_import_is_lazy():
    code = "import sciforest, sys; assert not {'sklearn', 'numpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.skipif(sys.platform == "win32", reason="no fork")
def test_fork_after_a_threaded_fit():
    model = SCiForest(30, n_jobs=2).fit(X)
    child = multiprocessing.get_context("fork").Process(
        target=model.fit_score, args=(np.tile(X, (20, 1)),)
    )
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0


def test_a_subclass_is_not_saved_as_its_parent(tmp_path):
    class Mine(IForest):
        pass

    blend = Blend([Mine(3, n_jobs=2)]).fit(X)
    assert blend.member_names_ == ("Mine",)
    assert (type(blend.detectors_[0]), blend.detectors_[0].n_jobs) == (Mine, 2)
    for model in Mine(3).fit(X), blend:
        with pytest.raises(TypeError, match="Mine"):
            model.save(tmp_path / "model.npz")
