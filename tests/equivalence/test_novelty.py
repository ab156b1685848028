from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from sciforest.backends import COMPILED, named
from sciforest.blend.neighbours import fit_neighbours
from sciforest.data.encoding import LARGEST, Encoded, Encoder
from sciforest.data.frames import as_table
from sciforest.data.table import ALL
from sciforest.forests.discounts import Discounts
from sciforest.storage.tags import flatten, rebuild

READABLE, DISCOUNTS = named("python"), Discounts(256, ranged=True)
COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.integers(4, size=n) * 1.0,
    lambda rng, n: np.full(n, 0.1),
    lambda rng, n: (np.arange(n) == 1) * 7.0,
    lambda rng, n: rng.normal(size=n) * 10.0 ** rng.integers(-320, 305, size=n),
    lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n) + 1e15),
]


def encoded(X):
    encoder, table = Encoder.fit(as_table(X))
    return encoder.encode(table, ALL)


def assert_backends_agree(X):
    rows = encoded(X)
    some, n_scored = rows.X[:10], min(len(X), 40)
    far = np.full((2, some.shape[1]), LARGEST) * [[1], [-1]]
    new = np.vstack([some, some[:, ::-1], -some / 3, np.median(some, axis=0), far])
    new = Encoded(new, rows.encoder)
    compiled, readable = (
        fit_neighbours(rows.X, n_scored, DISCOUNTS, backend) for backend in (COMPILED, READABLE)
    )
    for name, (member, left_out) in compiled.items():
        twin, expected = readable[name]
        assert expected.shape == (n_scored,) and np.isfinite(expected).all()
        assert_array_equal(left_out, expected)
        member, scores = rebuild(flatten(member)), twin.score(new, READABLE)
        assert np.isfinite(scores).all()
        assert_array_equal(member.score(new, COMPILED), scores)
        for part in slice(0), slice(11, 12), slice(-1, None):
            assert_array_equal(member.score(new._replace(X=new.X[part]), COMPILED), scores[part])
        assert_array_equal(blame := member.blame(new, COMPILED), twin.blame(new, READABLE))
        assert_allclose(blame.sum(axis=1), 1)


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(COLUMNS), min_size=1, max_size=12),
    st.sampled_from([3, 4, 11, 60, 320]),  # the last two reach both kinds of search
    st.integers(0, 2**64 - 1),
)
def test_same_scores_and_blame(columns, n, seed):
    rng = np.random.default_rng(seed)
    assert_backends_agree(np.column_stack([column(rng, n) for column in columns]))


@pytest.mark.parametrize("shape", [(300, 9), (100, 30), (3, 2000)])
def test_same_among_ties(shape):
    assert_backends_agree(np.random.default_rng(0).integers(4, size=shape) * 1.0)


def test_same_in_a_tree_of_many_columns():
    X = np.random.default_rng(0).integers(9, size=(1400, 3)).repeat(3, axis=1) * np.arange(1, 10.0)
    assert fit_neighbours(X, 1, DISCOUNTS, COMPILED)["LocalClearances"][0].index.tree
    assert_backends_agree(X)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, shape: rng.normal(size=shape),
        lambda rng, shape: rng.lognormal(0, 2, shape),
        lambda rng, shape: rng.poisson(3, shape) * 1.0,
        lambda rng, shape: rng.lognormal(3, 1, shape) * (rng.random(shape) < 0.01),
    ],
    ids=["normal", "skewed", "counts", "sparse"],
)
def test_fresh_rows_score_like_left_out_ones(draw):
    rng, above = np.random.default_rng(0), []
    for _ in range(20):
        rows = encoded(draw(rng, (300, 30)))
        fresh = rows._replace(X=rows.X[100:])
        members = fit_neighbours(rows.X[:100], 100, DISCOUNTS, COMPILED).values()
        above.append([np.mean(one.score(fresh, COMPILED) > np.sort(s)[-10]) for one, s in members])
    assert_allclose(np.mean(above, axis=0), 0.1, atol=0.04)


@pytest.mark.parametrize("name", ["Neighbours", "LocalClearances", "Clearances"])
def test_damage_is_refused(name):
    X = np.random.default_rng(0).normal(size=(20, 3))
    member = fit_neighbours(X, 20, DISCOUNTS, COMPILED)[name][0]
    points = member.index.points
    damage = [{"k": k} for k in (0, 21, True)]
    for bad in points[:, :2], points[:0], points[0], points * np.nan, points.astype(np.float32):
        damage.append({"index": replace(member.index, points=bad)})
    if name != "Neighbours":
        damage += [{"usual": bad} for bad in (np.zeros(3), np.ones(2), np.full(3, np.inf))]
    for fields in damage:
        with pytest.raises(ValueError, match="invalid"):
            rebuild(flatten(replace(member, **fields)))
