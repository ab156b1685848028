import timeit

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from sciforest import Blend, FairCutForest, SCiForest, datasets

pytestmark = pytest.mark.real_data
each_set = pytest.mark.parametrize(
    "name", ["http", "cover", "satellite", "annthyroid", "musk", "internetads"]
)
# The summary gives ratios to "cython", which is SCiForest here.
MODELS = {"cython": SCiForest, "Blend": Blend, "FairCutForest": FairCutForest}
each_model = pytest.mark.parametrize("who", MODELS)


def fitted(who, name, n_rows):
    X = datasets.load(name)[0]
    rows = np.ascontiguousarray(X[np.random.default_rng(0).permutation(len(X))[:n_rows]])
    return MODELS[who](random_state=0).fit(X), rows


@each_model
@each_set
def test_scoring(race, who, name):
    model, X = fitted(who, name, 20_000)
    race("Blend against SCiForest, scoring", who, name, lambda: model.anomaly_score(X), len(X))


@each_model
@each_set
def test_one_row_per_call(race, who, name):
    model, X = fitted(who, name, 300)
    job = "Blend against SCiForest, one row per call"
    race(job, who, name, lambda: [model.anomaly_score(x) for x in X[:, None]], len(X))


@each_model
@each_set
def test_fit(race, who, name):
    X = datasets.load(name)[0]
    race("Blend against SCiForest, fit", who, name, lambda: MODELS[who]().fit(X), rounds=3)


@each_set
def test_scoring_costs_at_most_three_sciforests(name):
    def seconds(who):
        model, X = fitted(who, name, 20_000)
        return min(timeit.repeat(lambda: model.anomaly_score(X), number=1, repeat=7))

    with threadpool_limits(1):
        assert seconds("Blend") <= 3 * seconds("cython")
