"""Figs. 1 to 7, drawn from the committed tables and the generators. The manual calls each."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes

from paper_repro import read_table
from paper_repro.sciforest import data
from paper_repro.sciforest.illustrations import BIN_ROWS, PROBES

STYLES = {"SCiForest": "C0o", "iForest": "C1s", "ORCA": "C2^", "LOF": "C4D"}


def _column(rows: list[dict[str, str]], name: str) -> np.ndarray:
    return np.array([float(row[name]) for row in rows])


def _scatter(ax: Axes, X: np.ndarray, y: np.ndarray) -> None:
    ax.scatter(*X[y == 0].T, 4, "0.6", linewidths=0, rasterized=True)
    ax.scatter(*X[y > 0].T, 9, "C3", linewidths=0, rasterized=True)
    ax.set_aspect("equal", "datalim")


def _curves(ax: Axes, table: str, panel: str) -> None:
    rows = [row for row in read_table("sciforest", table) if row["panel"] == panel]
    for detector, style in STYLES.items():
        if own := [row for row in rows if row["detector"] == detector]:
            x, auc, sd = (_column(own, name) for name in ("x", "auc", "sd"))
            ax.plot(x, auc, f"{style}-", ms=4, label=detector)
            ax.fill_between(x, auc - sd, np.minimum(1, auc + sd), color=style[:2], alpha=0.15, lw=0)
    ax.set_ylabel("AUC")


def _legend_above(ax: Axes) -> None:
    ax.figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=4)


def bursts() -> None:
    rows = read_table("sciforest", "figure1")
    starts = _column(rows, "first_row") / 1000
    attacks, identical = _column(rows, "attacks"), _column(rows, "identical")
    _, ax = plt.subplots(figsize=(7.5, 2.4))
    bars = {"width": BIN_ROWS / 1000, "align": "edge"}
    ax.bar(starts, attacks, color="C1", label="Other attacks", **bars)
    ax.bar(starts, identical, color="C3", label=f"{identical.sum():,.0f} identical attacks", **bars)
    for start, count in zip(starts, attacks, strict=True):
        if count >= 10:
            ax.text(start + BIN_ROWS / 2000, count, f"{count:,.0f}", ha="center", va="bottom")
    ax.set(xlabel="Row (thousands)", ylabel=f"Attacks in {BIN_ROWS:,} rows", ymargin=0.12)
    ax.legend(loc="upper left")


def four_kinds() -> None:
    X, y = data.four_kinds(0)
    _, ax = plt.subplots(figsize=(4.6, 3.8))
    _scatter(ax, X, y)
    for group, name in enumerate(data.GROUPS, start=1):
        ax.annotate(f"${name}$", X[y == group][0], (-16, -3), textcoords="offset points", size=11)
    ax.margins(0.1)


def split_points() -> None:
    rows = read_table("sciforest", "figure3")
    _, axes = plt.subplots(1, 3, figsize=(7.5, 2.3), sharex=True, sharey=True)
    for ax, case in zip(axes, data.PROJECTIONS, strict=True):
        values, y = data.projection(case, 0)
        bins = np.arange(-4, 7.5, 0.25)
        ax.hist([values[y == 0], values[y == 1]], bins, stacked=True, color=["0.6", "C3"])
        first, *others = _column([row for row in rows if row["case"] == case], "split")
        ax.axvline(first, color="k", linestyle="--", linewidth=1)
        ax.plot(others, np.full(len(others), 31), "k|")
        ax.set(title=case, xlabel="Projection $Y$")
    axes[0].set_ylabel("Rows")


def acceptable_range() -> None:
    [root] = read_table("sciforest", "figure4")
    w0, w1, p, v = (float(root[name]) for name in ("w0", "w1", "p", "v"))
    x0, x1 = np.meshgrid([-6, 14], [-6, 14])
    f = w0 * x0 + w1 * x1 - p
    _, ax = plt.subplots(figsize=(4.2, 4))
    ax.contourf(x0, x1, f, [-v, v], colors="C0", alpha=0.12)
    lines = ax.contour(x0, x1, f, [-v, 0, v], colors="k", linestyles=["--", "-", "--"])
    labels = {-v: "$f = -v$", 0: "$f = 0$", v: "$f = v$"}
    places = [(x, (level + p - w0 * x) / w1) for level, x in zip(labels, (5, -2, -2), strict=True)]
    ax.clabel(lines, fmt=labels, manual=places)
    _scatter(ax, *data.one_cluster(0))
    for name, x in PROBES.items():
        ax.plot(*x, "kx")
        ax.annotate(name, x, (5, 3), textcoords="offset points", weight="bold")
    ax.set_aspect("equal", "box")


def attributes() -> None:
    runs = read_table("sciforest", "runs")
    _, axes = plt.subplots(1, 2, figsize=(7.5, 3), sharey=True)
    for ax, name in zip(axes, ("dermatology", "annthyroid"), strict=True):
        _curves(ax, "figure5", name)
        for detector, style in list(STYLES.items())[1:]:
            own = [run for run in runs if (run["set"], run["detector"]) == (name, detector)]
            ax.axhline(_column(own, "auc").mean(), color=style[:2], ls="--", label=detector)
        ax.set(title=name, xlabel="Attributes in a hyperplane, $q$")
    _legend_above(ax)


def contamination() -> None:
    _, (one, ten, example) = plt.subplots(1, 3, figsize=(7.5, 3))
    for ax, panel, title in (one, "1", "(a) One cluster"), (ten, "10", "(b) Ten clusters"):
        _curves(ax, "figure6", panel)
        ax.set(title=title, xlabel="Contamination, $a$", ylim=(0.15, 1.02))
    _scatter(example, *data.contaminated(1, 0.1, 0))
    example.set_title("(c) One cluster, $a$ = 0.1")
    _legend_above(one)


def distance() -> None:
    _, axes = plt.subplots(2, 2, figsize=(7.5, 5.6))
    for (left, right), kind in zip(axes, ("clustered", "scattered"), strict=True):
        _curves(left, "figure7", kind)
        left.set(title=f"{kind.capitalize()} anomalies", xlabel="Distance factor", ylim=(0, 1.02))
        _scatter(right, *data.local_anomalies(kind, 1.5, 0))
        right.set_title("Distance factor 1.5")
    _legend_above(left)
