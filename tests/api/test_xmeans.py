import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from sciforest import XMeans


def mixture(K, d, rng):
    """Centres packed about as closely as 10σ allows."""
    centres, side = [], 10.0
    while len(centres) < K:
        centre = rng.uniform(0, side, d)
        if all(np.linalg.norm(centre - other) >= 10 for other in centres):
            centres.append(centre)
        side *= 1.01
    return np.repeat(centres, 100, axis=0) + rng.normal(size=(100 * K, d))


@parametrize_with_checks([XMeans(), XMeans.as_published(min_clusters=3)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_finds_the_true_number_of_clusters():
    rng = np.random.default_rng(1)
    cases = [(K, d) for K in range(1, 21) for d in (2, 3, 7, 20)]
    assert np.mean([XMeans().fit(mixture(K, d, rng)).n_clusters_ == K for K, d in cases]) >= 0.95


def test_algorithm_1_stops_at_an_even_spread():
    centres = 10.0 * np.array([(i, j) for i in range(5) for j in range(4)])
    X = np.repeat(centres, 100, axis=0) + np.random.default_rng(0).normal(size=(2000, 2))
    assert XMeans.as_published().fit(X).n_clusters_ == 1
    assert XMeans().fit(X).n_clusters_ == 20


@pytest.mark.parametrize("make", [XMeans, XMeans.as_published])
def test_one_blob_duplicates_and_limits(make):
    rng = np.random.default_rng(0)
    for X in mixture(1, 3, rng), np.full((50, 3), 0.1), np.ones((1, 3)), np.eye(2):
        assert make().fit(X).n_clusters_ == 1
    X = rng.lognormal(sigma=3, size=(500, 2))
    assert [make(max_clusters=K).fit(X).n_clusters_ for K in (1, 2, 5)] == [1, 2, 5]


@pytest.mark.parametrize(("factor", "offset"), [(1e-300, 0), (1e300, 0), (1, 1e12)])
def test_scale_and_offset_change_nothing(factor, offset):
    X = mixture(4, 2, np.random.default_rng(0))
    plain, moved = XMeans().fit(X), XMeans().fit(X * factor + offset)
    assert len(set(zip(plain.labels_, moved.labels_, strict=True))) == moved.n_clusters_ == 4
    assert_array_equal(moved.predict(moved.cluster_centers_), range(4))


def test_repeats_and_constant_columns_make_no_clusters():
    blob = np.random.default_rng(0).normal(size=(1000, 3))
    constants = np.ones((1000, 2))
    for X in (
        blob.round(),
        np.vstack([blob[:100], np.zeros((200, 3))]),
        np.hstack([blob, constants]),
    ):
        assert XMeans().fit(X).n_clusters_ == 1
    two = np.hstack([blob + 10 * (np.arange(1000) % 2)[:, None], constants]).round()
    model = XMeans().fit(two)
    centres = sorted(model.cluster_centers_.tolist())
    assert np.allclose(centres, [two[::2].mean(axis=0), two[1::2].mean(axis=0)])
    assert XMeans().fit(np.repeat(blob[:3], 50, axis=0)).n_clusters_ == 3
