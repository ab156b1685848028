"""Turn a stream's lines into rows. A malformed line costs only itself.

How a line is read never depends on which other lines happen to arrive with it.
"""

import csv
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from sciforest.files.chunks import CellChunk, Chunk, Complaint, ObjectChunk
from sciforest.files.file_table import column_names
from sciforest.files.lines import MAX_LINE
from sciforest.files.numbers import is_number
from sciforest.files.opening import UNDECODED, Opening

_MAX_QUOTED_LINES = 1000
_ROWS_THAT_END_A_QUOTE = 3
_BAD_QUOTE = "has a quote that does not close, or that is not doubled inside a quoted cell"
_JSON_WORDS = {None: "", True: "true", False: "false"}
# Numbers keep their spelling, and are read like the cells of any other file.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=True)


class Parsed(NamedTuple):
    """The lines after the first `n_used` hold an unfinished row, and must be given again."""

    chunk: Chunk
    n_used: int
    skipped: list[Complaint]


class _Malformed(Exception):
    pass


def parser_for(opening: Opening) -> Callable[[list[str], int, bool], Parsed]:
    """A function of some lines, the first one's number, and whether they are the last."""
    if opening.separator is None:
        return _parse_json
    return _Delimited(opening.separator, opening.headings).parse


def _complaint(number: int, line: str, problem: Exception) -> Complaint:
    return number, f"{line.strip()[:60]!r} {problem}; skipped"


def _is_undecoded(text: str) -> bool:
    return not text.isascii() and bool(UNDECODED.search(text))


def _check_text(text: str) -> None:
    if len(text) > MAX_LINE:
        raise _Malformed(f"is longer than {MAX_LINE:,} characters")
    if _is_undecoded(text):
        raise _Malformed("is in another encoding (see --encoding)")


class _Delimited:
    def __init__(self, separator: str, headings: list[str]) -> None:
        self._separator, self._headings, self._width = separator, headings, len(headings)
        self._names = column_names(headings)

    def parse(self, lines: list[str], first: int, final: bool) -> Parsed:
        if rows := self._regular_rows(lines):
            return Parsed(self._chunk(range(first, first + len(rows)), rows), len(lines), [])
        numbers, skipped, at = [], [], 0
        while at < len(lines):
            try:
                cells, n_lines = self._record(lines, at, final)
                if not n_lines:
                    break
                if "".join(cells).strip():
                    rows.append(self._fitted(cells))
                    numbers.append(first + at)
                at += n_lines
            except _Malformed as problem:
                skipped.append(_complaint(first + at, lines[at], problem))
                at += 1
        return Parsed(self._chunk(numbers, rows), at, skipped)

    def _chunk(self, numbers: range | list[int], rows: list[list[str]]) -> CellChunk:
        cells = list(chain.from_iterable(rows))
        return CellChunk(numbers, {n: cells[j :: self._width] for j, n in enumerate(self._names)})

    def _regular_rows(self, lines: list[str]) -> list[list[str]]:
        """All rows at once if each line is plainly one row, and otherwise none."""
        text = "".join(lines)
        if len(text) > MAX_LINE or _is_undecoded(text) or self._has_padding(text):
            return []
        with suppress(csv.Error):
            rows = list(csv.reader(lines, delimiter=self._separator, strict=True))
            is_even = len(rows) == len(lines) and set(map(len, rows)) == {self._width}
            if is_even and self._headings not in rows and all(row[0].strip() for row in rows):
                return rows
        return []

    def _has_padding(self, text: str) -> bool:
        return self._separator == " " or ('"' in text and ' "' in text)

    def _split(self, text: str) -> list[str] | None:
        """One record's cells, or None if a quoted cell is still open."""
        mark = re.escape(self._separator)
        is_padded = self._separator == " "
        if '"' in text and not is_padded:
            quoted_cell = rf'(?:^|(?<={mark})) *("(?:[^"]|"")*+"?)(?: +(?={mark}|[\r\n]|$))?'
            text = re.sub(quoted_cell, r"\1", text)
        try:
            return next(
                csv.reader(
                    [text], delimiter=self._separator, strict=True, skipinitialspace=is_padded
                )
            )
        except csv.Error as error:
            if "end of data" in str(error):
                return None
            raise _Malformed(_BAD_QUOTE) from error

    def _record(self, lines: list[str], start: int, final: bool) -> tuple[list[str], int]:
        """The record that starts here and its number of lines, which is 0 if more must come."""
        text, rows_in_a_row = "", 0
        for at in range(start, min(start + _MAX_QUOTED_LINES, len(lines))):
            text += lines[at]
            _check_text(text)
            if (at == start or '"' in lines[at]) and (cells := self._split(text)) is not None:
                return cells, at - start + 1
            # Waiting on for the closing quote would hold up the rows that it has swallowed.
            rows_in_a_row = rows_in_a_row + 1 if at > start and self._is_row(lines[at]) else 0
            if rows_in_a_row == _ROWS_THAT_END_A_QUOTE:
                raise _Malformed(_BAD_QUOTE)
        if final or len(lines) - start >= _MAX_QUOTED_LINES:
            raise _Malformed(_BAD_QUOTE)
        return [], 0

    def _is_row(self, line: str) -> bool:
        cells = line.split(self._separator)
        return len(cells) == self._width and any(is_number(cell.strip()) for cell in cells)

    def _fitted(self, cells: list[str]) -> list[str]:
        if len(cells) < self._width or "".join(cells[self._width :]).strip():
            raise _Malformed(f"has {len(cells)} cell(s), not {self._width}")
        if cells[: self._width] == self._headings:
            raise _Malformed("repeats the header")
        return cells[: self._width]


def _parse_json(lines: list[str], first: int, _final: bool) -> Parsed:
    numbers, objects, sources, skipped = [], [], [], []
    for number, line in enumerate(lines, first):
        if source := line.strip():
            try:
                _check_text(line)
                objects.append(_object(source))
            except _Malformed as problem:
                skipped.append(_complaint(number, line, problem))
                continue
            numbers.append(number)
            sources.append(source)
    return Parsed(ObjectChunk(numbers, objects, sources), len(lines), skipped)


def _object(source: str) -> dict[str, str]:
    try:
        row, end = _JSON.raw_decode(source)
        if end < len(source) or type(row) is not dict:
            raise _Malformed("is not one JSON object")
        if not {str}.issuperset(map(type, row.values())):
            row = dict(_flattened(row, ""))
    except (ValueError, RecursionError) as error:
        raise _Malformed(f"is not JSON ({getattr(error, 'msg', 'nested too deeply')})") from error
    if "\\u" in source and _is_undecoded("".join(chain(row, row.values()))):
        raise _Malformed("has an escape that is half a character")
    return row


def _flattened(row: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
    """Keys of nested objects become "outer.inner"."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        elif isinstance(value, list):
            yield prefix + key, json.dumps(value)
        else:
            yield prefix + key, _JSON_WORDS.get(value, value)
