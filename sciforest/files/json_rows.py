"""Turn JSON objects into rows, with a column for every key that occurs."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from types import NoneType
from typing import Any

from sciforest.files.cells import MAX_LINE, Complaint, pack
from sciforest.files.delimited import Malformed, complaint, decoded
from sciforest.files.file_table import FileTable

START = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_MAX_KEYS, _MAX_DEPTH = 10_000, 32
_FREE_CELLS, _MOST_CELLS_PER_VALUE = 10_000_000, 100
_WORDS = {None: "", True: "true", False: "false"}
# Numbers keep their spelling, and are read like the cells of any other file.
_JSON = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=True)
_SPACE, _BETWEEN = re.compile(r"\s*"), re.compile(r"\s*(,\s*(?=[^\s\]])|\]\s*\Z)")
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")

Record = dict[str, str]


def parse_lines(
    lines: Iterable[bytes], first: int
) -> tuple[list[int], list[Record], list[str], list[Complaint]]:
    """JSON Lines: each row's line, cells and own text; and the lines that are no rows."""
    numbers, records, sources, skipped = [], [], [], []
    for number, line in enumerate(lines, first):
        try:
            if source := decoded(line).strip():
                record, end = _object(source, 0)
                if end < len(source):
                    raise Malformed("is not one JSON object")
                numbers.append(number), records.append(record), sources.append(source)  # type: ignore[func-returns-value]
        except Malformed as problem:
            skipped.append(complaint(number, line, problem))
    return numbers, records, sources, skipped


def parse_document(blocks: Iterator[str], name: str) -> Iterator[tuple[Record, str]]:
    """An array of objects, or objects one after another, however they are spread over lines."""
    text, n_rows, is_whole = next(blocks).lstrip(), 0, False
    at = int(is_array := text.startswith("["))
    while True:
        # With a whole object's worth in hand, an error is the file's and not the block's.
        while len(text) - at <= MAX_LINE and not is_whole:
            more = "".join(block for _, block in zip(range(4), blocks, strict=False))
            text, at, is_whole = text[at:] + more, 0, not more
        at = _SPACE.match(text, at).end()  # type: ignore[union-attr]
        if at == len(text) and not is_array:
            return
        try:
            record, end = _object(text, at)
            if is_array and not (between := _BETWEEN.match(text, end)):
                raise Malformed("is followed by no further object, and no closing bracket")
        except Malformed as problem:
            limit = f", or is over the limit of {MAX_LINE:,} bytes" * (not is_whole)
            raise ValueError(f"{name}, row {n_rows + 1} {problem}{limit}") from None
        yield record, " ".join(map(str.strip, re.split(r"[\r\n]+", text[at:end])))
        at, n_rows = between.end() if is_array else end, n_rows + 1  # type: ignore[union-attr]
        if is_array and between[1][0] == "]":  # type: ignore[index]
            return


def _object(text: str, start: int) -> tuple[Record, int]:
    try:
        row, end = _JSON.raw_decode(text, start)
        if type(row) is not dict:
            raise Malformed("is not one JSON object")
        if (kinds := set(map(type, row.values()))) <= {str, bool, NoneType}:
            if kinds != {str}:
                row = {key: v if type(v) is str else _WORDS[v] for key, v in row.items()}
        else:
            row = dict(_flattened(row, "", 0))
            if list in map(type, row.values()):  # inside it, 1 and "1" must stay apart
                exact = dict(_flattened(json.loads(text[start:end]), "", 0))
                row |= {k: json.dumps(v) for k, v in exact.items() if type(v) is list}
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", f"nested too deeply: the limit is {_MAX_DEPTH}")
        raise Malformed(f"is not JSON ({cause})") from error
    if text.find("\\u", start, end) >= 0 and _HALF_CHARACTER.search(
        "".join(chain(row, row.values()))
    ):
        raise Malformed("has an escape that is half a character")
    return row, end


def _flattened(row: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """Keys of nested objects become "outer.inner"."""
    if depth > _MAX_DEPTH:
        raise RecursionError
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, _WORDS[value] if value is None or type(value) is bool else value


def _dots(key: str) -> list[int]:
    return [match.start() for match in islice(re.finditer(r"\.", key), _MAX_DEPTH)]


class Stager:
    """Gives each new key the next column, so an earlier row is merely shorter."""

    def __init__(self, table: FileTable) -> None:
        self._table, self._n_values = table, 0
        self._blank: Record = {}

    def add(self, records: list[Record], sources: list[str]) -> None:
        table = self._table
        keys = dict.fromkeys(chain.from_iterable(records), "")
        # Where a nested object is null, its keys are gaps; it is no column itself.
        outer = {k[:at] for k in keys | self._blank for at in _dots(k)} & keys.keys()
        for key in outer - {k for record in records for k in outer & record.keys() if record[k]}:
            del keys[key]
        self._blank |= keys
        if outer:
            records = [{k: cell for k, cell in record.items() if cell} for record in records]
        self._n_values += sum(map(len, records))
        if (n_keys := len(self._blank)) > _MAX_KEYS:
            raise ValueError(
                f"{table.name} has over {_MAX_KEYS:,} different keys, so is not a table"
            )
        n_cells = n_keys * (table.n_rows + len(records))
        if n_cells > max(_FREE_CELLS, _MOST_CELLS_PER_VALUE * self._n_values):
            raise ValueError(
                f"{table.name} spreads its values over {n_keys:,} keys, and a table of that size "
                f"must have at least 1 cell in {_MOST_CELLS_PER_VALUE} filled"
            )
        table.append(pack((self._blank | record).values() for record in records))  # type: ignore[misc]
        table.keep_sources(sources)

    def finish(self) -> None:
        if not self._blank:
            raise ValueError(f"{self._table.name} has no rows with values")
        self._table.name_columns(list(self._blank))
