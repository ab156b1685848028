"""The report's inline SVG. Only numbers go into it."""

import numpy as np

from sciforest.core.score_axis import ScoreAxis, tick_label
from sciforest.core.usual import moment, number
from sciforest.series.trace import Trace

_WIDTH, _HEIGHT = 960, 250
_LEFT, _RIGHT, _TOP, _BOTTOM = 72, 930, 24, 204
_STRIP_BINS = 160


def distribution(axis: ScoreAxis, counts: np.ndarray, threshold: float) -> str:
    """Counts are on a logarithmic scale, on which a single row still shows."""
    totals, span = counts.sum(axis=0), _RIGHT - _LEFT

    def y(count: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * np.log(max(2 * count, 1)) / np.log(2.5 * totals.max())

    parts = []
    for count in (10**power for power in range(len(str(totals.max())))):
        parts.append(f'<path class="grid" d="M{_LEFT} {y(count):.1f}H{_RIGHT}"/>')
        parts.append(_text(_LEFT - 8, y(count) + 4, f"{count:,}", "end"))
    cut = _LEFT + span * float(axis.position(threshold))
    edges, width = axis.edges(len(totals)), span / len(totals)
    for i, start in enumerate(_LEFT + width * np.arange(len(totals))):
        # The bin that holds the threshold is split at it.
        split = np.clip(cut, start + 2, start + width - 2) if counts[:, i].all() else None
        sides = (start, split or start + width), (split or start, start + width)
        for kind, count, (left, right) in zip(
            ("normal", "flagged"), counts[:, i], sides, strict=True
        ):
            if count:
                parts.append(
                    f'<rect class="{kind}" x="{left:.1f}" y="{y(count):.1f}" '
                    f'width="{right - left - 1:.1f}" height="{_BOTTOM - y(count):.1f}">'
                    f"<title>{count:,} {kind}, {edges[i]:.4g} to {edges[i + 1]:.4g}</title></rect>"
                )
    for tick in axis.ticks():
        x = _LEFT + span * axis.position(tick)
        parts.append(f'<path class="axis" d="M{x:.1f} {_BOTTOM}v5"/>')
        parts.append(_text(x, _BOTTOM + 19, tick_label(tick)))
    parts += [
        f'<path class="axis" d="M{_LEFT} {_BOTTOM}H{_RIGHT}"/>',
        f'<path class="threshold" d="M{cut:.1f} {_TOP - 6}V{_BOTTOM}"/>',
        _text(np.clip(cut, _LEFT + 70, _WIDTH - 70), _TOP - 11, f"threshold {threshold:.4g}"),
        _text(_LEFT - 8, _TOP - 11, "rows", "end"),
        _text((_LEFT + _RIGHT) / 2, _HEIGHT - 6, axis.title),
    ]
    return (
        f'<svg class="distribution" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="Histogram of the anomaly scores">{"".join(parts)}</svg>'
    )


def over_time(trace: Trace) -> str:
    """The values, their expected band and the alarms."""
    if np.isnan(trace.ranges[0]).all():
        return ""
    low, high = np.nanmin(trace.ranges[0]) / 4, np.nanmax(trace.ranges[0]) / 4  # no overflow
    span, xs = (high - low) or 1, np.linspace(_LEFT, _RIGHT, trace.n_bins)
    heights = (0.05 + 0.9 * (trace.ranges / 4 - low) / span).clip(0, 1)
    values, band, alarms = _BOTTOM - (_BOTTOM - _TOP) * heights

    def points(ys: np.ndarray, order: slice = np.s_[:]) -> str:
        pairs = zip(np.broadcast_to(xs, ys.shape).T.ravel(), ys.T.ravel(), strict=True)
        return " ".join([f"{x:.1f},{y:.1f}" for x, y in pairs if y == y][order])

    parts = [f'<polygon class="band" points="{points(band[0])} {points(band[1], np.s_[::-1])}"/>']
    parts.append(f'<polyline class="values" points="{points(values)}"/>')
    for x, *ends in zip(xs, *alarms, strict=True):
        parts += [
            f'<circle class="flagged" cx="{x:.1f}" cy="{y:.1f}" r="3"/>' for y in {*ends} if y == y
        ]
    for share, anchor in (0.0, "start"), (0.5, "middle"), (1.0, "end"):
        y = _BOTTOM - (_BOTTOM - _TOP) * (0.05 + 0.9 * share)
        parts.append(_text(_LEFT - 8, y + 4, number(4 * (low + share * span), span), "end"))
        when = moment(trace.first + share * (trace.last - trace.first))
        parts.append(_text(_LEFT + share * (_RIGHT - _LEFT), _BOTTOM + 19, when, anchor))
    return (
        f'<svg class="distribution" viewBox="0 0 {_WIDTH} {_HEIGHT - 15}" role="img" '
        f'aria-label="Values over time"><path class="axis" d="M{_LEFT} {_BOTTOM}H{_RIGHT}"/>'
        f"{''.join(parts)}</svg>"
    )


def strip(rows: np.ndarray, n_rows: int) -> str:
    """Where these rows lie between the table's first row and its last."""
    n_bins = min(_STRIP_BINS, n_rows)
    counts = np.bincount(rows * n_bins // n_rows, minlength=n_bins)
    bars = "".join(
        f"M{i} 20h1v-{3 + 17 * count / counts.max():.1f}h-1z"
        for i, count in enumerate(counts)
        if count
    )
    return (
        f'<svg class="strip" viewBox="0 0 {n_bins} 20" preserveAspectRatio="none" role="img" '
        f'aria-label="Where the rows lie in the table"><path class="flagged" d="{bars}"/></svg>'
    )


def _text(x: float, y: float, text: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{text}</text>'
