import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from sciforest import StreamingAMCIForest, datasets

W = StreamingAMCIForest().window_size
STARTS = [3 * W + 1, 3 * W + 700, 3 * W + 1900]


def alarms_for(rows, seed):
    return StreamingAMCIForest(random_state=seed).process(rows, return_alarms=True)[1]


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("spread", [0, 1])
def test_a_burst_stays_anomalous_and_so_does_its_repeat(start, spread):
    rows = np.random.default_rng(start).normal(size=(6 * W, 4))
    bursts = slice(start, start + W // 2 - 1), slice(start + 3 * W // 2, start + 3 * W // 2 + 200)
    for burst in bursts:
        rows[burst] = 6 + spread * rows[burst]
    alarms = alarms_for(rows, start)
    assert min(alarms[burst].mean() for burst in bursts) > 0.99


def abrupt(i):
    return i >= 0, 0


def gradual(i):
    return np.clip(i / W, 0, 1), W


def mixing(i):
    return np.random.default_rng(0).random(len(i)) < i / W, W


def recurring(i):
    return (i >= 0) & (i // (3 * W) != 1), 6 * W


def partial(i):
    return (i >= 0) & (i % 3 == 0), 0


@pytest.mark.parametrize("start", STARTS)
@pytest.mark.parametrize("shift", [abrupt, gradual, mixing, recurring, partial])
def test_alarms_settle_after_a_lasting_shift(shift, start):
    rng = np.random.default_rng(start)
    level, duration = shift(np.arange(14 * W) - start)
    settled = start + duration + 2 * W
    rows = (rng.normal(size=(14 * W, 4)) + 6.0 * level[:, None])[: settled + W]
    planted = np.arange(settled, settled + W, 200)
    rows[planted, planted // 200 % 4] += np.where(level[planted], 8, -8)
    alarms = alarms_for(rows, start)
    assert alarms[settled - W // 4 : settled].mean() <= 0.03
    assert np.delete(alarms, planted)[settled:].mean() <= 0.03
    assert alarms[planted].mean() >= 0.9


def test_alarm_rate_on_a_steady_stream():
    rows = np.random.default_rng(0).normal(size=(5 * W, 5))
    assert alarms_for(rows, 0).mean() <= 0.02
    stream = StreamingAMCIForest(contamination=0.01, random_state=0)
    assert stream.process(rows, return_alarms=True)[1][W:].mean() == pytest.approx(0.01, rel=0.4)


@pytest.mark.parametrize("contamination", ["auto", 0.02])
def test_a_column_that_keeps_rising_does_not_keep_raising_alarms(contamination):
    rows = np.random.default_rng(0).normal(size=(8 * W, 4))
    rows[:, 0] += np.arange(8 * W) / 300
    planted = np.arange(6 * W, 8 * W, 500)
    rows[planted, 1:] += 8
    stream = StreamingAMCIForest(contamination=contamination, random_state=0)
    alarms = stream.process(rows, return_alarms=True)[1]
    assert alarms[4 * W :].mean() <= 0.1
    assert alarms[planted].all()


@pytest.mark.real_data
def test_a_pump_that_is_still_warming_up():
    path = Path(os.environ["SCIFOREST_DATA"], "streams", "skab-anomaly-free.csv")
    rows = np.loadtxt(path, delimiter=";", skiprows=1, usecols=range(1, 9))
    assert alarms_for(rows, 0)[W:].mean() <= 0.05


@pytest.mark.real_data
def test_real_streams():
    results = {}
    for name in "http", "smtp", "shuttle", "cover", "mammography", "annthyroid", "satellite":
        X, y = datasets.load(name)
        judged = y[2048:], StreamingAMCIForest(random_state=0).process(X)[2048:]
        results[name] = roc_auc_score(*judged), average_precision_score(*judged)
    auc, precision = np.mean(list(results.values()), axis=0)
    assert auc >= 0.81 and precision >= 0.38 and results["http"][0] >= 0.99


@pytest.mark.parametrize("phase", [0, 0.25, 0.5, 0.75])
@pytest.mark.parametrize("visit", [W, 2 * W])
def test_regimes_that_alternate_are_both_learned(visit, phase):
    rows = np.random.default_rng(0).normal(size=(10 * W, 3))
    since = np.arange(10 * W) - int((2 + phase) * W)
    rows[(since >= 0) & (since // visit % 2 == 0)] += 6
    alarms = alarms_for(rows, 0)
    assert alarms[6 * W :].mean() <= 0.15 and alarms[8 * W :].mean() <= 0.05


@pytest.mark.parametrize("phase", [0, 0.3, 0.6])
def test_shifts_in_a_row_do_not_blind_it(phase):
    rows = np.random.default_rng(0).normal(size=(8 * W, 3))
    for window in 2, 3, 4:
        rows[int((window + phase) * W) :] += 8
    planted = np.arange(5 * W + 7, 8 * W, 200)
    rows[planted, 0] += 20
    assert alarms_for(rows, 0)[planted].all()


@pytest.mark.parametrize(
    "bursts",
    [[(260, 400)], [(2000, 2250)], [(2 * W + 300, 2 * W + 1400), (3 * W - 1200, 3 * W - 9)]],
)
def test_early_bursts_and_two_in_a_window(bursts):
    rows = np.random.default_rng(0).normal(size=(4 * W, 3))
    for (start, stop), value in zip(bursts, [8, -8], strict=False):
        rows[start:stop] = value
    rows[-100:] = 8
    assert alarms_for(rows, 0)[abs(rows[:, 0]) == 8].all()


@pytest.mark.parametrize(("start", "spread"), [(300, 1), (700, 0), (1500, 1)])
def test_an_early_change_soon_becomes_normal(start, spread):
    rows = np.random.default_rng(start).normal(size=(W, 2))
    rows[:start] *= spread
    rows[start:] += 9
    alarms = alarms_for(rows, 0)
    assert alarms[start : start + 100].mean() > 0.9
    assert alarms[start + 450 :].mean() <= 0.03


def test_categories_that_turn_over_stop_counting():
    rng, sessions = np.random.default_rng(0), [f"s{i // 40}" for i in range(W)]
    rows = {"session": sessions, "kind": rng.choice(["a", "b"], W).tolist(), "x": rng.random(W)}
    rows["kind"][3000] = "c"
    alarms = alarms_for(rows, 0)
    assert alarms.mean() <= 0.03 and alarms[3000]


def test_a_stricter_rate_never_adds_alarms():
    rows = np.random.default_rng(0).normal(size=(3 * W, 3)).cumsum(axis=0)
    loose, strict = (
        StreamingAMCIForest(contamination=rate, random_state=0).process(rows, True)[1]
        for rate in (0.02, 0.001)
    )
    assert loose[strict].all() and strict.sum() < loose.sum()


def test_threads_lose_no_rows():
    stream, rows = StreamingAMCIForest(5), np.random.default_rng(0).normal(size=(200, 30, 2))
    with ThreadPoolExecutor(8) as pool:
        scores = np.concatenate(list(pool.map(stream.process, rows)))
    assert (stream.n_rows_seen_, np.isnan(scores).sum()) == (6000, 256)
