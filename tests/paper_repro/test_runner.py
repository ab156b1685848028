import ast

import pytest

from paper_repro import Context, MissingData
from paper_repro.tables import ROOT

CALLS = []


def square(x):
    CALLS.append(x)
    return x * x


def paper(context, stop_at=None):
    rows = []
    for x in range(3):
        context.write_table("squares", rows)
        if x == stop_at:
            raise KeyboardInterrupt
        rows.append({"x": x, "third": context.step(square, x) / 3})
    context.write_table("squares", rows)


@pytest.fixture
def context(tmp_path):
    CALLS.clear()
    (tmp_path / "toy").mkdir()
    return lambda **options: Context("toy", work_root=tmp_path / "work", root=tmp_path, **options)


def test_a_stopped_run_writes_nothing_and_resumes(context, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        context().execute(lambda context: paper(context, stop_at=2))
    assert not (tmp_path / "toy/results").exists()
    context().execute(paper)
    assert CALLS == [0, 1, 2]
    results = tmp_path / "toy/results"
    assert (results / "squares.csv").read_text() == "x,third\n0,0\n1,0.333333\n2,1.33333\n"
    assert "resumed,True" in (results / "environment.csv").read_text()
    context().execute(paper, fresh=True)
    assert CALLS == [0, 1, 2] * 2


def test_a_quick_run_leaves_the_committed_tables_alone(context, tmp_path):
    context(quick=True).execute(paper)
    assert not (tmp_path / "toy/results").exists()
    assert (tmp_path / "work/toy/quick/results/squares.csv").exists()


def test_a_table_with_the_papers_figures_is_printed_before_the_run_ends(context, capsys):
    def stopped(context):
        context.write_table("runs", [{"seed": 0, "auc": 0.5}])
        context.write_table("table1", [{"Source": "paper", "AUC": None}, {"AUC": 1 / 3}])
        context.write_table("table2", iter([{"Rows, paper": 5, "Rows, here": 6}]))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        context().execute(stopped)
    assert capsys.readouterr().out == (
        "toy: table1\nSource  AUC\npaper\n        0.333333\n\n"
        "toy: table2\nRows, paper  Rows, here\n5            6\n\n"
    )


def test_absent_data_is_named(context, monkeypatch):
    monkeypatch.delenv("SCIFOREST_DATA", raising=False)
    with pytest.raises(MissingData, match=r"get a\.gz from its archive.*set SCIFOREST_DATA"):
        context().data("intrusion/a.gz", "its archive")


def test_reproductions_use_only_the_public_api():
    public = {"", "datasets", "detectors", "plot", "reference", "study"}
    for path in ROOT.rglob("*.py"):
        if "work" in path.relative_to(ROOT).parts:
            continue
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("sciforest"):
                module = node.module.removeprefix("sciforest").lstrip(".")
                assert module in public or module.startswith("reference."), f"{path}: {node.module}"
