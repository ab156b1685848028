"""Rows in memory, as one numeric matrix or as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

Rows = np.ndarray | slice
ALL = slice(None)


@dataclass(frozen=True)
class Text:
    """A column of categories: row i holds `labels[codes[i]]`, and None is a gap."""

    codes: np.ndarray
    labels: list[str | None]
    declared: bool  # the caller's type says "categories", so digits are not mistyped numbers

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Rows) -> "Text":
        present, codes = np.unique(self.codes[rows], return_inverse=True)
        return Text(codes, [self.labels[code] for code in present.tolist()], self.declared)


Column = np.ndarray | Text  # an array holds numbers or date-times


@dataclass(slots=True)
class Table:
    """Rows as one numeric matrix, or else as a list of columns."""

    data: np.ndarray | list[Column]
    n_rows: int
    n_columns: int
    names: tuple[str, ...] | None = None

    def column(self, j: int) -> Column:
        return self.data[:, j] if isinstance(self.data, np.ndarray) else self.data[j]

    def rows(self, rows: Rows) -> "Table":
        """Some of the rows."""
        n_rows = len(range(self.n_rows)[rows] if isinstance(rows, slice) else rows)
        if n_rows == self.n_rows and isinstance(rows, slice):
            return self
        whole = self.data
        data = rows_of(whole, rows) if isinstance(whole, np.ndarray) else [c[rows] for c in whole]
        return Table(data, n_rows, self.n_columns, self.names)

    @staticmethod
    def joined(parts: Sequence["Table"]) -> "Table":
        """The rows of tables that have the same columns, end to end."""
        first, n_rows = parts[0], sum(part.n_rows for part in parts)
        if len(parts) == 1:
            return first
        if all(isinstance(part.data, np.ndarray) for part in parts):
            return replace(first, data=np.concatenate([p.data for p in parts]), n_rows=n_rows)
        columns = [_joined([part.column(j) for part in parts]) for j in range(first.n_columns)]
        return replace(first, data=columns, n_rows=n_rows)

    def describe(self, j: int) -> str:
        return describe(self.names, j)


def rows_of(X: np.ndarray, rows: Rows) -> np.ndarray:
    """`X[rows]`. `take` is far faster on short rows, but would first copy a strided array whole."""
    return X[rows] if isinstance(rows, slice) or not X.flags.c_contiguous else X.take(rows, axis=0)


def _joined(parts: list[Any]) -> Column:
    if not isinstance(parts[0], Text):
        return np.concatenate(parts)
    places: dict[str | None, int] = {}
    codes = [
        np.array([places.setdefault(x, len(places)) for x in p.labels])[p.codes] for p in parts
    ]
    return Text(np.concatenate(codes), list(places), parts[0].declared)


def describe(names: tuple[str, ...] | None, j: int) -> str:
    """Column j, as messages name it."""
    return f"column {j}" if names is None else f"column {names[j]!r}"


def spread_rows(n_rows: int, at_most: int) -> Rows:
    """A bounded sample: one row drawn from each of equal stretches, always with the same seed."""
    if n_rows <= at_most:
        return ALL
    bounds = np.arange(at_most + 1) * n_rows // at_most
    return bounds[:-1] + (draws(at_most) * np.diff(bounds)).astype(np.intp)


def golden_rows(n_rows: int, at_most: int) -> Rows:
    """A bounded sample in golden-ratio steps. The papers' results rest on it, down to ties.

    At some lengths it takes every second or third row only, so it must not describe a table.
    """
    if n_rows <= at_most:
        return ALL
    return np.sort((np.arange(at_most) * 0.6180339887498949 % 1 * n_rows).astype(np.intp))


@lru_cache(16)
def draws(count: int) -> np.ndarray:
    """Always the same numbers from 0 to 1."""
    return np.random.default_rng(0).random(count)
