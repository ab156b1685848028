from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sciforest import FairCutForest, IForest, SCiForest
from sciforest.backends import COMPILED, Backend
from sciforest.reference.sciforest import sciforest
from sciforest.reference.tree import anomaly_score, expected_path_length

COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "few values": lambda rng, n: rng.integers(3, size=n) * 1.0,
    "constant": lambda rng, n: np.full(n, 0.1),
    "offset": lambda rng, n: rng.normal(size=n) + 1e5,
    "huge offset": lambda rng, n: rng.normal(size=n) + 1e15,
    "adjacent floats": lambda rng, n: rng.integers(2, size=n) + rng.integers(3, size=n) * 2.0**-52,
    "every magnitude": lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 305, size=n),
    "gaps": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
}


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=6))
    n = draw(st.integers(3, 150))
    X = np.column_stack([COLUMNS[kind](rng, n) for kind in kinds])
    return X[rng.integers(n, size=n)] if draw(st.booleans()) else X


shared = {
    "n_estimators": st.integers(1, 3),
    "max_samples": st.integers(3, 70),
    "random_state": st.integers(0, 2**64 - 1),
}
forests = st.one_of(
    st.builds(
        SCiForest, n_attributes=st.integers(1, 7), n_hyperplanes=st.integers(1, 11), **shared
    ),
    st.builds(
        FairCutForest, n_attributes=st.integers(1, 7), acceptable_range=st.booleans(), **shared
    ),
    st.builds(IForest, acceptable_range=st.booleans(), **shared),
)


def twins(model, X):
    return model.fit(X), clone(model).set_params(backend="python").fit(X)


def assert_same_trees(first, second):
    for field in fields(first.model_.scorer.trees):
        assert_array_equal(
            getattr(first.model_.scorer.trees, field.name),
            getattr(second.model_.scorer.trees, field.name),
        )


@settings(max_examples=160)
@given(forests, tables())
def test_same_trees_and_path_lengths(model, X):
    compiled, readable = twins(model, X)
    assert_same_trees(compiled, readable)
    assert compiled.threshold_ == readable.threshold_
    new = np.vstack([X[:40], X[:20, ::-1], -3 * X[:20]])
    expected = readable.path_lengths(new)
    for size in 1, 5, 33, len(new):  # a lone row, a walk, and sweeps
        assert_array_equal(compiled.path_lengths(new[-size:]), expected[-size:])
    assert_array_equal(compiled.anomaly_score(new), readable.anomaly_score(new))
    shares = readable.explain(new)
    assert_array_equal(compiled.explain(new), shares)
    assert_array_equal(compiled.explain(new[-1:]), shares[-1:])
    np.testing.assert_allclose(shares.sum(axis=1), 1)


@pytest.mark.parametrize(
    "model", [SCiForest(n_attributes=1), SCiForest(), IForest(acceptable_range=True)], ids=str
)
def test_rows_exactly_on_a_split_or_a_range_limit(model):
    X = np.random.default_rng(0).normal(size=(200, 2))
    compiled, readable = twins(clone(model).set_params(n_estimators=2, random_state=0), X)
    rows, exact = [], 0
    for node in compiled.tree(0)[:40]:
        for target in (0, node.v, -node.v) if hasattr(node, "f") else ():
            x = np.zeros((5, 2))
            j, value = node.f.Q[0], (node.f.p + target) / node.f.weights[0]
            x[:, j] = value + np.arange(-2, 3) * np.spacing(value)
            exact += np.count_nonzero(node.f(x) == target)
            rows.extend(x)
    expected = readable.path_lengths(rows)
    assert exact > 20
    assert_array_equal(compiled.path_lengths(rows), expected)
    assert_array_equal([compiled.path_lengths([row])[0] for row in rows], expected)


@pytest.mark.parametrize("forest", [SCiForest, IForest, FairCutForest])
def test_threads_and_batches_change_nothing(forest):
    X = np.random.default_rng(0).standard_t(3, size=(20_001, 4))
    serial = forest(220 if forest is IForest else 25, random_state=1).fit(X)
    threaded = clone(serial).set_params(n_jobs=3).fit(X)
    assert_same_trees(serial, threaded)
    scores = serial.anomaly_score(X)
    assert_array_equal(threaded.anomaly_score(X), scores)
    assert_array_equal(threaded.path_lengths(X), serial.path_lengths(X))
    for size in 1, 2, 9, 255, 1025:
        assert_array_equal(serial.anomaly_score(X[77 : 77 + size]), scores[77 : 77 + size])


@pytest.mark.parametrize(
    "model",
    [
        SCiForest(3, n_attributes=3),
        SCiForest(1, max_samples=4000),  # more segments than queues
        IForest(3, max_samples=4000, acceptable_range=True),  # ranks, then a walk
        IForest(700, acceptable_range=True),  # too many thresholds to rank
    ],
    ids=str,
)
def test_full_blocks_agree_with_lone_rows(model):
    X = np.random.default_rng(0).standard_t(3, size=(4000, 1 if model.n_estimators > 100 else 3))
    lengths = clone(model).set_params(random_state=0).fit(X).path_lengths
    assert_array_equal(lengths(2 * X[:1500])[::7], [lengths([2 * x])[0] for x in X[:1500:7]])


def test_estimator_is_the_papers_algorithm_on_the_raw_rows():
    X = np.random.default_rng(0).lognormal(size=(900, 3))
    model = SCiForest(3, random_state=5).fit(X)
    trees = sciforest(X, t=3, seed=5)
    assert [model.tree(index) for index in range(3)] == trees
    expected = np.array([expected_path_length(x, trees) for x in X[:300] * 2])
    assert_array_equal(model.anomaly_score(X[:300] * 2), anomaly_score(expected, 256))


def test_large_subsample():
    X = np.random.default_rng(0).normal(size=(4096, 6))
    model = SCiForest(1, max_samples=1.0, random_state=0).fit(X)
    lengths = model.path_lengths(X)
    assert lengths.max() > 1000
    assert_array_equal(model.set_params(backend="python").path_lengths(X[:30]), lengths[:30])


@pytest.mark.parametrize(
    "shape", [(1, 1), (7, 3), (1000, 3), (129, 16), (40, 17), (5, 300)], ids=str
)
def test_same_extremes_and_bounds(shape):
    rng = np.random.default_rng(0)
    X = np.where(rng.random(shape) < 0.3, np.nan, rng.normal(size=shape))
    assert_array_equal(COMPILED.extremes(X), Backend().extremes(X))
    bounds = np.array(COMPILED.extremes(full := np.nan_to_num(X))).tobytes()
    for backend in COMPILED, Backend():
        assert backend.is_within(full, bounds)
        assert not backend.is_within(np.nextafter(full, 9), bounds)
        assert backend.is_within(X, bounds) == (not np.isnan(X).any())
