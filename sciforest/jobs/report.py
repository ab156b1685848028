"""Gather what `--report` shows, in memory that does not grow with the table."""

from pathlib import Path

import numpy as np

from sciforest.core.score_axis import ScoreAxis
from sciforest.jobs import grouping
from sciforest.jobs.inputs import describe_choice
from sciforest.jobs.scoring import Scoring
from sciforest.report.findings import Findings
from sciforest.report.page import render
from sciforest.storage.atomic import atomic_path

_BINS = 72
_HISTOGRAM_BATCH = 2**20


def write_report(scoring: Scoring, top: int, path: str) -> None:
    grouper = grouping.Grouping(scoring)
    summary = scoring.summary(top, grouper.reasons)
    axis, counts = _distribution(scoring)
    remarks: list[str] = []
    describe_choice(scoring.choice, remarks.append)
    findings = Findings(
        **vars(summary),
        source=Path(scoring.table.name).name,
        axis=axis,
        counts=counts,
        n_examined=min(summary.n_flagged, grouping.EXAMINED_ROWS),
        groups=grouper.groups(summary.n_flagged),
        remarks=remarks + scoring.table.notes,
    )
    with atomic_path(path) as partial:
        partial.write_text(render(findings), encoding="utf-8", errors="replace")


def _distribution(scoring: Scoring) -> tuple[ScoreAxis, np.ndarray]:
    ends = scoring.table.one("SELECT min(score), max(score) FROM results WHERE isfinite(score)")
    _, sample = scoring.pick("true", "hash(rowid)", grouping.EXAMINED_ROWS)
    threshold = scoring.model.threshold
    axis = ScoreAxis.covering(sample, threshold, *(end for end in ends if end is not None))
    counts = np.zeros((2, _BINS), np.int64)
    for start in range(0, scoring.table.n_rows, _HISTOGRAM_BATCH):
        span = f"rowid >= {start} AND rowid < {start + _HISTOGRAM_BATCH}"
        scores, flagged = scoring.fetch(f"SELECT score, flagged FROM results WHERE {span}")
        counts += [axis.histogram(scores[side], _BINS) for side in (~flagged, flagged)]
    return axis, counts
