"""The first pass over a frame: each partition's length, and what its columns hold."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from sciforest.dask.partitions import merged
from sciforest.data.categories import Vocabulary, count_categories
from sciforest.data.frames import as_table, as_text
from sciforest.data.schema import Schema, is_empty, read_column, refuse_other_names
from sciforest.data.table import Table, Text, describe


@dataclass
class _Column:
    """What some partitions show of one column."""

    kinds: set[str] = field(default_factory=set)  # of the partitions that hold a value
    blank_kind: str = "number"  # counts only if none does
    declared: bool = False
    counts: Counter[str | None] = field(default_factory=Counter)

    def add(self, later: "_Column") -> None:
        self.kinds |= later.kinds
        self.declared |= later.declared
        self.counts.update(later.counts)
        if later.blank_kind != "number":
            self.blank_kind = later.blank_kind


_Survey = tuple[list[int], dict[str, _Column]]  # the partitions' lengths, and the columns by name


def survey(parts: list[Delayed], header: Table) -> tuple[np.ndarray, Schema]:
    """The partitions' lengths, and the whole table's schema but for its clocks."""

    def read(mixed: frozenset[str]) -> tuple[np.ndarray, Schema] | frozenset[str]:
        surveys = [dask.delayed(_survey)(part, names, mixed) for part in parts]
        return dask.delayed(_conclude)(merged(surveys, _merge), header.names).compute()

    names = _names(header)
    found = read(frozenset())
    # Numbers in one partition and words in another are all categories, and need counting.
    while isinstance(found, frozenset):
        found = read(found)
    return found


def _names(table: Table) -> tuple[str, ...]:
    return table.names or tuple(map(str, range(table.n_columns)))


def _survey(part: Any, names: tuple[str, ...], mixed: frozenset[str]) -> _Survey:
    columns = {name: _Column() for name in names}
    if not len(part):
        return [0], columns
    table = as_table(part)
    refuse_other_names(names, _names(table))
    for j, name in enumerate(_names(table)):
        kind, values = read_column(table.column(j))
        if is_empty(values):
            columns[name] = _Column(blank_kind=kind, counts=Counter({None: table.n_rows}))
        elif isinstance(values, Text) or name in mixed:
            declared = isinstance(values, Text) and values.declared
            counts = Counter(count_categories(as_text(table.column(j))))
            columns[name] = _Column({"category"}, declared=declared, counts=counts)
        else:
            columns[name] = _Column({kind})
    return [table.n_rows], columns


def _merge(*surveys: _Survey) -> _Survey:
    columns = {name: _Column() for name in surveys[0][1]}
    for _, later in surveys:
        for name, column in columns.items():
            column.add(later[name])
    return [length for lengths, _ in surveys for length in lengths], columns


def _conclude(
    whole: _Survey, names: tuple[str, ...] | None
) -> tuple[np.ndarray, Schema] | frozenset[str]:
    """The result, or else the columns on whose kind the partitions disagree."""
    lengths, columns = whole
    if mixed := frozenset(name for name, column in columns.items() if len(column.kinds) > 1):
        return mixed
    kinds = tuple(min(column.kinds, default=column.blank_kind) for column in columns.values())
    coders = tuple(
        Vocabulary.from_counts(column.counts, column.declared, describe(names, j))
        if kinds[j] == "category"
        else None
        for j, column in enumerate(columns.values())
    )
    return np.array(lengths), Schema(names, kinds, coders)
