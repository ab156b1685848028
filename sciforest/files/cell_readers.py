"""Read a stream's cells as the kind that a sample of their column showed."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import duckdb
import numpy as np

from sciforest.files.features import Feature, category_key
from sciforest.files.profiles import missing_words

# The values, with a gap for each stray cell, and the positions of those cells.
Read = tuple[np.ndarray, list[int]]


class CellReader:
    expected: str
    is_plain = False  # `float` gives the right value of any cell that it can read

    def __init__(self, feature: Any) -> None:
        self._feature = feature
        self._gaps = missing_words(feature.table)

    def read(self, cells: Sequence[str]) -> Read:
        raise NotImplementedError

    def _is_gap(self, cell: str) -> bool:
        return cell.strip().lower() in self._gaps


class NumberReader(CellReader):
    expected = "a finite number"

    def __init__(self, feature: Any) -> None:
        super().__init__(feature)
        self.is_plain = feature.decimal == "." and not feature.gap_values

    def read(self, cells: Sequence[str]) -> Read:
        plain = cells
        if self._feature.decimal == ",":
            plain = [cell.replace(".", "?").replace(",", ".") for cell in cells]
        try:
            numbers = np.fromiter(map(float, plain), np.float64, len(cells))
        except ValueError:
            numbers = np.array(list(map(self._number, plain, cells)))
        if self._feature.gap_values:
            numbers[np.isin(numbers, self._feature.gap_values)] = np.nan
        strays = np.isinf(numbers).nonzero()[0].tolist()
        if strays:
            numbers[strays] = np.nan
        return numbers, strays

    def _number(self, plain: str, cell: str) -> float:
        """Infinity for a stray word."""
        if not cell:
            return np.nan
        try:
            return float(plain)
        except ValueError:
            number = np.nan if self._is_gap(cell) else self._feature.read_cell(cell.strip())
            return np.inf if number is None else number


class CategoryReader(CellReader):
    def read(self, cells: Sequence[str]) -> Read:
        keys = {cell: category_key(cell) for cell in set(cells)}
        labels = {cell: None if key in self._feature.gaps else key for cell, key in keys.items()}
        return np.array([labels[cell] for cell in cells], object), []


class DateReader(CellReader):
    expected = "a date like the first ones in its column"

    def __init__(self, feature: Any) -> None:
        super().__init__(feature)
        self._db = duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False})
        self._db.execute("SET TimeZone = 'UTC'")

    def read(self, cells: Sequence[str]) -> Read:
        self._db.register("chunk", {self._feature.column.sql: np.array(cells, object)})
        (dates,) = self._db.execute(f"SELECT {self._feature.sql} FROM chunk").fetchnumpy().values()
        unread = np.flatnonzero(np.ma.getmaskarray(dates)).tolist()
        strays = [at for at in unread if not self._is_gap(cells[at])]
        return np.ma.filled(dates, np.datetime64("NaT")), strays


def read_plain(columns: list[Sequence[str]]) -> np.ndarray | None:
    """Columns x rows in one pass, unless some cell needs its reader."""
    try:
        numbers = np.fromiter(map(float, chain.from_iterable(columns)), np.float64)
    except ValueError:
        return None
    return None if np.isinf(numbers).any() else numbers.reshape(len(columns), -1)


def reader_for(feature: Feature) -> CellReader:
    kinds = {"number": NumberReader, "category": CategoryReader, "datetime": DateReader}
    return kinds[feature.kind](feature)
