import csv
import gzip
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import sciforest
from sciforest import datasets
from sciforest.detectors import KNN
from sciforest.files import file_table
from sciforest.forests.paths import Paths
from sciforest.jobs import models
from sciforest.jobs.scoring import Scoring

ADDED = ["anomaly_score", "is_anomaly", *(f"anomaly_reason_{rank}" for rank in (1, 2, 3))]
ADDED += ["anomaly_reasons", "anomaly_p_value", "anomaly_group"]


def rows_of(path, **dialect):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def scores_of(path, **dialect):
    return [float(row[-8].replace(",", ".")) for row in rows_of(path, **dialect)[1:]]


def test_help_imports_nothing_heavy():
    code = "import sys, sciforest.cli; print(*{'numpy', 'duckdb', 'sklearn'} & set(sys.modules))"
    home = Path(sciforest.__file__).parent.parent
    assert subprocess.check_output([sys.executable, "-c", code], cwd=home).strip() == b""


def test_a_data_set_scores_as_in_python(run):
    X, y = datasets.load("wdbc")
    scores = sciforest.Blend(random_state=3).fit(X).anomaly_score(X)
    lines = run("score", "--dataset", "wdbc", "--seed", "3", "--top", "4").stdout.splitlines()
    assert f"AUC {roc_auc_score(y, scores):.4f}" in lines[1]
    assert f"average precision {average_precision_score(y, scores):.4f}" in lines[1]
    top = [[str(i + 1), f"{scores[i]:.4f}"] for i in np.argsort(-scores)[:4]]
    assert [line.split()[:2] for line in lines[5:]] == top


def test_the_top_row_and_its_reason(run, log, save):
    result = run("score", save(log))
    first = result.stdout.splitlines()[3]
    assert first.split()[:3:2] == ["1", "58"]
    assert log[58][1] in first
    assert re.search(r"load = 9000.5, usually 18\d\d to 21\d\d", first)
    assert "Left out: when (the row's timestamp)" in result.stderr
    assert "Using as categories: protocol" in result.stderr
    assert run("score", "-", stdin=Path("log.csv").read_bytes()).stdout == result.stdout


def test_output_keeps_every_cell(run, log, save):
    run("score", save(log), "--output", "out.csv", "--contamination", "5%")
    out = rows_of("out.csv")
    assert [row[:6] for row in out] == log
    assert out[0][6:] == ADDED
    assert out[58][7:9] == ["true", "load"]
    assert sum(row[7] == "true" for row in out) == 10
    assert all(
        (row[7] == "true") == bool(row[8]) == bool(row[11]) == bool(row[13]) for row in out[1:]
    )
    assert (out[58][11][:22], out[58][13]) == ("load = 9000.5, usually", "1")
    assert float(out[58][12]) == min(float(row[12]) for row in out[1:]) < 0.01
    piped = run("score", "log.csv", "--output", "-", "--contamination", "5%").stdout
    assert piped == Path("out.csv").read_text()


def test_output_keeps_semicolons_decimal_commas_and_totals(run, log, save):
    run("score", save(log), "-o", "clean.csv")
    rows = [[cell.replace(".", ",") for cell in row] for row in log]
    totals = ["Total", "", "", "1,5", "2", ""]
    run("score", save([*rows, totals], delimiter=";"), "-o", "out.csv")
    *out, last = rows_of("out.csv", delimiter=";")
    assert [row[:6] for row in out] == rows
    assert [row[6] for row in out] == [row[6].replace(".", ",") for row in rows_of("clean.csv")]
    assert last == totals + [""] * 8


def test_only_formulas_are_escaped(run, save):
    formulas = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =A1", "\tx", "-A1"]
    harmless = ["-1.50", "+7", "-1,5", "-3 %", "-", "007", 'a "b", c', " x\ny ", ""]
    cells = formulas + harmless
    rows = [["=x", "", "note", "note"], *([i % 3, i, cell, "a"] for i, cell in enumerate(cells))]
    rows[1][0] = 1000
    run("score", save(rows), "-o", "out.csv", "--columns", "=x", "--contamination", "0.05")
    header, *out = rows_of("out.csv")
    assert header[:4] == ["'=x", "", "note", "note"]
    assert [row[2] for row in out] == [f"'{cell}" for cell in formulas] + harmless
    assert out[0][-4:-2] == ["'=x", "'=x = 1000, usually 0 to 2"]


@pytest.mark.parametrize("is_total", [True, False])
def test_a_formula_among_numbers_is_escaped(run, save, is_total):
    rows = [["kind", "load"], *(["ab"[i % 2], -i / 8] for i in range(30))]
    rows.append(["Total" if is_total else "a", "=SUM(B2:B31)"])
    options = [] if is_total else ["--missing", "=SUM(B2:B31)"]
    lines = run("score", save(rows), "-o", "-", *options).stdout.splitlines()
    assert [line.split(",")[1] for line in lines[-2:]] == ["-3.625", "'=SUM(B2:B31)"]


def test_cells_cannot_steer_the_terminal(run, log, save):
    log[0][3] = "load\x1b]0;x\x07"
    assert "\x07" not in run("score", save(log)).output


def test_typed_outputs_change_no_cell(run, log, save):
    rows = [[*row, str(i) if i else "n"] for i, row in enumerate(log)]
    for name in ("out.csv", "out.parquet", "out.jsonl.gz"):
        run("score", save(rows), "-o", name)
    stored = duckdb.connect().execute("FROM 'out.parquet'").fetchall()
    lines = gzip.decompress(Path("out.jsonl.gz").read_bytes()).splitlines()
    assert [tuple(json.loads(line).values()) for line in lines] == stored
    assert stored[57][:7] == (*log[58], 58)
    assert [row[7] for row in stored] == scores_of("out.csv")


def test_json_objects_keep_their_text(run):
    lines = [f'{{"a": {i}.50, "b": {{"c": [1, "=x"]}}, "ok": true}}' for i in range(9)] + ["{ }"]
    Path("in.jsonl").write_text("\n".join(lines))
    run("score", "in.jsonl", "-o", "out.jsonl", "--method", "sciforest")
    for before, after in zip(lines, Path("out.jsonl").read_text().splitlines(), strict=True):
        assert after.startswith(before[:-1].rstrip())
        assert 0 < json.loads(after)["anomaly_score"] < 1


def test_scoring_an_output_again_ignores_and_keeps_the_first_results(run, log, save):
    run("score", save(log), "-o", "once.csv")
    run("score", "once.csv", "-o", "twice.csv")
    twice = rows_of("twice.csv")
    assert twice[0][6:] == ADDED + [f"{name}_2" for name in ADDED]
    assert all(row[6:14] == row[14:] for row in twice[1:])


def test_batches_and_threads_change_nothing(run, log, save, monkeypatch):
    monkeypatch.setattr(models, "_FIT_ROWS", range(50, 120))
    whole = run("score", save(log), "-o", "whole.csv", "--top", "30", "--jobs", "1")
    monkeypatch.setattr(file_table, "_PIECE_ROWS", 17)
    parts = run("score", "log.csv", "-o", "parts.csv", "--top", "30", "--jobs", "2")
    assert "a sample of 120 rows" in parts.stderr
    assert parts.stdout == whole.stdout
    assert rows_of("parts.csv") == rows_of("whole.csv")


@pytest.mark.parametrize("method", ["blend", "sciforest", "iforest"])
def test_a_model_reads_tomorrows_file(run, log, save, method):
    for i, row in enumerate(log):
        row.append(["007", "A1", "B2", "C3", "D4"][i % 5] if i else "gate")
    run("fit", save(log), "--model", "m.npz", "--method", method)
    run("score", "log.csv", "-o", "today.csv", "--method", method)
    # Only the rows whose gate is digits, in another order, spelling and dialect.
    rows = [["new", *(cell.upper().replace(".", ",") for cell in row[::-1])] for row in log[::5]]
    run("score", save(rows, "next.csv", delimiter=";"), "--model", "m.npz", "-o", "out.csv")
    assert scores_of("out.csv", delimiter=";") == scores_of("today.csv")[4::5]
    lacking = save([row[:3] for row in log], "lacking.csv")
    assert "no column 'load'" in run("score", lacking, "--model", "m.npz", fails=True).stderr


def test_a_model_fitted_to_an_array_takes_columns_in_order(run, save):
    X = np.random.default_rng(0).normal(size=(50, 2))
    forest = sciforest.IForest(random_state=0).fit(X)
    forest.save("m.npz")
    run("score", save([["a", "b"], *X.tolist()]), "--model", "m.npz", "-o", "out.csv")
    assert [float(row[2]) for row in rows_of("out.csv")[1:]] == forest.anomaly_score(X).tolist()
    assert "needs exactly" in run("score", save(X[:, :1]), "--model", "m.npz", fails=True).stderr


@pytest.mark.parametrize(
    ("normal", "anomaly", "options"),
    [("0.0", "1.0", []), ("normal.", "smurf.", []), ("1", "-1", ["--normal-label", "1"])],
)
def test_labels(run, log, save, normal, anomaly, options):
    marks = {0: "truth", 3: "", 58: anomaly}
    save([[*row, marks.get(i, normal)] for i, row in enumerate(log)])
    result = run("score", "log.csv", "--label", "truth", *options)
    assert "AUC 1.0000, average precision 1.0000 (1 of 199 labelled" in result.stdout
    assert "Left out: truth (the label)" in result.stderr
    if options:
        assert "--normal-label" in run("score", "log.csv", "--label", "truth", fails=True).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("score", "either FILE"),
        ("score log.csv -o ./log.csv", "it is an input"),
        ("score log.csv -o link.csv", "it is an input"),
        ("fit log.csv --model log.csv", "it is an input"),
        ("score log.csv -o out.xlsx", "end the name with"),
        ("score log.csv -o nowhere/out.csv", "folder does not exist"),
        ("score log.csv --contamination 5", "up to 0.5"),
        ("score log.csv --model log.csv --seed 1", "--seed is settled"),
        ("score log.csv --model log.csv --novelty", "--novelty is settled"),
        ("fit log.csv --model m.npz --novelty --method knn", "not of knn"),
        ("score --dataset nothing", "wdbc"),
    ],
)
def test_refusals(run, log, save, arguments, message):
    os.link(save(log), "link.csv")
    assert message in run(*arguments.split(), fails=True).stderr
    assert rows_of("log.csv") == log


def test_fit_replaces_a_model_but_no_other_file(run, log, save):
    np.savez("data.npz", X=np.eye(3))
    for path in "data.npz", save(log, "other.csv"):
        before = Path(path).read_bytes()
        assert "not a model" in run("fit", save(log), "--model", path, fails=True).stderr
        assert Path(path).read_bytes() == before
    for method in "hbos", "iforest":
        run("fit", "log.csv", "--model", "m.npz", "--method", method)
    assert "IForest flagged" in run("score", "log.csv", "--model", "m.npz").stdout


def test_a_late_error_leaves_the_old_output(run, log, save, monkeypatch):
    def results(scoring, rows):
        if rows.start > 100:
            raise ValueError("broken")
        return original(scoring, rows)

    original = Scoring._results
    monkeypatch.setattr(Scoring, "_results", results)
    monkeypatch.setattr(file_table, "_PIECE_ROWS", 17)
    Path("out.csv").write_text("old")
    assert "broken" in run("score", save(log), "-o", "out.csv", fails=True).stderr
    assert Path("out.csv").read_text() == "old"
    assert sorted(os.listdir()) == ["log.csv", "out.csv"]


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["anomaly-free", "valve1-0", "valve2-0"])
def test_pump_recordings_work_as_they_are(run, name):
    path = Path(os.environ["SCIFOREST_DATA"], "streams", f"skab-{name}.csv")
    run("score", str(path), "-o", "out.csv", "--no-context")
    before = rows_of(path, delimiter=";")
    assert [row[:-8] for row in rows_of("out.csv", delimiter=";")] == before
    X = np.array([row[1:9] for row in before[1:]], float)
    scores = sciforest.Blend(random_state=0).fit(X).anomaly_score(X)
    assert scores_of("out.csv", delimiter=";") == scores.tolist()


@pytest.mark.parametrize("budget", [None, 40])
def test_no_fitted_row_is_its_own_neighbour(run, save, monkeypatch, budget):
    monkeypatch.setattr(file_table, "_PIECE_ROWS", 17)
    monkeypatch.setattr(KNN, "row_budget", budget)
    monkeypatch.setattr(models, "make_method", lambda *_, **__: KNN(1, scale=False))
    x = np.random.default_rng(0).normal(size=100)
    result = run("score", save([["x"], *x[:, None].tolist()]), "-o", "out.csv")
    run("fit", "log.csv", "--model", "m.npz")
    scorer = sciforest.load("m.npz").model_.scorer
    fitted = scorer.measure.index.points.ravel() + scorer.scaling.centre
    assert len(fitted) == (budget or 100)
    assert (f"sample of {budget} rows, since KNN is slow" in result.stderr) == bool(budget)
    nearest = [min(d for d in np.abs(fitted - value) if d > 1e-12) for value in x]
    assert [float(row[1]) for row in rows_of("out.csv")[1:]] == pytest.approx(nearest)
    assert "without --model" in run("score", "log.csv", "--model", "m.npz").stdout


@pytest.mark.parametrize("method", ["knn", "lof", "fastabod"])
def test_a_neighbour_method_says_when_it_is_given_its_own_rows(run, save, method):
    today, tomorrow = np.random.default_rng(0).poisson(4, (2, 400, 3)).tolist()
    fitted = run("fit", save([["a", "b", "c"], *today]), "--model", "m.npz", "--method", method)
    assert "m.npz holds training rows" in fitted.stderr
    for rows, is_own in (today[::-1], True), (today[:200], True), (tomorrow, False):
        result = run("score", save([["a", "b", "c"], *rows]), "--model", "m.npz", "-o", "out.csv")
        assert (f"--method {method} and without --model" in result.stdout) == is_own


def test_only_a_model_that_holds_rows_says_so(run, log, save):
    assert "holds training" not in run("fit", save(log), "--model", "m.npz").stderr
    assert "holds training" in run("fit", "log.csv", "--model", "m.npz", "--novelty").stderr
    assert sciforest.load("m.npz").novelty
    assert "--novelty and without --model" in run("score", "log.csv", "--model", "m.npz").stdout


def test_a_saved_model_takes_another_share_without_refitting(run, save):
    today, tomorrow = np.random.default_rng(0).normal(size=(2, 2000, 3)).tolist()
    run("fit", save([[*"abc"], *today]), "--model", "m.npz")
    save([[*"abc"], *tomorrow])
    result = run("score", "log.csv", "--model", "m.npz", "--contamination", "20%", "-o", "out.csv")
    out = rows_of("out.csv")[1:]
    assert all((row[4] == "true") == (float(row[-2]) < 0.2) for row in out)
    assert sum(row[4] == "true" for row in out) == pytest.approx(400, abs=70)
    assert "moved" not in result.stdout


@pytest.mark.parametrize("fit_rows", [120, 1000])
def test_a_forest_scores_each_row_once(run, log, save, monkeypatch, fit_rows):
    monkeypatch.setattr(models, "_FIT_ROWS", range(50, fit_rows))
    counts, score = [], Paths.score

    def counted(scorer, rows, backend):
        counts.append(len(rows.X))
        return score(scorer, rows, backend)

    monkeypatch.setattr(Paths, "score", counted)
    run("fit", save(log), "--method", "sciforest", "--model", "m.npz")
    for_calibration = sum(counts)
    run("score", "log.csv", "--method", "sciforest")
    assert sum(counts) == 2 * for_calibration + 200


def test_a_neighbour_method_flags_the_share_asked_for(run, log, save):
    result = run("score", save(log), "--method", "knn", "--contamination", "10%")
    assert "KNN flagged 20 of 200 rows" in result.stdout
