import csv
import statistics

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from paper_repro import read_table
from paper_repro.__main__ import main
from paper_repro.measuring import sample_rows
from paper_repro.sciforest import annthyroid, benchmarks, data, published
from paper_repro.sciforest.trials import Run
from paper_repro.tables import ROOT


def committed_runs():
    runs = {name: {label: [] for label in published.DETECTORS} for name in published.SETS}
    for row in read_table("sciforest", "runs"):
        run = Run(int(row["seed"]), int(row["rows"]), float(row["auc"]), float(row["seconds"]))
        runs[row["set"]][row["detector"]].append(run)
    return runs


def test_absent_data_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIFOREST_DATA", str(tmp_path))
    result = CliRunner().invoke(main, ["sciforest", "--quick", "--work", str(tmp_path)])
    assert result.exit_code == 1
    assert str(tmp_path / "tabular" / "dermatology.data") in result.stderr


@pytest.mark.real_data
@pytest.mark.parametrize("paper", ["sciforest", "am_c_iforest"])
def test_a_quick_run_makes_every_committed_table_and_changes_none(paper, tmp_path):
    committed = {path: path.read_bytes() for path in (ROOT / paper / "results").glob("*.csv")}
    assert CliRunner().invoke(main, [paper, "--quick", "--work", str(tmp_path)]).exit_code == 0
    made = list((tmp_path / paper / "quick/results").glob("*.csv"))
    assert {path.name for path in made} == {path.name for path in committed}
    for path in made:
        with path.open(encoding="utf-8", newline="") as file:
            assert next(csv.reader(file)) == list(read_table(paper, path.stem)[0])
    assert committed == {path: path.read_bytes() for path in committed}


@pytest.mark.parametrize("table", [1, 3])
def test_the_auc_tables_follow_from_the_committed_runs(table):
    runs, ours = committed_runs(), read_table("sciforest", f"table{table}")[1::2]
    for name, row in zip(published.TABLES[table], ours, strict=True):
        assert [run.seed for run in runs[name]["SCiForest"]] == list(range(10))
        for label, own in runs[name].items():
            mean = statistics.mean(run.auc for run in own)
            assert float(row[label].split()[0]) == pytest.approx(mean, abs=0.00051)


def test_the_t_test_is_paired_and_one_sided():
    # The printed leads over iForest are 0, .07, .07 and .11: t = 2.73 on 3 degrees of freedom.
    against_iforest = next(benchmarks.t_tests(committed_runs()))
    assert against_iforest["p, its printed means"] == "0.036"


@pytest.mark.parametrize("n_ranked", [1, 5, 8, 12])
def test_orcas_ceiling_is_the_auc_of_a_perfect_partial_ranking(n_ranked):
    y = np.repeat([1, 0], [8, 32])
    scores = np.maximum(n_ranked - np.arange(len(y)), 0)
    assert benchmarks.highest_auc(y, n_ranked) == pytest.approx(roc_auc_score(y, scores))


@pytest.mark.real_data
def test_the_papers_row_numbers_lead_to_its_z_scores():
    X, _ = annthyroid.in_papers_order()
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    for row, printed in published.Z_SCORES.items():
        assert Z[row - 1] == pytest.approx(printed, abs=0.055)


def test_the_made_up_data_is_as_the_paper_describes():
    assert np.bincount(data.four_kinds(0)[1])[1:].tolist() == [12, 12, 12, 1, 1]
    for a in 2**-12, 0.05, 0.3:
        assert (data.contaminated(10, a, 0)[1] == 0).sum() == 4096
    for kind in "clustered", "scattered":
        X, y = data.local_anomalies(kind, 1.5, 0)
        assert np.linalg.norm(X[y == 1], axis=1) == pytest.approx([1.5] * 12, abs=0.1)


def test_a_sample_keeps_the_share_of_anomalies_and_the_order():
    y = (np.arange(1000) % 10 == 0).astype(int)
    rows = sample_rows(y, 200, seed=0)
    assert (len(rows), y[rows].sum()) == (200, 20)
    assert (np.diff(rows) > 0).all()
    assert y[sample_rows(y, 5, seed=0)].sum() == 2
