"""The driver's memory as partitions grow, and a cluster's time beside one process."""

import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

from sciforest import SCiForest
from sciforest.dask import anomaly_score, fit

ROWS, COLUMNS = 100_000, 10  # 8 MB a partition


@pytest.fixture(scope="module", autouse=True)
def client(cluster):
    with Client(cluster) as client:
        yield client


def array(n_partitions):
    return da.random.default_rng(0).random((n_partitions * ROWS, COLUMNS), chunks=(ROWS, -1))


def frame(n_partitions):
    def part(i):
        rng = np.random.default_rng(i)
        words = pd.Categorical.from_codes(rng.integers(3, size=ROWS), ["a", "b", "c"])
        return pd.DataFrame(rng.random((ROWS, COLUMNS))).assign(word=words)

    return dd.from_map(part, range(n_partitions))


@pytest.mark.parametrize("make", [array, frame])
def test_the_drivers_memory_stays_flat(make, capsys):
    """The scheduler lives in this process too, so its record of the tasks is counted."""

    def peak(n_partitions):
        data = make(n_partitions)
        tracemalloc.start()
        model = fit(SCiForest(10, contamination=0.01, random_state=0), data)
        anomaly_score(model, data).max().compute()
        _, allocated = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return allocated / 1e6, psutil.Process().memory_info().rss / 1e6

    peak(2)  # imports and connections
    peaks = {n_partitions: peak(n_partitions) for n_partitions in (10, 100)}
    with capsys.disabled():
        for n, (allocated, resident) in peaks.items():
            print(f"\n{n} partitions: {allocated:.1f} MB at the peak, {resident:.0f} MB resident")
    further_scores = 90 * ROWS * 8 / 1e6
    assert peaks[100][0] - peaks[10][0] < further_scores / 4


@pytest.mark.parametrize("place", ["cython", "two workers"])
@pytest.mark.parametrize("job", ["fit", "score"])
def test_time(race, job, place):
    data = array(20).persist()
    X = data.compute()
    model = SCiForest(random_state=0).fit(X)
    calls = {
        ("fit", "cython"): lambda: model.fit(X),
        ("fit", "two workers"): lambda: fit(model, data),
        ("score", "cython"): lambda: model.anomaly_score(X).max(),
        ("score", "two workers"): lambda: anomaly_score(model, data).max().compute(),
    }
    race(f"Dask {job}", place, "2M x 10", calls[job, place], units=len(X), rounds=2)
