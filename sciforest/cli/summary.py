"""What `sciforest score` and `sciforest stream` print at their end."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sciforest.cli.terminal import format_table, line_width, width_of
from sciforest.jobs.accuracy import Accuracy
from sciforest.jobs.wording import count, printable, shorten
from sciforest.report.findings import Hits, Summary, TopRow, moved_heading, rounded

if TYPE_CHECKING:
    from sciforest.jobs.stream import Tally

_CELL_WIDTH = 26


def score_lines(summary: Summary, accuracy: Accuracy | str | None) -> list[str]:
    verdict = (
        f"{summary.detector} flagged {summary.n_flagged:,} of {count(summary.n_rows, 'row')} "
        f"({100 * summary.n_flagged / summary.n_rows:.3g}%): "
        f"those scoring above {summary.threshold:.4f}"
    )
    if summary.n_incidents:
        verdict += f", in {count(summary.n_incidents, 'incident')}"
    lines = [verdict, *_accuracy(accuracy), *_hits(summary.hits)]
    if summary.warning:
        lines += ["", f"Warning: {summary.warning}"]
    if summary.moved is not None:
        lines += ["", moved_heading(summary.moved)]
        for trait in summary.moved:
            name = shorten(trait.column, _CELL_WIDTH)
            lines.append(printable(f"  {name}: now {trait.here}; in training {trait.usual}"))
    if summary.groups:
        tops = [group.top for group in summary.groups]
        leads = [["group", "rows", "top row", "score"]]
        leads += [[str(g.top.group), f"{g.size:,}", *_ranked(g.top)] for g in summary.groups]
        if summary.hits:
            hits = [f"{summary.hits.in_groups[top.group or 0]:,}" for top in tops]
            leads = [[*a[:2], b, *a[2:]] for a, b in zip(leads, ["hits", *hits], strict=True)]
        lines += ["", *_rows(summary, leads, tops)]
        if rest := summary.n_groups - len(summary.groups):
            n_rows = summary.n_flagged - sum(group.size for group in summary.groups)
            lines.append(f"and {count(n_rows, 'row')} in {count(rest, 'more group')}")
    elif tops := summary.top_rows:
        leads = [[*_ranked(top), "yes" if top.group else "no"] for top in tops]
        lines += ["", *_rows(summary, [["row", "score", "flagged"], *leads], tops)]
    return lines


def stream_lines(tally: "Tally") -> Iterator[str]:
    scored = count(tally.scored, "scored row")
    yield f"Wrote {count(tally.rows, 'row')}, and flagged {tally.flagged:,} of {scored}"
    if tally.incidents:
        yield f"Opened {count(tally.incidents, 'incident')}"
    if tally.warm_up_left:
        missing = count(tally.warm_up_left, "more row")
        yield f"Warm-up needs {missing}; see --warm-up, or use `sciforest score`"
    if tally.skipped:
        yield f"Skipped {count(tally.skipped, 'malformed line')}"
    yield from _accuracy(tally.accuracy)


def _accuracy(accuracy: Accuracy | str | None) -> list[str]:
    if not isinstance(accuracy, Accuracy):
        return [accuracy] if accuracy else []
    return [
        f"AUC {accuracy.auc:.4f}, average precision {accuracy.average_precision:.4f} "
        f"({accuracy.n_anomalies:,} of {accuracy.n_labelled:,} labelled rows are anomalies)"
    ]


def _hits(hits: Hits | None) -> list[str]:
    if not hits:
        return []
    precision = "undefined" if hits.precision is None else f"{hits.precision:.4f}"
    tops = ", ".join(f"{found:,} of the top {n:,}" for n, found in hits.among_top.items())
    return [f"Precision {precision}, recall {hits.recall:.4f}; labelled anomalies: {tops}"]


def _ranked(top: TopRow) -> list[str]:
    return [str(top.row + 1), f"{top.score:.4f}"]


def _rows(summary: Summary, leads: list[list[str]], tops: list[TopRow]) -> list[str]:
    """Each top row after its leading cells, with as many reasons as fit the line."""
    context = [summary.context_names, *(top.context for top in tops)]
    rows = [[*lead, *map(_shown, cells)] for lead, cells in zip(leads, context, strict=True)]
    room = line_width() - sum(max(map(width_of, cells)) + 2 for cells in zip(*rows, strict=True))
    rows[0].append("reasons")
    for row, top in zip(rows[1:], tops, strict=True):
        parts = list(map(printable, top.reasons))
        while len(parts) > 1 and width_of("; ".join(parts)) > room:
            parts.pop()
        row.append("; ".join(parts))
    return format_table(rows, right_aligned=range(leads[0].index("score") + 1))


def _shown(cell: str) -> str:
    return shorten(rounded(cell), _CELL_WIDTH)
