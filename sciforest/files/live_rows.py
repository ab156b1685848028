"""A stream's lines into rows, and those rows with their results back into lines."""

from collections.abc import Sequence
from typing import NamedTuple

from sciforest.files import json_rows
from sciforest.files.cells import Cells, Complaint
from sciforest.files.chunks import CellChunk, Chunk, ObjectChunk
from sciforest.files.delimited import Delimited
from sciforest.files.file_table import column_names
from sciforest.files.layout import Layout
from sciforest.files.writing import Added, DelimitedLines, added_names, as_objects, json_lines


class Rows(NamedTuple):
    chunk: Chunk
    n_lines: int  # any later ones hold an unfinished row
    skipped: list[Complaint]
    remarks: list[Complaint]


class LiveRows:
    """`form` is the output's format, and `added` names the results."""

    def __init__(self, layout: Layout, quotes: bool | None, form: str, added: Sequence[str]):
        self._places = {name: at for at, name in enumerate(column_names(layout.headings))}
        self._added = list(added)
        self._parser = layout.separator and Delimited(layout, quotes, is_live=True)
        self._speller = None if form == "jsonl" else DelimitedLines(layout.separator, form)
        names = added_names(added, self._places)
        self.header = self._speller.header(layout.headings, names) if self._speller else b""

    def parse(self, lines: list[str], first: int, final: bool) -> Rows:
        if not self._parser:
            numbers, records, sources, skipped = json_rows.parse_lines(map(_bytes, lines), first)
            return Rows(ObjectChunk(numbers, records, sources), len(lines), skipped, [])
        ending = "" if lines[-1].endswith(("\n", "\r")) else "\n"
        found = self._parser.parse(_bytes("".join(lines) + ending), first, final)
        chunk = CellChunk(found.lines, Cells(found.packed, len(self._places)), self._places)
        return Rows(chunk, found.n_lines, found.skipped, found.remarks)

    def spell(self, chunk: Chunk, results: Added, decimal: str) -> bytes:
        columns = [results[name] for name in self._added]
        if not chunk.lines:
            return b""
        if isinstance(chunk, ObjectChunk):
            sources = chunk.sources
        elif self._speller:
            return self._speller.spell(chunk.whole, columns, decimal)
        else:
            sources = as_objects(chunk.whole, list(self._places))
        names = added_names(self._added, chunk.names)
        if names != self._added and len(sources) > 1:  # each object's own keys decide its new ones
            rows = (slice(at, at + 1) for at in range(len(sources)))
            parts = ((chunk[row], {k: v[row] for k, v in results.items()}) for row in rows)
            return b"".join(self.spell(*part, decimal) for part in parts)
        return json_lines(sources, dict(zip(names, columns, strict=True)))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
