"""Whole commands in fresh processes: start-up time, speed against a script, and peak memory."""

import os
import subprocess
import sys
from itertools import product
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import sciforest
from sciforest.tables.choice import choose_columns
from sciforest.tables.features import read_features
from sciforest.tables.options import ColumnOptions
from sciforest.tables.sources import open_table

SCIFOREST = [sys.executable, "-m", "sciforest"]
SCRIPT = """
import sys
import pandas as pd
from sklearn.ensemble import IsolationForest

table = pd.read_csv(sys.argv[1])
forest = IsolationForest(random_state=0, n_jobs=int(sys.argv[3])).fit(table)
scores = -forest.score_samples(table)
table.assign(anomaly_score=scores, is_anomaly=scores > -forest.offset_).to_csv(
    sys.argv[2], index=False
)
"""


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
def test_help(benchmark):
    benchmark.pedantic(peak_megabytes, (*SCIFOREST, "--help"), rounds=10)


@pytest.mark.parametrize("tool", ["iforest", "sciforest", "pandas and scikit-learn"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_million_rows(benchmark, million_rows, tmp_path, tool, jobs):
    benchmark.group = f"command line: read, fit, score and write 1,000,000 rows, {jobs} thread(s)"
    output = tmp_path / "out.csv"
    if tool.startswith("pandas"):
        command = [sys.executable, "-c", SCRIPT, million_rows, output, jobs]
    else:
        command = [
            *SCIFOREST,
            "score",
            million_rows,
            "-o",
            output,
            "--method",
            tool,
            "--jobs",
            jobs,
        ]
    measure(benchmark, 2, *command)
    assert count_lines(output) == 1_000_001


@pytest.mark.benchmark(group="command line: 10,000,000 rows")
@pytest.mark.parametrize("method", ["iforest", "sciforest"])
def test_ten_million_rows_stay_under_a_gigabyte(benchmark, tmp_path, method):
    source, output = gaussian_csv(tmp_path / "in.csv", 10_000_000), tmp_path / "out.csv"
    options = ["-o", output, "--report", tmp_path / "report.html", "--method", method]
    megabytes = measure(benchmark, 1, *SCIFOREST, "score", source, *options)
    assert count_lines(output) == 10_000_001
    source.unlink()
    output.unlink()
    assert megabytes < 1000


SHAPES = {"long": (300_000, 10), "wide": (1_000, 2_000), "small": (200, 10)}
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
        return read_features(table, features, range(table.n_rows))


@pytest.fixture(scope="module", params=product(FORMATS, SHAPES), ids="-".join)
def table_file(request, tmp_path_factory):
    form, shape = request.param
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=SHAPES[shape]).round(6))
    path = tmp_path_factory.mktemp("reading") / f"{shape}.{form}"
    FORMATS[form][0](frame.add_prefix("x"), path)
    return path


@pytest.mark.parametrize("reader", ["sciforest", "pandas"])
def test_reading(benchmark, table_file, reader):
    """From a file to checked columns, on one thread; `read_csv` may use more of its own accord."""
    pytest.importorskip("pyarrow").set_cpu_count(1)
    benchmark.group = f"reading {table_file.name}"
    read = FORMATS[table_file.suffix[1:]][1] if reader == "pandas" else read_as_the_command_does
    columns = benchmark.pedantic(read, (table_file,), rounds=2)
    assert len(list(columns)) == SHAPES[table_file.stem][1]
