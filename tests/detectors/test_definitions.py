"""The detectors against worked examples, other libraries and each other."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import chi2
from sklearn import neighbors, svm

from sciforest.detectors import (
    ABOD,
    COF,
    HBOS,
    KNN,
    LDCOF,
    LOF,
    ODIN,
    ORCA,
    RPCA,
    FastABOD,
    KMeansOutlier,
    OneClassSVM,
)
from sciforest.reference.abod import abof
from sciforest.reference.cof import chaining_distance

rng = np.random.default_rng(0)
TABLES = {
    "narrow": rng.normal(size=(150, 3)),
    "wide": rng.normal(size=(150, 20)),
    "narrow ties": rng.integers(5, size=(150, 3)) * 1.0,
    "wide ties": (rng.random((150, 20)) < 0.1) * 1.0,
    "all tied": np.eye(120)[rng.integers(120, size=400)][np.r_[100:130, :400]],
}
X = TABLES["narrow"] @ rng.normal(size=(3, 3))


@pytest.fixture(params=TABLES)
def split(request):
    """Training rows, and new rows that keep every constant column."""
    train, new = TABLES[request.param][30:], TABLES[request.param][:30]
    return train, np.where(train.any(axis=0), new, 0)


def scores_of(model, train, new):
    return np.append(model.set_params(scale=False).fit_score(train), model.anomaly_score(new))


def distinct_neighbours(train, new, k):
    points = train[np.sort(np.unique(train, axis=0, return_index=True)[1])]
    D = cdist(np.vstack([train, new]), points)
    D[: len(train)][D[: len(train)] == 0] = np.inf
    order = D.argsort(kind="stable")[:, :k]
    return points[order], np.take_along_axis(D, order, 1)[:, -1]


@pytest.mark.parametrize("k", [1, 7])
@pytest.mark.parametrize("method", [KNN, ORCA, LOF, ODIN])
def test_neighbour_methods_equal_the_reference_however_many_rows_tie(method, split, k):
    assert_allclose(scores_of(method(k), *split), scores_of(method(k, backend="python"), *split))


@pytest.mark.parametrize(("N", "cutoff"), [(1, 2.5), (2, 2), (3, 1.5), (4, 0), (9, 0)])
def test_orca_ties_all_but_the_top_n(N, cutoff):
    scores = ORCA(2, n_outliers=N, scale=False).fit_score([[0], [1], [3], [10]])
    assert_array_equal(scores, np.maximum([2, 1.5, 2.5, 8], cutoff))


def test_cof(split):
    rows, near = np.vstack(split), distinct_neighbours(*split, 3)[0]
    chains = np.array(list(map(chaining_distance, rows, near)))
    of_point = {row.tobytes(): chain for row, chain in zip(split[0], chains, strict=False)}
    theirs = [np.mean([of_point[point.tobytes()] for point in points]) for points in near]
    assert_allclose(scores_of(COF(3), *split), chains / theirs)


def test_fast_abod_skips_a_training_row_equal_to_the_new_one():
    model = FastABOD(4, scale=False)
    assert_array_equal(model.fit_score(X[30:]), model.anomaly_score(X[30:]))
    near = distinct_neighbours(X[30:], X[:30], 4)[0][-30:]
    assert_allclose(model.anomaly_score(X[:30]), -np.log(list(map(abof, X[:30], near))))


def test_fast_abod_over_all_rows_is_abod():
    assert_allclose(FastABOD(39).fit_score(X[:40]), ABOD().fit_score(X[:40]))


def test_lof_agrees_with_scikit_learn_without_ties():
    peer = neighbors.LocalOutlierFactor(9, novelty=True).fit(X[30:])
    expected = -np.append(peer.negative_outlier_factor_, peer.score_samples(X[:30]))
    assert_allclose(scores_of(LOF(9), X[30:], X[:30]), expected, rtol=1e-8)


def test_lof_ub_is_the_maximum_over_k(split):
    each = [scores_of(LOF(k), *split) for k in (3, 4, 5)]
    assert_array_equal(scores_of(LOF(5, min_neighbors=3), *split), np.max(each, axis=0))


def test_scaling_keeps_ties():
    grid = np.indices((7, 7)).reshape(2, -1).T
    for method in LOF, ODIN:
        expected = method(3, scale=False).fit_score(grid)
        assert_allclose(method(3).fit_score(grid * [0.1, 7.3]), expected)


def test_ldcof_measures_a_small_cluster_from_the_nearest_large_one():
    rows = np.r_[np.tile([-1, 1], 20), np.tile([97, 103], 20), 200, 202][:, None]
    settings = {"init": [0, 40, 80], "scale": False}
    assert_allclose(KMeansOutlier(3, **settings).fit_score(rows), np.repeat([1, 3, 1], [40, 40, 2]))
    assert_allclose(LDCOF(3, **settings).fit_score(rows), [1] * 80 + [100 / 3, 102 / 3])


@pytest.mark.parametrize("backend", ["cython", "python"])
def test_an_empty_cluster_takes_the_row_that_fits_worst(backend):
    model = KMeansOutlier(2, init=[0, 1], scale=False, backend=backend)
    assert_allclose(model.fit_score([[0], [0], [3], [20], [22]]), [1, 1, 2, 1, 1])


def test_a_lone_row_keeps_no_centroid():
    model = KMeansOutlier(2, init=[0, 3], scale=False)
    assert_allclose(model.fit_score([[0], [1], [2], [50]]), [1, 0, 1, 49])


def test_dynamic_hbos_gives_a_repeated_value_one_bin():
    scores = HBOS(4, bins="dynamic").fit_score(np.c_[[0, 1, 3, 3, 3, 3, 5, 12]])
    heights = np.repeat([2 / 2, 4 / 2, 2 / 8], [2, 4, 2])  # the edges are 0, 2, 4 and 12
    assert_allclose(scores, np.log(2 / heights), atol=1e-15)


@pytest.mark.parametrize("bins", ["static", "dynamic"])
def test_hbos_outside_its_bins(bins):
    model = HBOS(bins=bins).fit(X[:, :1])
    inside = model.anomaly_score(np.linspace(X[:, 0].min(), X[:, 0].max(), 500)[:, None]).max()
    for end in X[:, 0].min(), X[:, 0].max():
        scores = model.anomaly_score(end * np.c_[[1.01, 2, 9]])
        assert inside < scores[0] < scores[1] < scores[2]


@pytest.mark.parametrize("components", ["all", "major", "minor"])
def test_rpca_agrees_with_numpys_correlation_matrix(components):
    rows = np.vstack([X, X[:20], [[30, -30, 9]]])

    def parts(kept):
        variances, axes = np.linalg.eigh(np.corrcoef(kept.T))
        return ((rows - kept.mean(axis=0)) / kept.std(axis=0) @ axes) ** 2 / variances, variances

    first = parts(rows)[0].sum(axis=1)
    terms, variances = parts(rows[first <= np.sort(first)[-1 - len(rows) // 40]])
    assert variances[0] < 0.2 < variances[1] < 1.5 < variances[2]
    terms = terms[:, {"all": [0, 1, 2], "major": [2], "minor": [0]}[components]]
    expected = terms.sum(axis=1) / chi2.ppf(0.975, terms.shape[1])
    assert_allclose(RPCA(components).fit_score(rows), expected)


def test_rpca_flags_a_broken_exact_relation():
    rows = np.c_[X, X[:, 0] + X[:, 1]]
    assert (RPCA().fit(rows).predict(rows + np.array([0, 0, 0, 0.01])) == -1).all()


@pytest.mark.parametrize("train", [X, np.vstack([X, X[:70]])], ids=["distinct", "copies"])
def test_svm_agrees_with_scikit_learn(train):
    peer = svm.OneClassSVM(gamma=0.2, nu=0.3).fit(train)
    expected = -peer.decision_function(np.vstack([train, 2 * X])) / peer.offset_
    assert_allclose(scores_of(OneClassSVM(0.3, gamma=0.2), train, 2 * X), expected, atol=1e-4)


def test_eta_svm_is_the_plain_one_on_its_own_most_normal_rows():
    rows, settings = np.vstack([X, 9 * X[:12] + 30]), {"gamma": 0.2, "scale": False}
    scores = OneClassSVM(variant="eta", **settings).fit_score(rows)
    kept = np.sort(scores.argsort()[:-16])
    assert kept.max() < len(X)
    assert_allclose(scores, OneClassSVM(**settings).fit(rows[kept]).anomaly_score(rows), atol=1e-4)


def test_a_seed_gives_the_same_clusters_on_every_processor():
    """The sum is the same with NumPy's SSE, AVX2 and AVX-512 sorting."""
    X = np.random.default_rng(0).normal(size=(900, 3))
    assert KMeansOutlier(random_state=0).fit_score(X).sum() == pytest.approx(835.86524869)
