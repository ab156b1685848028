import csv
import datetime

import numpy as np
import pytest
from click.testing import CliRunner

from sciforest.cli import main


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run():
    """Run the command; unless told that it `fails`, it must succeed."""

    def run(*arguments, fails=False, stdin=None):
        result = CliRunner().invoke(main, arguments, input=stdin, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return run


@pytest.fixture
def log():
    """A header and 200 rows of a connection log, in which row 58 has a huge load."""
    rng = np.random.default_rng(0)
    start = datetime.datetime(2024, 3, 1)
    rows = [
        [
            f"{i + 1:03}",
            str(start + datetime.timedelta(hours=15 * (i // 3) + (0, 1, 5)[i % 3])),
            str(rng.choice(["tcp", "udp"])),
            f"{rng.normal(2000, 100):.2f}",
            f"{rng.normal():.2f}",
            str(start + datetime.timedelta(days=int(rng.integers(60)))),
        ]
        for i in range(200)
    ]
    rows[57][3] = "9000.50"
    return [["id", "when", "protocol", "load", "drift", "renewed"], *rows]


@pytest.fixture
def save():
    def save(rows, path="log.csv", **dialect):
        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file, **{"lineterminator": "\n", **dialect}).writerows(rows)
        return path

    return save
