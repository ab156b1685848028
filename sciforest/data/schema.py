"""Remember the training columns, and line later tables up with them."""

from dataclasses import replace
from functools import cached_property
from typing import Self

import numpy as np

from sciforest.data.categories import Vocabulary
from sciforest.data.clocks import Clock, seconds, spelled_times
from sciforest.data.table import Column, Rows, Table, Text, describe, rows_of, spread_rows
from sciforest.storage.tags import require, stored

ENCODER_ROWS = 1024  # clocks, medians and spreads come from this many
_TRUTH = {"true": 1.0, "false": 0.0, None: np.nan}


@stored("schema")
class Schema:
    """The training columns, and the features that each one becomes."""

    names: tuple[str, ...] | None
    kinds: tuple[str, ...]
    coders: tuple[Vocabulary | Clock | None, ...]  # None: the column is its own single feature

    @classmethod
    def fit(cls, table: Table) -> Self:
        if isinstance(table.data, np.ndarray):
            return cls(table.names, ("number",) * table.n_columns, (None,) * table.n_columns)
        kinds, coders = zip(*(_fit_column(table, j) for j in range(table.n_columns)), strict=True)
        return cls(table.names, kinds, coders)

    def with_clocks(self, aligned: Table) -> Self:
        """For a schema that was put together from parts of a table, given a sample of the whole."""
        coders = tuple(
            _fit_clock(np.asarray(aligned.column(j))) if kind == "datetime" else coder
            for j, (kind, coder) in enumerate(zip(self.kinds, self.coders, strict=True))
        )
        return replace(self, coders=coders)

    def check(self) -> None:
        require(
            self.kinds
            and (self.names is None or len(set(self.names)) == len(self.names) == len(self.kinds)),
            "names",
        )
        coded_by = {"number": type(None), "category": Vocabulary, "datetime": Clock | None}
        for kind, coder in zip(self.kinds, self.coders, strict=True):
            require(isinstance(coder, coded_by.get(kind, ())), "column kinds")

    @cached_property
    def sources(self) -> np.ndarray:
        """The column behind each feature."""
        widths = [
            coder.features.shape[1] if isinstance(coder, Vocabulary) else 2 if coder else 1
            for coder in self.coders
        ]
        return np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def first_features(self) -> np.ndarray:
        return self.sources.searchsorted(np.arange(len(self.kinds)))

    @cached_property
    def coded(self) -> list[int]:
        return [j for j, coder in enumerate(self.coders) if coder]

    def describe(self, j: int) -> str:
        return describe(self.names, j)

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
        refuse_other_names(wanted, given)
        place = {name: j for j, name in enumerate(given)}
        return replace(table, data=[table.column(place[name]) for name in wanted], names=wanted)

    def _convert(self, table: Table, j: int) -> np.ndarray:
        if isinstance(coder := self.coders[j], Vocabulary):
            return coder.positions(table.column(j))
        values = read_as(self.kinds[j], table, j)
        return seconds(values) if values.dtype.kind == "M" else values

    def features(self, aligned: Table, rows: Rows) -> np.ndarray:
        """Rows x features as float64, with gaps still NaN."""
        if isinstance(aligned.data, np.ndarray):
            return np.ascontiguousarray(rows_of(aligned.data, rows), np.float64)
        parts: list[np.ndarray] = []
        for column, coder in zip(aligned.data, self.coders, strict=True):
            values = np.asarray(column[rows])
            if isinstance(coder, Vocabulary):
                parts.extend(coder.features[values].T)
            else:
                parts.extend(coder.features(values).T if coder else [values])
        return np.ascontiguousarray(np.array(parts, np.float64).T)

    def codes(self, aligned: Table, rows: Rows) -> np.ndarray:
        """See `Encoded.codes`."""
        return np.array([aligned.column(j)[rows] for j in self.coded], np.float64).T

    def tails(self, codes: np.ndarray) -> np.ndarray:
        """See `Encoded.tails`."""
        tails = np.ones((len(codes), len(self.kinds)))
        for j, values in zip(self.coded, codes.T, strict=True):
            if isinstance(coder := self.coders[j], Vocabulary):
                tails[:, j] = coder.tails[values.astype(np.intp)]
            elif coder:
                tails[:, j] = ~coder.is_wild(values)
        return tails


def _fit_column(table: Table, j: int) -> tuple[str, Vocabulary | Clock | None]:
    kind, column = read_column(table.column(j))
    if isinstance(column, Text):
        return kind, Vocabulary.fit(column, table.describe(j))
    return kind, _fit_clock(column) if kind == "datetime" else None


def read_column(column: Column) -> tuple[str, Column]:
    """The kind that training gives a column, and its values. Only categories stay `Text`."""
    if isinstance(column, Text):
        if is_empty(column):
            return "number", np.full(len(column), np.nan)
        if not column.declared and (moments := spelled_times(column)) is not None:
            return "datetime", moments
    return kind_of(column), column


def read_as(kind: str, table: Table, j: int) -> np.ndarray:
    """The values of a column that has held numbers, or date-times, so far."""
    column = table.column(j)
    if isinstance(column, np.ndarray) and kind_of(column) == kind:
        return column
    if is_empty(column):
        return np.full(len(column), np.nan)
    if isinstance(column, Text):
        if kind == "datetime" and (times := spelled_times(column)) is not None:
            return times
        if set(column.labels) <= _TRUTH.keys():
            return np.array([_TRUTH[name] for name in column.labels])[column.codes]
    raise ValueError(
        f"{table.describe(j)} held {kind} values in training, "
        f"but holds {kind_of(column)} values now"
    )


def _fit_clock(times: np.ndarray) -> Clock | None:
    """From a bounded sample of a column of date-times, or of their seconds."""
    sample = times[spread_rows(len(times), ENCODER_ROWS)]
    return Clock.fit(seconds(sample) if sample.dtype.kind == "M" else sample)


def refuse_other_names(wanted: tuple[str, ...], given: tuple[str, ...], advice: str = "") -> None:
    problems = {"missing": {*wanted} - {*given}, "not seen in training": {*given} - {*wanted}}
    if found := [f"{what}: {sorted(names)[:10]}" for what, names in problems.items() if names]:
        raise ValueError(f"the columns differ from those in training; {'; '.join(found)}{advice}")


def kind_of(column: Column) -> str:
    if isinstance(column, Text):
        return "category"
    return "datetime" if column.dtype.kind == "M" else "number"


def is_empty(column: Column) -> bool:
    """Nothing but gaps, which every library types in its own way."""
    if isinstance(column, Text):
        return all(name is None for name in column.labels)
    return bool(np.isnan(column).all())
