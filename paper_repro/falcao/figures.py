"""Figs. 2 to 4, drawn from the committed tables. The manual calls each function."""

import matplotlib.pyplot as plt
import numpy as np

from paper_repro import read_table
from paper_repro.falcao.tables import HEADINGS

TITLES = {"attack": "Attacks as the positive class", "normal": "Normal rows as the positive class"}
MARKERS = "osD^vP"


def _rows(figure: int, positive: str) -> list[dict[str, str]]:
    rows = read_table("falcao", "figures")
    return [row for row in rows if (row["figure"], row["positive"]) == (str(figure), positive)]


def _percentages(rows: list[dict[str, str]], column: str) -> np.ndarray:
    return 100 * np.array([float(row[column]) for row in rows])


def _bars(figure: int, by: str, with_spread: bool) -> None:
    """Both panels list the groups by falling AUC, which does not depend on the convention."""
    metrics = ("auc", "precision", "recall", "accuracy", "f_score")
    canvas, axes = plt.subplots(2, figsize=(7.5, 5.4), sharex=True, layout="constrained")
    for ax, (positive, title) in zip(axes, TITLES.items(), strict=True):
        rows = _rows(figure, positive)
        for i, metric in enumerate(metrics):
            ax.bar(
                np.arange(len(rows)) + 0.16 * (i - 2),
                _percentages(rows, metric),
                0.16,
                yerr=_percentages(rows, f"{metric}_std") if with_spread else None,
                error_kw={"linewidth": 0.7},
                label=HEADINGS[metric],
            )
        ax.set(title=title, ylabel="Median (%)", ylim=(0, 105), xmargin=0.01)
    slant = {"rotation": 45, "ha": "right"} if len(rows) > 6 else {}
    ax.set_xticks(range(len(rows)), [row[by] for row in rows], **slant)
    canvas.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=5)


def by_family() -> None:
    _bars(2, "family", with_spread=True)


def by_attack() -> None:
    _bars(3, "attack", with_spread=False)


def recall_and_accuracy() -> None:
    _, axes = plt.subplots(2, 2, figsize=(7.5, 6.5), sharey=True, layout="constrained")
    for (left, right), by in zip(axes, ("category", "family"), strict=True):
        for ax, (positive, title) in zip((left, right), TITLES.items(), strict=True):
            rows = _rows(4, positive)
            for name, marker in zip(sorted({row[by] for row in rows}), MARKERS, strict=False):
                own = [row for row in rows if row[by] == name]
                points = _percentages(own, "recall"), _percentages(own, "accuracy")
                ax.scatter(*points, marker=marker, label=name, alpha=0.8)
            ax.set(title=title, xlabel="Median recall (%)")
        left.set_ylabel("Median accuracy (%)")
        right.legend(loc="center left", bbox_to_anchor=(1, 0.5), title=by.capitalize(), fontsize=8)
