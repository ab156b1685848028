"""Real worker processes on loopback."""

import os
import pickle
import signal
from collections import Counter
from contextlib import suppress
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from sciforest import AMCIForest, IForest, SCiForest
from sciforest.dask import anomaly_score, explain, fit
from sciforest.forests.paths import Paths


@pytest.fixture(scope="module")
def steady_scheduler():
    # Left on, these two move tasks and drop copies by the clock, which may repeat a transfer.
    steady = {"work-stealing": False, "active-memory-manager.start": False}
    with dask.config.set({f"distributed.scheduler.{k}": v for k, v in steady.items()}):
        yield


@pytest.fixture(scope="module")
def cluster(steady_scheduler, cluster):
    assert "stealing" not in cluster.scheduler.extensions
    assert not cluster.scheduler.extensions["amm"].running
    return cluster


@pytest.fixture(autouse=True)
def client(cluster, in_this_thread):
    with Client(cluster) as client:
        yield client


def test_the_model_and_its_scores_equal_one_machine(frame, same_fit):
    data = dd.from_pandas(frame, 3, sort=False)
    model = same_fit(AMCIForest(4, contamination=0.02, random_state=0), data, frame)
    scores, shares = dask.compute(anomaly_score(model, data), explain(model, data))
    np.testing.assert_array_equal(scores, model.anomaly_score(frame))
    np.testing.assert_array_equal(shares, model.explain(frame))
    assert scores.index.equals(frame.index)


def test_what_reaches_the_driver_stays_flat(monkeypatch):
    def part(i):
        rng, start = np.random.default_rng(i), np.datetime64("2024-01-01T00:00:00")
        times = start + np.arange(20_000 * i, 20_000 * (i + 1))
        words = rng.choice(["a", "b", "c"], 20_000)
        return pd.DataFrame({"x": rng.normal(size=20_000), "word": words, "at": times})

    def counting(*arguments, **options):
        result = gather(*arguments, **options)
        sizes.append(len(pickle.dumps(result)))
        return result

    gather, totals = Client.gather, []
    monkeypatch.setattr(Client, "gather", counting)
    for n_partitions in 2, 16:
        sizes = []
        fit(IForest(8, contamination=0.01, random_state=0), dd.from_map(part, range(n_partitions)))
        totals.append(sum(sizes))
    # The scores of the 14 further partitions would take 2.2 MB, and their rows more.
    assert 8 * 256 * 8 < totals[0] < 400_000
    assert totals[1] < 400_000


@pytest.mark.parametrize("as_frame", [False, True])
def test_each_worker_gets_the_model_once(as_frame, X, tmp_path):
    log = tmp_path / "arrivals"

    class Logged(IForest):
        def __setstate__(self, state):
            with open(log, "a") as file:
                print(os.getpid(), file=file)
            vars(self).update(state)

    model = Logged(4).fit(X)
    data = dd.from_pandas(pd.DataFrame(X), 30) if as_frame else da.from_array(X, 300)
    np.testing.assert_array_equal(anomaly_score(model, data).compute(), model.anomaly_score(X))
    arrivals = Counter(log.read_text().split())
    del arrivals[str(os.getpid())]
    assert set(arrivals.values()) == {1}


def test_killing_a_worker_loses_no_result(client, X, tmp_path):
    fuse = tmp_path / "fuse"

    class MortalPaths(Paths):
        """Kills the first worker that scores the last partition while the fuse exists."""

        def score(self, rows, backend):
            if len(rows.X) == 777:
                with suppress(FileNotFoundError):
                    Path(fuse).unlink()
                    os.kill(os.getpid(), signal.SIGKILL)
            return super().score(rows, backend)

    class Mortal(SCiForest):
        def grow(self, source):
            grown = super().grow(source)
            return grown._replace(scorer=MortalPaths(**vars(grown.scorer)))

    X = X[:5777]
    data = da.from_array(X, (1000, 5))
    local = SCiForest(4, contamination=0.05, random_state=0).fit(X)
    workers = set(client.nthreads())
    fuse.touch()
    model = fit(Mortal(**local.get_params()), data)
    assert not fuse.exists()
    assert model.threshold_ == local.threshold_
    fuse.touch()
    np.testing.assert_array_equal(anomaly_score(model, data).compute(), local.anomaly_score(X))
    assert not fuse.exists()
    assert set(client.nthreads()) != workers
