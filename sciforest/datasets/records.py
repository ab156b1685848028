"""Read the one-line records of KDD and UNSW-NB15, whose columns are known in advance."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from sciforest.datasets.packed import FilePath, open_text
from sciforest.datasets.traffic import plain_word

UNUSED = "unused"  # Columns whose names start with this are skipped.
_FEWEST_CELLS = 40
_LINES_ABOVE = 200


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
    # Three quarters of KDD's lines repeat an earlier one, so each is parsed only once.
    with open_text(path) as text:
        codes, lines = _factorize(islice(text, start.skip, None))
    filler = f' \t\n"{start.separator}'
    has_cells = np.array([bool(line.strip(filler)) for line in lines], bool)
    if not has_cells.any():
        raise ValueError(f"{path} has no data rows")
    line_numbers = np.unique(codes, return_index=True)[1][has_cells] + start.skip + 1
    codes = (np.cumsum(has_cells) - 1)[codes[has_cells[codes]]]
    lines = [line.rstrip(f" \n{start.separator}") for line in np.array(lines, object)[has_cells]]
    if start.separator != "," and not any(re.search(r"\d\.\d", line) for line in lines):
        lines = [line.replace(",", ".") for line in lines]

    dtype = [(name, np.float64 if name in numbers else object) for name in names]
    try:
        table = np.loadtxt(
            lines, dtype, comments=None, delimiter=start.separator, quotechar='"', ndmin=1
        )
        if len(table) != len(lines) or not all(np.isfinite(table[n]).all() for n in numbers):
            raise ValueError("a quote does not close, or a number is not finite")
    except ValueError as error:
        for number, line in zip(line_numbers, lines, strict=True):
            if fault := _fault(_cells(line, start.separator), names, numbers):
                raise ValueError(f"{path}, line {number}: {fault}") from None
        raise ValueError(f"cannot read {path}: {error}") from error
    kept = (name for name in names if not name.startswith(UNUSED))
    return {n: (table[n].copy() if n in numbers else _words(table[n]))[codes] for n in kept}


def _factorize(texts: Iterable[str]) -> tuple[np.ndarray, list[str]]:
    code_of: dict[str, int] = defaultdict(count().__next__)
    return np.fromiter(map(code_of.__getitem__, texts), np.intp), list(code_of)


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[: 2**16]], delimiter=separator, skipinitialspace=True), [])


def _words(cells: np.ndarray) -> np.ndarray:
    codes, distinct = _factorize(cells.tolist())
    return np.array([plain_word(cell) for cell in distinct], object)[codes]


def _fault(cells: list[str], names: Sequence[str], numbers: Collection[str]) -> str | None:
    if len(cells) != len(names):
        return f"it has {len(cells)} cell(s), not {len(names)}"
    for name, cell in zip(names, cells, strict=True):
        if name in numbers and not re.fullmatch(
            r"\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*", cell
        ):
            return f"{name} is {cell[:40]!r}, which is not a plain number"
    return None
