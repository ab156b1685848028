import numpy as np
import pytest

from sciforest import Blend, FairCutForest, IForest, SCiForest
from sciforest.datasets import make_mulcross

forests = pytest.mark.parametrize("forest", [SCiForest, IForest, FairCutForest, Blend])


@forests
@pytest.mark.parametrize("shape", [(300, 3), (300, 10), (5000, 3), (5000, 10)], ids=str)
def test_auto_spares_clean_rows_and_flags_clear_outliers(forest, shape):
    new_rates = []
    for seed in range(5):
        X, new = np.random.default_rng(seed).normal(size=(2, *shape))
        model = forest(random_state=seed).fit(X)
        assert np.mean(model.predict(X) == -1) <= 0.05
        assert (model.predict(new[:20] + 8) == -1).all()
        new_rates.append(np.mean(model.predict(new) == -1))
    assert np.mean(new_rates) <= 0.05


def test_auto_flags_a_large_far_cluster_whole():
    X, y = make_mulcross(5000, random_state=0)
    flagged = SCiForest(random_state=0).fit_predict(X) == -1
    assert y.mean() > 0.09 and flagged[y == 1].mean() > 0.95 and flagged[y == 0].mean() < 0.05


@pytest.mark.parametrize("forest", [SCiForest, IForest])  # Fair-Cut's whole-number paths tie
def test_a_number_gives_the_exact_training_quantile(forest):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    assert np.sum(forest(contamination=0.02).fit(X).predict(X) == -1) == 100


@forests
def test_ties_at_the_cut_are_not_flagged_and_are_reported(forest):
    X = np.repeat([[0.0], [1.0]], [240, 60], axis=0)
    with pytest.warns(UserWarning, match="60 rows tie"):
        assert (forest(contamination=0.1).fit_predict(X) == 1).all()


@forests
def test_false_alarm_rate_is_reset_without_refitting(forest):
    X, normal = np.random.default_rng(0).normal(size=(2, 1000, 3))
    model = forest().fit(X)
    scores = model.anomaly_score(X)
    flagged = model.set_threshold(normal, 0.01).predict(normal) == -1
    # Path lengths are whole numbers in Fair-Cut's trees, so rows may tie with the eleventh.
    normal_scores = model.anomaly_score(normal)
    assert (flagged == (normal_scores > np.sort(normal_scores)[-11])).all()
    assert np.sum(model.set_threshold(normal, 0).predict(normal) == -1) == 0
    assert (model.anomaly_score(X) == scores).all()


@pytest.mark.parametrize("n", [50, 256])
def test_faircut_spares_new_rows_when_every_tree_saw_every_training_row(n):
    X = np.random.default_rng(0).normal(size=(n + 1000, 30))
    assert np.mean(FairCutForest(random_state=0).fit(X[:n]).predict(X[n:]) == -1) <= 0.05
