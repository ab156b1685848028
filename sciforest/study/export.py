"""Write rows of results with the table writer, which keeps users' text from becoming formulas."""

from collections.abc import Sequence

import numpy as np

from sciforest.files.sources import open_table
from sciforest.files.writing import AddedColumn, Destination, write_table
from sciforest.study.store import Row

_SQL_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", str: "VARCHAR"}


def write_rows(rows: Sequence[Row], path: str) -> None:
    destination = Destination.from_name(path)
    if not rows:
        raise ValueError("there are no runs to export")
    first, *others = rows[0]
    texts, added = {}, {}
    for j, name in enumerate(others):
        values = [row[name] for row in rows]
        kind = next((type(value) for value in values if value is not None), str)
        texts[f"r{j}"] = np.array(["" if value is None else str(value) for value in values], object)
        sql = f"CAST(nullif(CAST(r{j} AS VARCHAR), '') AS {_SQL_TYPES[kind]})"
        added[name] = AddedColumn(sql, is_text=kind is str)
    with open_table({first: np.array([row[first] for row in rows])}) as table:
        table.db.register("results", texts)
        write_table(table, added, destination)
