"""Rows of text, packed: each cell is followed by 0xFF and each row by 0xFE."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sciforest._kernels.scalar import Cells as Cells
from sciforest._kernels.scalar import of_columns as of_columns

MAX_LINE = 2**24  # bytes in a line, or in a row that spans lines
MAX_COLUMNS = 20_000
Complaint = tuple[int, str]  # a line's number, and what is wrong with it


def pack(rows: Iterable[Sequence[str]]) -> bytes:
    text = "".join(["\udcff".join(row) + "\udcff\udcfe" for row in rows])
    return text.encode("utf-8", "surrogateescape")


class Parsed(NamedTuple):
    """The rows of some whole lines. Any bytes after `n_bytes` hold an unfinished row."""

    packed: bytes
    lines: Sequence[int]  # on which each row starts
    n_bytes: int
    n_lines: int
    skipped: list[Complaint]
    remarks: list[Complaint]  # on lines that are rows all the same, or comments
