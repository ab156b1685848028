"""Give each row of a stream its score, verdict and reasons, and then learn from it."""

from copy import copy
from dataclasses import dataclass, field
from math import nan

import numpy as np

from sciforest.core.reasons import N_REASONS, leading_columns
from sciforest.data.table import Table
from sciforest.files.cells import Complaint
from sciforest.files.chunks import Chunk, ObjectChunk
from sciforest.files.features import Stray
from sciforest.files.live_columns import LiveColumns
from sciforest.files.writing import RESULT_NAMES, Added
from sciforest.jobs.checkpoint import Bookmark
from sciforest.streaming.algorithm import Stream


@dataclass
class Verdicts:
    """A row that is not scored has NaN, and a flagged row has `reasons`."""

    scores: list[float] = field(default_factory=list)
    reasons: dict[int, list[str]] = field(default_factory=dict)  # by position in `scores`

    def columns(self) -> Added:
        flags = [False if score == score else None for score in self.scores]
        reasons: list[list[str | None]] = [[None] * len(flags) for _ in range(N_REASONS)]
        for at, names in self.reasons.items():
            flags[at] = True
            for column, name in zip(reasons, names, strict=False):
                column[at] = name
        return dict(zip(RESULT_NAMES, [np.array(self.scores), flags, *reasons], strict=True))


def score_chunk(
    detector: Stream, columns: LiveColumns, bookmark: Bookmark, chunk: Chunk
) -> tuple[Verdicts, list[Complaint]]:
    """The chunk's results, and remarks on stray cells and totals."""
    results = Verdicts()
    remarks: list[Complaint] = []
    if not detector.n_rows_seen_:
        # Warm-up rows get no score, so they can be answered before the columns are chosen.
        warm_up = chunk[: detector.rows_until_refresh_ - len(bookmark.held_rows)]
        bookmark.held_lines += warm_up.lines
        bookmark.held_rows += columns.to_hold(warm_up)
        results.scores += [nan] * len(warm_up.lines)
        if len(bookmark.held_rows) == detector.rows_until_refresh_:
            held = ObjectChunk(bookmark.held_lines, bookmark.held_rows)
            columns.start(held)
            X, strays = columns.read(held)
            remarks += [(held.lines[stray.row], stray.problem) for stray in strays]
            detector.partial_fit(X)
            bookmark.held_lines, bookmark.held_rows = [], []
    n_rows = len(chunk.lines)
    stops = [n_rows, *reversed(columns.totals(chunk))]
    while (start := len(results.scores)) < n_rows:
        if start >= stops[-1]:
            if start == stops.pop():
                results.scores.append(nan)
                remarks.append((chunk.lines[start], "this row holds totals, and is not scored"))
            continue
        size = min(
            stops[-1] - start,
            detector.rows_until_refresh_,
            columns.rows_until_review(chunk, detector.n_rows_seen_),
        )
        part = chunk if size == n_rows else chunk[start : start + size]
        X, strays = columns.read(part)
        remarks += [(part.lines[stray.row], stray.problem) for stray in strays]
        _process(detector, X, strays, results)
        columns.observe(part, detector.n_rows_seen_)
    return results, remarks


def _process(detector: Stream, X: Table, strays: list[Stray], results: Verdicts) -> None:
    # A refresh replaces the model, and rows must be explained by the one that scored them.
    scorer = copy(detector) if X.n_rows == detector.rows_until_refresh_ else detector
    done, (scores, alarms) = len(results.scores), detector.process(X, return_alarms=True)
    if alarms.any():
        names, rows = scorer.feature_names_in_.tolist(), np.flatnonzero(alarms)
        reasons = leading_columns(scorer.explain(X.rows(rows))).tolist()
        for at, blamed in zip(rows.tolist(), reasons, strict=True):
            results.reasons[done + at] = [names[j] for j in blamed if j >= 0]
    for stray in strays:  # a cell that cannot be read is a finding
        name, others = (X.names or ())[stray.feature], results.reasons.get(done + stray.row, [])
        results.reasons[done + stray.row] = list(dict.fromkeys([name, *others]))[:N_REASONS]
    results.scores += scores.tolist()
