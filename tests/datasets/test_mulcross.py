import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sciforest.datasets import make_mulcross


@pytest.mark.parametrize(("a", "variance"), [(0.1, 0.01), (0.3, 0.7 * 0.5 / (0.3 * 2.5))])
def test_moments_follow_the_formulas(a, variance):
    corner = np.array([1, -1, 1, 1])
    X, y = make_mulcross(
        100_000, contamination=a, n_clusters=1, distance=2, corners=[corner], random_state=0
    )
    assert y.sum() == round(a * 100_000)
    assert_allclose(X[y == 0].mean(axis=0), 0, atol=0.02)
    assert_allclose(np.cov(X[y == 0].T), np.eye(4), atol=0.02)
    # 18.467 is the tabled 0.999 quantile of χ² with four degrees of freedom.
    assert_allclose(X[y == 1].mean(axis=0), 2 * np.sqrt(18.467 / 4) * corner, atol=0.02)
    assert_allclose(X[y == 1].var(axis=0), variance, rtol=0.05)


@pytest.mark.parametrize(("n_clusters", "sizes"), [(2, [50, 50]), (10, [20, 20, 30, 30])])
def test_corners_repeat_only_once_all_are_taken(n_clusters, sizes):
    for seed in range(20):
        X, y = make_mulcross(1000, 2, n_clusters=n_clusters, random_state=seed)
        assert sorted(np.unique(np.sign(X[y == 1]), axis=0, return_counts=True)[1]) == sizes


def test_whitening():
    X, _ = make_mulcross(500, whiten=True, random_state=0)
    assert_allclose(X.mean(axis=0), 0, atol=1e-12)
    assert_allclose(np.cov(X.T), np.eye(4), atol=1e-12)


def test_the_seed_decides_the_sample():
    first, again, other = (make_mulcross(50, random_state=seed)[0] for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("a", "d"), [(0, 3), (0.5, 1)])
def test_the_ends_of_the_contamination_range(a, d):
    X, y = make_mulcross(100, d, contamination=a, random_state=0)
    assert np.isfinite(X).all()
    assert y.sum() == 100 * a


@pytest.mark.parametrize(
    "bad",
    [
        {"n_samples": 0},
        {"n_features": 2.5},
        {"n_clusters": 0},
        {"contamination": 0.6},
        {"distance": np.nan},
        {"corners": [[1, 1, 1, 1]]},
        {"corners": np.zeros((2, 4))},
        {"whiten": True, "n_samples": 4},
    ],
)
def test_a_bad_argument_is_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_mulcross(**bad)
