import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import isotree
import numpy as np
import pytest
from coniferest.isoforest import IsolationForest as Coniferest
from sklearn.ensemble import IsolationForest

from paper_repro.sciforest.baselines import ISOTREE_SETTINGS
from sciforest import IForest, SCiForest, datasets

pytestmark = pytest.mark.real_data
each_set = pytest.mark.parametrize("name", ["http", "cover", "satellite", "annthyroid"])
PYTHON_TREES = 5  # the reference is timed on fewer trees and rows, and scaled up

SCIFORESTS = {
    "cython": lambda: SCiForest(random_state=0),
    "isotree": lambda: isotree.IsolationForest(**ISOTREE_SETTINGS),
    "python": lambda: SCiForest(PYTHON_TREES, random_state=0, backend="python"),
}
IFORESTS = {
    "cython": lambda: IForest(random_state=0),
    "coniferest": lambda: Coniferest(n_jobs=1, random_seed=0),
    "scikit-learn": lambda: IsolationForest(random_state=0),
    "python": lambda: IForest(PYTHON_TREES, random_state=0, backend="python"),
}


@cache
def rows(name, n=None):
    X = datasets.load(name)[0]
    return np.ascontiguousarray(X[np.random.default_rng(0).permutation(len(X))[:n]])


def scorer(model):
    if isinstance(model, isotree.IsolationForest):
        return model.predict
    return model.anomaly_score if hasattr(model, "anomaly_score") else model.score_samples


def effort(who):
    return {"units": PYTHON_TREES / 100, "rounds": 1} if who == "python" else {}


@pytest.mark.parametrize("who", SCIFORESTS)
@each_set
def test_sciforest_fit(race, who, name):
    X = rows(name)
    race("SCiForest fit", who, name, lambda: SCIFORESTS[who]().fit(X), **effort(who))


@pytest.mark.parametrize(
    ("job", "who"),
    [("SCiForest", who) for who in SCIFORESTS] + [("IForest", who) for who in IFORESTS],
)
@each_set
def test_scoring(race, job, who, name):
    model = (SCIFORESTS if job == "SCiForest" else IFORESTS)[who]()
    if who == "python":  # the trees are the same, and the kernels grow them sooner
        model.set_params(backend="cython", n_estimators=100).fit(rows(name)).set_params(backend=who)
    else:
        model.fit(rows(name))
    X = rows(name, {"python": 10, "isotree": 7000}.get(who, 50_000))
    race(f"{job} scoring", who, name, lambda: scorer(model)(X), len(X))


@each_set
def test_scoring_by_onedal(race, name):
    """scikit-learn's forest, converted. It is given float32, and returns only path lengths."""
    daal4py, treelite = pytest.importorskip("daal4py"), pytest.importorskip("treelite")
    daal4py.daalinit(1)
    forest = treelite.sklearn.import_model(IFORESTS["scikit-learn"]().fit(rows(name)))
    model, X = daal4py.mb.convert_model(forest), rows(name, 50_000).astype(np.float32)
    race("IForest scoring", "oneDAL", name, lambda: model.predict(X), len(X))


@pytest.mark.parametrize("who", ["cython", "coniferest", "with threshold"])
@each_set
def test_iforest_fit(race, who, name):
    X, make = rows(name), IFORESTS.get(who, IFORESTS["cython"])
    fit = (lambda: make().fit(X)) if who in IFORESTS else (lambda: make().fit(X).threshold_)
    race("IForest fit", who, name, fit, rounds=15)


@pytest.mark.parametrize("who", IFORESTS)
@each_set
def test_iforest_fit_and_score_a_small_table(race, who, name):
    X = rows(name, 1000)
    job = "IForest fit plus scoring, 1,000 rows"
    race(job, who, name, lambda: scorer(IFORESTS[who]().fit(X))(X), **effort(who) or {"rounds": 15})


@each_set
def test_iforest_fit_score_a_small_table(race, name):
    X, job = rows(name, 1000), "IForest fit plus scoring, 1,000 rows"
    race(job, "fit_score", name, lambda: IFORESTS["cython"]().fit_score(X), rounds=15)


@pytest.mark.parametrize("who", ["cython", "isotree"])
@each_set
def test_one_row_per_call(race, who, name):
    score, X = scorer(SCIFORESTS[who]().fit(rows(name))), rows(name, 1000)[:, None]
    race("SCiForest, one row per call", who, name, lambda: [score(x) for x in X], len(X), 9)


@pytest.mark.parametrize("who", ["cython", "explain"])
@pytest.mark.parametrize("forest", [SCiForest, IForest])
@each_set
def test_explain(race, forest, who, name):
    model, X = forest(random_state=0).fit(rows(name)), rows(name, 50_000)
    call = model.explain if who == "explain" else model.anomaly_score
    race(f"{forest.__name__} explain against scoring", who, name, lambda: call(X), len(X))


@pytest.mark.parametrize("who", ["cython", "one thread", "two processes"])
@pytest.mark.parametrize("forest", [SCiForest, IForest])
def test_two_threads(race, forest, who):
    X = rows("cover")
    model = forest(random_state=0, n_jobs=2 if who == "cython" else 1).fit(X)
    job = f"{forest.__name__} scoring, two threads"
    if who != "two processes":
        race(job, who, "cover", lambda: model.anomaly_score(X), len(X))
        return
    with ProcessPoolExecutor(2, initializer=_keep, initargs=(model, X)) as pool:
        race(job, who, "cover", lambda: list(pool.map(_score_kept, range(2))), 2 * len(X))


_kept = []


def _keep(*model_and_rows):
    _kept[:] = model_and_rows


def _score_kept(_):
    _kept[0].anomaly_score(_kept[1])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_memory_for_ten_million_rows(benchmark, dtype, capsys):
    X = np.random.default_rng(0).standard_normal((10_000_000, 10), dtype)
    model = IForest(n_jobs=2).fit(X)
    tracemalloc.start()
    scores = benchmark.pedantic(model.anomaly_score, (X,))
    extra = (tracemalloc.get_traced_memory()[1] - scores.nbytes) / 1e6
    tracemalloc.stop()
    with capsys.disabled():
        print(f"\n{extra:.1f} MB beyond input and output")
    assert extra < 100
