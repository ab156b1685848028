"""The one input layer: from a `Table` to finite float64 rows that no kernel can overflow on."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sciforest.core.categories import Vocabulary
from sciforest.core.clocks import Clock, seconds
from sciforest.core.tables import Column, Table, Text, spread_rows
from sciforest.core.threads import pieces

LARGEST = 1e100  # values are clipped here, so squares and weighted sums stay finite
_SAMPLE_ROWS = 1024
_CHUNK_CELLS = 2**17

Rows = np.ndarray | slice


class Encoded(NamedTuple):
    """Rows ready for a detector, and what their numbers cannot say. None stands for nothing."""

    X: np.ndarray  # rows x features
    tails: np.ndarray | None = None  # rows x columns: the share of training rows as rare as this
    gaps: np.ndarray | None = None  # rows x columns: True where a value was filled in


@dataclass(frozen=True, eq=False)
class Schema:
    """The training columns, and the features that each one becomes."""

    names: tuple[str, ...] | None
    kinds: tuple[str, ...]
    coders: tuple[Vocabulary | Clock | None, ...]  # None: the column is its own single feature

    @classmethod
    def fit(cls, table: Table) -> Self:
        if isinstance(table.data, np.ndarray):
            return cls(None, ("number",) * table.n_columns, (None,) * table.n_columns)
        coders: list[Vocabulary | Clock | None] = []
        for j, column in enumerate(table.data):
            if isinstance(column, Text) and not _is_empty(column):
                coders.append(Vocabulary.fit(column, table.describe(j)))
            elif isinstance(column, np.ndarray) and column.dtype.kind == "M":
                coders.append(Clock.fit(seconds(column[spread_rows(len(column), _SAMPLE_ROWS)])))
            else:
                coders.append(None)
        kinds = ("number" if _is_empty_text(column) else _kind(column) for column in table.data)
        return cls(table.names, tuple(kinds), tuple(coders))

    @cached_property
    def sources(self) -> np.ndarray:
        """The column behind each feature."""
        widths = [
            coder.features.shape[1] if isinstance(coder, Vocabulary) else 2 if coder else 1
            for coder in self.coders
        ]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def all_numbers(self) -> bool:
        return set(self.kinds) == {"number"}

    def align(self, table: Table, owner: str) -> Table:
        """The table in training order, with categories as positions and date-times as seconds."""
        if self.names and table.names and table.names != self.names:
            table = self._reorder(table, self.names, table.names)
        if table.n_columns != len(self.kinds):
            raise ValueError(
                f"X has {table.n_columns} features, but {owner} is expecting {len(self.kinds)} "
                "features as input"
            )
        if self.all_numbers and isinstance(table.data, np.ndarray):
            return table
        return replace(table, data=[self._convert(table, j) for j in range(table.n_columns)])

    @staticmethod
    def _reorder(table: Table, wanted: tuple[str, ...], given: tuple[str, ...]) -> Table:
        place = {name: j for j, name in enumerate(given)}
        problems = {
            "missing": [name for name in wanted if name not in place],
            "not seen in training": sorted(set(given) - set(wanted)),
        }
        if found := [f"{problem}: {names[:10]}" for problem, names in problems.items() if names]:
            raise ValueError(f"the columns differ from those in training; {'; '.join(found)}")
        return replace(table, data=[table.column(place[name]) for name in wanted], names=wanted)

    def _convert(self, table: Table, j: int) -> np.ndarray:
        column, coder = table.column(j), self.coders[j]
        if isinstance(coder, Vocabulary):
            return coder.positions(column)
        if isinstance(column, np.ndarray) and _kind(column) == self.kinds[j]:
            return seconds(column) if self.kinds[j] == "datetime" else column
        if _is_empty(column):
            return np.full(len(column), np.nan)
        if isinstance(column, Text) and set(column.labels) <= {"true", "false", None}:
            truth = {"true": 1.0, "false": 0.0, None: np.nan}
            return np.array([truth[name] for name in column.labels])[column.codes]
        raise ValueError(
            f"{table.describe(j)} held {self.kinds[j]} values in training, "
            f"but holds {_kind(column)} values now"
        )

    def features(self, aligned: Table, rows: Rows) -> np.ndarray:
        """Rows x features as float64, with gaps still NaN."""
        if isinstance(aligned.data, np.ndarray):
            return np.ascontiguousarray(aligned.data[rows], np.float64)
        parts = []
        for column, coder in zip(aligned.data, self.coders, strict=True):
            values = column[rows]  # type: ignore[index]
            if isinstance(coder, Vocabulary):
                parts.extend(coder.features[values].T)
            else:
                parts.extend(coder.features(values).T if coder else [values])
        return np.ascontiguousarray(np.array(parts, np.float64).T)

    def tails(self, aligned: Table, rows: Rows, n_rows: int) -> np.ndarray | None:
        """`Encoded.tails`, as far as categories and clocks tell."""
        if self.all_numbers:
            return None
        tails = np.ones((n_rows, len(self.kinds)))
        for j, coder in enumerate(self.coders):
            if coder:
                values = aligned.column(j)[rows]  # type: ignore[index]
                rare = isinstance(coder, Vocabulary)
                tails[:, j] = coder.tails[values] if rare else ~coder.is_wild(values)  # type: ignore[union-attr]
        return tails


@dataclass(frozen=True, eq=False)
class Encoder:
    """A schema, and for each feature what training showed of its values.

    A feature x becomes x · 2^exponent - shift. Both are 0 unless the feature's scale or offset
    is extreme, so ordinary numbers reach the detector bit for bit.
    """

    schema: Schema
    median: np.ndarray  # fills gaps
    exponent: np.ndarray
    shift: np.ndarray
    constant: np.ndarray  # True for a measured feature that never left its median
    gap_share: np.ndarray  # per column

    @classmethod
    def fit(cls, table: Table) -> tuple[Self, Table]:
        """Learn from one pass and a bounded sample. Also returns the table aligned."""
        schema = Schema.fit(table)
        aligned = schema.align(table, "")
        sample = schema.features(aligned, spread_rows(table.n_rows, _SAMPLE_ROWS))
        median, spread = _median_and_spread(sample)
        # The sample may miss the few values that set a column apart from a constant.
        flat = np.flatnonzero(~(spread > 0))
        low, high = median[flat], median[flat]
        for rows in pieces(table.n_rows, _CHUNK_CELLS // len(median) + 1):
            X = schema.features(aligned, rows)
            if not _is_ordinary(X):
                _refuse_infinities(X, aligned, rows, schema.sources)
            if len(flat):
                low = np.fmin(low, np.fmin.reduce(X[:, flat]))
                high = np.fmax(high, np.fmax.reduce(X[:, flat]))
        spread[flat] = np.nan_to_num(high / 2 - low / 2)
        median[flat] = np.nan_to_num(np.where(np.isnan(median[flat]), low, median[flat]))
        constant = np.zeros(len(median), bool)
        constant[flat] = low == high
        constant &= np.array([coder is None for coder in schema.coders])[schema.sources]

        extreme = (spread > 0) & ((spread < 1e-50) | (spread > 1e50))
        exponent = np.where(extreme, -np.frexp(spread)[1], 0).astype(np.int32)
        offset = (spread > 0) & (np.abs(median) / 2**20 > spread)
        shift = np.ldexp(np.where(offset, median, 0), exponent)
        for j in schema.sources[np.abs(median) > 2**53].tolist():
            _warn_if_integers_collapse(aligned, j)
        gap_share = np.zeros(table.n_columns)
        gap_share[schema.sources] = np.isnan(sample).mean(axis=0)
        return cls(schema, median, exponent, shift, constant, gap_share), aligned

    @cached_property
    def chunk_rows(self) -> int:
        """How many rows to encode at a time: whole kernel blocks that stay in cache."""
        return 256 * min(32, _CHUNK_CELLS // 256 // len(self.median) + 1)

    @cached_property
    def _rescales(self) -> bool:
        return bool(self.exponent.any() or self.shift.any())

    @cached_property
    def _constants(self) -> np.ndarray:
        return np.flatnonzero(self.constant)

    def encode(self, aligned: Table, rows: Rows) -> Encoded:
        """Encode some rows of a table that `schema.align` returned."""
        schema = self.schema
        X = schema.features(aligned, rows)
        tails, gaps = schema.tails(aligned, rows, len(X)), None
        ordinary = _is_ordinary(X)
        if not ordinary:
            _refuse_infinities(X, aligned, rows, schema.sources)
            if (missing := np.isnan(X)).any():
                X = np.where(missing, self.median, X)
                gaps = np.zeros((len(X), aligned.n_columns), bool)
                gaps[:, schema.sources] = missing
        if len(constants := self._constants):
            departed = X[:, constants] != self.median[constants]
            if departed.any():
                tails = np.ones((len(X), aligned.n_columns)) if tails is None else tails
                tails[:, schema.sources[constants]] = ~departed
        if self._rescales or not ordinary:
            with np.errstate(over="ignore"):
                X = np.clip(np.ldexp(X, self.exponent) - self.shift, -LARGEST, LARGEST)
        return Encoded(X, tails, gaps)


def _kind(column: Column) -> str:
    if isinstance(column, Text):
        return "category"
    return "datetime" if column.dtype.kind == "M" else "number"


def _is_empty(column: Column) -> bool:
    """Nothing but gaps, which every library types in its own way."""
    if isinstance(column, Text):
        return all(name is None for name in column.labels)
    return bool(np.isnan(column).all())


def _is_empty_text(column: Column) -> bool:
    return isinstance(column, Text) and _is_empty(column)


def _is_ordinary(X: np.ndarray) -> bool:
    """No NaN, no infinity and nothing to clip."""
    if X.size <= 4096:  # one call beats two, until BLAS starts threads for it
        return np.vdot(X, X) <= LARGEST**2
    return X.min() >= -LARGEST and X.max() <= LARGEST


def _refuse_infinities(X: np.ndarray, table: Table, rows: Rows, sources: np.ndarray) -> None:
    if (infinite := np.isinf(X)).any():
        i, feature = np.argwhere(infinite)[0]
        row = range(table.n_rows)[rows][i] if isinstance(rows, slice) else rows[i]
        raise ValueError(
            f"row {row}, {table.describe(sources[feature])} is {X[i, feature]}; "
            "replace infinities with a number, or with NaN for a gap"
        )


def _median_and_spread(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's lower median, and the 90th percentile of its non-zero half-deviations."""

    def quantile(columns: np.ndarray, share: float) -> np.ndarray:
        columns.sort()  # NaNs go last
        last = np.maximum(np.count_nonzero(columns == columns, axis=1) - 1, 0)
        return columns[np.arange(len(columns)), (last * share).astype(np.intp)]

    columns = sample.T.copy()
    median = quantile(columns, 0.5)
    with np.errstate(invalid="ignore"):  # infinities are reported afterwards, with their row
        deviations = np.abs(columns / 2 - median[:, None] / 2)
    deviations[deviations == 0] = np.nan
    return median, quantile(deviations, 0.9)


def _warn_if_integers_collapse(table: Table, j: int) -> None:
    column = table.column(j)
    if isinstance(column, np.ndarray) and column.dtype.kind in "iu":
        distinct = np.unique(column[spread_rows(len(column), _SAMPLE_ROWS)])
        if len(np.unique(distinct.astype(np.float64))) < len(distinct):
            warnings.warn(
                f"{table.describe(j)} holds integers too large for float64 to tell apart; "
                "subtract their common offset first",
                stacklevel=2,
            )
