"""Figures of scores, explanations and accuracy. They need the `plot` extra.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from typing import Any

import numpy as np
from sklearn import metrics

from sciforest.core.score_axis import ScoreAxis, tick_label
from sciforest.data.context import place_of, seconds
from sciforest.data.frames import as_table
from sciforest.data.table import Table, Text, spread_rows
from sciforest.series import Alerts
from sciforest.series.trace import Trace

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.colors import FuncNorm
    from matplotlib.dates import ConciseDateFormatter
    from matplotlib.ticker import NullLocator, PercentFormatter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'sciforest.plot needs matplotlib. Install it with: pip install "sciforest[plot]"',
        name="matplotlib",
    ) from error

__all__ = [
    "explanation",
    "precision_recall",
    "roc",
    "score_distribution",
    "score_surface",
    "series",
]

_NORMAL, _FLAGGED = "#6f8cad", "#c8452c"
_MOST_POINTS = 5000


def score_distribution(
    scores: Any, threshold: float | None = None, *, bins: int = 60, ax: Axes | None = None
) -> Axes:
    """A histogram of anomaly scores, with those above `threshold` set apart.

    Counts are on a logarithmic scale, and a long tail of scores is compressed.
    """
    scores = _checked_scores(scores)
    cut = np.inf if threshold is None else threshold
    axis = ScoreAxis.covering(scores, cut)
    ax = _axes(ax)
    edges = axis.edges(bins)
    for name, colour, side, side_edges in (
        ("normal", _NORMAL, scores[scores <= cut], np.minimum(edges, cut)),
        ("flagged", _FLAGGED, scores[scores > cut], np.maximum(edges, cut)),
    ):
        if len(side):
            label = f"{len(side):,} {name}"
            ax.stairs(axis.histogram(side, bins), side_edges, fill=True, color=colour, label=label)
    if threshold is not None:
        ax.axvline(threshold, color="black", linestyle="--", label=f"threshold {threshold:.4g}")
        ax.legend()
    if axis.scale:
        ax.set_xscale("function", functions=(axis.forward, axis.inverse))
        ax.set_xticks(axis.ticks(), map(tick_label, axis.ticks()))
        ax.set_xlim(axis.low, axis.high)
    ax.set(xlabel=axis.title, ylabel="rows", yscale="log", ylim=(0.5, None))
    return ax


def score_surface(detector: Any, X: Any, *, resolution: int = 200, ax: Axes | None = None) -> Axes:
    """The scores of a detector fitted to two numeric columns, all around the rows of X.

    A line marks the threshold. At most 5,000 of the rows are drawn.
    """
    table = detector.fitted().source(X).table
    if detector.feature_kinds_ != ("number", "number"):
        raise ValueError(
            "score_surface needs a detector fitted to two columns of numbers, not to "
            f"{detector.n_features_in_} of kind {', '.join(sorted(set(detector.feature_kinds_)))}"
        )
    points = np.column_stack([table.column(0), table.column(1)]).astype(float)
    points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        raise ValueError("score_surface needs at least one row without a gap")
    margins = np.where(np.ptp(points, axis=0) > 0, 0.15 * np.ptp(points, axis=0), 1)
    xs, ys = np.linspace(points.min(axis=0) - margins, points.max(axis=0) + margins, resolution).T
    grid = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
    names = getattr(detector, "feature_names_in_", None)
    scores = detector.anomaly_score(
        grid if names is None else dict(zip(names, grid.T, strict=True))
    )
    threshold = detector.threshold_
    axis = ScoreAxis.covering(scores, threshold)
    surface = np.clip(scores, axis.low, axis.high).reshape(resolution, resolution)

    ax = _axes(ax)
    norm = FuncNorm((axis.forward, axis.inverse), axis.low, axis.high)
    shades = ax.contourf(xs, ys, surface, axis.edges(20), norm=norm, cmap="YlOrBr", alpha=0.6)
    bar = ax.figure.colorbar(shades, ax=ax, label=axis.title)
    bar.set_ticks(axis.ticks(), labels=[tick_label(tick) for tick in axis.ticks()])
    bar.ax.yaxis.set_minor_locator(NullLocator())
    if surface.min() < threshold < surface.max():
        ax.contour(xs, ys, surface, [threshold], colors="black", linestyles="--", linewidths=1)
        bar.ax.axhline(threshold, color="black", linestyle="--", linewidth=1)
    drawn = points[spread_rows(len(points), _MOST_POINTS)]
    ax.scatter(drawn[:, 0], drawn[:, 1], s=5, color="#12355f", linewidths=0)
    x_name, y_name = _column_names(detector)
    ax.set_xlabel(x_name, parse_math=False)
    ax.set_ylabel(y_name, parse_math=False)
    return ax


def explanation(
    detector: Any, X: Any, row: int = 0, *, top: int = 10, ax: Axes | None = None
) -> Axes:
    """The `top` columns most to blame for the row of X at position `row`, with its values."""
    if not hasattr(detector, "explain"):
        raise TypeError(f"{type(detector).__name__} does not explain its scores; a forest does")
    table = as_table(X)
    if not -table.n_rows <= row < table.n_rows:
        raise IndexError(f"X has {table.n_rows} row(s), so none at position {row}")
    single = _one_row(table, row)
    (shares,), (score,) = detector.explain(single), detector.anomaly_score(single)
    leading = np.argsort(-shares, kind="stable")[:top]
    names = _column_names(detector)
    is_flagged = score > detector.threshold_

    ax = _axes(ax)
    bars = ax.barh(range(len(leading)), shares[leading], color=_FLAGGED if is_flagged else _NORMAL)
    ax.bar_label(bars, [f"{share:.0%}" for share in shares[leading]], padding=3)
    by_name = single.names if hasattr(detector, "feature_names_in_") else None
    places = [by_name.index(name) for name in names] if by_name else range(len(names))
    labels = [f"{names[j][:40]} = {_value(single, places[j])[:30]}" for j in leading]
    ax.set_yticks(range(len(leading)), labels, parse_math=False)
    ax.yaxis.set_inverted(True)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(x=0.15)
    verdict = "flagged" if is_flagged else "not flagged"
    ax.set(xlabel="share of the blame", title=f"Row {row}: score {score:.4g}, {verdict}")
    return ax


def roc(y: Any, scores: Any, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """The ROC curve and its AUC. `y` is 1 or True for an anomaly, and 0 or False otherwise."""
    y, ranks = _labels_and_ranks(y, scores)
    false_alarms, found, _ = metrics.roc_curve(y, ranks)
    ax = _axes(ax)
    _chance(ax, (0, 1))
    ax.plot(false_alarms, found, label=_legend(label, "AUC", metrics.auc(false_alarms, found)))
    ax.set(xlabel="false positive rate", ylabel="true positive rate")
    ax.legend(loc="lower right")
    return ax


def precision_recall(
    y: Any, scores: Any, *, label: str | None = None, ax: Axes | None = None
) -> Axes:
    """The precision-recall curve and its average precision. `y` is as for `roc`."""
    y, ranks = _labels_and_ranks(y, scores)
    precision, recall, _ = metrics.precision_recall_curve(y, ranks, drop_intermediate=True)
    legend = _legend(label, "average precision", metrics.average_precision_score(y, ranks))
    ax = _axes(ax)
    _chance(ax, (y.mean(), y.mean()))
    ax.plot(recall, precision, drawstyle="steps-post", label=legend)
    ax.set(xlabel="recall", ylabel="precision")
    ax.legend(loc="best")
    return ax


def series(
    X: Any, alerts: Alerts, time: str, column: str, *, rows: Any = None, ax: Axes | None = None
) -> Axes:
    """A column of X over time, with its expected band and the alarms that a `Monitor` raised.

    `rows` is a mask that picks one of several series.
    """
    table = as_table(X)
    if column not in alerts.expected or table.n_rows != len(alerts.scores):
        raise ValueError(f"these alerts do not come from a number column {column!r} of X")
    times = np.where(True if rows is None else rows, seconds(table, time), np.nan)
    trace = Trace(column, np.nanmin(times), np.nanmax(times), int(np.isfinite(times).sum()))
    cells = np.asarray(table.column(place_of(table, column)), float)
    trace.add(times, cells, alerts.expected[column], alerts.band[column], alerts.alarms)
    is_filled = ~np.isnan(trace.ranges[0, 0])
    values, band, alarms = trace.ranges[..., is_filled]
    when, ax = (trace.times[is_filled] * 1e6).astype("M8[us]"), _axes(ax)
    ax.fill_between(when, *band, color=_NORMAL, alpha=0.45, linewidth=0, label="expected")
    ax.plot(when.repeat(2), values.T.ravel(), color="black", linewidth=0.7, label=column)
    ax.plot(when.repeat(2), alarms.T.ravel(), ".", color=_FLAGGED, label="alarm")
    ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.legend()
    return ax


def _axes(ax: Axes | None) -> Axes:
    return plt.subplots(layout="constrained")[1] if ax is None else ax


def _checked_scores(scores: Any) -> np.ndarray:
    scores = np.asarray(scores, float)
    if scores.ndim != 1 or not len(scores):
        raise ValueError(f"expected one score per row, got shape {scores.shape}")
    if np.isnan(scores).any():
        raise ValueError(f"the score at position {np.isnan(scores).argmax()} is NaN")
    return scores


def _labels_and_ranks(y: Any, scores: Any) -> tuple[np.ndarray, np.ndarray]:
    """Ranks give the same curves as scores, and scikit-learn refuses an infinite score."""
    y, scores = np.asarray(y), _checked_scores(scores)
    if y.shape != scores.shape:
        raise ValueError(f"y has shape {y.shape}, but there are {len(scores)} scores")
    if set(y.tolist()) != {0, 1}:
        raise ValueError(
            "y must hold both 1 (anomaly) and 0 (normal), and nothing else. "
            "For labels of -1 and +1, as from predict, pass y == -1"
        )
    return y.astype(bool), np.unique(scores, return_inverse=True)[1]


def _chance(ax: Axes, heights: tuple[float, float]) -> None:
    ax.plot((0, 1), heights, color="grey", linestyle=":", linewidth=1)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))


def _legend(label: str | None, measure: str, value: float) -> str:
    return f"{label}: {measure} {value:.3f}" if label else f"{measure} {value:.3f}"


def _column_names(detector: Any) -> list[str]:
    unnamed = (f"column {j}" for j in range(detector.n_features_in_))
    return list(getattr(detector, "feature_names_in_", unnamed))


def _one_row(table: Table, row: int) -> Table:
    columns = [
        Text(column.codes[[row]], column.labels, True)
        if isinstance(column, Text)
        else column[[row]]
        for column in map(table.column, range(table.n_columns))
    ]
    return Table(columns, 1, table.n_columns, table.names)


def _value(single: Table, j: int) -> str:
    column = single.column(j)
    if isinstance(column, Text):
        return column.labels[column.codes[0]] or "missing"
    if np.isnan(column[0]):
        return "missing"
    return (
        str(column[0].astype("datetime64[s]")) if column.dtype.kind == "M" else f"{column[0]:.6g}"
    )
