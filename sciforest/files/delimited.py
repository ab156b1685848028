"""Turn delimited lines into rows. A malformed line costs only itself.

How a line is read never depends on which other lines happen to arrive with it. The kernel takes
the lines that are plainly one row each, and the rules here take the others.
"""

import re

from sciforest._kernels.scalar import Splitter
from sciforest.files.cells import MAX_LINE, Complaint, Parsed, pack
from sciforest.files.layout import Layout, is_comment, is_value, is_word

LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")
COMMENT = "is a comment"
_ROWS_THAT_END_A_QUOTE = 3


class Malformed(Exception):
    """What is wrong with a line."""


class TwoReadings(ValueError):
    pass


def decoded(line: bytes) -> str:
    if len(line) > MAX_LINE:
        raise Malformed(f"is longer than the limit of {MAX_LINE:,} bytes")
    try:
        return line.decode()
    except UnicodeError:
        raise Malformed("is in another encoding (see --encoding)") from None


def complaint(number: int, line: bytes, problem: Exception) -> Complaint:
    return number, f"{line[:240].decode(errors='replace').strip()[:60]!r} {problem}; skipped"


class Delimited:
    """With `quotes` None, a quote opens a cell unless the lines around it show otherwise."""

    def __init__(self, layout: Layout, quotes: bool | None, is_live: bool) -> None:
        separator, headings = str(layout.separator), layout.headings
        self._separator, self._width, self._typed = separator, len(headings), layout.typed
        self._headings = list(map(str.strip, headings))
        self._quotes, self._is_live = quotes, is_live
        code = ord(separator) if separator.isascii() else 0xFD
        self._splitter = Splitter(code, self._width, quotes is not False, pack([headings])[:-1])
        mark, is_space = re.escape(separator), separator == " "
        end = rf"{'' if is_space else ' *'}(?={mark}|\Z)"
        quoted = rf' *"((?:[^"]|"")*+)"{end}| *"((?:[^"\\]|\\.)*+)"{end}'
        kinds = quoted if quotes is not False else "(?!)()|(?!)()"
        self._cell = re.compile(
            rf"(?:{kinds}|{' *' * is_space}([^{mark}\r\n]*))({mark}|\Z|[\r\n])", re.S
        )
        self._opened = re.compile(r' *"(?:[^"]|"")*+\Z')

    def parse(self, data: bytes, first_line: int, final: bool) -> Parsed:
        """`data` holds whole lines."""
        is_short = len(data) <= MAX_LINE or max(map(len, data.splitlines(True))) <= MAX_LINE
        is_sound = is_short and _is_utf8(data)
        parts, at, number = [], 0, first_line
        lines: list[int] = []
        skipped: list[Complaint] = []
        remarks: list[Complaint] = []
        while at < len(data):
            if is_sound:
                packed, n_rows, stop = self._splitter.split(data, at)
                if stop == len(data) and not at:
                    return Parsed(packed, range(number, number + n_rows), stop, n_rows, [], [])
                parts.append(packed)
                lines += range(number, number + n_rows)
                number += n_rows
                if (at := stop) == len(data):
                    break
            line = _line_at(data, at)
            try:
                if not (found := self._record(data, at, number, final, remarks)):
                    break
                cells, size, n_lines = found
                if self._is_comment(cells):
                    remarks.append((number, COMMENT))
                elif "".join(cells).strip():
                    parts.append(pack([self._fitted(cells)]))
                    lines.append(number)
            except Malformed as problem:
                skipped.append(complaint(number, line, problem))
                size, n_lines = len(line), 1
            at, number = at + size, number + n_lines
        return Parsed(b"".join(parts), lines, at, number - first_line, skipped, remarks)

    def _cells(self, text: str) -> tuple[list[str], bool]:
        """A quote that closes badly, or not at all, is text. Also says if one is still open."""
        cells, at, is_open, text = [], 0, False, text.removesuffix("\n").removesuffix("\r")
        while True:
            match = self._cell.match(text, at)
            assert match
            doubled, escaped, bare, separator = match.groups()
            is_open = is_open or bool(doubled is None and self._opened.match(text, at))
            if bare is not None:
                cells.append(bare)
            else:
                cells.append(
                    escaped.replace('\\"', '"') if doubled is None else doubled.replace('""', '"')
                )
            if separator != self._separator:  # after a line end outside quotes, there is no row
                return [] if separator else cells, is_open and self._quotes is not False
            at = match.end()

    def _record(
        self, data: bytes, start: int, number: int, final: bool, remarks: list[Complaint]
    ) -> tuple[list[str], int, int] | None:
        """The cells, bytes and lines of the record that starts here; None if more must come."""
        first = _line_at(data, start)
        alone, is_open = self._cells(decoded(first).lstrip("\ufeff"))
        if not is_open or self._is_comment(alone):
            return alone, len(first), 1
        end, n_lines, n_rows, in_a_row, n_closed = start + len(first), 1, 0, 0, 0
        while end < len(data) and end - start <= MAX_LINE and in_a_row < _ROWS_THAT_END_A_QUOTE:
            line = _line_at(data, end)
            end, n_lines, text = end + len(line), n_lines + 1, line.decode(errors="replace")
            if self._quotes is None and text.strip():
                is_row = self._is_row(self._cells(text)[0])
                n_rows, in_a_row = n_rows + is_row, (in_a_row + 1) * is_row
            if '"' not in text.replace('""', ""):
                continue
            whole, is_open = self._cells(data[start:end].decode(errors="replace"))
            if is_open and (n_closed := n_closed + 1) < self._width:  # and another opened
                continue
            if is_open or not self._fits(whole):
                break
            doubt = f"opens a quote that line {number + n_lines - 1} closes, so those lines"
            # A cell's last line may look like a row, because the rest of its own row follows.
            is_completed = sum(map(is_value, whole)) > sum(map(is_value, alone))
            if n_rows + (self._is_row(alone) and not is_completed) < 2:
                if n_rows and self._fits(alone):
                    remarks.append((number, f"{doubt} are one row (see --no-quotes)"))
                return self._cells(decoded(data[start:end]))[0], end - start, n_lines
            if self._separator != "\t" and not self._is_live:
                raise TwoReadings(
                    f"line {number} {doubt} could be one row or several. "
                    "Give --quotes or --no-quotes"
                )
            break
        else:
            if end == len(data) and not final and in_a_row < _ROWS_THAT_END_A_QUOTE:
                return None
        if not self._fits(alone):
            raise Malformed("has a quote that does not close")
        remarks.append((number, "has a quote that does not close, so it is text (see --quotes)"))
        return alone, len(first), 1

    def _fits(self, cells: list[str]) -> bool:
        return len(cells) >= self._width and not "".join(cells[self._width :]).strip()

    def _is_row(self, cells: list[str], may_be_gaps: bool = False) -> bool:
        """Whether the cells fit, with mostly numbers and dates where the table has those."""
        if not self._fits(cells):
            return False
        typed = [cells[j].strip(' "') for j in self._typed if j < self._width]
        n_values, n_words = sum(map(is_value, typed)), sum(map(is_word, typed))
        return n_values >= max(n_words, 1) or (not n_words and (may_be_gaps or not typed))

    def _is_comment(self, cells: list[str]) -> bool:
        """A row may start with a comment's marker too, as in @alice or #N/A."""
        if not (cells and is_comment(cells[0])):
            return False
        return not self._is_row(cells, may_be_gaps=bool(cells[0][1:2].strip()))

    def _fitted(self, cells: list[str]) -> list[str]:
        if not self._fits(cells):
            raise Malformed(f"has {len(cells)} cell(s), not {self._width}")
        if list(map(str.strip, cells[: self._width])) == self._headings:
            raise Malformed("repeats the header")
        return cells[: self._width]


def _line_at(data: bytes, start: int) -> bytes:
    match = LINE.match(data, start)
    assert match
    return match[0]


def _is_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeError:
        return False
