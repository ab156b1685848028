"""Run with `pytest tests/benchmarks`. Each group ends with its ratios to the package's own time."""

import compileall
import statistics
from collections import defaultdict

import pytest
from threadpoolctl import threadpool_limits

import sciforest

_SECONDS = defaultdict(lambda: defaultdict(dict))  # job -> contender -> data set -> per unit


@pytest.fixture(scope="session", autouse=True)
def bytecode():
    """pip has compiled the peers' Python, but not that of a checkout."""
    compileall.compile_dir(sciforest.__path__[0], quiet=1)


@pytest.fixture
def race(benchmark):
    """Time one contender on one job and data set, with one thread."""

    def run(job, contender, data, call, units=1, rounds=5):
        benchmark.group = f"{job}: {data}"
        with threadpool_limits(1):
            benchmark.pedantic(call, rounds=rounds)
        _SECONDS[job][contender][data] = benchmark.stats["min"] / units

    return run


def pytest_terminal_summary(terminalreporter):
    for job, contenders in _SECONDS.items():
        terminalreporter.section(f"{job}: microseconds per unit, and geometric mean over ours")
        ours = contenders.get("cython", {})
        for contender, times in contenders.items():
            ratios = [time / ours[data] for data, time in times.items() if data in ours]
            ratio = f"{statistics.geometric_mean(ratios):9.2f}x" if ratios else ""
            cells = "  ".join(f"{data} {time * 1e6:.2f}" for data, time in times.items())
            terminalreporter.line(f"{contender:14}{ratio}  {cells}")
