import csv
import statistics

import pytest
from click.testing import CliRunner

from paper_repro import read_table
from paper_repro.__main__ import main
from sciforest.study import Counts


def quick_run(tmp_path):
    return CliRunner().invoke(main, ["falcao", "--quick", "--work", str(tmp_path)])


def test_absent_files_are_all_listed(tmp_path, monkeypatch):
    monkeypatch.setenv("SCIFOREST_DATA", str(tmp_path))
    result = quick_run(tmp_path)
    assert result.exit_code == 1
    assert "needs 4 more file(s)" in result.stderr
    assert str(tmp_path / "intrusion" / "ADFA-LD.zip") in result.stderr


@pytest.mark.real_data
def test_a_quick_run_makes_every_committed_table(tmp_path):
    assert quick_run(tmp_path).exit_code == 0
    tables = list((tmp_path / "falcao/quick/results").glob("*.csv"))
    assert len(tables) == 13
    for path in tables:
        with path.open(encoding="utf-8", newline="") as file:
            assert next(csv.reader(file)) == list(read_table("falcao", path.stem)[0])


def test_table_3_follows_from_the_committed_runs():
    runs = read_table("falcao", "runs")
    assert len(runs) == 23 * (9 * 8 + 4 + 2)
    ours = [r for r in read_table("falcao", "table3_paper_convention") if r["Source"] == "here"]
    assert len(ours) == 15
    for row in ours:
        own = [run for run in runs if run["algorithm"] == row["Detector"]]
        counts = [Counts(*(int(run[name]) for name in Counts._fields)) for run in own]
        f1 = statistics.median(count.normal_as_positive().f_score() for count in counts)
        assert float(row["F1"].split()[0]) == pytest.approx(100 * f1, abs=0.051)
