"""Give each row of a stream its score, verdict and reasons, and then learn from it."""

from copy import copy
from typing import Any

import numpy as np

from sciforest.core.reasons import leading_columns
from sciforest.data.table import Table
from sciforest.files.chunks import Chunk, Complaint, ObjectChunk
from sciforest.files.features import take
from sciforest.files.live_columns import LiveColumns
from sciforest.files.live_writing import Verdicts
from sciforest.jobs.checkpoint import Bookmark
from sciforest.streaming.algorithm import Stream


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
        bookmark.held_rows += warm_up.records()
        results.scores += [None] * len(warm_up.lines)
        if len(bookmark.held_rows) == detector.rows_until_refresh_:
            held = ObjectChunk(bookmark.held_lines, bookmark.held_rows)
            columns.start(held)
            X, remarks = columns.read(held)
            detector.partial_fit(_as_table(X))
            bookmark.held_lines, bookmark.held_rows = [], []
    n_rows = len(chunk.lines)
    stops = [n_rows, *reversed(columns.totals(chunk))]
    while (start := len(results.scores)) < n_rows:
        if start >= stops[-1]:
            if start == stops.pop():
                results.scores.append(None)
                remarks.append((chunk.lines[start], "this row holds totals, and is not scored"))
            continue
        size = min(
            stops[-1] - start,
            detector.rows_until_refresh_,
            columns.rows_until_review(chunk, detector.n_rows_seen_),
        )
        part = chunk if size == n_rows else chunk[start : start + size]
        X, found = columns.read(part)
        remarks += found
        _process(detector, X, len(part.lines), results)
        columns.observe(part, detector.n_rows_seen_)
    return results, remarks


def _process(detector: Stream, X: dict[str, np.ndarray], n_rows: int, results: Verdicts) -> None:
    # A refresh replaces the model, and rows must be explained by the one that scored them.
    scorer = copy(detector) if n_rows == detector.rows_until_refresh_ else detector
    scores, alarms = detector.process(_as_table(X), return_alarms=True)
    if alarms.any():
        names = scorer.feature_names_in_.tolist()
        reasons = leading_columns(scorer.explain(take(X, alarms))).tolist()
        for at, blamed in zip(np.flatnonzero(alarms).tolist(), reasons, strict=True):
            results.reasons[len(results.scores) + at] = [names[j] for j in blamed if j >= 0]
    results.scores += scores.tolist()


def _as_table(X: dict[str, np.ndarray]) -> Any:
    """Numbers alone go as one matrix, which the stream takes fastest."""
    if any(values.dtype.kind != "f" for values in X.values()):
        return X
    matrix = np.array(list(X.values())).T
    return Table(matrix, len(matrix), len(X), tuple(X))
