"""A fit may put off its calibration, but nothing that happens meanwhile can change it."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sciforest import AMCIForest, Blend, IForest, SCiForest
from sciforest.detectors import HBOS

METHODS = [IForest(9), SCiForest(9), AMCIForest(9), Blend(n_estimators=4), HBOS()]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda one: type(one).__name__)
each_size = pytest.mark.parametrize("n_rows", [100, 1000, 5000])


def fresh(method):
    seed = {"random_state": np.random.RandomState(0)} if hasattr(method, "random_state") else {}
    return type(method)(**method.get_params() | seed)


def rows(n_rows):
    return np.random.default_rng(0).standard_t(3, size=(n_rows, 3))


@each_method
@each_size
@pytest.mark.parametrize("as_frame", [False, True])
def test_later_changes_to_the_rows_or_parameters_do_not_count(method, n_rows, as_frame):
    X = rows(n_rows)
    given = pd.DataFrame(X, copy=False).assign(kind="a") if as_frame else X
    at_once, late = fresh(method).fit(given), fresh(method).fit(given)
    expected = at_once.threshold_, at_once.model_.calibration.scores
    X[:] = 7
    late.set_params(contamination=0.3)
    if hasattr(late, "random_state"):
        late.set_params(max_samples=5).random_state.seed(1)
    assert late.threshold_ == expected[0]
    assert_array_equal(late.model_.calibration.scores, expected[1])


@each_method
@each_size
def test_the_callers_array_is_not_kept(method, n_rows):
    X = rows(n_rows)
    model, still_there = fresh(method).fit(X), weakref.ref(X)
    del X
    gc.collect()
    assert still_there() is None
    assert np.isfinite(model.threshold_)


def test_a_pickle_holds_the_calibration_and_not_the_sample():
    late, at_once = (IForest(9, random_state=0).fit(rows(1000)) for _ in range(2))
    threshold = at_once.threshold_
    assert len(pickle.dumps(late)) == len(pickle.dumps(at_once))
    assert pickle.loads(pickle.dumps(late)).threshold_ == threshold
