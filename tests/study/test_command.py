import csv
import sys
from pathlib import Path

import numpy as np
import pytest

from sciforest import study

FAST = "--method", "iforest", "--grid", "max_samples=32,64", "--grid", "n_estimators=20"


@pytest.fixture
def table(data):
    """`kind` names each anomaly, `bad` repeats it, and the last row has no label."""
    X, y = data
    kinds = [["=scan", "Flood"][i % 2] if bad else "normal" for i, bad in enumerate(y)]
    kinds[-1] = ""
    with open("t.csv", "w", newline="") as file:
        rows = zip(*X.T, ["tcp", "udp"] * 150, kinds, y * 7, strict=True)
        csv.writer(file).writerows([["a", "b", "c", "protocol", "kind", "bad"], *rows])
    return "t.csv"


def test_a_table_is_ranked_without_its_label_columns(compare, table):
    first = compare(table, "--label", "kind", *FAST, "--sensitivity")
    assert "Using as numbers: a, b, c\n" in first.stderr
    assert "Left out: bad (gives the label away" in first.stderr
    assert "1 row without a label" in first.stderr
    header, best, *_ = first.stdout.splitlines()
    assert header.split()[:3] == ["algorithm", "runs", "AUC"]
    assert best.split()[:2] == ["IForest", "2"]
    assert float(best.split()[2]) > 0.95
    assert "Flag nothing" in first.stdout

    again = compare(table, "--label", "kind", *FAST, "--sensitivity")
    assert "4 runs in sciforest-study.db, of which 4 were there before" in again.stderr
    assert again.stdout == first.stdout


OWN_MODULE = """
import numpy as np

class Distance:
    def fit(self, X):
        return self

    def anomaly_score(self, X):
        return np.linalg.norm(X, axis=1)

class IForest(Distance):
    def anomaly_score(self, X):
        return -super().anomaly_score(X)
"""


@pytest.fixture
def own_module(monkeypatch):
    Path("Mine.py").write_text(OWN_MODULE)
    Path("unfinished.py").write_text("def")
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder not in ("", ".")])
    yield
    sys.modules.pop("Mine", None)


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_own_detectors_are_ranked_under_their_own_names(compare, table, own_module, jobs):
    methods = "--method", "Mine:Distance, Mine:IForest,sklearn.ensemble:IsolationForest"
    result = compare(table, "--label", "kind", *FAST, *methods, "--jobs", jobs, "-o", "-")
    aucs = {}
    for run in csv.DictReader(result.stdout.splitlines()):
        aucs.setdefault(run["algorithm"], []).append(float(run["auc"]))
    assert (aucs["Mine:Distance"], aucs["Mine:IForest"]) == ([1], [0])
    for name in "IForest", "sklearn.ensemble:IsolationForest":
        assert len(aucs[name]) == 2 and min(aucs[name]) > 0.9


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent:Distance", "No module named 'absent'"),
        ("Mine:Absent", "has no attribute 'Absent'"),
        ("Mine:", "not callable"),
        ("unfinished:Distance", "SyntaxError"),
        ("collections:Counter", "expected a detector"),
        ("sklearn.pipeline:Pipeline", "required positional argument"),
    ],
)
def test_an_unusable_own_detector_is_explained(compare, table, own_module, name, cause):
    result = compare(table, "--label", "kind", "--method", name, fails=True)
    assert f"cannot use {name}: " in result.stderr and cause in result.stderr
    assert not Path("sciforest-study.db").exists()


def test_subsets_per_attack_are_exported(compare, table):
    result = compare(table, "--label", "kind", "--per-attack", "--by", "attack", *FAST, "-o", "-")
    runs = list(csv.DictReader(result.stdout.splitlines()))
    assert {(run["attack"], run["rows"]) for run in runs} == {("'=scan", "292"), ("flood", "291")}


def test_intrusion_files_need_no_options(compare):
    numbers = np.random.default_rng(0).random((60, 37)).round(2).astype(str)
    labels = ["normal"] * 50 + ["smurf"] * 6 + ["satan"] * 4
    lines = [f"0,tcp,http,SF,{','.join(n)},{y},21\n" for n, y in zip(numbers, labels, strict=True)]
    for name in "a.txt", "b.txt":
        Path(name).write_text("".join(lines))
    Path("quiet.txt").write_text("".join(lines[:50]))
    result = compare("a.txt", "b.txt", "quiet.txt", *FAST, "--by", "category", "--max-rows", "55")
    assert "60 rows of NSL-KDD from a.txt: DoS 6, Probe 4" in result.stderr
    assert "Left out quiet.txt" in result.stderr
    assert "Communication - Active*" in result.stdout
    assert "Communication - Passive " in result.stdout
    names = {run["dataset"] for run in study.load_results("sciforest-study.db").runs()}
    assert names == {"NSL-KDD (a.txt)", "NSL-KDD (b.txt)"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "name its labels with --label"),
        ("--ignore a", "--ignore needs --label"),
        ("--label nope", "no column 'nope'"),
        ("--label kind --method forest", "'forest' is not one of"),
        ("--label kind --grid depth=3", "has a parameter 'depth'"),
        ("--label kind --grid max_samples=0", "every detector failed"),
        ("--label kind --store t.csv", "it is an input"),
        ("--label kind -o t.csv", "it is an input"),
        ("--label kind -o s.csv --store s.csv", "name the same file"),
        ("--label kind --jobs 0", "give 1 or more"),
    ],
)
def test_mistakes_are_named(compare, table, arguments, message):
    before = Path(table).read_bytes()
    assert message in compare(table, "--method", "iforest", *arguments.split(), fails=True).stderr
    assert Path(table).read_bytes() == before
