"""What the default Blend knows of single cells and their relations."""

import numpy as np
import pytest

import sciforest
from sciforest import Blend
from sciforest.detectors import KNN

N = 4000


def trips():
    rng = np.random.default_rng(0)
    zone, pay = rng.integers(200, size=N), rng.choice(["card", "cash"], N, p=[0.7, 0.3])
    fare, litres, price = rng.gamma(4, 3, N) + 2, rng.lognormal(3, 1, N), rng.lognormal(0, 0.7, N)
    tip = np.where(pay == "card", rng.gamma(3, size=N), 0)
    start = np.datetime64("2024-03-01T00:00:00") + rng.integers(30 * 86_400, size=N)
    return {
        "fare": fare,
        "tip": tip,
        "total": fare + tip + 0.3,
        "litres": litres,
        "price": price,
        "cost": litres * price,
        "pay": pay,
        "zone": np.char.add("z", zone.astype(str)),
        "borough": np.char.add("b", (zone % 5).astype(str)),
        "noise": rng.normal(zone * 37 % 100, 0.5),
        "start": start,
        "end": start + rng.integers(60, 3000, N),
    }


def break_a_sum(X, at):
    X["total"][at] += 6


def break_a_product(X, at):
    X["cost"][at] *= 2


def break_a_lookup(X, at):
    X["borough"][at] = np.where(X["borough"][at] == "b0", "b1", "b0")


def break_a_group(X, at):
    X["noise"][at] = (X["noise"][at] + 50) % 100


def tip_in_cash(X, at):
    X["tip"][at], X["pay"][at], X["total"][at] = 3, "cash", X["fare"][at] + 3.3


def end_too_soon(X, at):
    X["end"][at] = X["start"][at] - 30


@pytest.mark.parametrize(
    ("spoil", "suspects"),
    [
        (break_a_sum, {"total", "fare", "tip"}),
        (break_a_product, {"cost", "litres", "price"}),
        (break_a_lookup, {"borough"}),
        (break_a_group, {"noise"}),
        (tip_in_cash, {"tip"}),
        (end_too_soon, {"end"}),
    ],
)
def test_errors_among_the_training_rows_are_found(spoil, suspects):
    X, at = trips(), np.arange(100, 600, 100)
    spoil(X, at)
    found = Blend(random_state=0).fit(X).findings(X)
    assert found["is_anomaly"][at].all() and found["is_anomaly"].mean() <= 0.03
    assert set(found["column"][at]) <= suspects


@pytest.mark.parametrize("name", ["fare", "total"])
def test_a_broken_sum_blames_the_cell_whose_repair_mends_the_row(name):
    X = trips()
    new = {key: values[:50].copy() for key, values in X.items()}
    new[name] *= 10
    found = Blend(random_state=0).fit(X).findings(new)
    assert np.mean(found["column"] == name) >= 0.9
    assert np.nanmin(found["expected"]) >= 0


def test_a_huge_value_that_nearly_fits_its_sum_is_called_huge():
    X = trips()
    new = {key: values[:1].copy() for key, values in X.items()}
    new["fare"][0], new["total"][0] = 500, 510 + new["tip"][0]
    (reasons,) = Blend(random_state=0).fit(X).findings(new)["reasons"]
    assert "= 500, usually" in reasons and "expected" not in reasons.partition(";")[0]


def test_a_value_that_is_wrong_for_its_site_comes_first_with_what_was_expected():
    rng = np.random.default_rng(0)
    site = rng.integers(20, size=2000)
    X = {"site": np.char.add("s", site.astype(str)), "kpi": rng.normal(20 + 4 * site, 0.6)}
    X["site"][999], X["kpi"][999] = "s0", 60
    found = Blend(random_state=0).fit(X).findings(X)
    assert found["anomaly_score"].argmax() == 999
    assert found["expected"][999] == pytest.approx(20, abs=0.3)


@pytest.mark.parametrize(("n_rows", "period"), [(8362, 2), (5168, 2), (12_543, 3)])
def test_what_is_usual_covers_every_interleaved_series(n_rows, period):
    X = np.random.default_rng(0).normal(size=(n_rows, 2))
    X[:, 0] += 100 * (np.arange(n_rows) % period)
    X[100:103, 1] = 9
    reasons = Blend(n_estimators=20, random_state=0).fit(X).findings(X[100:103])["reasons"]
    assert all(text.startswith("column 1 = 9") and "column 0" not in text for text in reasons)


def test_a_saved_default_holds_no_training_row(tmp_path):
    X = np.random.default_rng(0).normal(size=(300, 4))
    model = Blend(random_state=0).fit(X).model_
    assert not model.holds_rows and Blend(novelty=True).fit(X).model_.holds_rows
    for member in model.scorer.members[-2:]:
        marks = member.scorer.groups.reshape(-1, 4) * member.scorer.units + member.scorer.centre
        assert abs(marks[:, None] - X).max(axis=2).min() > 1e-3


def test_novelty_sees_between_the_modes_and_survives_a_file(tmp_path):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 6000)
    ring = np.column_stack([np.cos(angles), np.sin(angles)]) + rng.normal(0, 0.02, (6000, 2))
    Blend(novelty=True).fit(ring[:5000]).save(tmp_path / "model.npz")
    model = sciforest.load(tmp_path / "model.npz")
    assert model.predict([[0.4, 0.4]]) == -1 and np.mean(model.predict(ring[5000:]) == -1) <= 0.03
    assert len(model.model_.scorer.members[0].scorer.index) == 4096
    with pytest.raises(ValueError, match="detectors must be None"):
        Blend([KNN()], novelty=True).fit(ring)


@pytest.mark.parametrize("spoil", [break_a_sum, break_a_lookup, break_a_group, end_too_soon])
@pytest.mark.parametrize("share", [0.005, 0.02])
def test_errors_of_one_kind_do_not_hide_each_other(spoil, share):
    X, at = trips(), np.arange(0, N, int(1 / share))
    spoil(X, at)
    flagged = Blend(random_state=0).fit_predict(X) == -1
    assert flagged[at].mean() >= 0.9 and np.delete(flagged, at).mean() <= 0.025


def test_an_exact_product_allows_no_error_of_a_tenth():
    X = trips()
    model = Blend(random_state=0).fit(X)
    assert (model.predict(X | {"cost": 1.1 * X["cost"]}) == -1).all()
