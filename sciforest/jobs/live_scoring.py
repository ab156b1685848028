"""Give each row of a stream its score, verdict and reasons, and then learn from it."""

from dataclasses import dataclass, field
from math import nan
from typing import Any

from sciforest.core.incidents import Incident
from sciforest.core.reasons import N_REASONS
from sciforest.files.cells import Complaint
from sciforest.files.chunks import Chunk, ObjectChunk
from sciforest.files.live_columns import LiveColumns
from sciforest.files.writing import RESULT_NAMES, Added
from sciforest.jobs.checkpoint import Bookmark
from sciforest.series.monitor import Monitor
from sciforest.streaming.algorithm import Stream

COLUMNS = [*RESULT_NAMES, "incident"]
ORDINARY: dict[str, list[Any]] = {name: [None] for name in COLUMNS} | {"is_anomaly": [False]}


@dataclass
class Verdicts:
    """A row that is not scored has NaN. A flagged row has an incident and reasons."""

    scores: list[float] = field(default_factory=list)
    flagged: dict[int, tuple[int, list[str]]] = field(default_factory=dict)  # by position
    events: list[Incident] = field(default_factory=list)
    remarks: list[Complaint] = field(default_factory=list)

    def columns(self, first: int) -> Added:
        """From this row on."""
        scores = [score if score == score else None for score in self.scores[first:]]
        flags = [None if score is None else False for score in scores]
        others: list[list[Any]] = [[None] * len(flags) for _ in range(N_REASONS + 1)]
        for at, (incident, names) in self.flagged.items():
            assert at >= first, "a row that was answered as ordinary has raised an alarm"
            flags[at - first], others[-1][at - first] = True, incident
            for column, name in zip(others, names, strict=False):
                column[at - first] = name
        return dict(zip(COLUMNS, [scores, flags, *others], strict=True))


def score_chunk(
    detector: Stream, columns: LiveColumns, bookmark: Bookmark, chunk: Chunk
) -> Verdicts:
    results = Verdicts()
    if not detector.n_rows_seen_:
        # Warm-up rows get no score, so they can be answered before the columns are chosen.
        warm_up = chunk[: detector.rows_until_refresh_ - len(bookmark.held_rows)]
        bookmark.held_lines += warm_up.lines
        bookmark.held_rows += columns.to_hold(warm_up)
        if len(bookmark.held_rows) == detector.rows_until_refresh_:
            held = ObjectChunk(bookmark.held_lines, bookmark.held_rows)
            columns.start(held)
            _process(detector, columns, held, results)
            bookmark.held_lines, bookmark.held_rows = [], []
        results.scores = [nan] * len(warm_up.lines)
    n_rows = len(chunk.lines)
    stops = [n_rows, *reversed(columns.totals(chunk))]
    while (start := len(results.scores)) < n_rows:
        if start >= stops[-1]:
            if start == stops.pop():
                results.scores.append(nan)
                results.remarks.append(
                    (chunk.lines[start], "this row holds totals, and is not scored")
                )
            continue
        size = min(stops[-1] - start, columns.rows_until_review(chunk, detector.n_rows_seen_))
        part = chunk if size == n_rows else chunk[start : start + size]
        _process(detector, columns, part, results)
        columns.observe(part, detector.n_rows_seen_)
    return results


def ordinary_score(
    detector: Stream, columns: LiveColumns, chunk: Chunk, n_waiting: int
) -> float | None:
    """The score of a lone row that raises no alarm, whatever the waiting rows will teach."""
    if detector.state_.model is None or any(columns.timeline) or not columns.has_judged(chunk):
        return None
    if next(detector.steps(n_waiting + 1)).stop <= n_waiting or columns.totals(chunk):
        return None
    X, strays = columns.read(chunk)
    score = detector.anomaly_score(X).item()
    return score if score <= detector.threshold_ and not strays else None


def _process(detector: Stream, columns: LiveColumns, chunk: Chunk, results: Verdicts) -> None:
    X, strays = columns.read(chunk)
    results.remarks += [(chunk.lines[stray.row], stray.problem) for stray in strays]
    monitor, names = Monitor(*columns.timeline, stream=detector), X.names or ()
    unread = {(s.row, names[s.feature]): s.problem for s in strays}
    alerts = monitor.judge(
        X, {cell: why for cell, why in unread.items() if cell[1] != monitor.time}
    )
    for at, blamed in alerts.blamed.items():
        results.flagged[len(results.scores) + at] = alerts.incidents.item(at), blamed
    results.scores += alerts.scores.tolist()
    results.events += alerts.events
