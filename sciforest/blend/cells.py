"""What is usual for each column alone: its range, its signs, its gaps and its categories."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sciforest.blend.checks import NEVER
from sciforest.core.thresholds import beyond_valleys
from sciforest.data.clocks import Clock
from sciforest.reference.checks import Check

_PAST_EDGE = 0.005  # of the rows, and at least three: errors among them must not stretch the tail
_LEAST_SHAPE = 0.05
_MOST_CATEGORIES = 1024  # rarer ones share a level with those never seen
_MOST_VALUES, _MOST_BINS = 512, 32
MOST_BROKEN = 0.03  # a rule is one though this share of the rows breaks it
SILENT = np.array([[0, 0, NEVER, 1]] * 2)  # tails that find nothing


def rarity(count: Any, n_rows: int) -> Any:
    """The surprise of an event that `count` rows show, the row itself perhaps among them.

    Every column has its tails, but few have a gap, a sign or a category that is rare. So these
    count double, once they are rarer than one row in five.
    """
    # The first of its kind. Tables of about one size must agree on it, or left-out rows differ.
    first = min(n_rows, 60) ** -2.0 * min(1, 1000 / n_rows)
    share = np.maximum((count - 1) / n_rows, first)
    return np.maximum(-2 * np.log(share) - 3, 0)


def _rare_form(count: int, n_rows: int) -> float:
    """A rare gap or sign is surer to be an error than a category as rare."""
    return 1.15 * rarity(count, n_rows)


def one_level(centre: float) -> np.ndarray:
    return np.array([[centre, 1.0, 1.0, 0.0]])


def fit_tails(ascending: np.ndarray, least_scale: float = 0.0) -> tuple[float, np.ndarray]:
    """The median, and the tail on each side of it."""
    n, centre = len(ascending), ascending[(len(ascending) - 1) // 2]
    below = centre - ascending[: ascending.searchsorted(centre)][::-1]
    above = ascending[ascending.searchsorted(centre, "right") :] - centre
    longer = max(below, above, key=len)
    fallback = longer[len(longer) // 2] / 4 if len(longer) else 1e-9 * (abs(centre) + 1)
    tails = np.array([_tail(side, n, fallback) for side in (below, above)])
    tails[tails[:, 2] < least_scale, 3] = _LEAST_SHAPE  # it was the shape of rounding errors
    tails[:, 2] = np.maximum(tails[:, 2], max(least_scale, 1e-150))
    return centre, tails


def without_errors(ascending: np.ndarray, least_scale: float) -> np.ndarray:
    """What a relation leaves, but for a few per cent that lie far from all the rest."""
    steps = abs(ascending - ascending[len(ascending) // 2])
    unit = max(least_scale, np.partition(steps, at := int(0.9 * len(steps)))[at])
    return ascending[~beyond_valleys(np.log1p(steps / unit), 0.2, 2 * MOST_BROKEN)]


def broken_rule(count: int, n_rows: int) -> float:
    """The surprise of breaking a rule that all but `count` rows keep."""
    is_rule = n_rows >= 100 and count <= MOST_BROKEN * n_rows
    return max(rarity(count, n_rows), 14.0 * is_rule)


def _tail(distances: np.ndarray, n_rows: int, fallback: float) -> tuple[float, ...]:
    """A generalised Pareto tail through three quantiles, after Pickands (1975)."""
    if not (m := len(distances)):
        return 0.0, rarity(0, n_rows) / 2, fallback, _LEAST_SHAPE
    past = min(max(3, int(_PAST_EDGE * n_rows)), (m + 1) // 4)
    edge, middle = distances[m - 1 - past], distances[max(0, m - 1 - int((m * (past + 1)) ** 0.5))]
    reached = m - distances.searchsorted(edge)
    depth, shape = np.log(m / reached), _LEAST_SHAPE
    if depth > 1 and edge > 2 * middle:
        # Less about half its standard error, lest chance hide a light tail's outliers.
        estimate = (np.log(edge - middle) - np.log(middle) - 0.5 / (past + 1) ** 0.5) * 2 / depth
        shape = min(max(estimate, shape), 1.0)
    scale = edge * shape / -np.expm1(-shape * max(depth, 1))
    return edge, np.log(n_rows / reached), scale, shape


def sign_events(
    ascending: np.ndarray, surprise: Callable[[int, int], float]
) -> tuple[float, float]:
    """The surprise of a negative value, and of a positive one. Zeros side with the positive."""
    n, negative = len(ascending), int(ascending.searchsorted(0))
    if 2 * negative > n:
        return 0.0, surprise(n - int(ascending.searchsorted(0, "right")), n)
    return surprise(negative, n), 0.0


def own_check(j: int, ascending: np.ndarray, n_rows: int, clock: Clock | None) -> Check:
    """For a column of numbers or date-times, from the values that are no gaps."""
    gap = _rare_form(n_rows - len(ascending), n_rows)
    if not len(ascending):  # any value is new
        return Check([j], [1], np.array([[0, 1, 1, rarity(0, n_rows)]]), SILENT)
    if clock:  # only a wildly wrong date counts
        reach = (clock.latest - clock.earliest) / 2
        tails = np.array([[reach, 0, 1, 1]] * 2)
        return Check([j], [1], one_level(clock.earliest + reach), tails, events=(0, 0, gap))
    centre, tails = fit_tails(ascending)
    return Check(
        [j], [1], one_level(centre), tails, events=(*sign_events(ascending, _rare_form), gap)
    )


def category_check(j: int, levels: np.ndarray, n_levels: int) -> Check:
    """By the rows whose category is at least as rare. New ones come as often as one-offs did."""
    counts = np.bincount(levels, minlength=n_levels)
    ascending = np.sort(counts)
    as_rare = np.cumsum(ascending)[ascending.searchsorted(np.maximum(counts, 1), "right") - 1]
    table = one_level(0).repeat(n_levels, axis=0)
    table[:, 3] = rarity(as_rare, len(levels))
    return Check([j], [1], table, SILENT, key=j)


def category_edges(n_labels: int) -> np.ndarray:
    return np.arange(min(n_labels, _MOST_CATEGORIES)) + 0.5


def number_edges(ascending: np.ndarray) -> np.ndarray:
    """Between the values, if each has rows enough to be a group; else between equal bins."""
    n, steps = len(ascending), np.flatnonzero(ascending[1:] != ascending[:-1])
    if len(steps) < min(_MOST_VALUES, n // 8):
        return (ascending[steps] + ascending[steps + 1]) / 2
    n_bins = min(n // 100, _MOST_BINS)
    return np.unique(ascending[np.arange(1, n_bins) * n // max(n_bins, 1)])
