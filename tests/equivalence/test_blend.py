import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone

from sciforest import Blend
from sciforest.backends import named
from sciforest.blend.relations import fit_checks
from sciforest.data.frames import as_table
from sciforest.data.source import LocalSource
from tests.api.test_cells import trips

COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.integers(3, size=n) * 1.0,
    lambda rng, n: np.full(n, 0.1),
    lambda rng, n: rng.lognormal(size=n) * 10.0 ** rng.integers(-320, 305, size=n),
    lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n) + 1e15),
]


@settings(max_examples=15)
@given(
    st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=5),
    st.sampled_from([3, 4, 20, 170]),  # 170 rows fill the groups of landmarks
    st.integers(0, 2**64 - 1),
)
def test_same_members_scores_and_blame(columns, n, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([column(rng, n) for column in columns])
    compiled = Blend(n_estimators=1, max_samples=8, random_state=seed).fit(X)
    readable = clone(compiled).set_params(backend="python").fit(X)
    assert_array_equal(*(m.model_.scorer.members[4].scorer.groups for m in (compiled, readable)))
    assert compiled.threshold_ == readable.threshold_
    new = np.vstack([X[:20], X[:10, ::-1], -3 * X[:10]])
    expected = readable.member_scores(new)
    assert np.isfinite(expected).all()
    assert_array_equal(compiled.member_scores(new), expected)
    assert_array_equal(compiled.member_scores(new[-1:]), expected[-1:])
    assert_array_equal(compiled.explain(new), readable.explain(new))
    np.testing.assert_allclose(compiled.explain(new).sum(axis=1), 1)


def test_threads_and_batches_change_nothing():
    X = np.random.default_rng(0).standard_t(3, size=(5001, 4))
    serial = Blend(n_estimators=10, random_state=1).fit(X)
    scores = serial.anomaly_score(X)
    assert_array_equal(clone(serial).set_params(n_jobs=3).fit_score(X), scores)
    for size in 1, 2, 33, 257:
        assert_array_equal(serial.anomaly_score(X[77 : 77 + size]), scores[77 : 77 + size])


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.sampled_from([40, 500, 4000]))
def test_same_surprises_from_every_kind_of_check(seed, n):
    rng, X = np.random.default_rng(seed), trips()
    source = LocalSource.fit(as_table({name: column[:n] for name, column in X.items()}))
    rows = source.take(slice(None))
    checks, cells = fit_checks(rows, named("cython")), rows.cells()[:70]
    spoilt = rng.random(cells.shape) < 0.15
    others = rng.choice([np.nan, 0, -1, 1e100, -1e100, 7.5], cells.shape)
    cells = np.where(spoilt, np.where(rng.random(cells.shape) < 0.5, others, cells[::-1]), cells)
    for each in True, False:
        found = [named(name).surprises(checks, cells, each) for name in ("cython", "python")]
        assert_array_equal(*found)
