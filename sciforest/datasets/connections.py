"""Read the connection records of KDD and UNSW-NB15, whose columns are known in advance."""

import csv
import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from sciforest._kernels import load
from sciforest.datasets.packed import FilePath, open_text
from sciforest.datasets.traffic import plain_word

UNUSED = "unused"  # Columns whose names start with this are skipped.
_FEWEST_CELLS = 40
_LINES_ABOVE = 200
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")


@dataclass(frozen=True)
class Start:
    """How a file begins. `header` is empty if it has none, and `skip` lines precede the data."""

    separator: str
    header: list[str]
    width: int
    skip: int


def find_start(path: FilePath) -> Start | None:
    """The first line with some forty cells is the header or a record. None if there is none."""
    with open_text(path) as text:
        lines = list(islice(iter(lambda: text.readline(2**14), ""), _LINES_ABOVE))
    if "\0" in "".join(lines[:2]):
        raise ValueError(f"{path} is not UTF-8 text")
    for number, line in enumerate(lines):
        separator = max("\t;|,", key=line.count)
        cells = [plain_word(cell) for cell in _cells(line, separator)]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) < _FEWEST_CELLS or sum(map(bool, cells)) < _FEWEST_CELLS / 2:
            continue
        if sum(cell[:1].isdigit() for cell in cells) > len(cells) / 2:
            return Start(separator, [], len(cells), number)
        return Start(separator, [re.sub(r"[ -]", "_", c) for c in cells], len(cells), number + 1)
    return None


def read_records(
    path: FilePath, start: Start, names: Sequence[str], numbers: Collection[str]
) -> dict[str, np.ndarray]:
    """Every column under its name in `names`: float64 if in `numbers`, else lower-case text."""
    with open_text(path) as file:
        for _ in range(start.skip):
            file.readline()
        text = file.read()
    has_commas = start.separator != "," and not re.search(r"\d\.\d", text)
    values = _Numbers("," if has_commas else ".")
    meanings: list[Any] = [
        values if name in numbers else defaultdict(count().__next__) for name in names
    ]
    is_decimal = np.array([n in numbers or n.startswith(UNUSED) for n in names], np.uint8)
    table, bad = load().read_cells(text, ord(start.separator), meanings, is_decimal)
    if table is None:
        assert bad is not None
        line = text.split("\n", bad + 1)[bad].rstrip(f" {start.separator}")
        fault = _fault(_cells(line, start.separator), names, numbers, values)
        raise ValueError(f"{path}, line {start.skip + bad + 1}: {fault}")
    if not table.size:
        raise ValueError(f"{path} has no data rows")
    return {
        name: column if name in numbers else _words(codes)[column.astype(np.intp)]
        for name, column, codes in zip(names, table, meanings, strict=True)
        if not name.startswith(UNUSED)
    }


class _Numbers(dict[str, float]):
    """The value of each spelling of a number; NaN for what is not a finite one."""

    def __init__(self, decimal_mark: str) -> None:
        self.decimal_mark = decimal_mark

    def __missing__(self, cell: str) -> float:
        plain = cell.strip().strip('"').strip().replace(self.decimal_mark, ".")
        value = float(plain) if _NUMBER.fullmatch(plain) else math.nan
        return self.setdefault(cell, value if math.isfinite(value) else math.nan)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: 2**16]], delimiter=separator, skipinitialspace=True), [])


def _words(cells: Collection[str]) -> np.ndarray:
    return np.array([plain_word(cell) for cell in cells], object)


def _fault(
    cells: list[str], names: Sequence[str], numbers: Collection[str], values: _Numbers
) -> str:
    if len(cells) != len(names):
        return f"it has {len(cells)} cell(s), not {len(names)}"
    for name, cell in zip(names, cells, strict=True):
        if name in numbers and math.isnan(values[cell]):
            return f"{name} is {cell[:40]!r}, which is not a plain number"
    return "it has a stray quotation mark"
