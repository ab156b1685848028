"""What was found in a table, as plain text and numbers. Rows count from 0."""

import re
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


@dataclass(frozen=True)
class Summary:
    """`context_names` are the columns by which a person would recognise a top row."""

    detector: str
    explains: bool
    threshold: float
    n_rows: int
    n_flagged: int
    context_names: list[str]
    top_rows: list[TopRow]


@dataclass(frozen=True)
class Findings(Summary):
    """`counts` has two histograms along `axis`: of the normal rows and of the flagged ones."""

    source: str
    axis: ScoreAxis
    counts: np.ndarray
    n_examined: int
    groups: list[Group]
    remarks: list[str]


def rounded(cell: str) -> str:
    """A cell without the last digits of a float written in full."""
    return f"{float(cell):.6g}" if re.fullmatch(r"-?\d{1,6}\.\d{9,}(e[+-]?\d+)?", cell) else cell
