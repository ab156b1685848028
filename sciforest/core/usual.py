"""What a column usually held in training, and how far a cell is from that.

A cell's *oddness* is 0 at the median and 1 at either end of the middle 90%. Rarity is put on the
same scale, so that numbers, categories and gaps can be compared.
"""

from collections import Counter
from enum import IntEnum
from functools import cached_property
from math import ceil, isfinite, log10

import numpy as np

from sciforest.data.categories import Vocabulary
from sciforest.data.clocks import Clock
from sciforest.data.encoding import LARGEST, Encoder
from sciforest.data.table import Text

ODD = 1.25  # about two standard deviations, or one row in 36
_NEVER = 5.0  # the oddness of what training never showed
_LONGEST_LABEL = 60


class Way(IntEnum):
    """How a cell is unusual."""

    ORDINARY, HIGH, LOW, RARE, MISSING, UNEXPECTED = range(6)


def _rarity(share: np.ndarray | float) -> np.ndarray:
    return np.sqrt(-np.log10(np.maximum(share, 10 ** -(_NEVER**2))))


def number(x: float, step: float = 0.0) -> str:
    """With the digits that resolve `step`; without one, as it was probably written."""
    if not x or not isfinite(x) or (not step and float(f"{x:.12g}") == x):
        return f"{x + 0.0:.12g}"
    size = log10(abs(x))
    digits = max(3, ceil(size - log10(min(step, LARGEST))) + 1) if step else 6
    return f"{x:.{min(max(digits, int(size) + 1 if size < 15 else 0), 17)}g}"


def moment(seconds: float, _step: float = 0.0) -> str:
    return str(np.datetime64(round(seconds), "s")).replace("T", " ").removesuffix(" 00:00:00")


class Numbers:
    """Numbers, or date-times as seconds, by their 101 percentiles."""

    def __init__(self, percentiles: np.ndarray, gap_share: float, is_time: bool = False) -> None:
        self._marks = marks = percentiles.clip(-LARGEST, LARGEST)
        self._gap_share, self._spell = gap_share, moment if is_time else number
        # The middle 90%, short of a far cluster: too few rows for a mode, beyond a wide gap.
        core = marks[85] - marks[15]
        gaps = np.flatnonzero(np.diff(marks) > (core or np.inf))
        self.low = float(marks[max([5, *gaps[gaps < 15] + 1])])
        self.high = float(marks[min([95, *gaps[gaps >= 85]])])
        self.expected: float | str | None = float(marks[50])
        self.usual = "missing" if gap_share == 1 else self.span(self.low, self.high)

    def cell(self, value: float) -> str | None:
        return self._spell(value) if value == value else None

    def rounded(self, value: float) -> float:
        """To as many decimals as the column's own values have."""
        return round(value, self._decimals)

    @cached_property
    def _decimals(self) -> int:
        return next((n for n in range(9) if (self._marks.round(n) == self._marks).all()), 300)

    def about(self, value: float, step: float) -> str:
        return self._spell(value, step)

    def span(self, low: float, high: float) -> str:
        return " to ".join(dict.fromkeys(self._spell(end, high - low) for end in (low, high)))

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's oddness, and the way in which it is odd if it is."""
        marks, x = self._marks, values.clip(-LARGEST, LARGEST)
        up = x > (median := marks[50])
        below, not_above = np.searchsorted(marks, x), np.searchsorted(marks, x, "right")
        reach = np.where(up, self.high, self.low) - median
        nearest = np.minimum(abs(x - marks[below.clip(1) - 1]), abs(x - marks[below.clip(0, 100)]))
        with np.errstate(all="ignore"):
            # Each side has its own scale. Where most rows hold one value, any other is odd.
            far = (x - median) / np.where(reach, reach, np.where(up, marks[-1], marks[0]) - median)
            far = np.where((reach == 0) & (x != median), np.fmax(abs(far), ODD), far)
            hollow = 1 + 2 * nearest / (self.high - self.low)  # as between two modes
        outer = _rarity(np.maximum(np.where(up, 101 - below, not_above), 0.5) / 101)
        inside = (self.low <= x) & (x <= self.high)
        oddness = np.where(inside, np.fmax(hollow, 1) - (hollow < ODD), np.fmax(far, outer))
        oddness = np.fmax(oddness, _NEVER * (self._gap_share == 1)).clip(0, LARGEST)
        ways = np.select([np.isnan(x), inside, up], [Way.MISSING, Way.RARE, Way.HIGH], Way.LOW)
        return np.where(np.isnan(x), _rarity(self._gap_share), oddness), ways

    def remark(self, value: float) -> str:
        if value != value:
            return _gap_remark(self._gap_share)
        if self.low < value < self.high:
            at = np.searchsorted(self._marks, value)
            return f"seldom in the range {self.span(*self._marks[at - 1 : at + 1].tolist())}"
        return f"usually {self.usual}"

    def typical(self, values: np.ndarray) -> str:
        return self.span(*np.nanquantile(values, [0.05, 0.95], method="nearest").tolist())


class Ranges(Numbers):
    """A model of format 1 knows only each column's extremes and its median."""

    def __init__(self, marks: list[float], gap_share: float, is_time: bool) -> None:
        halves = np.clip(marks, -LARGEST, LARGEST)
        super().__init__(np.interp(range(101), [0, 50, 100], halves), gap_share, is_time)
        self.usual = f"within {self.span(marks[0], marks[2])}"


class Times(Numbers):
    """When rows were recorded: only the time of day counts, and a wildly wrong date."""

    def __init__(self, clock: Clock, circle: list[Numbers], gap_share: float) -> None:
        self._clock, self._circle, self._decimals = clock, circle, 0
        self._gap_share, self._spell = gap_share, moment
        self.low, self.high, self.expected, self.usual = np.nan, np.nan, None, "at other times"

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        oddness = _NEVER * self._clock.is_wild(values)
        for axis, x in zip(self._circle, self._clock.features(values).T, strict=True):
            outside = np.maximum(axis.low - x, x - axis.high)
            oddness = np.maximum(oddness, np.where(outside > ODD - 1, 1 + outside, 0))
        gaps = np.isnan(values)
        oddness[gaps] = _rarity(self._gap_share)
        return oddness, np.where(gaps, Way.MISSING, Way.RARE)

    def remark(self, value: float) -> str:
        if value != value:
            return _gap_remark(self._gap_share)
        is_wild = self._clock.is_wild(np.array(value))
        return "years from any date in training" if is_wild else "an unusual time of day"


class Categories:
    """Takes positions in the vocabulary."""

    low = high = np.nan

    def __init__(self, vocabulary: Vocabulary) -> None:
        labels, self._counts = vocabulary.labels, vocabulary.counts
        self._n_rows = int(self._counts.sum())
        self._oddness = np.append(_rarity(vocabulary.tails[:-1]), _NEVER)
        self.expected: float | str | None = labels[0]
        self.usual = _shares(list(zip(labels[:3], self._counts, strict=False)), self._n_rows)

    def judge(self, positions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self._oddness[positions], np.full(len(positions), Way.RARE)

    def is_new(self, position: int) -> bool:
        return position == len(self._counts)

    def remark(self, position: int, is_gap: bool) -> str:
        count = 0 if self.is_new(position) else self._counts[position]
        if is_gap:
            return _gap_remark(count / self._n_rows)
        if not count:
            return "never seen in training"
        return f"in only {count:,} of {self._n_rows:,} training rows"

    def typical(self, column: Text) -> str:
        counts = Counter(column.labels[code] for code in column.codes.tolist())
        return _shares(counts.most_common(3), len(column))


def short(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else label[: _LONGEST_LABEL - 3] + "..."


def _shares(counts: list[tuple[str | None, int]], total: int) -> str:
    return ", ".join(f"{short(label or 'missing')} ({n / total:.0%})" for label, n in counts)


def _gap_remark(share: float) -> str:
    return "which it almost never is" if share < 0.01 else f"as in {share:.0%} of training rows"


def usual_columns(encoder: Encoder) -> list[Numbers | Categories]:
    schema = encoder.schema

    def numbers(j: int, feature: int) -> Numbers:
        about = float(encoder.gap_share[j]), schema.kinds[j] == "datetime"
        if encoder.percentiles is None:
            return Ranges([a[feature] for a in (encoder.low, encoder.median, encoder.high)], *about)
        return Numbers(encoder.percentiles[feature], *about)

    def column(j: int, first: int) -> Numbers | Categories:
        if isinstance(coder := schema.coders[j], Clock):
            return Times(coder, [numbers(j, first), numbers(j, first + 1)], encoder.gap_share[j])
        return Categories(coder) if coder else numbers(j, first)

    return [column(j, first) for j, first in enumerate(schema.first_features.tolist())]
