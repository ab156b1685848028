"""Stage CSV, TSV and their kin, with every cell as text."""

import csv
import re
from collections import deque
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from sciforest.files.file_table import FileTable, literal, path_sql
from sciforest.files.layout import Layout, find_layout

TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def stage_delimited(table: FileTable, path: Path, head: str) -> None:
    """Stage the UTF-8 file at `path`, which starts with `head`."""
    csv.field_size_limit(max(csv.field_size_limit(), len(head)))
    try:
        layout = find_layout(head, table.options)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"cannot read {table.name}: {error}") from error
    if _starts_regularly(head, layout):
        with suppress(duckdb.Error):
            table.stage(_query(path, layout, "parallel = true"), layout.headings)
    if not table.columns:
        # DuckDB's lenient mode would take mixed line ends, but it drops text around stray quotes.
        tidy = _tidy_copy(table, path, layout, head)
        # Rows can be padded in parallel only while no cell holds a line break.
        settings = r"parallel = false, new_line = '\r\n'"
        table.stage(_query(tidy, replace(layout, skip=0), settings), layout.headings)
    table.separator = layout.separator
    table.notes += layout.notes
    _refuse_ragged_rows(table)
    _set_totals_aside(table)


def _starts_regularly(head: str, layout: Layout) -> bool:
    """Whether DuckDB will count the lines to skip as we do. Further down, it reports oddities."""
    mark = re.escape(layout.separator)
    cell = rf'(?:"[^"\r\n]*"|[^"\r\n{mark}]*)'
    end = "\r\n" if "\r" in head else "\n"
    lines = head.split(end, layout.skip + 1)[: layout.skip + 1]
    return all(re.fullmatch(f"{cell}(?:{mark}{cell})*", line) for line in lines)


def _query(path: Path, layout: Layout, settings: str) -> str:
    """An empty cell is '' and an absent one NULL; spare columns catch rows that are too long."""
    width = len(layout.headings)
    names = [f"c{i}" for i in range(max(width, layout.widest) + 1)]
    types = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    too_long = f"trim(concat({', '.join(names[width:])})) <> ''"
    return f"""
        SELECT {", ".join(names[:width])}, c{width - 1} IS NULL OR {too_long} AS ragged
        FROM read_csv({path_sql(path)}, columns = {{{types}}}, delim = {literal(layout.separator)},
            skip = {layout.skip}, header = false, auto_detect = false, quote = '"', escape = '"',
            nullstr = chr(10), allow_quoted_nulls = false, null_padding = true,
            {settings}, compression = 'none', hive_partitioning = false)
        WHERE CASE WHEN ascii(c0) > 32 THEN true ELSE trim(concat({", ".join(names)}), ' \t') <> ''
            END
    """


def _tidy_copy(table: FileTable, path: Path, layout: Layout, head: str) -> Path:
    """The data rows with one kind of line end and with regular quoting."""
    tidy, width = table.scratch / "tidy", len(layout.headings)
    dialect: dict[str, Any] = {
        "delimiter": layout.separator,
        "skipinitialspace": f'{layout.separator} "' in head,
    }
    mark = re.escape(layout.separator)
    padding = "" if layout.separator == " " else rf"(?: +(?={mark}|[\r\n]|$))?"
    quoted_cell = re.compile(rf'(?:^|(?<={mark}))( *"(?:[^"]|"")*+"?){padding}')
    with (
        path.open(encoding="utf-8-sig", newline="") as source,
        tidy.open("w", encoding="utf-8", newline="") as sink,
    ):
        above = csv.reader(source, **dialect)
        deque(islice(above, layout.skip), maxlen=0)
        line = 0
        # A line that continues a quoted cell is all text, so it is left alone.
        lines = (
            quoted_cell.sub(r"\1", text) if number == line and '" ' in text else text
            for number, text in enumerate(source)
        )
        records = csv.reader(lines, strict=True, **dialect)
        writer = csv.writer(sink, delimiter=layout.separator, quoting=csv.QUOTE_ALL)
        try:
            for record in records:
                if len(record) > width:
                    record[width:] = ["".join(record[width:])]
                writer.writerow(record)
                line = records.line_num
        except csv.Error as error:
            raise ValueError(
                f"{table.name}, line {above.line_num + line + 1}: a cell that opens with a quote "
                f"must close with one, and any quote inside it must be doubled ({error})"
            ) from error
    return tidy


def _refuse_ragged_rows(table: FileTable) -> None:
    (row,) = table.one("SELECT min(rowid) FROM cells WHERE ragged")
    if row is not None:
        cells = [text for (text,) in table.texts(table.columns[:4], range(row, row + 1))]
        start = (table.separator or "").join(filter(None, cells))[:60]
        raise ValueError(
            f"{table.name}, row {row + 1}, which starts {start!r}, does not have the table's "
            f"{len(table.columns)} cell(s). Look there for a missing or extra {table.separator!r}; "
            "if the table itself was misread, give --separator or --skip"
        )


def _set_totals_aside(table: FileTable) -> None:
    """A last row of totals stays in the output, but is neither learned from nor scored."""
    if table.n_rows < 3:
        return
    last = table.texts(table.columns, range(table.n_rows - 1, table.n_rows))
    column, text = next(
        (column, text) for column, (text,) in zip(table.columns, last, strict=True) if text.strip()
    )
    if TOTAL.fullmatch(text.strip()):
        (uses,) = table.one(f"SELECT count(*) FROM cells WHERE {column.sql} = {literal(text)}")
        if uses == 1:
            table.n_rows -= 1
            table.notes.append(f"The last row, {text.strip()!r}, holds totals and is not scored")
