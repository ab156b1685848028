"""The detectors' kernels against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from sciforest._kernels import load
from sciforest.detectors import ABOD, COF, FastABOD
from sciforest.detectors.index import Index, Tree

KINDS = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "ties and copies": lambda rng, shape: rng.integers(3, size=shape) * 1.0,
    "sparse": lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.3),
    "heavy tails": lambda rng, shape: rng.standard_cauchy(shape) ** 2,
    "tight groups": lambda rng, shape: rng.normal(rng.integers(3, size=(shape[0], 1)), 1e-4, shape),
}
each_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


def by_both_backends(model, X):
    for backend in "cython", "python":
        model.set_params(backend=backend)
        yield np.append(model.fit_score(X[3:]), model.anomaly_score(X[:5]))


@each_kind
@pytest.mark.parametrize(("k", "d"), [(1, 2), (4, 3), (9, 11)])
def test_cof(kind, k, d):
    X = kind(np.random.default_rng(k), (24, d))
    assert_array_equal(*by_both_backends(COF(k), X))


@each_kind
@pytest.mark.parametrize(("model", "d"), [(FastABOD(5), 3), (FastABOD(11), 10), (ABOD(), 3)])
def test_angles(kind, model, d):
    X = kind(np.random.default_rng(d), (21, d))
    assert_allclose(*by_both_backends(model, X), atol=1e-9, rtol=1e-9)


@settings(max_examples=100)
@given(
    st.sampled_from(list(KINDS.values())),
    st.integers(1, 400),
    st.sampled_from([1, 3, 9, 40]),
    st.integers(1, 40),
    st.sampled_from([1e-60, 1, 1e60]),
    st.sampled_from([1, 1e-30, 1e7, 1e30]),
    st.booleans(),
)
def test_search_is_exact(kind, m, d, width, unit, stretch, by_tree):
    rng, width = np.random.default_rng(m), min(width, m)
    points = unit * kind(rng, (m, d))
    X = np.vstack([points[:5], unit * stretch * kind(rng, (20, d))])
    distances, index = cdist(X, points), Index(points)
    vars(index)["tree"] = Tree(points) if by_tree else None
    found = index.search(X, width)
    assert_allclose(found.distances, np.sort(distances)[:, :width], rtol=1e-13)
    assert_allclose(found.distances, np.take_along_axis(distances, found.points, 1), rtol=1e-13)
    assert all(len(set(row)) == width for row in found.points.tolist())

    radii, weights = (1 + 1e-9) * distances[rng.integers(len(X), size=m), range(m)], rng.random(m)
    assert_allclose(index.covering(X, radii, weights), (distances <= radii) @ weights)


@pytest.mark.parametrize("by_tree", [True, False])
@pytest.mark.parametrize(("d", "values"), [(1, 99), (3, 7), (13, 2)])
def test_ties_go_to_the_earlier_point(d, values, by_tree):
    points = np.random.default_rng(d).integers(values, size=(600, d)) * 1.0
    index = Index(points)
    vars(index)["tree"] = Tree(points) if by_tree else None
    expected = cdist(points, points).argsort(kind="stable")[:, :17]
    assert_array_equal(index.search(points, 17).points, expected)


def test_the_tree_is_chosen_by_how_well_it_prunes():
    rng = np.random.default_rng(0)
    assert Index(rng.normal(size=(4000, 2)) @ rng.normal(size=(2, 20))).tree
    assert not Index(rng.normal(size=(4000, 12))).tree


@pytest.mark.parametrize("d", [1, 3, 20])
def test_distinct_rows(d):
    X = np.random.default_rng(d).choice([0.0, -0.0, 1.0, -1.0], (500, d))
    first, number = load().distinct_rows(X)
    assert_array_equal(first, np.sort(np.unique(X + 0.0, axis=0, return_index=True)[1]))
    assert_array_equal(X[first][number], X)


@pytest.mark.parametrize("n_bins", [1, 2, 7, 16])
def test_bins(n_bins):
    rng = np.random.default_rng(n_bins)
    edges, X = np.sort(rng.integers(9, size=(3, n_bins + 1))), rng.integers(-1, 11, (99, 3))
    bins = np.array([edges[j, 1:-1].searchsorted(X[:, j], "right") for j in range(3)])
    per_unit = n_bins / np.maximum(np.ptp(edges, axis=1), 0.5)
    counts = load().bin_counts(X * 1.0, np.ones(99), edges * 1.0, per_unit)
    assert_array_equal(counts, [np.bincount(column, minlength=n_bins) for column in bins])
