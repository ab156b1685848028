"""Write a table's own cells back out, with columns of results beside them."""

import csv
import io
import re
import shutil
import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass
from pathlib import Path

import duckdb

from sciforest.core.reasons import N_REASONS
from sciforest.files.file_table import FileColumn, FileTable, literal, unused_name
from sciforest.storage.atomic import atomic_path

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
# A spreadsheet runs text that starts like this, unless it is only a signed number or a dash.
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
_HARMLESS = r"\s*(-+|[+-][$€£¥]?[0-9.,' \xa0]+([eE][+-]?[0-9]+)? ?[%°$€£¥]?[A-Za-zµ/]{0,5})\s*"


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


@dataclass(frozen=True)
class AddedColumn:
    """SQL over the table `results`, which has a row for each of the table's rows, in order."""

    sql: str
    is_text: bool = False


def write_table(
    table: FileTable,
    added: Mapping[str, AddedColumn],
    destination: Destination,
    plain: Set[FileColumn] = frozenset(),
) -> None:
    """Write every row whole or write nothing. An added name that is taken gets a number.

    `plain` columns are known to hold only numbers and gaps, so need no search for formulas.
    """
    taken = {column.name.lower() for column in table.columns}
    added = {unused_name(name, taken): column for name, column in added.items()}
    if destination.format in ("csv", "tsv"):
        select, settings = _as_delimited(table, added, destination.format, plain)
    elif destination.format == "jsonl" and table.has_json_source:
        select, settings = _as_extended_json(added)
    else:
        select, settings = _as_typed(table, added, destination.format)
    if destination.compression != "none":
        settings += f", COMPRESSION {destination.compression}"

    def copy_to(path: Path) -> None:
        try:
            table.db.execute(
                f"COPY (SELECT {select} FROM cells POSITIONAL JOIN results) "
                f"TO {literal(str(path))} ({settings}, USE_TMP_FILE false)"
            )
        except duckdb.IOException as error:
            raise OSError(f"cannot write {destination.path}: {error}") from error

    if destination.path == "-":
        copy_to(table.scratch / "output")
        with (table.scratch / "output").open("rb") as output:
            shutil.copyfileobj(output, sys.stdout.buffer)
    else:
        with atomic_path(destination.path) as partial:
            copy_to(partial)


def _as_delimited(
    table: FileTable, added: Mapping[str, AddedColumn], form: str, plain: Set[FileColumn]
) -> tuple[str, str]:
    """Semicolons and decimal commas carry over, so the file opens where its input did."""
    separator = "\t" if form == "tsv" else ";" if table.separator == ";" else ","
    cells = _inert_cells(table, plain)
    for column in added.values():
        if column.is_text:
            cells.append(_inert_sql(column.sql))
        elif table.decimal == ",":
            cells.append(f"replace(CAST({column.sql} AS VARCHAR), '.', ',')")
        else:
            cells.append(column.sql)
    # DuckDB would rename blank and repeated headings, so the header goes in as a prefix.
    header = io.StringIO()
    headings = [*(column.heading for column in table.columns), *added]
    csv.writer(header, delimiter=separator).writerow(map(inert, headings))
    prefix = header.getvalue().removesuffix("\r\n") + "\n"
    return ", ".join(cells), (
        f"FORMAT csv, DELIMITER {literal(separator)}, HEADER false, "
        f"PREFIX {literal(prefix)}, SUFFIX '\n'"
    )


def inert(text: str) -> str:
    is_formula = re.match(_FORMULA, text) and not re.fullmatch(_HARMLESS, text)
    return f"'{text}" if is_formula else text


def _may_be_formula_sql(text: str) -> str:
    """A cheap test, which spares most cells the regular expressions."""
    return (
        f"CASE WHEN ascii({text}) > 64 OR ascii({text}) BETWEEN 46 AND 60 OR {text} = '' "
        f"THEN false ELSE TRY_CAST({text} AS DOUBLE) IS NULL AND {text} IS NOT NULL END"
    )


def _inert_sql(text: str) -> str:
    return (
        f"CASE WHEN {_may_be_formula_sql(text)} AND regexp_matches({text}, {literal(_FORMULA)}) "
        f"AND NOT regexp_full_match({text}, {literal(_HARMLESS)}) "
        f"THEN '''' || {text} ELSE nullif({text}, '') END"
    )


def _inert_cells(table: FileTable, plain: Set[FileColumn]) -> list[str]:
    """Writing has one thread, so all threads first find the few columns that may hold a formula."""
    texts = {c: c.text_sql for c in table.columns if c.storage not in ("number", "datetime")}
    if table.one("SELECT count(*) FROM cells") != (table.n_rows,):
        plain = frozenset()  # Nobody has read the row of totals.
    risky = table.ever_true({c: _may_be_formula_sql(texts[c]) for c in texts if c not in plain})
    cells = {column: f"nullif({text}, '')" for column, text in texts.items()}
    cells |= {column: _inert_sql(texts[column]) for column in risky}
    return [cells.get(column, column.sql) for column in table.columns]


def _as_extended_json(added: Mapping[str, AddedColumn]) -> tuple[str, str]:
    """Each object's own text, on one line, with the new keys before its closing brace."""
    pairs = ", ".join(f"{literal(name)}, {column.sql}" for name, column in added.items())
    text = "CAST(source AS VARCHAR)"
    one_line = (
        f"CASE WHEN contains({text}, chr(10)) OR contains({text}, chr(13)) "
        rf"THEN regexp_replace({text}, '\s*[\r\n]\s*', ' ', 'g') ELSE {text} END"
    )
    comma = f"CASE WHEN contains({text}, '\"') THEN ',' ELSE '' END"  # An object may have no keys.
    return (
        f"rtrim(left({one_line}, -1)) || {comma} || CAST(json_object({pairs}) AS VARCHAR)[2:]",
        "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''",
    )


def _as_typed(table: FileTable, added: Mapping[str, AddedColumn], form: str) -> tuple[str, str]:
    is_text = table.separator is not None or table.has_json_source
    typed = _retyped_cells(table) if is_text else {c: _kept_sql(c, form) for c in table.columns}
    cells = {column.name: sql for column, sql in typed.items()}
    cells |= {name: column.sql for name, column in added.items()}
    quoted = {'"' + name.replace('"', '""') + '"': sql for name, sql in cells.items()}
    select = ", ".join(f"{sql} AS {name}" for name, sql in quoted.items())
    return select, "FORMAT parquet" if form == "parquet" else "FORMAT json"


def _kept_sql(column: FileColumn, form: str) -> str:
    if form == "jsonl" and column.sql_type in ("FLOAT", "DOUBLE"):
        return f"CASE WHEN isfinite({column.sql}) THEN {column.sql} END"  # JSON has no NaN.
    return column.sql


def _retyped_cells(table: FileTable) -> dict[FileColumn, str]:
    """Text becomes numbers only if every cell would read back the same: 007 and 1.50 do not."""
    cells = {column: f"nullif({column.sql}, '')" for column in table.columns}
    left = set(cells)
    for kind in "BIGINT", "DOUBLE":
        changed = table.ever_true({column: _changes_sql(column.sql, kind) for column in left})
        cells |= {column: f"CAST({cells[column]} AS {kind})" for column in left - changed}
        left = changed
    return cells


def _changes_sql(text: str, kind: str) -> str:
    number = f"TRY_CAST({text} AS {kind})"
    is_same = f"CAST({number} AS VARCHAR) = {text}"
    if kind == "DOUBLE":
        is_same = f"isfinite({number}) AND CAST({number} AS VARCHAR) IN ({text}, {text} || '.0')"
    return f"CASE WHEN {text} <> '' THEN ({is_same}) IS NOT TRUE END"
