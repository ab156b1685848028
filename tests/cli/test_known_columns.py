"""KDD Cup 99 and NSL-KDD files have no header, but their columns have names."""

from pathlib import Path

import numpy as np
import pytest

from sciforest.datasets import kdd


def records(*answers, protocol="tcp"):
    rng = np.random.default_rng(0)
    return [
        [
            i % 7,
            protocol,
            "http",
            "SF",
            *rng.integers(50, size=37),
            *(a[i % 9 == 0] for a in answers),
        ]
        for i in range(120)
    ]


LABEL, DIFFICULTY = ("normal", "smurf"), (21, 15)


@pytest.mark.parametrize("answers", [(), (LABEL,), (LABEL, DIFFICULTY)])
def test_the_columns_get_their_names_and_the_answers_are_left_out(run, save, answers):
    remarks = run("score", save(records(*answers)), "-o", "out.csv").stderr
    names = [*kdd.FEATURES, *["label", "difficulty"][: len(answers)]]
    assert Path("out.csv").read_text().startswith(",".join([*names, "anomaly_score"]))
    run("fit", "log.csv", "--model", "model.npz")
    assert "column1" not in remarks
    run("score", save(records()), "--model", "model.npz")  # It needs neither answer.


@pytest.mark.parametrize("label", ["label", "column42"])
def test_the_label_can_be_named(run, save, label):
    assert "AUC" in run("score", save(records(LABEL, DIFFICULTY)), "--label", label).output


def test_another_table_of_that_width_is_left_alone(run, save):
    assert "duration" not in run("score", save(records(LABEL, protocol="red"))).output


def test_a_model_of_numbered_columns_still_scores(run, save, monkeypatch):
    save(records(LABEL, DIFFICULTY))
    with monkeypatch.context() as patch:
        patch.setattr(kdd, "is_kdd", lambda _: False)
        run("fit", "log.csv", "--model", "model.npz")
        before = run("score", "log.csv", "--model", "model.npz", "-o", "-").stdout
    after = run("score", "log.csv", "--model", "model.npz", "-o", "-").stdout
    assert [line.split(",")[43] for line in after.splitlines()] == [
        line.split(",")[43] for line in before.splitlines()
    ]
