"""What `sciforest score` and `sciforest stream` print at their end."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from sciforest.cli.terminal import format_table, line_width, width_of
from sciforest.jobs.accuracy import Accuracy
from sciforest.jobs.wording import count, shorten
from sciforest.report.findings import Reason, Summary, rounded

if TYPE_CHECKING:
    from sciforest.jobs.stream import Tally

_CELL_WIDTH = 26


def score_lines(summary: Summary, accuracy: Accuracy | str | None) -> list[str]:
    verdict = (
        f"{summary.detector} flagged {summary.n_flagged:,} of {count(summary.n_rows, 'row')} "
        f"({100 * summary.n_flagged / summary.n_rows:.3g}%): "
        f"those scoring above {summary.threshold:.4f}"
    )
    return [verdict, *_accuracy(accuracy), *(["", *_top_rows(summary)] if summary.top_rows else [])]


def stream_lines(tally: "Tally") -> Iterator[str]:
    scored = count(tally.scored, "scored row")
    yield f"Wrote {count(tally.rows, 'row')}, and flagged {tally.flagged:,} of {scored}"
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


def _top_rows(summary: Summary) -> list[str]:
    rows = [["row", "score", "flagged", *(shorten(n, _CELL_WIDTH) for n in summary.context_names)]]
    for top in summary.top_rows:
        verdict = "yes" if top.score > summary.threshold else "no"
        rows.append([str(top.row + 1), f"{top.score:.4f}", verdict, *map(_shown, top.context)])
    if summary.explains:
        taken = sum(max(map(width_of, column)) + 2 for column in zip(*rows, strict=True))
        rows[0].append("reasons (share of the blame)")
        for row, top in zip(rows[1:], summary.top_rows, strict=True):
            row.append(_reasons(top.reasons, line_width() - taken))
    return format_table(rows, right_aligned={0, 1})


def _reasons(reasons: list[Reason], width: int) -> str:
    """As many as fit the line."""
    parts = [
        f"{shorten(r.column, _CELL_WIDTH)} = {_shown(r.cell) or 'missing'} ({r.share:.0%})"
        for r in reasons
    ]
    while len(parts) > 1 and width_of(", ".join(parts)) > width:
        parts.pop()
    return ", ".join(parts)


def _shown(cell: str) -> str:
    return shorten(rounded(cell), _CELL_WIDTH)
