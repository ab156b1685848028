import csv
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from sklearn.base import BaseEstimator
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import sciforest
from sciforest import IForest, study
from sciforest.study import Contender


def test_only_an_identical_run_is_reused(data, measured):
    X, y = data

    def is_reused(X=X, y=y, detector=None, **options):
        results = study.run(study.Subset(X, y), [detector or IForest(5)], store="s.db", **options)
        assert measured(study.load_results("s.db")) == measured(results)
        return results.n_reused == len(results)

    assert not is_reused()
    assert is_reused(X.copy(order="F"), y.astype(int))
    assert not is_reused(y=y[::-1])
    assert not is_reused(seed=1)
    assert not is_reused(max_rows=100)
    assert not is_reused(detector=IForest(6))
    for transform in lambda X: X + 1, lambda X: X + 2:
        assert not is_reused(detector=make_pipeline(FunctionTransformer(transform), IForest(5)))
    for words in ["a", "b"], ["a", "c"], ["a", "a"]:
        assert not is_reused({"x": X[:, 0], "word": words * 150})
    assert is_reused()
    X[-1, -1] += 1e-9
    assert not is_reused()
    assert len(study.load_results("s.db", every_study=True)) > 20


def test_editing_a_detectors_code_runs_it_again(subset):
    def auc(sign):
        namespace = {"BaseEstimator": BaseEstimator, "__name__": "notebook"}
        exec(f"class D(BaseEstimator):\n fit_score = fit = lambda s, X: {sign}X.var(1)", namespace)
        return study.run(subset, [namespace["D"]()], store="s.db").runs()[0]["auc"]

    assert auc("-") < 0.5 < auc("+")


def test_editing_this_package_runs_its_detectors_again():
    shutil.copytree(Path(sciforest.__file__).parent, "sciforest")
    code = """
from sciforest import IForest, study
subset = study.Subset([[0], [1], [2], [9]], [0, 0, 0, 1])
print(study.run(subset, IForest(5), store="s.db").n_reused)
"""

    def n_reused():
        return int(subprocess.check_output([sys.executable, "-c", code]))

    assert (n_reused(), n_reused()) == (0, 3)
    with open("sciforest/forests/iforest.py", "a") as file:
        file.write("EDITED = True\n")
    assert n_reused() == 0


def test_a_format_1_store_opens():
    shutil.copy(Path(__file__).with_name("format-1.db"), "kept.db")
    run = study.load_results("kept.db").runs()[0]
    assert (run["dataset"], run["algorithm"], run["setting"]) == (
        "wdbc",
        "IForest",
        "max_samples=64",
    )
    assert (run["rows"], run["tp"] + run["fn"], run["seed"]) == (377, 20, 0)
    assert run["auc"] == pytest.approx(0.95644258)


def test_other_files_are_refused_and_left_alone(subset):
    Path("notes.txt").write_text("not a database, though long enough to hold a header\n" * 9)
    study.run(subset, [IForest(5)], store="newer.db")
    for name, sql in ("other.db", "CREATE TABLE t (x)"), ("newer.db", "PRAGMA user_version = 2"):
        with closing(sqlite3.connect(name)) as db:
            db.execute(sql)
    for name, cause in ("notes.txt", "not a"), ("other.db", "not a"), ("newer.db", "format 2"):
        before = Path(name).read_bytes()
        with pytest.raises(ValueError, match=cause):
            study.run(subset, [IForest(5)], store=name)
        assert Path(name).read_bytes() == before
    with pytest.raises(FileNotFoundError):
        study.load_results("absent.db")


def test_export_keeps_every_digit_and_runs_no_formula(data):
    contender = Contender(IForest(5), {"max_samples": [16, 0]}, name="@SUM(A1)")
    results = study.run(study.Subset(*data, dataset="=1+1", attack='a,"b"\nc'), [contender])
    results.export("runs.csv")
    with open("runs.csv", newline="") as file:
        good, failed, *_ = csv.DictReader(file)
    assert list(good) == list(results.runs()[0])
    assert (good["dataset"], good["algorithm"], good["attack"]) == (
        "'=1+1",
        "'@SUM(A1)",
        'a,"b"\nc',
    )
    assert float(good["threshold"]) == results.runs()[0]["threshold"]
    assert (good["error"], failed["auc"], good["subsampled"]) == ("", "", "false")
    assert "max_samples" in failed["error"]
