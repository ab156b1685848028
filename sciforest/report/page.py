"""Findings as one HTML page that loads nothing and runs nothing."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files

import numpy as np

from sciforest.report import charts
from sciforest.report.findings import (
    Findings,
    Group,
    Portrait,
    TopRow,
    Trait,
    moved_heading,
    rounded,
)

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
        *_alerts(findings),
        *_over_time(findings),
        _tag("h2", "Scores"),
        _Markup(charts.distribution(findings.axis, findings.counts, findings.threshold)),
        _tag("h2", "Groups of flagged rows"),
        *_groups(findings),
        _tag("h2", "Top rows"),
        *(_top_row(findings, top) for top in findings.top_rows),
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


def _over_time(findings: Findings) -> list[str]:
    if not findings.traces:
        return []
    note = f"Incidents: {findings.n_incidents:,}, in red. The shaded band is what was expected."
    parts: list[str] = [_tag("h2", "Over time"), _tag("p", note, css="note")]
    for trace in findings.traces:
        parts += [_tag("strong", _cell(trace.name)), _Markup(charts.over_time(trace))]
    return parts


def _alerts(findings: Findings) -> list[str]:
    parts: list[str] = [_tag("p", f"{findings.warning}.")] if findings.warning else []
    if findings.moved is not None:
        parts.append(_tag("p", _tag("strong", moved_heading(findings.moved))))
        parts += _traits(findings.moved, "In flagged rows")
    return [_tag("div", *parts, css="alert")] if parts else []


def _traits(traits: list[Trait], where: str) -> list[str]:
    rows = [
        [
            _cell(t.column),
            _tag("strong", _cell(t.here)),
            _cell(t.usual),
            f"{t.way} in {t.share:.0%}",
        ]
        for t in traits
    ]
    return [_table(["Column", where, "In training rows", "Unusual"], rows)] if rows else []


def _groups(findings: Findings) -> list[str]:
    if not findings.groups:
        return [_tag("p", "No row was flagged.")]
    note = "Rows with the same leading reason, in the order of their top rows. "
    if rest := findings.n_flagged - sum(group.size for group in findings.groups):
        note += f"Flagged rows in other groups: {rest:,}. "
    note += "A range covers the middle 90% of the rows."
    pairs = zip(findings.groups, findings.portraits, strict=True)
    return [_tag("p", note, css="note"), *(_group(findings, *pair) for pair in pairs)]


def _group(findings: Findings, group: Group, portrait: Portrait) -> _Markup:
    number, is_lone = group.top.group or 0, group.size == 1
    title = ["1 row: " if is_lone else f"{group.size:,} rows: "]
    for trait in portrait.traits[:3]:
        title += [_cell(trait.column), f" {trait.way}", ", "]
    title = title[:-1] or [*title, "an unusual mix of ordinary values"]
    span = [
        f"Row {group.first + 1:,}" if is_lone else f"Rows {group.first + 1:,} to {group.last + 1:,}"
    ]
    if portrait.times and all(portrait.times):
        span += [" (", _cell(" to ".join(portrait.times)), ")"]
    labels: list[str] = []
    for label, count in portrait.labels.most_common(3):
        labels += [", " if labels else " Labels: ", _cell(label or "none")]
        labels.append(f" ({count / portrait.labels.total():.0%})")
    several = [
        _Markup(charts.strip(portrait.rows, findings.n_rows)),
        _tag("div", _tag("span", "row 1"), _tag("span", f"row {findings.n_rows:,}"), css="ends"),
        *_traits(portrait.traits, "In this group"),
    ]
    return _tag(
        "details",
        _tag("summary", _tag("span", str(number), css="badge"), *title),
        _tag("p", *span, f"{_burst(portrait.rows, findings.n_rows)}.", *labels),
        _tag(
            "p", "" if is_lone else f"Highest is row {group.top.row + 1:,}: ", _reasons(group.top)
        ),
        *([] if is_lone else several),
        id=f"group-{number}",
        **({"open": ""} if number <= _OPEN_GROUPS else {}),
    )


def _burst(rows: np.ndarray, n_rows: int) -> str:
    """A remark if a few stragglers hide that most of the group lies close together."""
    stops = rows[int(np.ceil(0.8 * len(rows))) - 1 :]
    best = np.argmin(lengths := stops - rows[: len(stops)])
    if len(rows) < 10 or lengths[best] > min(n_rows / 10, np.ptp(rows) / 3):
        return ""
    return f", with 80% in rows {rows[best] + 1:,} to {stops[best] + 1:,}"


def _reasons(top: TopRow) -> _Markup:
    return _tag("bdi", "; ".join(top.reasons))


def _top_row(findings: Findings, top: TopRow) -> _Markup:
    verdict = f"group {top.group}" if top.group else "not flagged"
    if top.group in [group.top.group for group in findings.groups]:
        verdict = _tag("a", verdict, href=f"#group-{top.group}")
    cells = (
        _tag(
            "mark" if name in top.blamed else "span",
            _tag("small", _cell(name)),
            " ",
            _cell(rounded(cell.strip()) or "missing"),
        )
        for name, cell in findings.cells[top.row].items()
    )
    heading = _tag("strong", f"Row {top.row + 1:,}"), f", score {top.score:.4g}, ", verdict, ". "
    return _tag("article", _tag("p", *heading, _reasons(top)), _tag("div", *cells, css="cells"))
