"""Files that hold several tables: workbooks, and SQLite and DuckDB databases."""

import csv
import datetime
import io
import sqlite3
from contextlib import closing
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from sciforest.files.cells import pack
from sciforest.files.file_table import FileTable
from sciforest.files.options import Part
from sciforest.files.text import stage_text
from sciforest.files.unpacking import reading


def stage_workbook(table: FileTable, path: Path, part: Part) -> None:
    """A sheet goes the way of its export to CSV, so titles and headers are found alike."""
    calamine = _extra("python_calamine", "excel", table)
    with reading(table.name, "cannot be read as a workbook"), path.open("rb") as file:
        book = calamine.load_workbook(file)
        names = [s.name for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
        if part.sheet is None:
            names = [n for n in names if book.get_sheet_by_name(n, load_merged_cells=False).height]
    sheet = _chosen(table, "sheet", part.sheet, names)
    with reading(table.name, "cannot be read as a workbook"):
        cells = book.get_sheet_by_name(sheet, load_merged_cells=False)
        rows = cells.to_python(skip_empty_area=False, preserve_errors=True)
    decimal, text = table.options.decimal or ".", io.StringIO()
    csv.writer(text).writerows([_sheet_text(cell, decimal) for cell in row] for row in rows)
    table.options = replace(table.options, separator=",", decimal=decimal, encoding="utf-8")
    stage_text(table, io.BufferedReader(io.BytesIO(text.getvalue().encode())))


def _sheet_text(cell: Any, decimal: str) -> str:
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell) - datetime.datetime.min
    if isinstance(cell, datetime.timedelta):
        cell = cell.total_seconds()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(getattr(cell, "value", cell))  # An error's value is text such as #DIV/0!.


def stage_sqlite(table: FileTable, path: Path, part: Part) -> None:
    tables = "SELECT name FROM sqlite_master WHERE rootpage > 0 AND type = 'table' OR type = 'view'"
    with (
        reading(table.name, "cannot be read", sqlite3.Error),
        closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db,
    ):
        db.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # ATTACH and VACUUM INTO would write files.
        names = [name for (name,) in db.execute(tables) if not name.startswith("sqlite_")]
        cursor = db.execute(_query(table, part, names))
        headings = [column[0] for column in cursor.description or ()]
        # SQLite gives each cell a type of its own.
        kinds: list[set[type]] = [set() for _ in headings]
        while rows := cursor.fetchmany(256):
            table.append(pack([["" if v is None else str(v) for v in row] for row in rows]))
            for seen, cells in zip(kinds, zip(*rows, strict=True), strict=True):
                seen.update(map(type, cells))
    storages = ["nested" if bytes in k else "text" if str in k else "number" for k in kinds]
    table.name_columns(headings, storages)


def stage_duckdb(table: FileTable, path: Path, part: Part, scratch: Path) -> None:
    import pyarrow as pa

    from sciforest.files.typed import stage_batches

    duckdb = _extra("duckdb", "duckdb", table)
    config = {"temp_directory": str(scratch / "spill")}
    with (
        reading(table.name, "cannot be read", (duckdb.Error, OSError, pa.ArrowException)),
        duckdb.connect(path.absolute(), read_only=True, config=config) as db,
    ):
        db.execute("SET enable_external_access = false")
        names = [name for (name,) in db.execute("SHOW TABLES").fetchall()]
        # The result is kept: a second run of the query may give other rows, or another order.
        if (rows := db.sql(_query(table, part, names))) is None:
            raise ValueError("--query gives no rows")
        # Intervals become seconds, since Parquet has no type for them.
        spans = [n for n, kind in zip(rows.columns, rows.types, strict=True) if kind == "INTERVAL"]
        seconds = ", ".join(f"epoch({name}) AS {name}" for name in map(_quoted, spans))
        result = (rows.select(f"* REPLACE ({seconds})") if spans else rows).to_arrow_reader(2**13)
        with pa.ipc.new_stream(kept := str(scratch / "result"), result.schema) as writer:
            for batch in result:
                writer.write_batch(batch)
    stage_batches(table, lambda: iter(pa.ipc.open_stream(pa.OSFile(kept))))


def _query(table: FileTable, part: Part, names: list[str]) -> str:
    return part.query or f"SELECT * FROM {_quoted(_chosen(table, 'table', part.table, names))}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _chosen(table: FileTable, kind: str, wanted: str | None, names: list[str]) -> str:
    matches = [name for name in names if wanted is None or name.lower() == wanted.lower()]
    if len(matches) == 1:
        return matches[0]
    problem = f"{len(names)} {kind}s" if wanted is None else f"no {kind} {wanted!r}"
    advice = f". Choose with --{kind}: {', '.join(names[:50])}" if names else ""
    raise ValueError(f"{table.name} has {problem}{advice}")


def _extra(module: str, extra: str, table: FileTable) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise ValueError(f"to read {table.name}, run: pip install 'sciforest[{extra}]'") from None
