import importlib
import sys

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

from sciforest import IForest, SCiForest, plot
from sciforest.core.score_axis import ScoreAxis

matplotlib.use("agg")
NORMAL = np.random.default_rng(0).normal(size=500)
SCALES = {
    "bounded": 0.5 + NORMAL / 20,
    "heavy tail": np.exp(NORMAL**3),
    "negative": -np.exp(4 * NORMAL),
    "mostly tied": np.where(NORMAL > 1, np.exp(NORMAL**3), 0),
    "near one": 1 + np.exp(3 * NORMAL) * 1e-7,
    "infinite": np.append(NORMAL, np.inf),
    "huge": np.append(NORMAL, 1e300),
    "constant": np.full(9, 3.0),
}


@pytest.fixture(autouse=True)
def _figures_draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).draw_without_rendering()
    plt.close("all")


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", SCALES)
def test_distribution_counts_every_row(scale):
    scores = SCALES[scale]
    threshold = np.quantile(scores, 0.9, method="nearest")
    ax = plot.score_distribution(scores, threshold)
    drawn = [patch.get_data().values.sum() for patch in ax.patches]
    assert drawn == [n for n in ((scores <= threshold).sum(), (scores > threshold).sum()) if n]
    axis = ScoreAxis.covering(scores)
    assert len(set(axis.ticks())) >= 3
    assert axis.low <= min(axis.ticks()) < max(axis.ticks()) <= axis.high


def test_a_long_tail_does_not_squeeze_the_rest_into_one_bin():
    scores = np.append(NORMAL, 1e6)
    assert ScoreAxis.covering(scores).histogram(scores, 60).max() < len(scores) / 4
    assert ScoreAxis.covering(NORMAL).scale is None


def test_the_surface_outlines_the_threshold():
    frame = pd.DataFrame({"$a^$": NORMAL[:250], "b": 100 + 10 * NORMAL[250:]})
    forest = SCiForest(random_state=0).fit(frame)
    ax = plot.score_surface(forest, frame[["b", "$a^$"]], resolution=80)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("$a^$", "b")
    _, outline, points = ax.collections
    np.testing.assert_array_equal(points.get_offsets(), frame)
    on_line = pd.DataFrame(outline.get_paths()[0].vertices, columns=frame.columns)
    assert np.median(abs(forest.decision_function(on_line))) < 0.02
    X = NORMAL[:300].reshape(-1, 3)
    with pytest.raises(ValueError, match="two columns of numbers"):
        plot.score_surface(IForest().fit(X), X)


def test_explanation_shows_the_rows_values_and_shares():
    frame = pd.DataFrame({"x": NORMAL, "$_$": NORMAL[::-1], "kind": ["a", "b"] * 250})
    forest = SCiForest(random_state=0).fit(frame)
    frame.loc[7, "$_$"] = 40
    ax = plot.explanation(forest, frame.iloc[:, ::-1], 7)
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[0] == "$_$ = 40"
    assert "kind = b" in labels
    assert [bar.get_width() for bar in ax.patches] == sorted(forest.explain(frame)[7])[::-1]
    with pytest.raises(IndexError, match="500 row"):
        plot.explanation(forest, frame, 500)


def test_curves_agree_with_scikit_learn():
    y, scores = NORMAL > 1, (NORMAL + NORMAL[::-1]).round(1)
    ax = plot.roc(y, scores, label="one")
    plot.roc(y, np.where(y, np.inf, 0), ax=ax)
    assert legend(ax) == [f"one: AUC {roc_auc_score(y, scores):.3f}", "AUC 1.000"]
    recall, precision = plot.precision_recall(y, scores).lines[-1].get_data()
    assert -np.diff(recall) @ precision[:-1] == pytest.approx(average_precision_score(y, scores))
    with pytest.raises(ValueError, match="y == -1"):
        plot.roc(np.where(y, -1, 1), scores)


def test_without_matplotlib_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    monkeypatch.delitem(sys.modules, "sciforest.plot")
    with pytest.raises(ModuleNotFoundError, match=r"pip install .sciforest\[plot\]"):
        importlib.import_module("sciforest.plot")
