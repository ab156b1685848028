import numpy as np
import pytest
from scipy.stats import multivariate_normal

from sciforest.reference import am_c_iforest, attention, xmeans
from sciforest.reference.tree import ExNode, Hyperplane, InNode, c

STUMP = [InNode(3, Hyperplane([0], [1.0], 5.0), 10.0, [4.0], 1, 2), ExNode(2), ExNode(1)]


def blobs(centres, seed=0):
    rows = np.repeat(np.array(centres, float), 100, axis=0)
    return rows + np.random.default_rng(seed).normal(size=rows.shape)


def test_k_means_by_hand():
    D = np.array([[0.0], [2.0], [10.0], [14.0]])
    found = xmeans.k_means(D, np.array([[0.0], [3.0], [99.0]]), I_max=10)
    assert found.labels.tolist() == [0, 0, 1, 1]
    assert (found.mu.tolist(), found.errors.tolist()) == ([[1], [12]], [2, 8])


def test_bic_is_the_penalised_gaussian_likelihood():
    D = blobs([[0, 0, 0], [9, 0, 0]])[30:]
    labels, mu, sizes, errors = xmeans.k_means(D, D[[0, -1]], 10)
    variance = errors.sum() / (3 * (170 - 2))
    density = multivariate_normal(np.zeros(3), variance).logpdf(D - mu[labels])
    likelihood = (density + np.log(sizes / 170)[labels]).sum()
    assert xmeans.bic(sizes, errors.sum(), 3) == pytest.approx(likelihood - 4 * np.log(170))


def test_perturbation_follows_the_leading_axis():
    rows = np.random.default_rng(0).normal(size=(300, 3)) * [1, 3, 1]
    delta = xmeans.perturbation(rows - rows.mean(axis=0))
    assert abs(delta[1]) / np.linalg.norm(delta) > 0.99


def test_try_split_accepts_two_blobs_and_refuses_one():
    assert xmeans.try_split(blobs([[0, 0], [10, 0]]), 10).bic_gain > 0
    assert xmeans.try_split(blobs([[0, 0]]), 10).bic_gain < 0
    assert xmeans.try_split(np.full((50, 2), 0.1), 10) is None
    assert xmeans.try_split(np.eye(2), 10) is None


def test_x_means_splits_until_bic_refuses():
    D = blobs([[0, 0], [0, 20], [200, 0]])
    labels, mu = xmeans.x_means(D, 1, 10, 10)
    assert len(mu) == 3
    np.testing.assert_allclose(mu[labels], D.reshape(3, 100, 2).mean(axis=1).repeat(100, axis=0))


def test_x_means_takes_the_largest_gains_when_k_max_binds():
    D = blobs([[0, 0], [0, 10], [500, 0], [500, 60]])
    assert len(xmeans.x_means(D, 1, 10, 10)[1]) == 4
    labels, _ = xmeans.x_means(D, 1, 3, 10)
    assert labels[0] == labels[100] and labels[200] != labels[300]
    assert len(xmeans.x_means(blobs([[0, 0]]), 3, 10, 10)[1]) == 3


def test_softmax_and_nadaraya_watson_by_hand():
    weights = attention.softmax(np.log([1.0, 3.0]) + 700)
    assert weights == pytest.approx([0.25, 0.75])
    assert attention.nadaraya_watson(weights, np.array([4.0, 8.0])) == pytest.approx(7)


def test_keys_by_hand():
    X = np.array([[0.0], [10.0], [2.0]])
    leaves = attention.leaf_vectors(STUMP, X, X)
    assert (leaves.tolist(), attention.tree_key(leaves).tolist()) == ([[1], [10]], [5.5])
    x = np.array([8.0])
    keys = [leaves, attention.tree_key(leaves)[None]]
    assert attention.key_distances(x, x, [STUMP, STUMP], keys).tolist() == [4, 6.25]


def test_huber_mixture_and_loss_by_hand():
    distances = np.array([2 * np.log(3), 0])
    alpha = attention.attention_weights(distances, 2.0, 0.5, np.array([1.0, 0.0]))
    assert alpha == pytest.approx([0.625, 0.375])
    assert attention.loss(np.array([1.0, 5.0]), np.array([2.0, 3.0])) == 5


def test_each_cluster_gets_a_forest_of_its_own_rows():
    window = blobs([[0, 0], [30, 30]])[:120]
    model = am_c_iforest.train(window, T=3, psi=32, K_max=10, I_max=20, seed=0)
    near, far = sorted(model.clusters, key=lambda C: C.mu[0])
    assert [[T[0].size for T in C.forest] for C in (near, far)] == [[32] * 3, [20] * 3]
    assert max(T[0].f.p for T in near.forest) < 5 < 25 < min(T[0].f.p for T in far.forest)


def test_step_4_2_by_hand():
    # x = 0 has paths 2 and c(3). Keys at squared distances 0 and ln 3 weigh them 3 to 1.
    keys = [np.zeros((1, 1)), np.sqrt([[np.log(3)]])]
    own = am_c_iforest.Cluster(np.ones(1), [STUMP, [ExNode(3)]], keys, omega=1.0)
    other = am_c_iforest.Cluster(np.array([9.0]), [STUMP], keys[:1], omega=1.0)
    model = am_c_iforest.Model([other, own], mean=np.zeros(1), deviation=np.ones(1))
    h_hat = 0.75 * 2 + 0.25 * c(3)
    assert am_c_iforest.score(np.zeros(1), model) == pytest.approx(2 ** (-h_hat / c(3)))


def test_algorithm_x_refreshes_even_if_r_never_meets_a_multiple_of_the_interval():
    S = blobs([[0, 0], [30, 30]])
    windows = dict(am_c_iforest.algorithm_x(S, W=41, r=20, T=3, psi=16, R=30))
    assert list(windows) == list(range(41, 201, 20))
    # The window that ends at 81 is scored by its own model, and so is the one at 121.
    model = am_c_iforest.train(S[80:121], 3, 16, 10, 20, am_c_iforest.child_seed(0, 121))
    assert len(model.clusters) == 2
    assert windows[141] == [am_c_iforest.score(x, model) for x in S[100:141]]
