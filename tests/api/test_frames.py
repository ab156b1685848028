import datetime
import os
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score

from sciforest import Blend, FairCutForest, IForest, SCiForest
from sciforest.data.frames import as_table

forests = pytest.mark.parametrize("forest", [SCiForest, IForest, FairCutForest, Blend])
START = np.datetime64("2024-03-01", "us")
MINUTE = np.timedelta64(1, "m")


def log(n=1000, seed=0, start=START):
    rng = np.random.default_rng(seed)
    return {
        "at": start + np.arange(n) * 10 * MINUTE,
        "bytes": np.where(rng.random(n) < 0.05, np.nan, rng.normal(size=n)),
        "packets": rng.poisson(20, n),
        "protocol": rng.choice(
            np.array(["tcp", "udp", "icmp", None]), n, p=[0.7, 0.25, 0.02, 0.03]
        ),
        "secure": rng.random(n) < 0.5,
    }


def polars_frame(columns):
    return pl.DataFrame({**columns, "protocol": columns["protocol"].tolist()})


CONTAINERS = {
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "pandas, categorical": lambda columns: pd.DataFrame(columns).astype({"protocol": "category"}),
    "pandas, objects": lambda columns: pd.DataFrame(columns).astype(object),
    "pandas, time zone": lambda columns: pd.DataFrame(columns).assign(
        at=lambda frame: frame["at"].dt.tz_localize("UTC").dt.tz_convert(datetime.timezone.max)
    ),
    "polars": polars_frame,
    "polars, categorical": lambda columns: polars_frame(columns).cast({"protocol": pl.Categorical}),
    "masked": lambda columns: {**columns, "bytes": np.ma.masked_invalid(columns["bytes"])},
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_scores(container):
    model = SCiForest(10, random_state=0)
    expected = model.fit_score(log())
    assert_array_equal(model.anomaly_score(container(log())), expected)
    assert_array_equal(model.fit_score(container(log())), expected)
    assert model.feature_kinds_ == ("datetime", "number", "number", "category", "category")


@forests
def test_backends_agree_on_mixed_columns(forest):
    compiled, readable = (
        forest(n_estimators=2, max_samples=40, random_state=0, backend=backend).fit(log(400))
        for backend in ("cython", "python")
    )
    assert_array_equal(compiled.anomaly_score(log(50, 1)), readable.anomaly_score(log(50, 1)))
    assert_array_equal(compiled.explain(log(50, 1)), readable.explain(log(50, 1)))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_numeric_frame_scores_as_its_array_and_realigns(frame):
    X = np.random.default_rng(0).normal(size=(300, 3)) * [1, 10, 100]
    table = frame(dict(zip("abc", X.T, strict=True)))
    model = IForest(random_state=0).fit(table)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert_array_equal(
        model.anomaly_score(table[["c", "a", "b"]]), IForest(random_state=0).fit_score(X)
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda frame: frame.drop(columns="bytes"), r"missing: \['bytes'\]"),
        (lambda frame: frame.assign(extra=1), r"not seen in training: \['extra'\]"),
        (lambda frame: frame.assign(bytes="many"), "'bytes' held number values"),
        (lambda frame: frame.assign(at=1.0), "'at' held datetime values"),
        (lambda frame: frame.assign(bytes=np.inf), "row 0, column 'bytes'"),
        (lambda frame: frame.rename(columns={"at": "bytes"}), "two columns are named 'bytes'"),
    ],
)
def test_changed_columns_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        IForest(5).fit(log()).anomaly_score(change(pd.DataFrame(log())))


def test_stray_word_does_not_turn_numbers_into_categories():
    frame = pd.DataFrame({"load": [*map(str, np.arange(50) / 3), "broken"]})
    with pytest.raises(ValueError, match="'load' holds numbers as text, beside 'broken'"):
        IForest().fit(frame)
    assert IForest().fit(frame.astype("category")).feature_kinds_ == ("category",)


def test_python_objects_keep_their_kind():
    rows = [[Decimal(i), datetime.date(2024, 1, 1 + i * 7 % 28), "ab"[i % 2]] for i in range(20)]
    assert IForest().fit(rows).feature_kinds_ == ("number", "datetime", "category")


def test_renaming_categories_changes_nothing():
    frame = pd.DataFrame(log()).assign(site=list("abcd") * 250)
    renamed = frame.replace({"tcp": "z", "udp": "a", "icmp": "m", "a": "y", "d": "0"})
    assert_array_equal(*(SCiForest(10, random_state=0).fit_score(t) for t in (frame, renamed)))


@forests
@pytest.mark.parametrize("n", [300, 50_000])
@pytest.mark.parametrize("n_common", [1, 3, 40])
def test_rare_and_unseen_categories(forest, n, n_common):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=n), "kind": [f"k{i % n_common}" for i in range(n)]})
    frame.loc[0, "kind"] = "rare"
    model = forest(random_state=0).fit(frame)
    probe = frame[1:200]
    common, rare, unseen = (
        model.anomaly_score(rows)
        for rows in (probe, probe.assign(kind="rare"), probe.assign(kind="new"))
    )
    assert (unseen >= rare).all()
    assert np.median(rare) > np.quantile(common, 0.9)
    assert (model.explain(probe.assign(kind="new"))[:, 1] > 0.5).all()


def test_a_value_that_is_wrong_for_its_category():
    rng = np.random.default_rng(0)
    sensor = rng.integers(4, size=2100)
    level = np.where(np.arange(2100) < 2000, sensor, (sensor + 2) % 4) * 8 + rng.normal(size=2100)
    frame = pd.DataFrame({"sensor": np.array(list("abcd"))[sensor], "level": level})
    scores = SCiForest(random_state=0).fit(frame[:1000]).anomaly_score(frame[1000:])
    assert roc_auc_score(np.arange(1100) >= 1000, scores) > 0.95


def test_one_row_with_only_gaps_has_no_types_to_go_by():
    model = IForest(5).fit(log())
    row = {name: [None] for name in log()}
    assert model.anomaly_score(pd.DataFrame(row)) == model.anomaly_score(pl.DataFrame(row))


@forests
@pytest.mark.parametrize("n", [100, 2000], ids=["hours", "weeks"])
def test_later_rows_are_not_anomalous_but_wild_dates_are(forest, n):
    model = forest(random_state=0).fit(log(n))
    later = log(1000, 1, START + np.timedelta64(90, "D"))
    assert np.mean(model.predict(later) == -1) < 0.1
    assert (model.predict(log(20, 1, np.datetime64("1970-01-01"))) == -1).all()


def test_an_unusual_hour_stands_out():
    frame = pd.DataFrame(log(5000))[["at", "packets"]]
    model = SCiForest(random_state=0).fit(frame[frame["at"].dt.hour.between(9, 16)])
    by_hour = pd.Series(model.anomaly_score(frame)).groupby(frame["at"].dt.hour).median()
    assert by_hour[1] > by_hour[9:17].max()


@pytest.mark.parametrize("detector", [SCiForest, Blend])
def test_a_later_week_is_ordinary_though_the_rows_are_unsorted(detector):
    rng = np.random.default_rng(0)

    def week(number):
        start = START + (rng.integers(7 * 86_400, size=600) + number * 7 * 86_400) * 10**6
        end = start + rng.integers(60, 900, 600) * 10**6
        return {"start": start, "end": end, "fare": rng.gamma(4, size=600)}

    assert np.mean(detector(random_state=0).fit(week(0)).predict(week(3)) == -1) <= 0.03


@pytest.mark.real_data
def test_raw_nsl_kdd_frame():
    folder = Path(os.environ["SCIFOREST_DATA"], "intrusion")
    train, test = (
        pd.read_csv(folder / f"{name}.txt.xz", header=None)
        for name in ("KDDTrain+_20Percent", "KDDTest+")
    )
    normal = train[train[41] == "normal"].iloc[:, :41]
    scores = (
        SCiForest(random_state=s).fit(normal).anomaly_score(test.iloc[:, :41]) for s in range(3)
    )
    assert np.mean([roc_auc_score(test[41] != "normal", score) for score in scores]) >= 0.95


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["x", "icmp", "udp", "tcp"])])
def test_long_polars_text_scores_as_short_text_does(dtype):
    columns = log(1500)
    frame = polars_frame(columns).with_columns(pl.col("protocol").cast(dtype))
    scores = IForest(random_state=0).fit_score(frame)
    assert_array_equal(scores, IForest(random_state=0).fit_score(columns))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_huge_integers_beside_floats_are_noticed(frame):
    with pytest.warns(UserWarning, match="column 'n' holds integers too large"):
        IForest().fit(frame({"x": np.linspace(0, 1, 50), "n": 2**60 + np.arange(50)}))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize(("unit", "zone"), [("D", "naive"), ("s", "naive"), ("s", "UTC")])
def test_iso_text_is_a_date_time(frame, unit, zone):
    def both(start):
        columns = log(start=start)
        at, numbers = columns["at"].astype(f"M8[{unit}]"), {"packets": columns["packets"]}
        text = np.datetime_as_string(at, timezone=zone).tolist()
        return numbers | {"at": at}, frame(numbers | {"at": text})

    (today, today_as_text), (later, later_as_text) = both(START), both(START + 20_000 * MINUTE)
    expected = IForest(random_state=0).fit(today).anomaly_score(later)
    forest = IForest(random_state=0).fit(today_as_text)
    assert_array_equal(forest.anomaly_score(later_as_text), expected)
    assert_array_equal(forest.anomaly_score(later), expected)


def test_arrow_tables_are_realigned():
    arrow = pytest.importorskip("pyarrow")
    columns = log(300)
    forest = IForest(random_state=0).fit(columns)
    backwards = arrow.table(dict(reversed(columns.items())))
    assert_array_equal(forest.anomaly_score(backwards), forest.anomaly_score(columns))


def test_what_is_no_table_of_values_is_named():
    with pytest.raises(TypeError, match="collect"):
        IForest().fit(pl.LazyFrame({"a": [1, 2, 3]}))
    with pytest.raises(TypeError, match="column 'a'"):
        IForest().fit(pd.DataFrame({"a": [[1], [2], [3]]}))


@pytest.mark.parametrize(
    "wrap", [dict, pa.table, lambda X: pa.table(X).to_pandas(types_mapper=pd.ArrowDtype)]
)
def test_arrow_columns_keep_their_gaps_and_kinds(wrap):
    X = {
        "code": pa.chunked_array([pa.array(part).dictionary_encode() for part in ([7, None], [9])]),
        "day": pa.array([datetime.date(2024, 3, 1), None, datetime.date(2024, 3, 2)]),
        "took": pa.array([datetime.timedelta(0), None, datetime.timedelta(seconds=1.5)]),
        "clock": pa.array([datetime.time(0), None, datetime.time(0, 0, 1, 500_000)]),
    }
    code, day, took, clock = as_table(wrap(X)).data
    assert code.declared and [code.labels[k] for k in code.codes] == ["7", None, "9"]
    assert_array_equal(day, np.array(["2024-03-01", "NaT", "2024-03-02"], "M8[us]"))
    assert_array_equal([took, clock], [[0, np.nan, 1.5]] * 2)


def test_timedelta_objects_and_wide_integers_are_numbers():
    took = [datetime.timedelta(0), None, datetime.timedelta(seconds=2)]
    X = {"took": pd.Series(took, dtype=object), "n": pl.Series([0, None, 2], dtype=pl.Int128)}
    assert_array_equal(as_table(X).data, [[0, np.nan, 2]] * 2)
