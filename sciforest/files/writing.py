"""Write rows back out as they came, with columns of results beside them."""

import functools
import gzip
import io
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import islice
from json.encoder import encode_basestring as _quoted
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from sciforest._kernels.scalar import delimited
from sciforest.backends import threads
from sciforest.core.reasons import N_REASONS
from sciforest.files.cells import Cells, of_columns
from sciforest.files.file_table import FileTable, unused_name
from sciforest.files.unpacking import ZSTD
from sciforest.storage.atomic import atomic_path

Added = Mapping[str, Any]  # by name, a list or an array; None and NaN are gaps
RESULT_NAMES = [
    "anomaly_score",
    "is_anomaly",
    *(f"anomaly_reason_{k + 1}" for k in range(N_REASONS)),
]
_FORMATS = {"csv": "csv", "txt": "csv", "tsv": "tsv", "tab": "tsv", "parquet": "parquet"} | {
    "jsonl": "jsonl",
    "ndjson": "jsonl",
}
_COMPRESSIONS = {"gz": "gzip", "zst": "zstd"}
_LONGEST_INTEGER = 18  # characters, in JSON; a longer one is an ID, which readers would round
# A spreadsheet runs text that starts like this, unless it is only a signed number or a dash.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_HARMLESS = r"\s*(-+|[+-][$€£¥]?[0-9.,' \xa0]+([eE][+-]?[0-9]+)? ?[%°$€£¥]?[A-Za-zµ/]{0,5})\s*"
# It spells floats in the fewest digits that read back the same, twenty times as fast as `repr`.
_to_json = functools.partial(orjson.dumps, option=orjson.OPT_SERIALIZE_NUMPY)


@dataclass(frozen=True)
class Destination:
    """Where and how to write; a `path` of "-" is standard output."""

    path: str
    format: str
    compression: str

    @classmethod
    def from_name(cls, path: str) -> "Destination":
        """The name's ending decides the format."""
        if path == "-":
            return cls(path, "csv", "none")
        endings = Path(path).name.lower().split(".")[1:]
        compression = (
            _COMPRESSIONS[endings.pop()] if endings and endings[-1] in _COMPRESSIONS else "none"
        )
        form = _FORMATS.get(endings[-1]) if endings else None
        if form is None or (form == "parquet" and compression != "none"):
            raise ValueError(
                f"cannot tell what to write to {path}: end the name with .csv, .tsv or .jsonl "
                "(then .gz or .zst to compress), or with .parquet"
            )
        return cls(path, form, compression)


def write_table(
    table: FileTable, added: Callable[[range], Added], destination: Destination
) -> None:
    """Write every row, or nothing. `added` gives the results of some rows."""
    names = [column.name for column in table.columns]

    def named(rows: range) -> Added:
        results = added(rows)
        return dict(zip(added_names(results, names), results.values(), strict=True))

    if destination.format == "parquet":
        from sciforest.files.typed import write_parquet

        with atomic_path(destination.path) as partial:
            return write_parquet(table, named, partial)
    with _opened(destination) as file:
        if destination.format == "jsonl":
            for rows, sources in zip(
                spans := table.spans(True), _objects(table, spans), strict=True
            ):
                file.write(json_lines(sources, named(rows)))
            return
        lines = DelimitedLines(table.separator, destination.format)

        def spell(rows: range) -> bytes:
            """Runs out of turn, which is safe since scoring has settled every spelling."""
            results, own = named(rows), [column.heading for column in table.columns]
            header = b"" if rows.start else lines.header(own, list(results))
            return header + lines.spell(table.cells(rows), results.values(), table.decimal)

        for content in threads.each(spell, table.spans(with_totals=True), table.n_jobs):
            file.write(content)


class _Terminal(io.RawIOBase):
    """Spells out control characters, which a terminal would obey."""

    def write(self, content: Any) -> int:
        text = re.sub(r"[\0-\b\v-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], content.decode())
        sys.stdout.write(text)
        sys.stdout.flush()
        return len(content)


def standard_output() -> Any:
    return _Terminal() if sys.stdout.isatty() else sys.stdout.buffer


@contextmanager
def _opened(destination: Destination) -> Iterator[IO[bytes]]:
    if destination.path == "-":
        yield standard_output()
        return
    quick_gzip = functools.partial(gzip.open, compresslevel=3)  # 9 takes four times as long
    opener: Any = {"none": open, "gzip": quick_gzip}.get(destination.compression)
    opener = opener or import_module(ZSTD).open
    with atomic_path(destination.path) as partial, opener(partial, "wb") as file:
        yield file


def _objects(table: FileTable, spans: list[range]) -> Iterator[list[str]]:
    """Each row as the text of a JSON object: its own, if it had one."""
    if table.sources:
        table.sources.seek(0)
        for rows in spans:
            yield [line[:-1].decode() for line in islice(table.sources, len(rows))]
        return
    from sciforest.files.typed import column_types

    names, kinds = [column.name for column in table.columns], column_types(table, _LONGEST_INTEGER)
    for cells in map(table.cells, spans):
        yield as_objects(cells, names, kinds)


def added_names(wanted: Iterable[str], own: Iterable[str]) -> list[str]:
    """A name that is taken, in any letter case, gets a number."""
    taken = set(map(str.lower, own))
    return [unused_name(name, taken) for name in wanted]


def inert(text: str) -> str:
    is_formula = re.match(_FORMULA, text) and not re.fullmatch(_HARMLESS, text)
    return f"'{text}" if is_formula else text


class DelimitedLines:
    """Semicolons and decimal commas carry over, so the file opens where its input did."""

    def __init__(self, separator: str | None, form: str) -> None:
        self._mark = ord("\t" if form == "tsv" else ";" if separator == ";" else ",")

    def header(self, own: Sequence[str], added: Sequence[str]) -> bytes:
        return self.spell(of_columns([name] for name in own), [[name] for name in added], ".")

    def spell(self, cells: Cells, added: Iterable[Any], decimal: str) -> bytes:
        columns = [_floats(v, decimal) if isinstance(v, np.ndarray) else v for v in added]
        return delimited(cells, of_columns(columns, decimal), self._mark, inert)


def _floats(values: np.ndarray, decimal: str) -> Cells:
    """A column of cells that point into the values' JSON array."""
    text = _to_json(np.ascontiguousarray(values))
    starts = np.r_[0, np.flatnonzero(np.frombuffer(text, np.uint8) == ord(",")), len(text) - 1] + 1
    ends = np.where(np.isfinite(values), starts[1:], starts[:-1] + 1)  # null is left out
    bounds = np.column_stack([starts[: len(values)], ends]).astype(np.uint32)
    return Cells(text if decimal == "." else text.replace(b".", b","), 1, bounds)


def as_objects(cells: Cells, names: Sequence[str], kinds: Sequence[str] = ()) -> list[str]:
    """Numbers keep their spelling. Without the columns' `kinds`, each cell is typed by itself."""

    def column(j: int) -> list[str]:
        if not kinds:
            return [
                c if _is_json_number(c) else _quoted(c) if c else "null" for c in cells.texts(j)
            ]
        spell = _quoted if kinds[j] == "string" else str
        return [spell(cell) if cell else "null" for cell in cells.texts(j)]

    pattern = "{" + _pattern(names)[1:] + "}"
    return [pattern % row for row in zip(*map(column, range(len(names))), strict=True)]


def json_lines(sources: Sequence[str], added: Added) -> bytes:
    """Each object's own text, with the new keys before its closing brace."""
    pattern, starts = f"%s{_pattern(added)}}}\n", [source[:-1].rstrip() for source in sources]
    rows = zip(starts, *map(_as_json, added.values()), strict=True)
    lines = [pattern % row if row[0] != "{" else "{" + (pattern % row)[2:] for row in rows]
    return "".join(lines).encode()


def _pattern(names: Iterable[str]) -> str:
    return "".join(f",{_quoted(name).replace('%', '%%')}:%s" for name in names)


def _as_json(values: Any) -> list[str]:
    if isinstance(values, np.ndarray):
        return _to_json(np.ascontiguousarray(values))[1:-1].decode().split(",")[: len(values)]
    return [
        "null" if v is None else "false" if v is False else _to_json(v).decode() for v in values
    ]


def _is_json_number(cell: str) -> bool:
    """The rule of `typed.column_types`, for a stream, which cannot wait for the whole column."""
    with suppress(ValueError):
        is_whole = cell.lstrip("-").isdigit() and len(cell) <= _LONGEST_INTEGER
        number = int(cell) if is_whole else float(cell)
        return math.isfinite(number) and repr(number) == cell
    return False
