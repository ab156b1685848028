import numpy as np
import pytest

from sciforest import FairCutForest, IForest, SCiForest


def gaussian(seed, d=20):
    rows = np.random.default_rng(seed).normal(size=(1200, d))
    return rows[:1000], rows[1000:]


@pytest.mark.parametrize("forest", [SCiForest, IForest, FairCutForest])
@pytest.mark.parametrize("seed", range(3))
def test_planted_column_ranks_first(forest, seed):
    train, new = gaussian(seed)
    planted = np.arange(200) % 20
    new[np.arange(200), planted] = 6
    shares = forest(random_state=seed).fit(train).explain(new)
    assert shares.min() >= 0
    assert shares.sum(axis=1) == pytest.approx(1)
    assert np.mean(shares.argmax(axis=1) == planted) >= 0.95


@pytest.mark.parametrize("seed", range(3))
def test_broken_correlation_leads(seed):
    train, new = gaussian(seed)
    train[:, 7] = 0.98 * train[:, 3] + 0.2 * train[:, 7]
    new[:, 3], new[:, 7] = 2, -2
    leaders = np.argsort(-SCiForest(random_state=seed).fit(train).explain(new))[:, :2]
    assert np.mean((np.sort(leaders) == [3, 7]).all(axis=1)) >= 0.95


def test_a_cluster_in_the_training_rows_is_explained():
    train, _ = gaussian(0)
    train[:50, 4] = 6 + train[:50, 4] / 10
    assert (
        np.mean(SCiForest(random_state=0).fit(train).explain(train[:50]).argmax(axis=1) == 4)
        >= 0.95
    )


def test_a_changed_constant_takes_the_blame():
    train, new = gaussian(0, 3)
    shares = SCiForest(random_state=0).fit(train * [1, 0, 1]).explain(new)
    assert shares[:, 1].min() > 0.99


def test_no_column_stands_out_in_identical_rows():
    assert SCiForest().fit(np.ones((9, 4))).explain(np.ones((1, 4))).tolist() == [[0.25] * 4]
