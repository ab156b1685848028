"""Reasons say what was expected, and come in a frame of the caller's kind."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from sciforest import Blend, IForest, SCiForest
from sciforest.backends import COMPILED
from sciforest.core.model import Expectation
from sciforest.core.reasons import Reasons
from sciforest.detectors import HBOS, KNN

N = 700
TRAIN = {
    "size": np.arange(N) % 7 + 10.0,
    "fare": np.random.default_rng(0).integers(5, 10, N).astype(float),
    "cut": np.array(["Good", "Ideal"] * (N // 2 - 1) + ["Fair"] * 2, object),
}
NEW = {
    "size": [13.0, 9000, 13, 13, 13],
    "fare": [7.0, 7, np.nan, 7, 7],
    "cut": ["Good", "Good", "Good", "Idael", "Fair"],
}


def texts(detector, X):
    reasons = Reasons(detector.model_, X, COMPILED)
    return ["; ".join(reasons.texts(i)) for i in range(len(reasons.ways))]


@pytest.mark.parametrize("detector", [Blend(random_state=0), KNN(), HBOS()], ids=repr)
def test_each_kind_of_cell_is_compared_with_training(detector):
    assert texts(detector.fit(TRAIN), dict(reversed(NEW.items())))[1:] == [
        "size = 9000, usually 10 to 16",
        "fare is missing, which it almost never is",
        "cut = Idael, never seen in training",
        "cut = Fair, in only 2 of 700 training rows",
    ]


@pytest.mark.parametrize(
    ("train", "value", "text"),
    [
        ([0] * 97 + [1] * 3, 1, "x = 1, usually 0"),
        ([1, 2, 3] * 30 + [500] * 10, 500, "x = 500, usually 1 to 3"),
        ([1, 2, 3, 97, 98, 99] * 20, 50, "x = 50, seldom in the range 3 to 97"),
        ([1000.001, 1000.003] * 50, 1000.5, "x = 1000.5, usually 1000.001 to 1000.003"),
        ([1, 2, 3] * 30 + [np.nan] * 2, np.nan, "x is missing, as in 2% of training rows"),
        ([1, 2, 3, np.nan] * 25, np.nan, "no cell is unusual alone, only their combination"),
        ([0] * 80 + [1] * 20, 1, "no cell is unusual alone, only their combination"),
    ],
)
def test_what_counts_as_usual(train, value, text):
    assert texts(HBOS().fit({"x": train}), {"x": [value]}) == [text]


def test_a_timestamp_is_judged_by_its_time_of_day():
    hours = (np.arange(60)[:, None] * 24 + np.arange(9, 18)).ravel()
    detector = HBOS().fit({"when": np.datetime64("2024-01-01T00") + hours})
    new = np.array(["2024-05-01T01", "1970-01-01T12", "2024-05-01T12"], "datetime64[s]")
    assert texts(detector, {"when": new}) == [
        "when = 2024-05-01 01:00:00, an unusual time of day",
        "when = 1970-01-01 12:00:00, years from any date in training",
        "no cell is unusual alone, only their combination",
    ]


def test_ordinary_cells_are_given_as_ordinary():
    flow = np.random.default_rng(0).normal(50, 5, 1000)
    forest = SCiForest(random_state=0).fit({"flow": flow, "power": 2 * flow + flow % 1})
    (text,) = texts(forest, {"flow": [44], "power": [112]})
    cells, remark = text.split(", ")
    assert set(cells.split(" and ")) == {"flow = 44", "power = 112"}
    assert remark == "unusual only in combination"


@pytest.mark.parametrize(
    ("column", "expectation", "text"),
    [
        (
            0,
            ("relation", (1, 2), 20.3012, 20, 21),
            "total = 2030, expected about 20.3 from a and b",
        ),
        (0, ("group", (3,), 20, 19, 21), "total = 2030, usually 19 to 21 at site_a"),
        (0, ("group", (1,), 20, 19.8, 20.2), "total = 2030, usually 20 where a = 1"),
        (0, ("lookup", (3,), 7.25, 7.25, 7.25), "total = 2030, expected 7.25 for site site_a"),
        (3, ("lookup", (1,), "site_b", 0, 0), "site = site_a, expected site_b for a 1"),
        (4, ("order", (1,), None, 120, 3000), "end = 2024-03-01, usually 2 min to 50 min after a"),
    ],
)
def test_what_other_columns_expect(monkeypatch, column, expectation, text):
    row = {"total": 2030, "a": 1, "b": 2, "site": "site_a", "end": np.datetime64("2024-03-01")}
    X = {name: np.array([value] * 5) for name, value in row.items()}
    forest = IForest(random_state=0).fit(X)
    scorer = type(forest.model_.scorer)
    found = [{column: Expectation(*expectation)}] * 5
    monkeypatch.setattr(scorer, "expectations", lambda *_: found)
    monkeypatch.setattr(scorer, "blame", lambda _, rows, __: np.eye(5)[[column] * len(rows.X)])
    assert texts(forest, X)[0] == text


def test_the_default_says_what_a_sum_and_a_site_should_be():
    rng = np.random.default_rng(0)
    fare, tip, site = rng.uniform(5, 30, 2000), rng.uniform(0, 10, 2000), np.arange(2000) % 5
    X = {"fare": fare, "tip": tip, "total": fare + tip}
    X |= {"site": np.char.add("site_", np.array([*"abcde"]))[site]}
    X |= {"kpi": 20 * (site + 1) + rng.integers(-1, 2, 2000)}
    new = {"fare": [17, 17], "tip": [3.3, 3.3], "total": [2030, 20.3], "site": ["site_a"] * 2}
    found = Blend(random_state=0).fit(X).findings(new | {"kpi": [20, 60]})
    assert found["reasons"][0] == "total = 2030, expected about 20.3 from fare and tip"
    assert re.match("kpi = 60, usually 1[789] to 2[123] at site_a", found["reasons"][1])
    assert found["expected"] == pytest.approx([20.3, 20], abs=0.1)


def test_an_old_model_knows_only_the_extremes():
    detector = HBOS().fit(TRAIN)
    encoder = replace(detector.model_.encoder, percentiles=None)
    detector.restore(replace(detector.model_, encoder=encoder))
    assert texts(detector, NEW)[1] == "size = 9000, usually within 10 to 16"


def arrow(columns):
    return pytest.importorskip("pyarrow").table(columns)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, arrow])
def test_findings_are_of_the_callers_kind(make):
    detector, X = Blend(random_state=0).fit(TRAIN), make(NEW)
    found = detector.findings(X)
    assert type(found) is type(X)
    column = {name: np.asarray(found[name]) for name in detector.findings(NEW)}
    assert column["anomaly_score"].tolist() == detector.anomaly_score(X).tolist()
    assert column["p_value"].tolist() == detector.p_value(X).tolist()
    assert column["is_anomaly"][:4].tolist() == [False, True, True, True]
    assert pd.isna(column["reasons"][0])
    assert column["reasons"][1] == "size = 9000, usually 10 to 16"
    assert [column[name][1] for name in ("column", "low", "high")] == ["size", 10, 16]
    assert (column["expected"][2], column["expected_category"][3]) == (7, "Good")


def test_findings_keep_the_index_and_take_arrays_and_no_rows():
    X = np.column_stack([TRAIN["size"], TRAIN["fare"]])
    detector = KNN().fit(X)
    assert detector.findings([[13, 99]])["reasons"][0] == "column 1 = 99, usually 5 to 9"
    frame = pd.DataFrame([[13, 7], [13, 99]], columns=["a", "b"], index=["x", "y"])
    assert detector.findings(frame).loc["y", "reasons"] == "b = 99, usually 5 to 9"
    assert len(detector.findings(X[:0])["reasons"]) == 0
