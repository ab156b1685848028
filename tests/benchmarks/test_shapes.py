"""The forests and X-means on shapes that nothing was tuned to, beside the fastest peers."""

from functools import cache

import numpy as np
import pytest
from coniferest.isoforest import IsolationForest as Coniferest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.ensemble import IsolationForest

import sciforest
from sciforest import IForest, SCiForest, XMeans
from tests.benchmarks.test_forests import SCIFORESTS, scorer


def heavy_tails(n, d):
    return np.random.default_rng(0).standard_t(4, size=(n, d))


def with_gaps(X):
    return np.where(np.random.default_rng(1).random(X.shape) < 0.3, np.nan, X)


SHAPES = {
    "20x5": lambda: heavy_tails(20, 5),
    "20000x1": lambda: heavy_tails(20_000, 1),
    "20000x10": lambda: heavy_tails(20_000, 10),
    "200000x10": lambda: heavy_tails(200_000, 10),
    "5000x200": lambda: heavy_tails(5000, 200),
    "2000x2000": lambda: heavy_tails(2000, 2000),
    "float32": lambda: heavy_tails(20_000, 10).astype(np.float32),
    "fortran": lambda: np.asfortranarray(heavy_tails(20_000, 10)),
    "duplicates": lambda: heavy_tails(50, 10)[np.random.default_rng(0).zipf(2, 20_000) % 50],
    "gaps": lambda: with_gaps(heavy_tails(20_000, 10)),
}
rows = cache(lambda shape: SHAPES[shape]())


def iforest(who, psi=256):
    return {
        "cython": lambda: IForest(max_samples=psi, random_state=0),
        "coniferest": lambda: Coniferest(n_subsamples=psi, n_jobs=1, random_seed=0),
        "scikit-learn": lambda: IsolationForest(max_samples=psi, random_state=0),
    }[who]()


def sciforest_like(who, t=100, psi=256, q=2, gaps=False):
    if who == "cython":
        return SCiForest(t, max_samples=psi, n_attributes=q, random_state=0)
    rule = "impute" if gaps else "fail"
    return SCIFORESTS[who]().set_params(ntrees=t, sample_size=psi, ndim=q, missing_action=rule)


@pytest.fixture(params=["fit", "scoring"])
def fit_or_score(request, race):
    def run(forest, who, case, model, X, most_scored=None):
        job, new = f"{forest} {request.param} on other shapes", X[:most_scored]
        if request.param == "fit":
            race(job, who, case, lambda: model.fit(X), rounds=2 if forest == "SCiForest" else 9)
        else:
            score = scorer(model.fit(X))
            race(job, who, case, lambda: score(new), len(new), rounds=2)

    return run


@pytest.mark.parametrize("who", ["cython", "coniferest", "scikit-learn"])
@pytest.mark.parametrize("shape", SHAPES)
def test_iforest(fit_or_score, shape, who):
    if (shape, who) == ("gaps", "coniferest"):
        pytest.skip("coniferest takes no gaps")
    X = rows(shape)
    fit_or_score("IForest", who, shape, iforest(who, min(256, len(X))), X)


@pytest.mark.parametrize("who", ["cython", "isotree"])
@pytest.mark.parametrize("shape", SHAPES)
def test_sciforest(fit_or_score, shape, who):
    X = rows(shape)
    model = sciforest_like(who, psi=min(256, len(X)), q=min(2, X.shape[1]), gaps=shape == "gaps")
    fit_or_score("SCiForest", who, shape, model, X, 2000 if who == "isotree" else None)


@pytest.mark.parametrize("who", ["cython", "coniferest"])
@pytest.mark.parametrize("psi", [16, 2048, 16_384])
def test_iforest_subsample(fit_or_score, psi, who):
    fit_or_score("IForest", who, f"psi={psi}", iforest(who, psi), rows("20000x10"))


@pytest.mark.parametrize("who", ["cython", "isotree"])
@pytest.mark.parametrize(
    ("t", "psi", "q"), [(10, 2048, 2), (1, 16_384, 2), (20, 256, 1), (20, 256, 10), (3, 256, 200)]
)
def test_sciforest_settings(fit_or_score, t, psi, q, who):
    X, model = rows("5000x200" if q > 10 else "20000x10"), sciforest_like(who, t, psi, q)
    fit_or_score("SCiForest", who, f"psi={psi},q={q}", model, X, 4096)


@pytest.mark.parametrize("who", ["cython", "isotree"])
@pytest.mark.parametrize("job", ["save", "load"])
def test_save_and_load(race, job, who, tmp_path):
    model, path = SCIFORESTS[who]().fit(rows("20000x10")), tmp_path / "model"
    if who == "cython":
        save, load = lambda: model.save(path), lambda: sciforest.load(path)
    else:
        save, load = lambda: model.export_model(path), lambda: model.import_model(path)
    save()
    race(f"SCiForest {job}", who, "default", save if job == "save" else load)


@pytest.mark.parametrize("who", ["cython", "k-means for each K"])
@pytest.mark.parametrize(("n", "d"), [(1000, 2), (10_000, 10), (100_000, 10), (2000, 500)])
def test_x_means(race, n, d, who):
    X = make_blobs(n, d, centers=8, center_box=(-30, 30), random_state=0)[0]
    models = [KMeans(K, n_init=1, max_iter=20, random_state=0) for K in range(1, 17)]
    if who == "cython":
        models = [XMeans(max_clusters=16)]
    race("X-means", who, f"{n}x{d}", lambda: [model.fit(X) for model in models], rounds=1)
