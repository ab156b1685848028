import numpy as np
import pytest
from click.testing import CliRunner

from sciforest import study
from sciforest.cli import main


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def data():
    """300 rows, of which the first 15 lie far out."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 3))
    X[:15] *= 8 / np.linalg.norm(X[:15], axis=1, keepdims=True)
    return X, np.arange(300) < 15


@pytest.fixture
def subset(data):
    return study.Subset(*data)


@pytest.fixture
def compare():
    def compare(*arguments, fails=False):
        result = CliRunner().invoke(main, ["compare", *arguments], catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result

    return compare


@pytest.fixture
def measured():
    """A study's runs without their times."""
    clocks = ("seconds", "cpu_seconds", "finished")
    return lambda results: [
        {name: value for name, value in run.items() if name not in clocks} for run in results.runs()
    ]
