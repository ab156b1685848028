import csv
from pathlib import Path

import numpy as np
import pytest
from onnxruntime import InferenceSession

import sciforest


def scored(run):
    run("score", "log.csv", "--model", "m.npz", "-o", "out.csv")
    return list(csv.DictReader(Path("out.csv").read_text().splitlines()))


@pytest.mark.parametrize("options", [["--label", "real"], ["--dismiss", "1"]])
def test_tomorrows_score_heeds_a_verdict(run, log, save, options):
    run("fit", save(log), "--model", "m.npz")
    rows = scored(run)
    assert (rows[57]["is_anomaly"], rows[3]["is_anomaly"]) == ("true", "false")
    verdicts = {57: "No", 3: "yes"}
    table = [[*row.values(), verdicts.get(i, "")] for i, row in enumerate(rows)]
    save([[*rows[0], "real"], *table], "judged.csv", delimiter=";")
    assert "now holds those rows" in run("teach", "judged.csv", "--model", "m.npz", *options).stderr
    rows = scored(run)
    assert rows[57]["is_anomaly"] == "false"
    assert (rows[3]["is_anomaly"] == "true") == ("--label" in options)


def test_a_refused_lesson_leaves_the_model(run, log, save):
    run("fit", save(log), "--model", "m.npz")
    before = scored(run), Path("m.npz").read_bytes()
    result = run("teach", "out.csv", "--model", "m.npz", "--dismiss", "99", fails=True)
    assert (
        "is no verdict"
        in run("teach", "log.csv", "--model", "m.npz", "--label", "when", fails=True).stderr
    )
    assert "no row in group 99" in result.stderr and Path("m.npz").read_bytes() == before[1]


def test_export(run, log, save):
    run("fit", save(log), "--model", "m.npz", "--method", "iforest", "--columns", "load,drift")
    run("export", "--model", "m.npz", "-o", "m.onnx")
    (score,), (is_anomaly,) = InferenceSession("m.onnx").run(None, {"X": np.array([[9e3, 5]])})
    own = sciforest.load("m.npz").anomaly_score({"load": [9e3], "drift": [5]})
    assert is_anomaly and score == pytest.approx(own[0], abs=1e-9)
