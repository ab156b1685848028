"""Stage CSV, TSV and their kin, with every cell as text."""

import csv
import re

import duckdb

from sciforest.tables.layout import Layout, find_layout
from sciforest.tables.table import Table, literal

_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)


def stage_delimited(table: Table, path_sql: str, head: str) -> None:
    """Stage the file at `path_sql`, which starts with `head`."""
    csv.field_size_limit(max(csv.field_size_limit(), len(head)))
    try:
        layout = find_layout(head, table.options)
    except ValueError as error:
        raise ValueError(f"cannot read {table.name}: {error}") from error
    try:
        table.stage(_query(path_sql, layout, parallel=True), layout.headings)
    except duckdb.Error as error:
        # DuckDB can pad rows in parallel only while no cell holds a line break.
        if "null_padding" not in str(error):
            raise
        table.stage(_query(path_sql, layout, parallel=False), layout.headings)
    table.separator = layout.separator
    table.notes += layout.notes
    _refuse_ragged_rows(table)
    _set_totals_aside(table)


def _query(path_sql: str, layout: Layout, parallel: bool) -> str:
    """An empty cell is '' and an absent one NULL; spare columns catch rows that are too long."""
    width = len(layout.headings)
    names = [f"c{i}" for i in range(max(width, layout.widest) + 2)]
    types = ", ".join(f"{name}: 'VARCHAR'" for name in names)
    too_long = f"{names[-1]} IS NOT NULL OR trim(concat({', '.join(names[width:])})) <> ''"
    return f"""
        SELECT {", ".join(names[:width])}, c{width - 1} IS NULL OR {too_long} AS ragged
        FROM read_csv({path_sql}, columns = {{{types}}}, delim = {literal(layout.separator)},
            skip = {layout.skip}, header = false, auto_detect = false, quote = '"', escape = '"',
            nullstr = chr(10), allow_quoted_nulls = false, null_padding = true,
            strict_mode = false, parallel = {parallel}, compression = 'none',
            hive_partitioning = false)
        WHERE CASE WHEN ascii(c0) > 32 THEN true ELSE trim(concat({", ".join(names)}), ' \t') <> ''
            END
    """


def _refuse_ragged_rows(table: Table) -> None:
    (row,) = table.one("SELECT min(rowid) FROM cells WHERE ragged")
    if row is not None:
        cells = [text for (text,) in table.texts(table.columns[:4], range(row, row + 1))]
        start = (table.separator or "").join(filter(None, cells))[:60]
        raise ValueError(
            f"{table.name}, row {row + 1}, which starts {start!r}, does not have the table's "
            f"{len(table.columns)} cell(s). Look there for a missing or extra {table.separator!r} "
            "or an unclosed quote; if the table itself was misread, give --separator or --skip"
        )


def _set_totals_aside(table: Table) -> None:
    """A last row of totals stays in the output, but is neither learned from nor scored."""
    if table.n_rows < 3:
        return
    last = table.texts(table.columns, range(table.n_rows - 1, table.n_rows))
    column, text = next(
        (column, text) for column, (text,) in zip(table.columns, last, strict=True) if text.strip()
    )
    if _TOTAL.fullmatch(text.strip()):
        (uses,) = table.one(f"SELECT count(*) FROM cells WHERE {column.sql} = {literal(text)}")
        if uses == 1:
            table.n_rows -= 1
            table.notes.append(f"The last row, {text.strip()!r}, holds totals and is not scored")
