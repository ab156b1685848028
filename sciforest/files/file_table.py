"""A file's cells, unchanged, in a private database that spills to disk."""

import glob
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from sciforest.files.options import ReadOptions

# A span of row indices, or ascending row indices.
RowIds = range | np.ndarray

_MEMORY_MB = 350
_MAX_THREADS = 4
_NUMBER_TYPES = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_TIME_TYPES = re.compile(r"DATE|TIMESTAMP(_\w+| WITH TIME ZONE)?")
_NESTED_TYPES = re.compile(r".*\]|(STRUCT|MAP|UNION)\(.*|BLOB")


def literal(text: str) -> str:
    """`text` as an SQL string."""
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def path_sql(path: Path) -> str:
    """One file's path as an SQL string: DuckDB would take "day[1].csv" for a pattern."""
    return literal(glob.escape(str(path.absolute())))


def name_key(name: str) -> str:
    """What is left of a column name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def unused_name(name: str, taken: set[str]) -> str:
    """`name`, numbered if `taken` has it in any letter case. The result is added to `taken`."""
    candidate, copy = name, 1
    while candidate.lower() in taken:
        copy += 1
        candidate = f"{name}_{copy}"
    taken.add(candidate.lower())
    return candidate


def column_names(headings: Sequence[str]) -> list[str]:
    taken: set[str] = set()
    return [unused_name(text.strip() or f"column{i + 1}", taken) for i, text in enumerate(headings)]


@dataclass(frozen=True)
class FileColumn:
    """`heading` is what the file says; `name` is never blank and never repeats."""

    index: int
    name: str
    heading: str
    sql_type: str

    @property
    def sql(self) -> str:
        # Users' names never reach a query as identifiers.
        return f"c{self.index}"

    @property
    def text_sql(self) -> str:
        return self.sql if self.sql_type == "VARCHAR" else f"CAST({self.sql} AS VARCHAR)"

    @cached_property
    def storage(self) -> str:
        """One of "number", "datetime", "nested" and "text"."""
        if _NESTED_TYPES.fullmatch(self.sql_type):
            return "nested"
        if _NUMBER_TYPES.fullmatch(self.sql_type):
            return "number"
        return "datetime" if _TIME_TYPES.fullmatch(self.sql_type) else "text"


class FileTable:
    """The SQL table `cells`, with columns c0, c1, ... and the row's index as its rowid."""

    def __init__(self, name: str, scratch: Path, options: ReadOptions, jobs: int) -> None:
        self.name = name
        self.scratch = scratch
        self.options = options
        self.columns: list[FileColumn] = []
        self._by_name: dict[str, FileColumn] = {}
        self._by_key: dict[str, list[FileColumn]] = {}
        self.n_rows = 0
        self.notes: list[str] = []
        self.separator: str | None = None
        self.decimal = "."
        self.has_json_source = False
        self._threads = min(jobs, _MAX_THREADS)
        self.db = duckdb.connect(
            config={
                "threads": self._threads,
                "memory_limit": f"{_MEMORY_MB}MB",
                "temp_directory": str(scratch / "spill"),
                "autoinstall_known_extensions": False,
            }
        )
        # Searching for repeated expressions takes time in the square of the number of columns.
        self.db.execute("SET disabled_optimizers = 'common_subexpressions,common_aggregate'")
        self.db.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")

    def stage(self, query: str, headings: Sequence[str]) -> None:
        """Fill the table from a query whose first columns are c0, c1, ..., one per heading."""
        # Each thread holds a few blocks of every column, and those cannot spill.
        self.db.execute(f"SET memory_limit = '{_MEMORY_MB + len(headings) * self._threads}MB'")
        self.db.execute(f"CREATE TABLE cells AS {query}")
        types = [str(sql_type) for sql_type in self.db.table("cells").types]
        self.columns = [
            FileColumn(i, name, headings[i], types[i])
            for i, name in enumerate(column_names(headings))
        ]
        for column in self.columns:
            self._by_name[column.name] = column
            self._by_key.setdefault(name_key(column.name), []).append(column)
        self.n_rows = self.one("SELECT count(*) FROM cells")[0]

    def one(self, query: str) -> tuple[Any, ...]:
        """The first row of a query's result, or () if there is none."""
        return next(iter(self.db.execute(query).fetchall()), ())

    def ever_true(self, conditions: Mapping[FileColumn, str]) -> set[FileColumn]:
        """The columns whose SQL condition holds in some row, an unscored row of totals included."""
        found: set[FileColumn] = set()
        # In a long table, the first rows settle most of those that will be found.
        for where in ["rowid < 2048"] * (self.n_rows > 20_000) + ["true"]:
            if left := [column for column in conditions if column not in found]:
                select = ", ".join(f"bool_or({conditions[column]})" for column in left)
                found.update(compress(left, self.one(f"SELECT {select} FROM cells WHERE {where}")))
        return found

    def fetch(self, expressions: Sequence[str], rows: RowIds) -> list[np.ndarray]:
        """One array per SQL expression, masked where it is NULL."""
        if not expressions:
            return []
        select = ", ".join(f"{sql} AS e{i}" for i, sql in enumerate(expressions))
        if isinstance(rows, range):
            query = (
                f"SELECT {select} FROM cells WHERE rowid >= {rows.start} AND rowid < {rows.stop}"
            )
            return list(self.db.execute(query).fetchnumpy().values())
        self.db.register("picked", {"position": rows.astype(np.int64)})
        span = f"rowid BETWEEN {rows[0]} AND {rows[-1]}" if len(rows) else "false"
        query = f"SELECT rowid, {select} FROM cells WHERE {span} AND rowid IN (FROM picked)"
        rowid, *arrays = self.db.execute(query).fetchnumpy().values()
        order = np.argsort(rowid, kind="stable")
        return [array[order] for array in arrays]

    def texts(self, columns: Sequence[FileColumn], rows: RowIds) -> list[list[str]]:
        """Each column's cells as text, with "" for an empty one."""
        arrays = self.fetch([column.text_sql for column in columns], rows)
        return [np.ma.filled(array, "").tolist() for array in arrays]

    def sample(self, size: int, seed: int = 0) -> RowIds:
        """Every row, or if there are over `size`, one at random from each of `size` stretches."""
        if self.n_rows <= size:
            return range(self.n_rows)
        edges = np.arange(size + 1, dtype=np.int64) * self.n_rows // size
        return np.random.default_rng(seed).integers(edges[:-1], edges[1:])

    def find(self, name: str) -> FileColumn | None:
        """The column of this name, or the only one that differs just in case or punctuation."""
        if name in self._by_name:
            return self._by_name[name]
        matches = self._by_key.get(name_key(name), [])
        return matches[0] if len(matches) == 1 else None

    def column(self, name: str) -> FileColumn:
        """Like `find`, but an error if there is no such column."""
        if column := self.find(name):
            return column
        names = ", ".join(column.name for column in self.columns[:50])
        more = ", ..." if len(self.columns) > 50 else ""
        raise ValueError(f"{self.name} has no column {name!r}. Its columns are: {names}{more}")

    def cell_error(self, column: FileColumn, row: int, problem: str) -> ValueError:
        """An error that quotes one cell. Users count rows from 1, below the header."""
        ((text,),) = self.texts([column], range(row, row + 1))
        return ValueError(
            f"{self.name}, row {row + 1}, column {column.name!r}: {text[:80]!r} {problem}"
        )
