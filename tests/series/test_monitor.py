import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sciforest import IForest, StreamingAMCIForest
from sciforest.series import Monitor, deviations

N = 3000
ROWS = np.arange(N)


def clock(minutes=10):
    return np.datetime64("2024-03-04") + ROWS * np.timedelta64(minutes, "m")


def noise(seed=0):
    return np.random.default_rng(seed).normal(size=N)


def watch(values, times=None):
    return Monitor("time").process({"time": clock() if times is None else times, "x": values})


def starts(alerts):
    return [event.start_row for event in alerts.events if event.event == "open"]


SHAPES = {
    "daily": lambda: 50 + 30 * np.sin(ROWS * np.pi / 72) + noise(),
    "job": lambda: 10 + 60 * (ROWS % 144 // 6 == 2) + noise(),
    "trend": lambda: ROWS * 0.3 + noise(),
    "counter": lambda: np.cumsum(20 + noise()) % 25_000,
    "huge": lambda: 1e15 + noise(),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_value_that_is_wrong_for_its_time_is_one_alarm_with_its_expectation(shape):
    values = SHAPES[shape]()
    usual, values[2412] = values[2412], values[2412] + 25
    alerts = watch(values)
    assert np.flatnonzero(alerts.alarms[500:]).tolist() == [2412 - 500]
    assert abs(alerts.expected["x"][2412] - usual) < 5
    assert "expected about" in alerts.events[-1].reasons[0]


def test_a_job_that_fails_to_run():
    values = SHAPES["job"]()
    values[2316:2322] = 10
    assert starts(watch(values))[-1] == 2316


def test_a_weekday_that_looks_like_a_weekend():
    values = np.where(ROWS % 7 > 4, 200, 1000) + 15 * noise()
    values[702] = 200
    assert starts(watch(values, clock(1440))) == [702]


@pytest.mark.parametrize("start", [300, 2000])
def test_a_lasting_change_is_one_incident(start):
    alerts = watch(noise() + 15 * (start <= ROWS))
    assert starts(alerts) == [start] and alerts.alarms.sum() < 200


def test_a_burst_and_its_repeat_alarm_and_the_rows_after_them_do_not():
    values = noise()
    values[1500:1520] = values[2200:2220] = 20
    alerts = watch(values)
    assert starts(alerts) == [1500, 2200]
    assert not alerts.alarms[values < 20].any()


def test_a_gauge_that_starts_by_rising_is_no_counter():
    values = np.minimum(ROWS, 40) * 5 + noise()
    values[2000] += 15
    assert starts(watch(values)) == [2000]


@pytest.mark.parametrize("at", [20, 100, 2400])
def test_a_glitch_hides_nothing(at):
    values = noise()
    values[[at, 2500]] = 1e6, 12
    assert starts(watch(values))[-1] == 2500


def test_a_counter_that_starts_idle_may_be_reset():
    values = np.cumsum((20 + noise()) * (ROWS > 50)) % 25_000
    assert not watch(values).alarms.any()


def test_a_column_that_comes_late_is_followed():
    monitor = Monitor("time", stream=StreamingAMCIForest(changing_columns=True, random_state=0))
    monitor.process({"time": clock()[:400], "x": noise()[:400]})
    late = np.where(ROWS == 2500, 30, noise(1))[400:]
    alerts = monitor.process({"time": clock()[400:], "x": noise()[400:], "y": late})
    assert alerts.blamed[2100] == ["y"]


def test_a_new_series_is_judged_by_its_values():
    frame = hosts()
    frame["host"][2800], frame["x"][2800] = "d", 1e7
    assert Monitor("time", "host").process(frame).alarms[2800]


def test_untidy_clocks_raise_no_alarm():
    times = clock()
    times[1000:] += np.timedelta64(400, "D")
    times[1500:] -= np.timedelta64(1, "h")
    times[1700], times[1800], times[1900] = times[1699], np.datetime64("NaT", "m"), "1970-01-01"
    values = noise()
    values[2500] = 12
    assert starts(watch(values, times)) == [2500]


def hosts():
    names = np.array(["a", "b", "c"])[ROWS % 3]
    values = noise() + 100 * (ROWS % 3)
    values[[2100, 2101, 2103]] += 100  # ordinary for the next host
    return {"time": clock()[ROWS // 3], "host": names, "x": values}


def test_each_series_has_its_own_context_and_incidents():
    alerts = Monitor("time", "host").process(hosts())
    closed = [(e.series, e.start_row, e.end_row) for e in alerts.events if e.event == "close"]
    assert sorted(closed) == [("a", 2100, 2103), ("b", 2101, 2101)]


@settings(max_examples=5, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, N), max_size=4))
def test_cuts_and_checkpoints_change_nothing(tmp_path_factory, cuts):
    def new():
        return Monitor("time", "host", StreamingAMCIForest(5, random_state=0))

    frame, monitor, parts = hosts(), new(), []
    path, edges = tmp_path_factory.mktemp("state") / "state.npz", sorted({0, 2102, N, *cuts})
    for start, stop in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        parts.append(monitor.process({name: cells[start:stop] for name, cells in frame.items()}))
        monitor.save(path)
        monitor = Monitor.load(path)
    whole = new().process(frame)
    assert_array_equal(np.concatenate([part.scores for part in parts]), whole.scores)
    assert [event for part in parts for event in part.events] == whole.events


def test_a_new_category_still_alarms():
    state, values = np.array(["up", "idle"])[ROWS % 2].astype(object), noise()
    state[2000] = "down"
    alerts = Monitor("time").process({"time": clock(), "state": state, "x": values})
    assert alerts.blamed[2000][0] == "state"


def test_deviations_serve_any_detector():
    values = SHAPES["daily"]()
    values[2412] = 50
    assert (
        IForest(random_state=0).fit_score(deviations({"t": clock(), "x": values}, "t"))[2412] > 0.7
    )


def test_the_figure_marks_the_alarms():
    plot = pytest.importorskip("sciforest.plot")
    values = noise()
    values[2000] = 30
    frame = {"time": clock(), "x": values}
    marked = plot.series(frame, Monitor("time").process(frame), "time", "x").lines[1].get_ydata()
    assert set(marked[np.isfinite(marked)]) == {30}
