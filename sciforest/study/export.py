"""Write rows of results with the table writer, which keeps users' text from becoming formulas."""

from collections.abc import Sequence
from contextlib import closing

from sciforest.files.cells import pack
from sciforest.files.file_table import FileTable
from sciforest.files.options import ReadOptions
from sciforest.files.writing import Destination, write_table
from sciforest.study.store import Row


def write_rows(rows: Sequence[Row], path: str) -> None:
    destination = Destination.from_name(path)
    if not rows:
        raise ValueError("there are no runs to export")
    first, *others = rows[0]
    with closing(FileTable(path, ReadOptions())) as table:
        table.name_columns([first], ["category"])
        table.append(pack([row[first]] for row in rows))
        write_table(table, lambda at: {n: [rows[i][n] for i in at] for n in others}, destination)
