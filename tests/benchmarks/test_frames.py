"""Frames through the Python API, against scikit-learn's forest behind an ordinal encoder."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import IsolationForest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from sciforest import IForest

SHAPES = {
    "long": (100_000, 10),
    "wide": (1_000, 2_000),
    "gaps": (100_000, 20),
    "categories": (100_000, 10),
}
N_VALUES = [3, 10, 100, 1_000, 50_000]


@pytest.fixture(scope="module", params=SHAPES)
def table(request):
    shape, rng = request.param, np.random.default_rng(0)
    X = rng.normal(size=SHAPES[shape])
    if shape == "gaps":
        X[rng.random(X.shape) < 0.3] = np.nan
    columns = {f"x{j}": values for j, values in enumerate(X.T)}
    if shape == "categories":
        for j, n_values in enumerate(N_VALUES):
            columns[f"x{j}"] = [f"v{code}" for code in rng.integers(n_values, size=len(X))]
    return shape, columns


def make(contender, shape):
    if contender == "cython":
        return IForest(random_state=0)
    forest = IsolationForest(random_state=0)
    if shape != "categories":
        return forest
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    text = [f"x{j}" for j in range(len(N_VALUES))]
    return make_pipeline(make_column_transformer((encoder, text), remainder="passthrough"), forest)


@pytest.mark.parametrize("contender", ["cython", "scikit-learn"])
@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize("job", ["fit", "score", "one row"])
def test_frames(race, table, job, library, contender):
    shape, columns = table
    frame = library.DataFrame(columns)
    model = make(contender, shape).fit(frame)
    X, work = (
        frame[:1] if job == "one row" else frame,
        model.fit if job == "fit" else model.score_samples,
    )
    rounds = 20 if job == "one row" else 2
    race(f"{library.__name__} frames, {job}", contender, shape, lambda: work(X), rounds=rounds)
