"""One score from a detector's view of a row's values and the context's view of its time."""

from math import log
from typing import Any

import numpy as np

from sciforest.core.reasons import N_REASONS
from sciforest.core.thresholds import FALSE_ALARM_RATE
from sciforest.core.usual import number
from sciforest.data.context import Context, Judged, place_of
from sciforest.data.frames import as_table
from sciforest.data.schema import read_column
from sciforest.data.table import Table

ALARM_RATE = 0.002  # about the share of a real series' ordinary rows that pass a level of 1
BAND = 0.5  # of the margin at which a value alone raises an alarm
_WORTH_TELLING = 0.5


def series_scores(judged: Judged, p_values: np.ndarray, stands: np.ndarray) -> np.ndarray:
    """From 0 to 1. Whether a number is too high or low is the context's to say, where it can.

    So the detector only adds weight, unless its verdict `stands` for another reason.
    """
    # Each further column is a further chance of a false alarm.
    own = np.fmax.reduce(judged.level, axis=1).clip(0, 1e12) / judged.level.shape[1] ** 0.1
    odd = np.log(p_values) / log(FALSE_ALARM_RATE)
    level = np.where(
        np.isnan(own), (odd / 1.5) ** 2, (own + 0.4 * np.minimum(odd, 1 + 2 * own)) / 1.25
    )
    level = np.where(own > 1, np.maximum(level, own), level)
    level[stands] = np.maximum(level, odd)[stands].clip(1 + 1e-6)
    return level / (1 + level)


def threshold_at(contamination: float | str) -> float:
    level = 1 if isinstance(contamination, str) else (log(contamination) / log(ALARM_RATE)) ** 0.5
    return level / (1 + level)


def p_values_of(scores: np.ndarray) -> np.ndarray:
    return np.maximum(ALARM_RATE ** (scores / (1 - scores)) ** 2, 1e-300)


def surprises(judged: Judged, i: int, columns: tuple[str, ...]) -> dict[str, str]:
    """By column, what was expected of the cells that stand out in row i; the oddest is last."""
    levels, told = np.nan_to_num(judged.level[i]), {}
    for at in np.argsort(levels, kind="stable")[-N_REASONS:].tolist():
        if levels[at] >= max(_WORTH_TELLING, levels.max() / 3):
            name, margin = columns[at], judged.margin.item(i, at)
            value, expected = judged.values.item(i, at), judged.expected.item(i, at)
            told[name] = f"{name} = {number(value)}, " + (
                f"expected about {number(expected, margin)} at that time"
                if abs(value - expected) > BAND * margin / 2
                else "on a course that it has not taken before"
            )
    return told


def number_columns(table: Table, *others: str | None) -> tuple[str, ...]:
    names = (name for name in table.names or () if name not in others)
    return tuple(n for n in names if read_column(table.column(place_of(table, n)))[0] == "number")


def deviations(X: Any, time: str, by: str | None = None) -> dict[str, np.ndarray]:
    """For each number column, how far each value is from what was expected, for any detector.

    The unit is the half-width of the expected band. The first rows of a series get NaN.
    """
    table = as_table(X)
    if not (columns := number_columns(table, time, by)):
        raise ValueError("X needs named columns, and one of numbers at least")
    judged = Context.empty(time, by, columns).process(table)
    off = (judged.values - judged.expected) / (BAND * judged.margin)
    return dict(zip(columns, np.where(np.isnan(judged.level), np.nan, off).T, strict=True))
