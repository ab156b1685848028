"""Read the connection records of the intrusion data sets, whose columns are known in advance."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from typing import IO

import numpy as np

from sciforest.datasets.traffic import FilePath, plain_word
from sciforest.files.cells import Cells
from sciforest.files.delimited import Delimited
from sciforest.files.layout import Layout, find_layout
from sciforest.files.numbers import parse_number
from sciforest.files.options import ReadOptions
from sciforest.files.text import whole_lines
from sciforest.files.unpacking import unpacked

UNUSED = "unused"  # Columns whose names start with this are skipped.
_FEWEST_CELLS = 40
_LINES_ABOVE = 200


@contextmanager
def open_text(path: FilePath) -> Iterator[IO[str]]:
    """The formats are ASCII but for titles and payloads, so other bytes are replaced."""
    with open(path, "rb") as file, unpacked(file, os.fspath(path)) as plain:
        yield io.TextIOWrapper(plain, "utf-8-sig", "replace")


def find_start(path: FilePath) -> Layout | None:
    """The layout around the first line with some forty cells. None if there is no such line."""
    with open_text(path) as text:
        lines = list(islice(iter(lambda: text.readline(2**14), ""), _LINES_ABOVE))
    if "\0" in "".join(lines[:2]):
        raise ValueError(f"{path} is not UTF-8 text")
    for at, line in enumerate(lines):
        mark = max("\t;|,", key=line.count)
        if (width := line.strip(f'{mark} "\n').count(mark) + 1) >= _FEWEST_CELLS:
            found = find_layout([line], ReadOptions(mark), str(path))
            names = [re.sub(r"[ -]", "_", plain_word(name)) for name in found.headings]
            return replace(found, headings=names[:width], n_lines=at + found.n_lines)
    return None


def rows_of(path: FilePath, layout: Layout) -> Iterator[tuple[Cells, Sequence[int]]]:
    """Runs of rows, and the line on which each row starts. A line that is no row is an error."""
    parser = Delimited(layout, True, is_live=False)
    data, number = b"", layout.n_lines + 1
    with open_text(path) as text:
        list(islice(text, layout.n_lines))
        blocks = map(str.encode, iter(lambda: text.read(2**19), ""))
        for block in chain(whole_lines(blocks, str(path)), [b""]):
            parsed = parser.parse(data := data + block, number, final=not block)
            for line, fault in sorted(parsed.skipped + parsed.remarks):
                fault = re.sub(r"^['\"].*['\"] |(; skipped|, so it is text.*)$", "", fault)
                raise ValueError(f"{path}, line {line}: it {fault}")
            if parsed.lines:
                yield Cells(parsed.packed, len(layout.headings)), parsed.lines
            data, number = data[parsed.n_bytes :], number + parsed.n_lines


def read_records(
    path: FilePath, layout: Layout, names: Sequence[str], numbers: Collection[str]
) -> dict[str, np.ndarray]:
    """Every column under its name in `names`: float64 if in `numbers`, else lower-case text."""
    places = np.flatnonzero([name in numbers for name in names]).astype(np.int64)
    words = [j for j, n in enumerate(names) if n not in numbers and not n.startswith(UNUSED)]
    blocks, parts = [], defaultdict(list)
    for cells, lines in rows_of(path, layout):
        mark = "," if layout.separator != "," and re.search(rb"\d,\d", cells.data) else "."
        values, _ = cells.numbers(places, mark.encode() * len(places))
        for i, k in () if np.isfinite(values).all() else np.argwhere(~np.isfinite(values)):
            (cell,) = cells[i : i + 1].texts(places[k])
            values[i, k], unit = parse_number(cell.strip(), mark) or (np.nan, "")
            if unit or not np.isfinite(values[i, k]):
                fault = f"{names[places[k]]} is {cell[:40]!r}, which is not a plain number"
                raise ValueError(f"{path}, line {lines[i]}: {fault}")
        blocks.append(values.T)
        for j in words:
            codes, texts = cells.coded(j)
            parts[names[j]].append(np.array(list(map(plain_word, texts)), object)[codes])
    if not blocks:
        raise ValueError(f"{path} has no data rows")
    table = np.concatenate(blocks, 1, np.empty((len(places), sum(b.shape[1] for b in blocks))))
    columns = {names[j]: column for j, column in zip(places.tolist(), table, strict=True)}
    return columns | {name: np.concatenate(pieces) for name, pieces in parts.items()}
