"""Figs. 2 to 4, drawn from the committed runs. The manual calls each function."""

import matplotlib.pyplot as plt
import numpy as np

from paper_repro import read_table
from paper_repro.am_c_iforest.published import F1, METHODS, SETS
from paper_repro.am_c_iforest.tables import COLUMNS, HEADINGS, by_set, printed
from paper_repro.am_c_iforest.trials import STREAMS

MARKERS = "osD^vP<>"
SHORT_NAMES = [name.replace("Cardiotocography", "Cardio").replace("Forest ", "") for name in SETS]


def radar() -> None:
    runs = read_table("am_c_iforest", "runs")
    angles = np.linspace(0, 2 * np.pi, len(SETS) + 1)
    canvas, axes = plt.subplots(2, 2, figsize=(7.5, 7.6), subplot_kw={"projection": "polar"})
    for (left, right), (metric, heading) in zip(axes, HEADINGS.items(), strict=True):
        for ax, source, lines in (
            (left, "paper", {method: printed(metric, method) for method in METHODS}),
            (right, "here", {method: by_set(runs, metric, method) for method in COLUMNS}),
        ):
            for (method, line), marker in zip(lines.items(), MARKERS, strict=False):
                ax.plot(angles, [*line, line[0]], marker=marker, ms=4, lw=1.2, label=method)
            ax.set(title=f"{heading}, {source}", ylim=(0, 1.03), yticks=(0.25, 0.5, 0.75))
            ax.set_xticks(angles[:-1], SHORT_NAMES)
            ax.tick_params("y", labelsize=7)
    canvas.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)


def f1_by_set() -> None:
    runs = read_table("am_c_iforest", "runs")
    titles = {"f1": "Threshold at Q3 + 1.5·IQR", "best_f1": "The best threshold, from the labels"}
    canvas, axes = plt.subplots(2, figsize=(7.5, 5.2), sharex=True)
    for ax, (metric, title) in zip(axes, titles.items(), strict=True):
        quoted = []
        for i, method in enumerate(COLUMNS):
            places = np.arange(len(SETS)) + 0.14 * (i - 2.5)
            ax.bar(places, by_set(runs, metric, method), 0.14, label=method)
            quoted += [(places[SETS.index(name)], f1) for name, f1 in F1.get(method, {}).items()]
        ax.scatter(*np.transpose(quoted), 24, "k", marker="x", label="Quoted in the paper")
        ax.set(title=title, ylabel="F1", ylim=(0, 1.03), xmargin=0.01)
    ax.set_xticks(range(len(SETS)), SHORT_NAMES)
    canvas.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)


def trade_offs() -> None:
    runs = read_table("am_c_iforest", "runs")
    canvas, (left, right) = plt.subplots(1, 2, figsize=(7.5, 3.9))
    for method, marker in zip((*COLUMNS, *STREAMS), MARKERS, strict=True):
        precision, recall, f1, seconds = (
            by_set(runs, metric, method) for metric in ("precision", "recall", "f1", "seconds")
        )
        left.scatter(recall.mean(), precision.mean(), 50, marker=marker, label=method)
        right.scatter(seconds.sum(), f1.mean(), 50, marker=marker)
    left.set(xlabel="Mean recall", ylabel="Mean precision", xlim=(0, 1), ylim=(0, None))
    right.set(xlabel="CPU seconds for all eight sets", ylabel="Mean F1", xlim=0, ylim=0)
    canvas.legend(loc="outside upper center", ncols=4)
