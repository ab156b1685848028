"""False alarms and p-values on fresh clean rows, and the rule for far clusters."""

import numpy as np
import pytest
from scipy.stats import binom

from sciforest import AMCIForest, Blend, FairCutForest, IForest, SCiForest
from sciforest.detectors import HBOS, KNN, LOF, ORCA, RPCA, KMeansOutlier

SHAPES = {
    "gaussian": lambda rng, n: rng.normal(size=(n, 4)),
    "skewed": lambda rng, n: rng.lognormal(0, 2, (n, 3)),
    "80% zeros": lambda rng, n: rng.exponential(size=(n, 1)) * (rng.random((n, 1)) < 0.2),
    "95% zeros": lambda rng, n: rng.exponential(size=(n, 3)) * (rng.random((n, 3)) < 0.05),
    "a rare fee": lambda rng, n: rng.normal(100, 5, (n, 1)) * (rng.random((n, 1)) < 0.05),
    "counts": lambda rng, n: rng.poisson([0.3, 2, 10], (n, 3)),
    "flags": lambda rng, n: rng.random((n, 10)) < 0.04,
    "ratings": lambda rng, n: rng.choice(5, (n, 3), p=[0.04, 0.03, 0.08, 0.25, 0.6]),
    "zipf": lambda rng, n: np.char.add("c", rng.zipf(1.5, (n, 1)).astype(str)),
    "gaps": lambda rng, n: np.where(rng.random((n, 4)) < 0.1, np.nan, rng.normal(size=(n, 4))),
    "two regimes": lambda rng, n: rng.normal(size=(n, 3)) + 8 * (rng.random((n, 1)) < 0.2),
}
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def fitted(detector, X, seed=0):
    model = detector()
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    return model.fit(X)


@each_shape
@pytest.mark.parametrize("detector", [Blend, IForest, AMCIForest, KNN, HBOS])
def test_false_alarms_from_a_hundred_rows(detector, shape):
    rates = []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        model = fitted(detector, shape(rng, 100), seed)
        rates.append(np.mean(model.predict(shape(rng, 1000)) == -1))
    assert np.mean(rates) <= (0.03 if detector is Blend else 0.05)


@each_shape
def test_a_bad_cell_is_flagged_and_blamed_whatever_lies_beside_it(shape):
    rng = np.random.default_rng(0)

    def table(n):
        own = {"reading": rng.normal(100, 5, n), "wait": rng.exponential(size=n)}
        return own | {"site": rng.choice(list("abc"), n)} | dict(enumerate(shape(rng, n).T))

    model = Blend(random_state=0).fit(table(1000))
    for j, value in (0, 160.0), (1, -0.5), (0, np.nan), (2, "d"):
        rows = table(20)
        rows[list(rows)[j]] = np.full(20, value)
        assert (model.predict(rows) == -1).all()
        assert (model.explain(rows).argmax(axis=1) == j).all()


@pytest.mark.parametrize(
    "detector",
    [Blend, lambda: Blend(novelty=True), SCiForest, IForest, FairCutForest, KNN, LOF, RPCA],
)
@pytest.mark.parametrize("shape", ["gaussian", "skewed"])
def test_p_values_are_uniform(detector, shape):
    rng = np.random.default_rng(0)
    p = fitted(detector, SHAPES[shape](rng, 5000)).p_value(SHAPES[shape](rng, 20_000))
    for level in 0.001, 0.01, 0.1:
        low, high = np.array(binom.interval(0.999, 2048, level)) / 2048
        assert low <= np.mean(p <= level) <= high


@pytest.mark.parametrize("detector", [Blend, SCiForest, IForest, KNN, ORCA, KMeansOutlier])
def test_p_values_are_conservative_under_ties(detector):
    train, new = np.random.default_rng(0).random((2, 3000, 2)) < 0.25
    p = fitted(detector, train).p_value(new)
    assert all(np.mean(p <= level) <= level + 0.015 for level in (0.01, 0.05, 0.1, 0.2))


@pytest.mark.parametrize("detector", [Blend, SCiForest, IForest, KNN])
def test_a_tenth_of_clear_anomalies_is_flagged_whole(detector):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5))
    X[:200] = rng.choice([-1, 1], (200, 5)) * rng.uniform(3, 9, (200, 5))
    flagged = fitted(detector, X).fit_predict(X) == -1
    assert flagged[:200].mean() >= 0.98 and flagged[200:].mean() <= 0.03


@pytest.mark.parametrize("n", [8362, 13_530])
def test_machines_that_log_in_turn_are_both_normal(n):
    X = np.random.default_rng(0).normal(size=(n, 3)) + 6 * (np.arange(n) % 2)[:, None]
    assert np.mean(Blend(random_state=0).fit_predict(X) == -1) <= 0.02


@pytest.mark.parametrize("n", [10, 30, 100, 400])
def test_a_small_table_has_its_wild_value_flagged_and_little_else(n):
    X = np.random.default_rng(n).normal(13, 2, (n, 1 + n // 20))
    X[5, 0] = 9000
    flagged = Blend(random_state=0).fit_predict(X) == -1
    assert flagged[5] and np.delete(flagged, 5).mean() <= 0.035


def test_iforest_flags_a_far_value_and_keeps_its_paths():
    model = IForest(random_state=0).fit(np.random.default_rng(0).normal(size=(500, 20)))
    near, far = np.eye(1, 20) * 50, np.eye(1, 20) * 1e7
    assert model.predict(far) == -1
    assert (model.path_lengths(far) == model.path_lengths(near)).all()


def test_a_rate_beyond_the_rows_says_how_many_it_needs():
    train, few, new = np.split(np.random.default_rng(0).normal(size=(21_050, 3)), [1000, 1050])
    with pytest.warns(UserWarning, match="at least 1,000 rows"):
        model = KNN().fit(train).set_threshold(few, 0.001)
    assert np.mean(model.predict(new) == -1) <= 0.005


def test_a_wide_skewed_table_of_few_rows_raises_few_alarms():
    rows = np.random.default_rng(0).lognormal(size=(4, 400, 300))
    assert np.mean([KNN().fit(X[:100]).predict(X[100:]) == -1 for X in rows]) <= 0.05
