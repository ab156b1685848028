"""Rows that stay on the workers until a method asks for some of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dask
import numpy as np
from dask.delayed import Delayed

from sciforest.dask import quantile
from sciforest.dask.partitions import merged, shared
from sciforest.data.encoding import Encoded, Encoder, InfiniteCell, extremes
from sciforest.data.frames import as_table
from sciforest.data.schema import ENCODER_ROWS, Schema
from sciforest.data.source import LocalSource, Source, Work
from sciforest.data.table import Rows, Table, spread_rows

# The encoder and the automatic threshold read the same few rows, so one pass fetches them.
_KEPT_ROWS = 2048
_Extremes = tuple[np.ndarray, np.ndarray] | InfiniteCell


class RemoteSource(Source):
    def __init__(self, parts: list[Delayed], lengths: np.ndarray, schema: Schema) -> None:
        filled = np.flatnonzero(lengths).tolist()
        self._lengths = lengths[filled]
        self._first_rows = np.cumsum(self._lengths) - self._lengths
        sent = shared(schema)
        self._parts = [dask.delayed(_align)(parts[i], sent, int(lengths[i])) for i in filled]
        self._kept_rows = self._numbered(spread_rows(self.n_rows, _KEPT_ROWS))
        self._kept = self._fetch(self._kept_rows)
        self.encoder = self._fit_encoder(schema)

    @property
    def n_rows(self) -> int:
        return int(self._lengths.sum())

    def take(self, rows: Rows) -> Encoded:
        return self.encoder.encode(*self._holding(rows))

    def map(self, work: Work, n_jobs: int | None) -> np.ndarray:
        return merged(self._mapped(work), _stack).compute()

    def groups(self, label: Work, n_groups: int, n_jobs: int | None) -> list[Any]:
        labels = dask.persist(*self._mapped(label))
        counts = [dask.delayed(_count)(some, n_groups) for some in labels]
        per_group = merged(counts, _stack).compute().T
        return [_Group(labels, k, lengths, self._first_rows) for k, lengths in enumerate(per_group)]

    def cut(self, score: Work, rate: float, n_jobs: int | None) -> tuple[float, int, int]:
        return quantile.cut(self._mapped(score), self.n_rows, rate)

    def _mapped(self, work: Work) -> list[Delayed]:
        encoder, sent = shared(self.encoder), shared(work)
        return [dask.delayed(_map)(encoder, part, sent) for part in self._parts]

    def _holding(self, rows: Rows) -> tuple[Table, Rows]:
        """A table in memory with these rows, and their places in it."""
        rows = self._numbered(rows)
        if np.isin(rows, self._kept_rows).all():
            return self._kept, self._kept_rows.searchsorted(rows)
        distinct, places = np.unique(rows, return_inverse=True)
        return self._fetch(distinct), places

    def _fit_encoder(self, schema: Schema) -> Encoder:
        sample = Table.rows(*self._holding(spread_rows(self.n_rows, ENCODER_ROWS)))
        schema = schema.with_clocks(sample)
        sent, placed = shared(schema), zip(self._parts, self._first_rows.tolist(), strict=True)
        ranges = [dask.delayed(_extremes)(sent, part, first) for part, first in placed]
        if isinstance(found := merged(ranges, _widest).compute(), InfiniteCell):
            raise found
        return Encoder.from_extremes(schema, sample, *found)

    def _numbered(self, rows: Rows) -> np.ndarray:
        return np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows

    def _fetch(self, ascending: np.ndarray) -> Table:
        taken = [
            dask.delayed(Table.rows)(self._parts[i], rows)
            for i, rows in _by_partition(ascending, self._lengths)
        ]
        return merged(taken, _join).compute()


@dataclass(frozen=True)
class _Group:
    """The numbers of the rows that have one label."""

    labels: tuple[Delayed, ...]  # per partition, as are the arrays
    label: int
    lengths: np.ndarray
    first_rows: np.ndarray

    def __len__(self) -> int:
        return int(self.lengths.sum())

    def __getitem__(self, members: Rows) -> np.ndarray:
        if isinstance(members, slice):
            members = np.arange(*members.indices(len(self)))
        distinct, places = np.unique(members, return_inverse=True)
        found = [
            dask.delayed(_find)(self.labels[i], self.label, some, int(self.first_rows[i]))
            for i, some in _by_partition(distinct, self.lengths)
        ]
        return merged(found, _stack).compute()[places]


def _by_partition(ascending: np.ndarray, lengths: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each partition that holds any of these rows, and their places in it."""
    ends = np.cumsum(lengths)
    for i, rows in enumerate(np.split(ascending, ascending.searchsorted(ends[:-1]))):
        if len(rows):
            yield i, rows - (ends[i] - lengths[i])


def _align(part: Any, schema: Schema, length: int) -> Table:
    if len(part) != length:
        raise ValueError(
            f"a partition of {length} rows has {len(part)} when it is read; "
            "if the data changes from one reading to the next, call data.persist() first"
        )
    return schema.align(as_table(part), "the fit")


def _map(encoder: Encoder, part: Table, work: Work) -> np.ndarray:
    return LocalSource(encoder, part).map(work, None)


def _extremes(schema: Schema, part: Table, first_row: int) -> _Extremes:
    try:
        return extremes(schema, part)
    except InfiniteCell as error:  # returned, so that the table's first is named, not the quickest
        return InfiniteCell(first_row + int(error.row), error.cell)


def _widest(*ranges: Any) -> _Extremes:
    if errors := [found for found in ranges if isinstance(found, InfiniteCell)]:
        return errors[0]
    lows, highs = zip(*ranges, strict=True)
    return np.fmin.reduce(lows), np.fmax.reduce(highs)


def _join(*parts: Table) -> Table:
    return Table.joined(parts)


def _stack(*arrays: Any) -> np.ndarray:
    return np.concatenate(arrays)


def _count(labels: np.ndarray, n_groups: int) -> np.ndarray:
    return np.bincount(labels, minlength=n_groups)[None]


def _find(labels: np.ndarray, label: int, members: np.ndarray, first_row: int) -> np.ndarray:
    return first_row + np.flatnonzero(labels == label)[members]
