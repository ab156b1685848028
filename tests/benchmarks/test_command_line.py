"""Whole commands in fresh processes: start-up time, speed against a script, and peak memory."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import sciforest
from sciforest.cli import main
from sciforest.files.choice import choose_columns
from sciforest.files.features import Reader
from sciforest.files.options import ColumnOptions
from sciforest.files.sources import open_table

SCIFOREST = [sys.executable, "-m", "sciforest"]
SCRIPT = """
import sys
import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest

source, output, jobs = sys.argv[1:]
pd.set_option("mode.max_threads", int(jobs))
table = {
    "csv": pd.read_csv,
    "jsonl": lambda path: pd.read_json(path, lines=True),
    "parquet": pd.read_parquet,
    "npy": lambda path: pd.DataFrame(np.load(path)),
}[source.split(".")[-1]](source)
X = table.assign(**{name: table[name].factorize()[0] for name in table.select_dtypes("str")})
forest = IsolationForest(random_state=0, n_jobs=int(jobs)).fit(X)
scores = -forest.score_samples(X)
table = table.assign(anomaly_score=scores, is_anomaly=scores > -forest.offset_)
if output.endswith("parquet"):
    table.to_parquet(output)
elif output.endswith("jsonl"):
    table.to_json(output, orient="records", lines=True)
else:
    table.to_csv(output, index=False)
"""
PEER = "pandas and scikit-learn"
FAST_SCRIPT = """
import os, sys
source, output, jobs = sys.argv[1:]
os.environ["POLARS_MAX_THREADS"] = jobs
import polars as pl
from coniferest.isoforest import IsolationForest

table = pl.read_csv(source)
X = table.to_numpy(order="c")
scores = -IsolationForest(n_jobs=int(jobs), random_seed=0).fit(X).score_samples(X)
table.with_columns(anomaly_score=scores).write_csv(output)
"""
FAST_PEER, POLARS_PEER = "polars and coniferest", "polars and scikit-learn"
SCRIPTS = {
    PEER: SCRIPT,
    FAST_PEER: FAST_SCRIPT,
    POLARS_PEER: FAST_SCRIPT.replace("coniferest.isoforest", "sklearn.ensemble").replace(
        "random_seed", "random_state"
    ),
}


def job(tool, source, output, jobs):
    """The command that reads, fits, scores and writes."""
    if script := SCRIPTS.get(tool):
        return [sys.executable, "-c", script, source, output, jobs]
    return [*SCIFOREST, "score", source, "-o", output, "--method", tool, "--jobs", jobs]


def gaussian_csv(path, n_rows):
    normal = "round(sqrt(-2 * ln(1 - random())) * cos(2 * pi() * random()), 6)"
    columns = ", ".join(f"{normal} AS x{j}" for j in range(10))
    with duckdb.connect(config={"threads": 1}) as db:
        db.execute("SELECT setseed(0)").fetchall()
        db.execute(f"COPY (SELECT {columns} FROM range({n_rows})) TO '{path}'")
    return path


def peak_megabytes(*command):
    """Run a command to its end."""
    home = Path(sciforest.__file__).parent.parent
    process = subprocess.Popen([str(part) for part in command], cwd=home, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(benchmark, rounds, *command):
    megabytes = benchmark.pedantic(peak_megabytes, command, rounds=rounds)
    benchmark.extra_info["peak_megabytes"] = round(megabytes)
    print(f"\n{benchmark.name}: peak memory {megabytes:.0f} MB")
    return megabytes


def count_lines(path):
    with open(path, "rb") as file:
        return sum(1 for _ in file)


@pytest.fixture(scope="module")
def million_rows(tmp_path_factory):
    return gaussian_csv(tmp_path_factory.mktemp("million") / "in.csv", 1_000_000)


@pytest.mark.benchmark(group="command line: start-up")
@pytest.mark.parametrize("command", ["", *main.commands])
def test_help(benchmark, command):
    benchmark.pedantic(peak_megabytes, (*SCIFOREST, *command.split(), "--help"), rounds=5)


@pytest.mark.benchmark(group="command line: start-up")
@pytest.mark.parametrize("command", ["fit", "score"])
def test_a_saved_model(benchmark, tmp_path, command):
    source, model = gaussian_csv(tmp_path / "in.csv", 200), tmp_path / "model.npz"
    fit = [*SCIFOREST, "fit", source, "--model", model, "--method", "iforest"]
    peak_megabytes(*fit)
    timed = fit if command == "fit" else [*SCIFOREST, "score", source, "--model", model]
    benchmark.pedantic(peak_megabytes, timed, rounds=3)


@pytest.mark.benchmark(group="command line: start-up")
def test_scoring_a_small_file(benchmark, tmp_path):
    command = (*SCIFOREST, "score", gaussian_csv(tmp_path / "in.csv", 200))
    benchmark.pedantic(peak_megabytes, command, rounds=5)


@pytest.mark.benchmark(group="command line: start-up")
def test_importing_scikit_learn(benchmark):
    benchmark.pedantic(peak_megabytes, (sys.executable, "-c", "import sklearn.base"), rounds=3)


@pytest.mark.parametrize("tool", ["iforest", "sciforest", PEER])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_million_rows(benchmark, million_rows, tmp_path, monkeypatch, tool, jobs):
    benchmark.group = f"command line: read, fit, score and write 1,000,000 rows, {jobs} thread(s)"
    monkeypatch.setenv("OMP_NUM_THREADS", str(jobs))
    output = tmp_path / "out.csv"
    measure(benchmark, 2, *job(tool, million_rows, output, jobs))
    assert count_lines(output) == 1_000_001


@pytest.mark.benchmark(group="command line: 10,000,000 rows")
@pytest.mark.parametrize("method", ["iforest", "sciforest", "blend"])
def test_ten_million_rows_stay_under_a_gigabyte(benchmark, tmp_path, method):
    source, output = gaussian_csv(tmp_path / "in.csv", 10_000_000), tmp_path / "out.csv"
    options = ["-o", output, "--report", tmp_path / "report.html", "--method", method]
    megabytes = measure(benchmark, 1, *SCIFOREST, "score", source, *options)
    assert count_lines(output) == 10_000_001
    source.unlink()
    output.unlink()
    assert megabytes < 1000


SHAPES = {"long": (300_000, 10), "wide": (1_000, 2_000), "small": (200, 10)}
CSV_SHAPES = {"gaps": (100_000, 20), "categories": (100_000, 10)}
FORMATS = {
    "csv": (lambda frame, path: frame.to_csv(path, index=False), pd.read_csv),
    "jsonl": (
        lambda frame, path: frame.to_json(path, orient="records", lines=True),
        lambda path: pd.read_json(path, lines=True),
    ),
    "parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "npy": (lambda frame, path: np.save(path, frame), lambda path: pd.DataFrame(np.load(path))),
}


def read_as_the_command_does(path):
    with open_table(str(path)) as table:
        features = choose_columns(table, ColumnOptions()).features
        return Reader(features).read_rows(table, range(table.n_rows))[0].names


@pytest.fixture(
    scope="module", params=[*product(FORMATS, SHAPES), *product(["csv"], CSV_SHAPES)], ids="-".join
)
def table_file(request, tmp_path_factory):
    form, shape = request.param
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(SHAPES | CSV_SHAPES)[shape]).round(6))
    if shape == "gaps":
        frame = frame.mask(rng.random(frame.shape) < 0.3)
    if shape == "categories":
        for j, n_values in enumerate([3, 10, 100, 1_000, 5_000]):
            frame[j] = np.char.add("v", (rng.zipf(1.3, len(frame)) % n_values).astype(str))
    path = tmp_path_factory.mktemp("reading") / f"{shape}.{form}"
    FORMATS[form][0](frame.add_prefix("x"), path)
    return path


@pytest.mark.parametrize("tool", ["iforest", PEER])
def test_whole_command(benchmark, table_file, tmp_path, monkeypatch, tool):
    """On one thread. The output has the input's format, or is CSV for an array."""
    benchmark.group = f"whole command on {table_file.name}"
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    output = tmp_path / table_file.name.replace(".npy", ".csv")
    measure(benchmark, 2, *job(tool, table_file, output, 1))
    assert output.stat().st_size > table_file.stat().st_size / 2


@pytest.mark.parametrize("reader", ["sciforest", "pandas"])
def test_reading(benchmark, table_file, reader):
    """From a file to checked columns, on one thread."""
    pytest.importorskip("pyarrow").set_cpu_count(1)
    benchmark.group = f"reading {table_file.name}"
    read = FORMATS[table_file.suffix[1:]][1] if reader == "pandas" else read_as_the_command_does
    with pd.option_context("mode.max_threads", 1):
        columns = benchmark.pedantic(read, (table_file,), rounds=2)
    assert len(list(columns)) == (SHAPES | CSV_SHAPES)[table_file.stem][1]


@pytest.mark.parametrize("tool", ["iforest", "blend", FAST_PEER, POLARS_PEER])
@pytest.mark.parametrize("shape", [(200, 10), (1000, 2000), (1_000_000, 10)], ids=str)
def test_two_threads(benchmark, tmp_path, shape, tool):
    benchmark.group = f"command line, two threads: {shape}"
    source, rows = tmp_path / "in.csv", np.random.default_rng(0).normal(size=shape).round(6)
    pl.DataFrame(rows).write_csv(source)
    benchmark.pedantic(peak_megabytes, job(tool, source, tmp_path / "out.csv", "2"), rounds=5)
