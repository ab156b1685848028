import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

import sciforest
from sciforest import StreamingAMCIForest

N = 700


def small(**settings):
    return StreamingAMCIForest(5, window_size=128, warm_up=20, random_state=0, **settings)


def numbers():
    rows = np.random.default_rng(0).normal(size=(N, 3))
    rows[300:340] += 9
    rows[500:] -= 9
    return rows


def log():
    rng, i = np.random.default_rng(0), np.arange(N)
    return pd.DataFrame(
        {
            "at": np.datetime64("2024-03-01T00:00") + 97 * i,
            "size": np.where(i % 11, numbers()[:, 0], np.nan),
            "host": np.where(i % 7, rng.choice(["a", "b"], N), [f"h{k // 30}" for k in i]),
            "late": [None] * 200 + ["x", "y"] * 250,
            "ok": i % 5 > 0,
        }
    )


@parametrize_with_checks([StreamingAMCIForest(10)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@settings(max_examples=12)
@given(st.sampled_from([numbers, log]), st.sets(st.integers(0, N), max_size=8), st.randoms())
def test_cuts_and_checkpoints_change_nothing(tmp_path_factory, make_rows, cuts, random):
    rows, path = make_rows(), tmp_path_factory.mktemp("stream") / "state.npz"
    expected, expected_alarms = small().process(rows, return_alarms=True)
    stream, edges = small(), sorted({0, 1, 2, N, *cuts})
    for start, stop in pairwise(edges):
        if random.random() < 0.3 and stop < N:
            stream.partial_fit(rows[start:stop])
        else:
            ahead = stream.anomaly_score(rows[start : start + 1])
            scores, alarms = stream.process(rows[start:stop], return_alarms=True)
            assert_array_equal(scores, expected[start:stop])
            assert_array_equal(alarms, expected_alarms[start:stop])
            assert_array_equal(ahead, scores[:1])
        stream.save(path)
        stream = (
            sciforest.load(path) if random.random() < 0.7 else pickle.loads(pickle.dumps(stream))
        )


def test_warm_up_and_refresh_schedule():
    stream = StreamingAMCIForest(5, random_state=0)
    scores, alarms = stream.process(
        np.random.default_rng(0).random((12 * N, 3)), return_alarms=True
    )
    assert_array_equal(np.isnan(scores), np.arange(12 * N) < 256)
    assert not alarms[:256].any()
    assert [r.row for r in stream.refreshes_] == [256, 512, 1024, 2048, 4096, 8192]
    assert (stream.n_rows_seen_, stream.rows_until_refresh_) == (8400, 3888)


@pytest.mark.parametrize("value", [0.1, np.nan])
def test_identical_rows(value):
    scores, alarms = small().process(np.full((N, 2), value), return_alarms=True)
    assert np.isnan(scores).sum() == (20 if value == value else N)
    assert not alarms.any()


def test_a_stream_that_alarms_from_the_start_keeps_its_model():
    stream = StreamingAMCIForest(5, warm_up=32, random_state=0)
    assert not np.isnan(stream.process(np.arange(2000.0)[:, None] ** 3)[32:]).any()


def test_enormous_cells_do_not_stop_the_stream():
    rows = numbers()
    rows[:2, 0] = 1.7e308, -1.7e308
    assert np.isfinite(StreamingAMCIForest(5, random_state=0).process(rows)[256:]).all()


def test_records_and_warm_up_predictions():
    records = [{"a": a, "b": b} for a, b in numbers()[:300, :2].tolist()]
    stream = StreamingAMCIForest(5, random_state=0).partial_fit(records[:9])
    assert stream.predict(records[:2]).tolist() == [0, 0]
    assert stream.partial_fit(records[9:]).predict([{"b": 99.0, "a": 99.0}]).tolist() == [-1]


def test_sciforest_trees():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    rows[350] = 9
    assert np.nanargmax(small(trees="sciforest").set_params(n_estimators=20).process(rows)) == 350


def test_columns_are_realigned_and_explained_by_name():
    rows, stream = log(), small().set_params(n_estimators=30)
    stream.process(rows[:280])
    odd = rows[280:290].assign(size=50.0, host="a")
    assert_array_equal(stream.anomaly_score(odd[odd.columns[::-1]]), stream.anomaly_score(odd))
    assert set(stream.feature_names_in_[stream.explain(odd).argmax(axis=1)]) == {"size"}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(size=[*rows["size"][:-1], np.inf]), "row 399, column 'size'"),
        (lambda rows: rows.assign(size="big"), "'size' held number values"),
        (lambda rows: rows.drop(columns="host"), "missing.*host.*changing_columns"),
    ],
)
def test_a_refused_chunk_teaches_nothing(spoil, message):
    rows, stream = log(), small()
    stream.process(rows[:300])
    with pytest.raises(ValueError, match=message):
        stream.process(spoil(rows[300:]))
    assert_array_equal(stream.process(rows[300:]), small().process(rows)[300:])


@pytest.mark.parametrize("name", ["window_size", "refresh_interval", "history", "keys", "n_jobs"])
def test_a_bad_parameter_is_named_at_the_first_row(name):
    with pytest.raises(ValueError, match=name):
        small().set_params(**{name: -1.5}).process([[1.0]])


def test_state_stays_bounded_while_columns_and_categories_churn(tmp_path):
    stream, sizes = small(changing_columns=True, history=0.0), []
    for k in range(30):
        i = np.arange(100 * k, 100 * k + 100)
        stream.process({"x": i % 7, f"sensor{k:02}": i % 3, "id": [f"u{n:04}" for n in i]})
        stream.save(tmp_path / "state.npz")
        sizes.append(
            sum(map(len, stream.state_.memory.columns.labels)) + stream.state_.memory.values.size
        )
    assert max(sizes[15:]) <= 1.2 * max(sizes[:15])
    assert stream.n_features_in_ <= 5


def test_a_frame_is_typed_as_in_batch():
    pd = pytest.importorskip("pandas")
    times = np.datetime64("2024-03-01T00:00") + 17 * np.arange(400)
    frame = pd.DataFrame(
        {"at": times, "load": np.sin(np.arange(400)), "on": np.arange(400) % 3 > 0}
    )
    spelled = frame.assign(at=times.astype(str))
    streams = [sciforest.StreamingAMCIForest(5, warm_up=50, random_state=0) for _ in range(2)]
    assert_array_equal(streams[0].process(frame), streams[1].process(spelled))
    assert streams[1].model_.feature_kinds_ == sciforest.AMCIForest(5).fit(spelled).feature_kinds_


def test_a_change_to_the_current_model_reaches_the_stream():
    rows = np.random.default_rng(0).normal(size=(300, 3))
    stream = sciforest.StreamingAMCIForest(random_state=0).partial_fit(rows)
    stream.model_.set_threshold(rows, 0.3)
    assert np.sum(stream.predict(rows) == -1) == 90


def test_findings_and_p_values_of_the_current_model():
    load, heat = np.random.default_rng(0).normal(size=(2, 600))
    stream = sciforest.StreamingAMCIForest(random_state=0).partial_fit({"load": load, "heat": heat})
    new = {"heat": [0.0, 30.0], "load": [0.0, 0.0]}
    assert stream.findings(new)["column"].tolist() == [None, "heat"]
    assert (stream.p_value(new) < 0.01).tolist() == [False, True]
