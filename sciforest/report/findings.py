"""What a report says, as plain text and numbers. Rows count from 0."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from sciforest.core.score_axis import ScoreAxis


@dataclass(frozen=True)
class Trait:
    """A column that sets a group apart. `blamed` is the share of its rows with it as a reason."""

    column: str
    word: str
    here: tuple[str, str]
    normal: tuple[str, str]
    blamed: float


@dataclass(frozen=True)
class Group:
    """`rows` are the members examined, in order; each stands for `weights` rows of the table."""

    rows: np.ndarray
    weights: np.ndarray
    scores: np.ndarray
    median_score: float
    times: tuple[str, ...]
    labels: Counter[str]
    traits: list[Trait]


@dataclass(frozen=True)
class Reason:
    """`share` is of the blame, or None if the detector gives none."""

    column: str
    cell: str
    share: float | None


@dataclass(frozen=True)
class TopRow:
    row: int
    score: float
    context: list[str]
    reasons: list[Reason]
    group: int | None


@dataclass(frozen=True)
class Findings:
    """`counts` has two histograms along `axis`: of the normal rows and of the flagged ones."""

    source: str
    detector: str
    explains: bool
    threshold: float
    axis: ScoreAxis
    counts: np.ndarray
    n_examined: int
    groups: list[Group]
    context_names: list[str]
    top_rows: list[TopRow]
    remarks: list[str]

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def n_flagged(self) -> int:
        return int(self.counts[1].sum())
