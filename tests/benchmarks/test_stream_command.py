"""`sciforest stream` beside a script of the csv module and river, each in a fresh process."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sciforest

SCRIPT = """
import csv, json, sys
from river import anomaly, preprocessing

model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)
is_live = len(sys.argv) == 1
source = sys.stdin if is_live else open(sys.argv[1], newline="")

def score(x):
    result = model.score_one(x)
    model.learn_one(x)
    return result

if not is_live and sys.argv[1].endswith(".jsonl"):
    for row in map(json.loads, source):
        print(json.dumps(row | {"anomaly_score": score(row)}))
else:
    rows, writer = csv.reader(source), csv.writer(sys.stdout, lineterminator="\\n")
    names = next(rows)
    writer.writerow([*names, "anomaly_score"])
    for row in rows:
        writer.writerow([*row, score(dict(zip(names, map(float, row))))])
        if is_live:
            sys.stdout.flush()
"""
# A child's peak starts at its parent's size, so a small process does the measuring.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
COMMANDS = {
    "cython": [sys.executable, "-m", "sciforest", "stream", "--jobs", "1"],
    "csv and river": [sys.executable, "-c", SCRIPT],
}
HOME = Path(sciforest.__file__).parent.parent
FILE_ROWS = 200_000
LIVE_ROWS = 10_000


def gaussian_rows(n_rows):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, 10)).round(6)).add_prefix("x")


@pytest.fixture(scope="module", params=["csv", "jsonl"])
def source(request, tmp_path_factory):
    path, rows = tmp_path_factory.mktemp("stream") / f"in.{request.param}", gaussian_rows(FILE_ROWS)
    if request.param == "csv":
        rows.to_csv(path, index=False)
    else:
        rows.to_json(path, orient="records", lines=True)
    return path


@pytest.mark.parametrize("tool", COMMANDS)
def test_a_file(race, source, tool):
    def run():
        output = subprocess.check_output([*COMMANDS[tool], source], cwd=HOME)
        assert output.count(b"\n") == FILE_ROWS + (source.suffix == ".csv")

    rounds = 2 if tool == "cython" else 1
    race("stream command, start-up included", tool, source.suffix[1:], run, FILE_ROWS, rounds)


@pytest.mark.benchmark(group="stream command: one row at a time through a live pipe")
@pytest.mark.parametrize("tool", COMMANDS)
def test_latency(benchmark, tool):
    header, first, *rows = gaussian_rows(LIVE_ROWS).to_csv(index=False).encode().splitlines(True)
    seconds = []

    def converse(process):
        for row in rows:
            start = time.perf_counter()
            os.write(process.stdin.fileno(), row)
            answer = process.stdout.readline()
            seconds.append(time.perf_counter() - start)
            assert answer.startswith(row.strip())

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(COMMANDS[tool], cwd=HOME, **pipes) as process:
        os.write(process.stdin.fileno(), header + first)
        assert process.stdout.readline() and process.stdout.readline()
        benchmark.pedantic(converse, (process,), rounds=1)
    figures = (np.quantile(seconds, [0.5, 0.99, 1]) * 1e6).round().tolist()
    benchmark.extra_info["microseconds"] = dict(
        zip(["median", "p99", "worst"], figures, strict=True)
    )
    print(f"\n{benchmark.name}: microseconds per row {benchmark.extra_info['microseconds']}")


@pytest.mark.benchmark(group="stream command: memory")
def test_memory_is_flat(benchmark):
    header, block = gaussian_rows(100_000).to_csv(index=False).encode().split(b"\n", 1)

    def peak(n_blocks):
        command = [sys.executable, "-c", PEAK, *COMMANDS["cython"]]
        size = subprocess.check_output(command, cwd=HOME, input=header + b"\n" + block * n_blocks)
        return int(size) / (1e6 if sys.platform == "darwin" else 1e6 / 1024)

    short, long = peak(2), benchmark.pedantic(peak, (30,), rounds=1)
    print(f"\npeak memory: {short:.0f} MB for 200,000 rows, {long:.0f} MB for 3,000,000")
    assert long < 1.05 * short
