"""What was found in a table, as plain text and numbers. Rows count from 0."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from sciforest.core.score_axis import ScoreAxis
from sciforest.series.trace import Trace


@dataclass(frozen=True)
class Trait:
    """A column that sets some rows apart: `share` of them are unusual in this `way`."""

    column: str
    way: str
    here: str
    usual: str
    share: float


@dataclass(frozen=True)
class TopRow:
    """`group` is None unless the row is flagged. `blamed` has the columns behind the reasons."""

    row: int
    score: float
    group: int | None
    context: list[str]
    reasons: list[str]
    blamed: list[str]


@dataclass(frozen=True)
class Group:
    """Flagged rows with the same leading reason."""

    size: int
    first: int
    last: int
    top: TopRow


@dataclass(frozen=True)
class Portrait:
    """More about a group, from a random sample of its `rows`."""

    rows: np.ndarray
    times: list[str]
    labels: Counter[str]
    traits: list[Trait]


@dataclass(frozen=True)
class Hits:
    """Of the labelled rows."""

    precision: float | None  # None if no row is flagged
    recall: float
    among_top: dict[int, int]  # so many top rows hold so many anomalies
    in_groups: list[int]  # the anomalies in each group, by its number


@dataclass(frozen=True)
class Summary:
    """`context_names` are the columns by which a person would recognise a top row.

    `groups` are some of `n_groups`. `moved` is None unless far more rows are flagged than in
    training.
    """

    detector: str
    threshold: float
    n_rows: int
    n_flagged: int
    context_names: list[str]
    top_rows: list[TopRow]
    n_groups: int
    groups: list[Group]
    moved: list[Trait] | None
    warning: str | None
    hits: Hits | None
    n_incidents: int | None  # None unless the table is a series


@dataclass(frozen=True)
class Findings(Summary):
    """`counts` has two histograms along `axis`: of the normal rows and of the flagged ones."""

    source: str
    axis: ScoreAxis
    counts: np.ndarray
    portraits: list[Portrait]
    cells: dict[int, dict[str, str]]  # of each top row
    remarks: list[str]
    traces: list[Trace]


def moved_heading(moved: list[Trait]) -> str:
    where = "in these columns:" if moved else "though in no single column."
    return f"Far more rows are flagged than in training. The data has moved, {where}"


def rounded(cell: str) -> str:
    """A cell without the last digits of a float written in full."""
    return f"{float(cell):.6g}" if re.fullmatch(r"-?\d{1,6}\.\d{9,}(e[+-]?\d+)?", cell) else cell
