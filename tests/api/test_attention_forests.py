import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from sciforest import AMCIForest, AMIForest, datasets
from sciforest.reference.attention import loss

X = np.random.default_rng(0).normal(size=(1000, 4))
X[:400] += 10
both = pytest.mark.parametrize("forest", [AMIForest, AMCIForest])


@parametrize_with_checks([AMIForest(10), AMCIForest(10), AMCIForest.as_published(n_estimators=10)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_anomalies", [30, 80])
def test_only_the_published_version_hides_a_cluster_of_anomalies(n_anomalies):
    rows, y = X.copy(), np.arange(1000) < n_anomalies
    rows[y] = [20, -10, 20, -10] + X[y] / 10
    assert roc_auc_score(y, AMCIForest(random_state=0).fit_score(rows)) > 0.97
    assert roc_auc_score(y, AMCIForest.as_published(random_state=0).fit_score(rows)) < 0.7


@both
@pytest.mark.parametrize("keys", ["tree", "leaf"])
def test_the_weights_shown_are_the_ones_used(forest, keys):
    model = forest(20, keys=keys, random_state=0).fit(X)
    alpha, h = model.attention_weights(X), model.path_lengths(X)
    assert_allclose(alpha.sum(axis=1), 1)
    assert alpha.std(axis=0).min() > 0
    assert_allclose((alpha * h).sum(axis=1), model.weighted_path_length(X))
    unfiltered = np.isclose(model.anomaly_score(X), 2 ** (-(alpha * h).sum(axis=1) / 10.2447709201))
    assert unfiltered.mean() >= (1 if forest is AMIForest else 0.99)


def test_the_distance_filter_halves_the_path_at_four_radii():
    angles = np.linspace(0, 2 * np.pi, 500, endpoint=False)
    ring = np.column_stack([np.cos(angles), np.sin(angles)])
    model, new = AMCIForest(5, max_clusters=1, random_state=0).fit(ring), [[0.5, 0], [0, -4]]
    lengths = -10.2447709201 * np.log2(model.anomaly_score(new))
    assert_allclose(lengths / model.weighted_path_length(new), [1, 0.5])


def test_cluster_of():
    model = AMCIForest(5, random_state=0).fit(X)
    labels = model.cluster_of(X)
    assert model.n_clusters_ == 2
    assert_array_equal(labels == labels[0], np.arange(1000) < 400)


def test_fit_attention_reaches_the_minimum_of_eq_11():
    model = AMIForest(6, random_state=0).fit(X)
    columns = np.column_stack([model.weighted_path_length(X), model.path_lengths(X)])
    targets = 14 - np.abs(X[:, 0] - 10 * (np.arange(1000) < 400)) * 3
    best = minimize(
        lambda u: loss(columns @ u, targets) / 1000,
        np.full(7, 1 / 7),
        bounds=[(0, 1)] * 7,
        constraints={"type": "eq", "fun": lambda u: u.sum() - 1},
    )
    reached = loss(model.fit_attention(X, path_lengths=targets).weighted_path_length(X), targets)
    assert reached / 1000 == pytest.approx(best.fun, rel=1e-5)


@both
def test_its_own_lengths_as_targets_change_nothing(forest):
    model = forest(10, random_state=0).fit(X)
    before = model.weighted_path_length(X)
    assert_allclose(
        model.fit_attention(X, path_lengths=before).weighted_path_length(X), before, 1e-4
    )


@both
def test_labels_help_on_held_out_rows(forest):
    rows = np.random.default_rng(0).normal(size=(4000, 12))
    y = rows[:, 3] > 2
    model = forest(random_state=0).fit(rows[:2000])
    before = roc_auc_score(y[2000:], model.anomaly_score(rows[2000:]))
    model.fit_attention(rows[:2000], np.where(y[:2000], -1, 1))
    assert roc_auc_score(y[2000:], model.anomaly_score(rows[2000:])) > before + 0.1
    assert np.mean(model.predict(rows[2000:][~y[2000:]]) == -1) <= 0.05


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "either"),
        ({"y": np.zeros(1000)}, "both normal rows and anomalies"),
        ({"y": [0, 1]}, "1000 rows"),
        ({"path_lengths": np.full(1000, np.nan)}, "finite"),
    ],
)
def test_bad_targets(arguments, message):
    with pytest.raises(ValueError, match=message):
        AMIForest(3).fit(X).fit_attention(X, **arguments)


@both
def test_explain_names_the_planted_column(forest):
    train, new = np.random.default_rng(0).normal(size=(2, 1000, 20))
    planted = np.arange(1000) % 20
    new[np.arange(1000), planted] = 8
    assert np.mean(forest(random_state=0).fit(train).explain(new).argmax(axis=1) == planted) >= 0.95


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["http", "shuttle"])
def test_clustered_attacks_are_found(name):
    rows, y = datasets.load(name)
    assert roc_auc_score(y, AMCIForest(random_state=0).fit_score(rows)) >= 0.98
