"""What a column usually held in training, and how far a cell is from that.

A cell's *oddness* is 0 at the median and 1 at either end of the middle 90%. Rarity is put on the
same scale, so that numbers, categories and gaps can be compared.
"""

from collections import Counter
from dataclasses import replace
from enum import IntEnum
from functools import cached_property
from math import ceil, isfinite, log10
from typing import NamedTuple, cast

import numpy as np

from sciforest.backends.threads import pieces
from sciforest.data.categories import Vocabulary
from sciforest.data.clocks import Clock
from sciforest.data.encoding import LARGEST, Encoder
from sciforest.data.table import Text

ODD = 1.25  # about two standard deviations, or one row in 36
_NEVER = 5.0  # the oddness of what training never showed
_LONGEST_LABEL = 60
_CELLS_IN_CACHE = 2**14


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


class Spreads(NamedTuple):
    """What is usual in some features, so that all can be judged at once."""

    marks: np.ndarray  # features x 101 percentiles
    low: np.ndarray
    high: np.ndarray
    gap_share: np.ndarray

    @classmethod
    def of(cls, encoder: Encoder) -> "Spreads":
        if (marks := encoder.percentiles) is None:
            known = np.clip([encoder.low, encoder.median, encoder.high], -LARGEST, LARGEST)
            marks = np.array([np.interp(range(101), [0, 50, 100], halves) for halves in known.T])
        marks = marks.clip(-LARGEST, LARGEST)
        # The middle 90%, short of a far cluster: too few rows for a mode, beyond a wide gap.
        core, at = marks[:, [85]] - marks[:, [15]], np.arange(100)
        is_gap = np.diff(marks) > np.where(core, core, np.inf)
        low = np.where(is_gap, at + 1, 5)[:, :15].max(axis=1, initial=5)
        high = np.where(is_gap, at, 95)[:, 85:].min(axis=1, initial=95)
        low, high = marks[np.arange(len(marks)), [low, high]]
        return cls(marks, low, high, encoder.gap_share[encoder.schema.sources])

    def judge(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each value's oddness, and the way in which it is odd if it is; rows x features."""
        marks, low, high, gap_share = self
        x, first = values.clip(-LARGEST, LARGEST), np.arange(0, marks.size, 101)
        up = x > (median := marks[:, 50])
        below, not_above = self._count(np.less, x), self._count(np.less_equal, x)
        reach = np.where(up, high, low) - median
        before, after = (
            marks.take(first + below.clip(1) - 1),
            marks.take(first + below.clip(0, 100)),
        )
        with np.errstate(all="ignore"):
            # Each side has its own scale. Where most rows hold one value, any other is odd.
            whole = np.where(up, marks[:, -1], marks[:, 0]) - median
            far = (x - median) / np.where(reach, reach, whole)
            far = np.where((reach == 0) & (x != median), np.fmax(abs(far), ODD), far)
            # As between two modes.
            hollow = 1 + 2 * np.minimum(abs(x - before), abs(x - after)) / (high - low)
        outer = _rarity(np.maximum(np.where(up, 101 - below, not_above), 0.5) / 101)
        inside, gaps = (low <= x) & (x <= high), np.isnan(x)
        oddness = np.where(inside, np.fmax(hollow, 1) - (hollow < ODD), np.fmax(far, outer))
        oddness = np.fmax(oddness, _NEVER * (gap_share == 1)).clip(0, LARGEST)
        ways = np.where(inside, Way.RARE.value, np.where(up, Way.HIGH.value, Way.LOW.value))
        ways[gaps] = Way.MISSING
        return np.where(gaps, _rarity(gap_share), oddness), ways

    def _count(self, holds: np.ufunc, x: np.ndarray) -> np.ndarray:
        """For how many of its marks `holds(mark, x)`, by binary searches that advance together."""
        first = np.arange(0, self.marks.size, 101)
        at = first + np.zeros(x.shape, np.intp)
        for step in 50, 25, 13, 6, 3, 2, 1:
            at += step * holds(self.marks.take(at + step), x)
        return at - first + holds(self.marks.take(at), x)


class Numbers:
    """One feature's numbers, or date-times as seconds, in words."""

    def __init__(self, spreads: Spreads, feature: int, is_time: bool = False) -> None:
        self._marks, *others = (part[feature] for part in spreads)
        self.low, self.high, self._gap_share = map(float, others)
        self._spell = moment if is_time else number
        self.expected: float | str | None = float(self._marks[50])
        self.usual = "missing" if self._gap_share == 1 else self.span(self.low, self.high)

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

    def remark(self, value: float) -> str:
        if value != value:
            return _gap_remark(self._gap_share)
        if self.low < value < self.high:
            at = np.searchsorted(self._marks, value)
            return f"seldom in the range {self.span(*self._marks[at - 1 : at + 1].tolist())}"
        return f"usually {self.usual}"

    def typical(self, values: np.ndarray) -> str:
        return self.span(*np.nanquantile(values, [0.05, 0.95], method="nearest").tolist())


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
        return self._oddness[positions.astype(np.intp)], np.full(len(positions), Way.RARE)

    def is_new(self, position: float) -> bool:
        return position == len(self._counts)

    def remark(self, position: float, is_gap: bool) -> str:
        count = 0 if self.is_new(position) else self._counts[int(position)]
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


class UsualColumns(dict[int, Numbers | Categories]):
    """By column. Each is described when it is first asked for, since few ever are."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder, self._spreads = encoder, Spreads.of(encoder)
        self._measured = Spreads(*(part[encoder.is_measured] for part in self._spreads))

    def __missing__(self, j: int) -> Numbers | Categories:
        encoder, schema = self._encoder, self._encoder.schema
        first = schema.first_features[j]
        if isinstance(coder := schema.coders[j], Clock):
            circle = [Numbers(self._spreads, first + k) for k in range(2)]
            return self.setdefault(j, Times(coder, circle, encoder.gap_share[j]))
        if coder:
            return self.setdefault(j, Categories(coder))
        column = Numbers(self._spreads, first, schema.kinds[j] == "datetime")
        if encoder.percentiles is None:  # a model of format 1 knows only the extremes and median
            column.usual = f"within {column.span(encoder.low[first], encoder.high[first])}"
        return self.setdefault(j, column)

    def judge(self, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of rows x columns, with categories as positions: each cell's oddness, and its way."""
        oddness, ways = np.empty(cells.shape), np.empty(cells.shape, np.int8)
        measured = self._encoder.schema.sources[self._encoder.is_measured]
        for rows in pieces(len(cells), 1 + _CELLS_IN_CACHE // cells.shape[1]):
            at = rows, measured
            oddness[at], ways[at] = self._measured.judge(cells[at])
        for j in self._encoder.schema.coded:
            oddness[:, j], ways[:, j] = cast(Times | Categories, self[j]).judge(cells[:, j])
        return oddness, ways


def usual_columns(encoder: Encoder) -> UsualColumns:
    """Kept with the encoder. It gets a copy, as a cycle would leave a stream's old ones about."""
    if "usual" not in vars(encoder):
        vars(encoder)["usual"] = UsualColumns(replace(encoder))
    return vars(encoder)["usual"]
