import numpy as np
import pytest

from sciforest import Blend, FairCutForest, IForest, SCiForest


def gaussian(seed, d=20):
    rows = np.random.default_rng(seed).normal(size=(1200, d))
    return rows[:1000], rows[1000:]


@pytest.mark.parametrize("forest", [SCiForest, IForest, FairCutForest, Blend])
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


def with_categories(rng, n, shares):
    columns = {f"x{j}": rng.normal(size=n) for j in range(4)}
    return columns | {"kind": rng.choice(list("abc")[: len(shares)], n, p=shares)}


@pytest.mark.parametrize("forest", [SCiForest, IForest])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.75, 0.25), (0.4, 0.3, 0.3)])
def test_a_common_category_is_no_reason(forest, shares):
    rng = np.random.default_rng(0)
    model = forest(random_state=0).fit(with_categories(rng, 1000, shares))
    blame = model.explain(with_categories(rng, 200, shares) | {"x2": np.full(200, 4.0)})
    assert np.mean(blame.argmax(axis=1) == 2) >= 0.95
    assert blame[:, 4].max() < 0.01


@pytest.mark.parametrize("forest", [SCiForest, IForest, Blend])
def test_a_number_of_two_values_is_a_reason_only_when_it_is_rare(forest):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(2200, 4)), rng.random((2200, 3)) < [0.5, 0.4, 0.02]])
    model, far, rare = forest(random_state=0).fit(X[:2000]), X[2000:].copy(), X[2000:].copy()
    far[:, 0], rare[:, 6] = 4, 1
    assert np.mean(model.explain(far).argmax(axis=1) == 0) >= 0.95
    assert np.mean(model.explain(rare).argmax(axis=1) == 6) >= 0.95


@pytest.mark.parametrize("psi", [256, 2000])
def test_an_uncommon_category_is_a_reason(psi):
    rng = np.random.default_rng(0)
    train = with_categories(rng, 2000, (0.49, 0.48, 0.03))
    model = SCiForest(n_estimators=20, max_samples=psi, random_state=0).fit(train)
    assert np.mean(model.explain(train)[train["kind"] == "c"].argmax(axis=1) == 4) >= 0.95


@pytest.mark.parametrize("all_day", [True, False])
def test_an_hour_is_a_reason_only_if_others_are_usual(all_day):
    rng = np.random.default_rng(0)
    minutes = np.arange(0, 14 * 1440, 7)
    minutes = minutes if all_day else minutes[abs(minutes % 1440 - 780) < 240]
    train = {"at": minutes.astype("M8[m]"), "x": rng.normal(size=len(minutes))}
    at_night = {"at": (15 * 1440 + np.arange(0, 200, 10)).astype("M8[m]"), "x": np.full(20, 3.0)}
    shares = SCiForest(random_state=0).fit(train).explain(at_night)
    assert shares[:, int(all_day)].min() > 0.9


def test_a_changed_constant_takes_the_blame():
    train, new = gaussian(0, 3)
    shares = SCiForest(random_state=0).fit(train * [1, 0, 1]).explain(new)
    assert shares[:, 1].min() > 0.99


def test_no_column_stands_out_in_identical_rows():
    assert SCiForest().fit(np.ones((9, 4))).explain(np.ones((1, 4))).tolist() == [[0.25] * 4]
