import time
import tracemalloc

import numpy as np
import pytest
from river import anomaly, preprocessing

from sciforest import StreamingAMCIForest, datasets
from sciforest.river import StreamingAMCIForest as Adapter

each_set = pytest.mark.parametrize("name", ["http", "smtp", "shuttle", "cover"])
ROWS, RIVER_ROWS = 49_000, 10_000  # river's cost per row is steady, so fewer rows serve
ONE_BY_ONE = {
    "cython": lambda: Adapter(seed=0),
    "river": lambda: preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0),
}


def dictionaries(name, who):
    X = datasets.load(name)[0][: RIVER_ROWS if who == "river" else ROWS]
    return [dict(enumerate(row)) for row in X.tolist()]


def feed(model, rows):
    for x in rows:
        model.score_one(x)
        model.learn_one(x)


@pytest.mark.real_data
@pytest.mark.parametrize("who", ONE_BY_ONE)
@pytest.mark.parametrize("job", ["in chunks of 1,000", "one row at a time"])
@each_set
def test_throughput(race, name, job, who):
    if who == "cython" and job != "one row at a time":
        X = datasets.load(name)[0][:200_000]
        chunks, n = np.split(X, range(1000, len(X), 1000)), len(X)

        def run():
            stream = StreamingAMCIForest(random_state=0)
            for chunk in chunks:
                stream.process(chunk)
    else:
        rows = dictionaries(name, who)
        n = len(rows)

        def run():
            feed(ONE_BY_ONE[who](), rows)

    race(f"Stream, {job}", who, name, run, n, rounds=2)


@pytest.mark.real_data
@pytest.mark.parametrize("who", ONE_BY_ONE)
def test_latency(benchmark, who, capsys):
    rows, model, stamps = dictionaries("shuttle", who), ONE_BY_ONE[who](), []

    def stamped():
        for x in rows:
            stamps.append(time.perf_counter())
            yield x

    benchmark.pedantic(feed, (model, stamped()))
    median, p99, worst = np.percentile(np.diff(stamps) * 1e6, [50, 99, 100])
    with capsys.disabled():
        print(f"\n{who}: median {median:.0f}, p99 {p99:.0f}, worst {worst:.0f} microseconds")


def test_memory_over_ten_million_rows(benchmark, capsys):
    stream, rng, peaks = StreamingAMCIForest(random_state=0), np.random.default_rng(0), []

    def run():
        for million in range(10):
            if million in (0, 9):  # tracing is slow
                tracemalloc.start()
            for _ in range(100):
                stream.process(rng.normal(size=(10_000, 3)))
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
            tracemalloc.stop()

    benchmark.pedantic(run)
    with capsys.disabled():
        print(f"\npeak MB in the first and last million rows: {peaks[0]:.1f}, {peaks[-1]:.1f}")
    assert peaks[-1] < 1.2 * peaks[0]
