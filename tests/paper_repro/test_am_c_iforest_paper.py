import numpy as np
import pytest
from sklearn.metrics import auc, average_precision_score, f1_score, precision_recall_curve

from paper_repro import read_table
from paper_repro.am_c_iforest import protocols, published, tables, trials
from sciforest import StreamingAMCIForest


def test_metrics_agree_with_scikit_learn_when_scores_tie():
    rng = np.random.default_rng(0)
    y = (rng.random(200) < 0.1).astype(int)
    scores = np.round(rng.normal(2 * y))
    measured = trials.metrics(y, scores)
    assert measured["pr"] == pytest.approx(average_precision_score(y, scores))
    best = max(f1_score(y, scores >= cut) for cut in np.unique(scores))
    assert measured["best_f1"] == pytest.approx(best)


def test_a_shuffled_stream_returns_scores_in_the_rows_own_order():
    X, y = np.random.default_rng(0).normal(size=(400, 2)), np.zeros(400, int)
    X[-8:], y[-8:] = 30 * np.sign(X[-8:]), 1
    scores = protocols.shuffled_stream(StreamingAMCIForest(20, random_state=0), X, y, seed=0)
    assert np.isnan(scores).sum() == 100
    assert y[np.nanargmax(scores)] == 1


@pytest.mark.parametrize(("table", "metric"), [("table3", "roc"), ("table4", "pr")])
def test_the_tables_follow_from_the_committed_runs(table, metric):
    runs, rows = read_table("am_c_iforest", "runs"), read_table("am_c_iforest", table)
    for method in tables.COLUMNS:
        shown = [float(row[method].split()[0]) for row in rows if row["Source"] == "here"]
        assert shown == pytest.approx(tables.by_set(runs, metric, method), abs=0.00051)


def test_what_the_manual_infers_from_the_share_of_anomalies():
    def labels(per_10_000):
        return np.repeat([1, 0], [per_10_000, 10_000 - per_10_000])

    def area_of_a_constant(y):
        precision, recall, _ = precision_recall_curve(y, np.zeros(len(y)))
        return auc(recall, precision)

    def worst(y):
        return average_precision_score(y, np.arange(len(y)))

    cover, cardio = (published.AREAS["pr"][name] for name in ("Forest Cover", "Cardiotocography"))
    assert area_of_a_constant(labels(96)) == pytest.approx(cover["One-Class SVM"], abs=0.0005)
    assert area_of_a_constant(labels(260)) == pytest.approx(cardio["One-Class SVM"], abs=0.0005)
    assert sum(area < worst(labels(960)) for area in cardio.values()) == 3
    assert worst(labels(260)) < min(cardio.values())
