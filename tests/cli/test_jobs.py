"""What the commands do, called without a command line."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import sciforest
from sciforest.core.metrics import ranking_metrics
from sciforest.files.options import ColumnOptions
from sciforest.jobs.compare import compare
from sciforest.jobs.fit import fit
from sciforest.jobs.options import Input, StreamOptions
from sciforest.jobs.score import score
from sciforest.jobs.stream import StreamPlan, stream

TRUTH = ColumnOptions(label="truth")


@pytest.fixture
def labelled(log, save):
    return save([[*row, int(i == 58) if i else "truth"] for i, row in enumerate(log)])


def test_fit_and_score_return_data_and_print_nothing(labelled, capfd):
    remarks, source = [], Input(labelled, choosing=TRUTH)
    model = fit(source, "m.npz")
    summary, accuracy = score(source, model="m.npz", top=2, say=remarks.append)
    assert (summary.detector, summary.threshold, summary.n_rows) == ("Blend", model.threshold, 200)
    first, _ = summary.top_rows
    assert (first.row, first.blamed[0], first.reasons[0][:13]) == (57, "load", "load = 9000.5")
    assert accuracy == (1, 1, 1, 200)
    assert "Using as categories: protocol" in remarks
    assert score(source, top=2) == (summary, accuracy)
    assert capfd.readouterr() == ("", "")


def test_stream_and_compare_return_data_and_print_nothing(labelled, capfd):
    plan = StreamPlan(labelled, "out.csv", streaming=StreamOptions(warm_up=40), choosing=TRUTH)
    tally = stream(plan)
    assert (tally.rows, tally.scored, tally.accuracy.n_labelled) == (200, 160, 160)
    assert tally.flagged == Path("out.csv").read_text().count(",true,")
    results = compare([Input(labelled, choosing=TRUTH)], store="s.db", methods=["hbos"])
    assert "HBOS" in [row["algorithm"] for row in results.summary()]
    assert capfd.readouterr() == ("", "")


def test_a_job_guards_its_files_as_the_command_does(labelled):
    with pytest.raises(ValueError, match="it is an input"):
        score(Input(labelled), output=labelled)
    with pytest.raises(ValueError, match="name the same file"):
        stream(StreamPlan(labelled, "out.csv", checkpoint="./out.csv"))


def test_the_default_detectors_need_no_slow_import(labelled):
    commands = [
        "score log.csv --label truth -o out.csv --top 3",
        "fit log.csv --model m.npz",
        "score log.csv --model m.npz --report report.html",
        *["stream log.csv --label truth --warm-up 40 -o s.csv --checkpoint s.npz"] * 2,
        "score log.csv --model s.npz",
    ]
    code = f"""
import sys
from sciforest.cli import main
for command in {commands}:
    main(command.split(), standalone_mode=False)
    slow = {{"sklearn", "scipy", "joblib", "pandas", "tqdm"}} & set(sys.modules)
    assert not slow, (command, slow)
"""
    home = {"PYTHONPATH": str(Path(sciforest.__file__).parent.parent)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | home, check=True)


@pytest.mark.parametrize("weighted", [False, True])
def test_ranking_metrics_with_ties(weighted):
    rng = np.random.default_rng(0)
    y = rng.random(300) < 0.2
    scores = (rng.normal(size=300) + y).round(1)
    counts = rng.integers(1, 9, 300) if weighted else None
    metrics = roc_auc_score, average_precision_score
    expected = [metric(y, scores, sample_weight=counts) for metric in metrics]
    assert ranking_metrics(y, scores, counts) == pytest.approx(expected, rel=1e-12)
