"""Real processes: local workers, a Dask cluster on loopback, and a study that is killed."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator

from sciforest import IForest, SCiForest, study
from sciforest.study import Contender

FORESTS = [Contender(kind(10), {"max_samples": [16, 64]}) for kind in (IForest, SCiForest)]


def crashers(*names, times):
    """Detectors that log each call to a file, and kill their process at first when i is 1."""

    class Crasher(BaseEstimator):
        def __init__(self, log="", i=0, times=0):
            self.log, self.i, self.times = log, i, times

        def fit(self, X): ...

        def score_samples(self, X):
            with open(self.log, "a") as file:
                file.write(str(self.i))
            if self.i == 1 and Path(self.log).read_text().count("1") <= self.times:
                os.kill(os.getpid(), signal.SIGKILL)
            return -(X**2).sum(axis=1)

    return [
        Contender(Crasher(os.path.abspath(name), times=times), {"i": [0, 1, 2]}, name)
        for name in names
    ]


def test_processes_give_the_same_results_and_outlive_crashes(subset, measured):
    contenders = [*FORESTS, *crashers("once", times=1), *crashers("always", times=9)]
    results = study.run(subset, contenders, n_jobs=2)
    assert measured(results)[:4] == measured(study.run(subset, FORESTS))[:4]
    assert (Path("once").read_text(), Path("always").read_text()) == ("0112", "01112")
    (failure,) = results.failures()
    assert (failure["algorithm"], failure["setting"]) == ("always", "i=1")
    assert "worker died" in failure["error"]


SCRIPT = """
import os, sys, time
from sklearn.base import BaseEstimator
from sciforest import datasets, study

class Logged(BaseEstimator):
    def __init__(self, i=0):
        self.i = i
    def fit(self, X): ...
    def score_samples(self, X):
        with open("started", "a") as file:
            print(self.i, os.getpid(), file=file)
        while self.i % 10 == 2 and not os.path.exists("go"):
            time.sleep(0.05)
        return -X[:, self.i]

grids = [study.Contender(Logged(), {"i": range(i, i + 4)}, str(i)) for i in (0, 10)]
study.run(study.Subset(*datasets.load("wdbc")), grids, store="s.db", n_jobs=int(sys.argv[1]))
"""


def wait_until(condition):
    for _ in range(2400):
        if condition():
            return
        time.sleep(0.05)
    pytest.fail("timed out")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_study_resumes_with_nothing_lost_or_repeated(stop):
    psutil = pytest.importorskip("psutil")
    Path("script.py").write_text(SCRIPT)
    Path("started").touch()

    def started(field):
        return [int(line.split()[field]) for line in Path("started").read_text().splitlines()]

    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    with subprocess.Popen([sys.executable, "script.py", "2"], stderr=subprocess.DEVNULL) as first:
        try:
            wait_until(lambda: {2, 12} <= set(started(0)))
            first.send_signal(stop)
            wait_until(lambda: all(map(is_gone, [first.pid, *started(1)])))
        finally:
            first.kill()
            Path("go").touch()
    assert len(study.load_results("s.db")) == 4
    subprocess.run([sys.executable, "script.py", "1"], check=True)
    assert Counter(started(0)) == {0: 1, 1: 1, 2: 2, 3: 1, 10: 1, 11: 1, 12: 2, 13: 1}
    results = study.load_results("s.db", every_study=True)
    assert (len(results), results.failures()) == (10, [])


def test_the_command_runs_on_a_cluster(cluster, compare):
    arguments = "--dataset", "wdbc", "--method", "iforest,sciforest", "--grid", "max_samples=16,32"
    remote = compare(*arguments, "--scheduler", cluster.scheduler_address)
    assert remote.stdout == compare(*arguments, "--store", "local.db").stdout
    assert cluster.scheduler.total_occupancy == 0 < cluster.scheduler.n_tasks


def test_a_silent_scheduler_is_named(compare):
    dask = pytest.importorskip("dask")
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = compare("--dataset", "wdbc", "--scheduler", address, fails=True)
    assert f"no Dask scheduler answers at {address}" in result.stderr


def test_killing_a_dask_worker_loses_no_result(cluster, subset, measured):
    with cluster.get_client() as client:
        results = study.run(subset, [*FORESTS, *crashers("once", times=1)], scheduler=client)
    assert measured(results)[:4] == measured(study.run(subset, FORESTS))[:4]
    assert (len(results), results.failures()) == (9, [])
    assert Path("once").read_text() == "0112"
