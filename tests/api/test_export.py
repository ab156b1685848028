import subprocess
import sys

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession

from sciforest import Blend, FairCutForest, IForest, SCiForest, datasets
from sciforest.export import to_onnx

FORESTS = [SCiForest, IForest, FairCutForest]


def assert_same(model, X):
    exported = to_onnx(model)
    onnx.checker.check_model(exported, full_check=True)
    scores, verdicts = InferenceSession(exported.SerializeToString()).run(None, {"X": X})
    assert_allclose(scores, model.anomaly_score(X), rtol=0, atol=1e-9)
    is_clear = abs(scores - model.threshold_) > 1e-12
    assert_array_equal(verdicts[is_clear], model.predict(X)[is_clear] == -1)


@pytest.mark.parametrize("forest", FORESTS)
def test_real_rows(forest):
    X, _ = datasets.load("wdbc")
    assert_same(forest(random_state=0).fit(X), X)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    st.sampled_from(FORESTS),
    st.integers(0, 99),
    st.integers(1, 4),
    st.sampled_from([1, 1e-200, 1e200]),
    st.sampled_from([0, 1e9]),
)
def test_gaps_ties_splits_and_extremes(forest, seed, p, scale, offset):
    rng = np.random.default_rng(seed)
    X = (rng.normal(size=(60, p)).round(seed % 3) + offset) * scale
    X[:, 1:2] = 7 if seed % 2 else X[:, 1:2]
    X[rng.random(X.shape) < 0.05] = np.nan
    model = forest(8, random_state=seed).fit(X)
    trees = model.model_.scorer.trees
    on_splits = (trees.split / np.where(trees.weights[:, 0], trees.weights[:, 0], 1))[:, None]
    far = np.where(rng.random(X.shape) < 0.3, rng.choice([-1e300, 1e6, 0], X.shape), X)
    assert_same(model, np.concatenate([X, far, on_splits.repeat(p, axis=1)]))


def test_the_file_needs_no_sciforest(tmp_path):
    model = IForest(random_state=0).fit(np.random.default_rng(0).normal(size=(99, 2)))
    onnx.save(to_onnx(model), path := tmp_path / "m.onnx")
    code = (
        "import sys, numpy, onnxruntime as o; sys.modules['sciforest'] = None; "
        "print(o.InferenceSession(sys.argv[1]).run(None, {'X': numpy.ones((1, 2))})[0][0])"
    )
    score = float(subprocess.check_output([sys.executable, "-c", code, path]))
    assert score == pytest.approx(model.anomaly_score([[1, 1]])[0], abs=1e-9)


def test_what_cannot_be_expressed_is_refused():
    X = np.random.default_rng(0).normal(size=(99, 2))
    for model, reason in [
        (Blend().fit(X), "only SCiForest"),
        (IForest().fit({"a": X[:, 0], "b": ["u", "v", "w"] * 33}), "'b' holds category"),
        (IForest().fit(X).teach(X[:1], [True]), "taught"),
    ]:
        with pytest.raises(ValueError, match=reason):
            to_onnx(model)
