"""Gather what `--report` shows, in memory that does not grow with the table."""

from collections import Counter
from pathlib import Path

import numpy as np

from sciforest.core.score_axis import ScoreAxis
from sciforest.files.choice import TIMESTAMP
from sciforest.jobs import grouping
from sciforest.jobs.inputs import describe_choice
from sciforest.jobs.scoring import Scoring, some_of
from sciforest.report.findings import Findings, Group, Portrait, TopRow
from sciforest.report.page import render
from sciforest.series.trace import Trace
from sciforest.storage.atomic import atomic_path

_BINS = 72
_HISTOGRAM_BATCH = 2**20
_GROUPS = 15


def write_report(scoring: Scoring, top: int, path: str) -> None:
    table, summary = scoring.table, scoring.summary(top, _GROUPS)
    axis, counts = _distribution(scoring)
    remarks: list[str] = []
    describe_choice(scoring.choice, remarks.append)
    rows = sorted(top.row for top in summary.top_rows)
    names = [column.name for column in table.columns]
    cells = zip(rows, *table.texts(table.columns, np.array(rows)), strict=True)
    findings = Findings(
        **vars(summary),
        source=Path(table.name).name,
        axis=axis,
        counts=counts,
        portraits=[_portrait(scoring, group) for group in summary.groups],
        cells={row: dict(zip(names, texts, strict=True)) for row, *texts in cells},
        remarks=remarks + table.notes,
        traces=_traces(scoring, summary.top_rows),
    )
    with atomic_path(path) as partial:
        partial.write_text(render(findings), encoding="utf-8", errors="replace")


def _traces(scoring: Scoring, tops: list[TopRow]) -> list[Trace]:
    if not scoring.series:
        return []
    blamed = [name for top in tops if top.group for name in top.blamed]
    return scoring.series.traces(tops[0].row, scoring.scores > scoring.threshold, blamed)


def _portrait(scoring: Scoring, group: Group) -> Portrait:
    table, label = scoring.table, scoring.label
    rows = some_of(np.flatnonzero(scoring.groups == group.top.group))
    times = table.texts(scoring.left_out_as(TIMESTAMP), np.unique([group.first, group.last]))
    labels = Counter(table.texts([label], rows)[0] if label else ())
    traits = grouping.traits(scoring.reasons(rows), least=0.5, at_most=5)
    return Portrait(rows, times[0] if times else [], labels, traits)


def _distribution(scoring: Scoring) -> tuple[ScoreAxis, np.ndarray]:
    scores, threshold = scoring.scores, scoring.threshold
    axis = ScoreAxis.covering(some_of(scores), threshold, scores.min(), scores.max())
    counts = np.zeros((2, _BINS), np.int64)
    for some in np.array_split(scores, 1 + len(scores) // _HISTOGRAM_BATCH):
        counts += [
            axis.histogram(some[side], _BINS) for side in (some <= threshold, some > threshold)
        ]
    return axis, counts
