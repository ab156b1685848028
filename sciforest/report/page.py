"""Findings as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files

import numpy as np

from sciforest.report import charts
from sciforest.report.findings import Findings, Group, Reason, TopRow, rounded

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_LONGEST_TEXT = 80
_OPEN_GROUPS = 6


class _Markup(str):
    """Text that is already HTML. `_tag` escapes any other."""


def _tag(name: str, *children: str, css: str = "", **attributes: str) -> _Markup:
    pairs = attributes | ({"class": css} if css else {})
    opening = name + "".join(f' {key}="{escape(value)}"' for key, value in pairs.items())
    content = "".join(c if isinstance(c, _Markup) else escape(c) for c in children)
    return _Markup(f"<{opening}>{content}</{name}>")


def _cell(text: str) -> _Markup:
    """Users' text, cut short and kept from changing the direction of the text around it."""
    return _tag("bdi", text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…")


def _table(headings: Iterable[str], rows: Iterable[Iterable[str]]) -> _Markup:
    head = _tag("tr", *(_tag("th", heading) for heading in headings))
    body = (_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)
    return _tag("div", _tag("table", _tag("thead", head), _tag("tbody", *body)), css="scroll")


def render(findings: Findings) -> str:
    share = 100 * findings.n_flagged / findings.n_rows
    body = _tag(
        "main",
        _tag("h1", "Anomalies in ", _cell(findings.source)),
        _tag(
            "p",
            f"{findings.detector} flagged ",
            _tag("strong", f"{findings.n_flagged:,} of {findings.n_rows:,} rows"),
            f" ({share:.3g}%): those scoring above {findings.threshold:.4g}.",
            css="lead",
        ),
        _tag("h2", "Scores"),
        _Markup(charts.distribution(findings.axis, findings.counts, findings.threshold)),
        _tag("h2", "Groups of flagged rows"),
        *_groups(findings),
        _tag("h2", "Top rows"),
        _top_rows(findings),
        _tag("h2", "Columns"),
        _tag("ul", *(_tag("li", remark) for remark in findings.remarks), css="note"),
    )
    style = files(__package__).joinpath("style.css").read_text(encoding="utf-8")
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"{_tag('title', f'Anomalies in {findings.source}')}<style>{style}</style></head>"
        f"<body>{body}</body></html>\n"
    )


def _groups(findings: Findings) -> list[str]:
    if not findings.groups:
        text = "No three flagged rows are alike." if findings.n_flagged else "No row was flagged."
        return [_tag("p", text)]
    is_sample = findings.n_examined < findings.n_flagged
    note = "Rows that differ from the normal ones in the same way, the most striking group first. "
    if rest := findings.n_flagged - round(sum(group.weights.sum() for group in findings.groups)):
        note += f"Flagged rows in none of these groups: {'about ' * is_sample}{rest:,}. "
    if is_sample:
        note += f"Sizes and spans are estimated from {findings.n_examined:,} of the flagged rows. "
    note += "Numbers are medians, beside the range of the middle 90%."
    cards = [_group(findings, i, group, is_sample) for i, group in enumerate(findings.groups)]
    return [_tag("p", note, css="note"), *cards]


def _group(findings: Findings, index: int, group: Group, is_sample: bool) -> _Markup:
    title = [f"{'about ' * is_sample}{group.weights.sum():,.0f} rows: "]
    for trait in [trait for trait in group.traits if trait.word][:3]:
        title += [_cell(trait.column), " ", _cell(trait.word), ", "]
    title = title[:-1] or [*title, "an unusual mix of ordinary values"]
    span = [f"Rows {group.rows[0] + 1:,} to {group.rows[-1] + 1:,}"]
    if group.times and all(group.times):
        span += [" (", _cell(group.times[0]), " to ", _cell(group.times[-1]), ")"]
    highest = group.rows[np.argsort(-group.scores, kind="stable")[:3]]
    labels: list[str] = []
    for label, count in group.labels.most_common(3):
        labels += [", " if labels else " Labels: ", _cell(label or "none")]
        labels.append(f" ({count / group.labels.total():.0%})")
    headings = ["Column", "In this group", "In normal rows"] + ["A reason in"] * findings.explains
    traits = [
        [_cell(trait.column), _typical(*trait.here), _typical(*trait.normal)]
        + [f"{trait.blamed:.0%} of rows"] * findings.explains
        for trait in group.traits
    ]
    return _tag(
        "details",
        _tag("summary", _tag("span", str(index + 1), css="badge"), *title),
        _tag(
            "p",
            *span,
            f"{_burst(group, findings.n_rows)}. Median score {group.median_score:.4g}; "
            f"highest in rows {', '.join(str(row + 1) for row in highest)}.",
            *labels,
        ),
        _Markup(charts.strip(group.rows, group.weights, findings.n_rows)),
        _tag("div", _tag("span", "row 1"), _tag("span", f"row {findings.n_rows:,}"), css="ends"),
        _table(headings, traits),
        id=f"group-{index + 1}",
        **({"open": ""} if index < _OPEN_GROUPS else {}),
    )


def _burst(group: Group, n_rows: int) -> str:
    """A remark if a few stragglers hide that most of the group lies close together."""
    reached = np.cumsum(group.weights)
    lasts = np.searchsorted(reached, reached - group.weights + 0.8 * reached[-1])
    firsts = np.flatnonzero(lasts < len(reached))
    starts, stops = group.rows[firsts], group.rows[lasts[firsts]]
    best = np.argmin(stops - starts)
    if len(reached) < 10 or stops[best] - starts[best] > min(n_rows / 10, np.ptp(group.rows) / 3):
        return ""
    return f", with 80% in rows {starts[best] + 1:,} to {stops[best] + 1:,}"


def _typical(value: str, remark: str) -> _Markup:
    return _tag("span", _tag("strong", _cell(value)), " ", _tag("small", _cell(remark)))


def _top_rows(findings: Findings) -> _Markup:
    reasons = "Reasons (share of the blame)" if findings.explains else "Most unusual values"
    headings = ["Row", "Score", "Flagged", *map(_cell, findings.context_names), reasons]
    rows = (
        [
            str(top.row + 1),
            f"{top.score:.4g}",
            _verdict(top, findings),
            *map(_cell, top.context),
            _tag("div", *map(_reason, top.reasons), css="reasons"),
        ]
        for top in findings.top_rows
    )
    return _tag("div", _table(headings, rows), css="top")


def _verdict(top: TopRow, findings: Findings) -> str:
    for number, group in enumerate(findings.groups, 1):
        if top.row in group.rows:
            return _tag("a", f"group {number}", href=f"#group-{number}")
    return "yes" if top.score > findings.threshold else "no"


def _reason(reason: Reason) -> _Markup:
    share = "" if reason.share is None else _tag("small", f" {reason.share:.0%}")
    cell = _cell(rounded(reason.cell.strip()) or "missing")
    return _tag("span", _cell(reason.column), " = ", _tag("strong", cell), share)
