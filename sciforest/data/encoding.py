"""The one input layer: from a `Table` to finite float64 rows that no kernel can overflow on."""

import warnings
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from sciforest.backends import Backend, for_input
from sciforest.backends.threads import FEWEST_SHARED_ROWS, pieces
from sciforest.data.categories import Vocabulary
from sciforest.data.schema import ENCODER_ROWS, Schema
from sciforest.data.table import Rows, Table, spread_rows
from sciforest.storage.tags import require, require_array, stored

LARGEST = 1e100  # values are clipped here, so squares and weighted sums stay finite
_FLOAT64 = np.dtype(np.float64)
_COMMON_END = 0.2  # as a share of the rows


class InfiniteCell(ValueError):
    """Keeps the row apart, so that whoever passed a part of a table can say where it lies."""

    def __init__(self, row: int | str, cell: str) -> None:
        super().__init__(row, cell)
        self.row, self.cell = row, cell

    def __str__(self) -> str:
        advice = "replace infinities with a number, or with NaN for a gap"
        return f"row {self.row}, {self.cell}; {advice}"


class Encoded(NamedTuple):
    """Rows ready for a detector, and what their numbers cannot say. None stands for nothing."""

    X: np.ndarray  # rows x features
    encoder: "Encoder"
    tails: np.ndarray | None = None  # rows x columns: the share of training rows as rare as this
    gaps: np.ndarray | None = None  # rows x columns: True where a value was filled in
    # rows x columns: True far out of the training range; for a constant, at any other value
    beyond: np.ndarray | None = None
    codes: np.ndarray | None = None  # rows x coded columns: categories' positions, dates' seconds

    def rows(self, rows: Rows) -> "Encoded":
        marks = (None if part is None else part[rows] for part in self[2:])
        return Encoded(self.X[rows], self.encoder, *marks)

    def cells(self) -> np.ndarray:
        """Rows x columns: each cell as one number, and NaN for a gap."""
        cells, schema = self.X, self.encoder.schema
        if len(schema.coded):
            cells = cells.take(schema.first_features, axis=1)
            cells[:, schema.coded] = self.codes
        return cells if self.gaps is None else np.where(self.gaps, np.nan, cells)


@stored("encoder")
class Encoder:
    """A schema, and for each feature what training showed of its values.

    A feature x becomes x · 2^exponent - shift. Both are 0 unless the feature's scale or offset
    is extreme, so ordinary numbers reach the detector bit for bit.
    """

    schema: Schema
    median: np.ndarray  # fills gaps
    exponent: np.ndarray
    shift: np.ndarray
    low: np.ndarray  # the training range
    high: np.ndarray
    common_ends: np.ndarray  # 2 x features: many rows hold exactly the lowest, the highest value
    gap_share: np.ndarray  # per column
    # Features x 101, of the values that are no gaps, before rescaling. None in a format 1 model.
    percentiles: np.ndarray | None
    reach: float = 1000.0  # in training ranges; a value farther out is `Encoded.beyond`

    @classmethod
    def fit(cls, table: Table) -> tuple[Self, Table]:
        """Learn from one pass and a bounded sample. Also returns the table aligned."""
        schema = Schema.fit(table)
        aligned = schema.align(table, "")
        return cls.from_extremes(schema, aligned, *extremes(schema, aligned)), aligned

    @classmethod
    def from_extremes(
        cls, schema: Schema, aligned: Table, low: np.ndarray, high: np.ndarray
    ) -> Self:
        """The rest of `fit`, which reads only a bounded sample of the table."""
        rows = np.arange(min(aligned.n_rows, ENCODER_ROWS))
        if aligned.n_rows > ENCODER_ROWS:
            rows = np.asarray(spread_rows(aligned.n_rows, ENCODER_ROWS))
        thinning = min(1 + len(low) // 256, 1 + len(rows) // 256)  # sorting wide tables is slow
        sample = schema.features(aligned, rows[::thinning])
        low, high = np.where(low == low, low, 0), np.where(high == high, high, 0)
        columns = sample.T.copy()
        percentiles, spread = _percentiles_and_spread(columns)
        # The sample may have missed every value of a sparse column.
        percentiles = np.where(percentiles == percentiles, percentiles, low[:, None])
        median = percentiles[:, 50].copy()
        spread = np.where(spread > 0, spread, high / 2 - low / 2)

        extreme = (spread > 0) & ((spread < 1e-50) | (spread > 1e50))
        exponent = np.where(extreme, -np.frexp(spread)[1], 0).astype(np.int32)
        offset = (spread > 0) & (np.abs(median) / 2**20 > spread)
        shift = np.ldexp(np.where(offset, median, 0), exponent)
        for j in schema.sources[np.abs(median) > 2**53].tolist():
            _warn_if_integers_collapse(aligned, j)
        gap_share = np.zeros(aligned.n_columns)
        gap_share[schema.sources] = np.isnan(columns).mean(axis=1)
        common_ends = (columns == np.array([low, high])[..., None]).mean(axis=2) >= _COMMON_END
        return cls(schema, median, exponent, shift, low, high, common_ends, gap_share, percentiles)

    def check(self) -> None:
        shape = self.schema.sources.shape
        for name in "median", "shift", "low", "high":
            require_array(getattr(self, name), np.float64, shape, name)
        if self.percentiles is not None:
            require_array(self.percentiles, np.float64, (*shape, 101), "percentiles")
        require_array(self.exponent, np.int32, shape, "exponent")
        require_array(self.common_ends, np.bool_, (2, *shape), "common values")
        require_array(self.gap_share, np.float64, (len(self.schema.kinds),), "gap shares")
        require(0 <= self.gap_share.min() <= self.gap_share.max() <= 1, "gap shares")
        require((self.low <= self.high).all() and 0 < self.reach < np.inf, "column ranges")

    @property
    def n_features(self) -> int:
        return len(self.median)

    def rescaled(self, values: np.ndarray) -> np.ndarray:
        """Features in the units that detectors see, not yet clipped."""
        with np.errstate(over="ignore"):
            return np.ldexp(values, self.exponent) - self.shift

    def unscaled(self, values: Any, j: int) -> Any:
        """The inverse of `rescaled`, for a column of numbers."""
        feature = self.schema.first_features[j]
        return np.ldexp(values + self.shift[feature], -self.exponent[feature])

    def as_new(self, sample: Encoded) -> Encoded:
        """Training rows with the remarks that they would get if training had lacked them."""
        tails, beyond = sample.tails, sample.beyond
        if tails is not None:
            tails = tails.copy()
            for j, coder in enumerate(self.schema.coders):
                if isinstance(coder, Vocabulary) and coder.counts[-1] == 1:
                    tails[tails[:, j] == coder.tails[-2], j] = coder.tails[-1]
        if len(flat := np.flatnonzero(self.common_ends.any(axis=0) & self.is_measured)):
            differs = sample.X[:, flat] != self.rescaled(self.median)[flat]
            if (alone := differs & (differs.sum(axis=0) == 1)).any():
                beyond = np.zeros((len(alone), len(self.gap_share)), bool)
                beyond[:, self.schema.sources[flat]] = alone
        return sample._replace(tails=tails, beyond=beyond)

    def at_common_end(self, X: np.ndarray) -> np.ndarray | None:
        """Which encoded numbers hold an extreme value that many training rows shared."""
        if not (common := self.common_ends & self.is_measured).any():
            return None
        low, high = np.where(common, self.rescaled(np.array([self.low, self.high])), np.nan)
        return (low == X) | (high == X)

    def refuse_overflowing_range(self, owner: str) -> None:
        """For detectors that measure a column by the distance between its extremes."""
        if (too_wide := self.high / 2 - self.low / 2 > np.finfo(float).max / 2).any():
            feature = too_wide.argmax()
            where = self.schema.describe(self.schema.sources[feature])
            raise ValueError(
                f"{where} runs from {self.low[feature]:g} "
                f"to {self.high[feature]:g}, which overflows {owner}; replace such values with NaN"
            )

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to encode at a time."""
        return _chunk_rows(self.n_features)

    @cached_property
    def _rescales(self) -> bool:
        return bool(self.exponent.any() or self.shift.any())

    @cached_property
    def is_measured(self) -> np.ndarray:
        """Which features are their column's own number."""
        return np.array([coder is None for coder in self.schema.coders])[self.schema.sources]

    @cached_property
    def reach_bounds(self) -> np.ndarray:
        """The lowest and highest value of each feature that is not `Encoded.beyond`."""
        with np.errstate(over="ignore"):
            margin = np.where(self.is_measured, self.reach * (self.high - self.low), np.inf)
            return np.array([self.low - margin, self.high + margin])

    @cached_property
    def _ordinary(self) -> bytes:
        """Values between these need no filling, clipping or remark."""
        low, high = self.reach_bounds
        return np.array([np.maximum(low, -LARGEST), np.minimum(high, LARGEST)]).tobytes()

    @cached_property
    def _is_plain(self) -> bool:
        return self.schema.all_numbers and not self._rescales

    def is_encoded(self, X: Any, backend: Backend) -> bool:
        """X is a small array that `encode` would leave as it is."""
        return (
            type(X) is np.ndarray
            and X.dtype is _FLOAT64
            and X.ndim == 2
            and len(X) <= FEWEST_SHARED_ROWS
            and self._is_plain
            and backend.is_within(X, self._ordinary)
        )

    def encode(self, aligned: Table, rows: Rows) -> Encoded:
        """Encode some rows of a table that `schema.align` returned."""
        schema = self.schema
        X = schema.features(aligned, rows)
        codes = schema.codes(aligned, rows) if len(schema.coded) else None
        tails = None if codes is None else schema.tails(codes)
        if not self._rescales and for_input().is_within(X, self._ordinary):
            return Encoded(X, self, tails, codes=codes)

        def per_column(cells: np.ndarray) -> np.ndarray | None:
            if not cells.any():
                return None
            columns = np.zeros((len(X), aligned.n_columns), bool)
            columns[:, schema.sources] = cells  # a column's features agree
            return columns

        _refuse_infinities(X, aligned, rows, schema.sources)
        gaps = np.isnan(X)
        beyond = (self.reach_bounds[0] > X) | (self.reach_bounds[1] < X)
        X = np.where(gaps, self.median, X)
        if self._rescales:
            X = self.rescaled(X)
        X.clip(-LARGEST, LARGEST, X)
        return Encoded(X, self, tails, per_column(gaps), per_column(beyond), codes)


def extremes(schema: Schema, aligned: Table) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's lowest and highest value, or NaN if it has none. Refuses infinities."""
    low, high = np.full((2, len(schema.sources)), [[np.inf], [-np.inf]])
    for rows in pieces(aligned.n_rows, 8 * _chunk_rows(len(low))):
        least, most = for_input().extremes(X := schema.features(aligned, rows))
        low, high = np.minimum(low, least), np.maximum(high, most)
        if low.min() == -np.inf or high.max() == np.inf:
            _refuse_infinities(X, aligned, rows, schema.sources)
    return np.where(low <= high, low, np.nan), np.where(low <= high, high, np.nan)


def _chunk_rows(n_features: int) -> int:
    """Whole kernel blocks, few enough to stay in cache."""
    return 1024 * min(8, 128 // n_features) or 256


def _refuse_infinities(X: np.ndarray, table: Table, rows: Rows, sources: np.ndarray) -> None:
    if (infinite := np.isinf(X)).any():
        i, feature = np.argwhere(infinite)[0]
        row = range(table.n_rows)[rows][i] if isinstance(rows, slice) else rows[i]
        raise InfiniteCell(int(row), f"{table.describe(sources[feature])} is {X[i, feature]}")


def refuse_infinite_cells(table: Table) -> None:
    """The check that encoding makes, for callers that must know before they begin."""
    whole = isinstance(table.data, np.ndarray)
    for j, part in enumerate([table.data] if whole else table.data):
        if isinstance(part, np.ndarray) and part.dtype.kind == "f":
            for start in range(0, table.n_rows, 8192):
                rows = slice(start, start + 8192)
                if np.count_nonzero(np.isinf(X := part[rows])):
                    sources = np.arange(j, table.n_columns)
                    _refuse_infinities(X.reshape(len(X), -1), table, rows, sources)


def _percentiles_and_spread(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorts each column. Its spread is the 90th percentile of its non-zero half-deviations."""

    def quantiles(columns: np.ndarray, shares: np.ndarray) -> np.ndarray:
        columns.sort()  # NaNs go last
        last = np.maximum(np.count_nonzero(columns == columns, axis=1) - 1, 0)
        return columns[np.arange(len(columns))[:, None], (last[:, None] * shares).astype(np.intp)]

    percentiles = quantiles(columns, np.arange(101) / 100)
    deviations = np.abs(columns[:, :: 1 + columns.shape[1] // 128] / 2 - percentiles[:, [50]] / 2)
    deviations[deviations == 0] = np.nan
    return percentiles, quantiles(deviations, np.array([0.9]))[:, 0]


def _warn_if_integers_collapse(table: Table, j: int) -> None:
    column = table.column(j)
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        distinct = np.unique(column[spread_rows(len(column), ENCODER_ROWS)])
        if len(np.unique(distinct.astype(np.float64))) < len(distinct):
            warnings.warn(
                f"{table.describe(j)} holds integers too large for float64 to tell apart; "
                "subtract their common offset first",
                stacklevel=2,
            )
