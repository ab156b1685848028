"""A file's cells, unchanged, as packed rows that spill to disk."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise
from tempfile import SpooledTemporaryFile
from threading import Lock
from typing import IO, Any

import numpy as np

from sciforest.files.cells import MAX_COLUMNS, Cells
from sciforest.files.options import ReadOptions

RowIds = range | np.ndarray  # a span of row indices, or ascending row indices

_MEMORY_BYTES = 2**28
_PIECE_BYTES, _PIECE_CELLS, _PIECE_ROWS = 2**21, 2**18, 2**17
_FEWEST_ROWS = 500  # or so: each piece has a cost for every column


def name_key(name: str) -> str:
    """What is left of a column name without letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


def unused_name(name: str, taken: set[str], copy: int = 1) -> str:
    """`name`, numbered from `copy` on if `taken` has it. The result is added to `taken`."""
    candidate, copy = name, max(copy - 1, 1)
    while candidate in taken:
        copy += 1
        candidate = f"{name}_{copy}"
    taken.add(candidate)
    return candidate


def column_names(headings: Sequence[str]) -> list[str]:
    taken: set[str] = set()
    copies: defaultdict[str, Iterator[int]] = defaultdict(lambda: count(1))
    names = (text.strip() or f"column{i + 1}" for i, text in enumerate(headings))
    return [unused_name(name, taken, next(copies[name])) for name in names]


@dataclass(frozen=True)
class FileColumn:
    """`heading` is what the file says; `name` is never blank and never repeats."""

    index: int
    name: str
    heading: str
    storage: str = (
        "text"  # or what the file's type says: "number", "datetime", "category", "nested"
    )


class FileTable:
    def __init__(self, name: str, options: ReadOptions, n_jobs: int = 1) -> None:
        self.name, self.options = name, options
        self.columns: list[FileColumn] = []
        self.n_rows = 0  # but for a last row of totals
        self.notes: list[str] = []
        self.separator: str | None = None
        self.decimal = "."
        self.n_jobs = n_jobs  # threads that read and write it
        self.batches: Callable[[], Iterator[Any]] | None = None  # a typed source's own, from Arrow
        self.sources: IO[bytes] | None = None  # each row's own text, if it was JSON
        self._packed = SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._ends = [np.zeros(1, np.int64)]
        self._reading = Lock()

    def close(self) -> None:
        for file in filter(None, [self._packed, self.sources]):
            file.close()

    def append(self, packed: bytes) -> None:
        ends = np.flatnonzero(np.frombuffer(packed, np.uint8) == 0xFE)
        self._ends.append(ends + (self._packed.seek(0, 2) + 1))
        self._packed.write(packed)
        self.n_rows += len(ends)

    def keep_sources(self, texts: Sequence[str]) -> None:
        self.sources = self.sources or SpooledTemporaryFile(_PIECE_BYTES)  # noqa: SIM115
        self.sources.write("".join([text + "\n" for text in texts]).encode())

    def name_columns(
        self,
        headings: Sequence[str],
        storages: Sequence[str] | None = None,
        names: Sequence[str] = (),
    ) -> None:
        if len(headings) > MAX_COLUMNS:
            raise ValueError(
                f"{self.name} has {len(headings):,} columns; the limit is {MAX_COLUMNS:,}"
            )
        described = zip(
            names or column_names(headings),
            headings,
            storages or ["text"] * len(headings),
            strict=True,
        )
        self.columns = [FileColumn(j, *parts) for j, parts in enumerate(described)]
        self._by_name = {column.name: column for column in self.columns}
        vars(self).pop("_by_key", None)

    def rename(self, names: Sequence[str]) -> None:
        """Rename the first columns. Saved models and scripts still find them by the old names."""
        old, rest = self._by_name, self.columns[len(names) :]
        self.name_columns([*names, *(c.heading for c in rest)], [c.storage for c in self.columns])
        self._by_name = {name: self.columns[c.index] for name, c in old.items()} | self._by_name

    @cached_property
    def _by_key(self) -> dict[str, list[FileColumn]]:
        found: dict[str, list[FileColumn]] = {}
        for column in self.columns:
            found.setdefault(name_key(column.name), []).append(column)
        return found

    @property
    def _offsets(self) -> np.ndarray:
        if len(self._ends) > 1:
            self._ends = [np.concatenate(self._ends)]
        return self._ends[0]

    def cells(self, rows: RowIds) -> Cells:
        """Rows that are few enough to hold at once, such as one of `pieces`."""
        if isinstance(rows, range):
            runs = [self._offsets[[rows.start, rows.stop]].tolist()]
        else:
            firsts, lasts = rows[np.diff(rows, prepend=-2) > 1], rows[np.diff(rows, append=-2) != 1]
            runs = np.column_stack([self._offsets[firsts], self._offsets[lasts + 1]]).tolist()
        parts = []
        with self._reading:
            for start, stop in runs:
                self._packed.seek(start)
                parts.append(self._packed.read(stop - start))
        return Cells(b"".join(parts), len(self.columns))

    def pieces(self, rows: RowIds) -> list[Any]:
        """The rows in runs that are each small enough to hold; at least one."""
        if isinstance(rows, range):
            reached = self._offsets[rows.start : rows.stop]
        else:
            reached = np.cumsum(self._offsets[rows + 1] - self._offsets[rows])
        widening = max(1, _FEWEST_ROWS * len(self.columns) // _PIECE_CELLS)
        most, cuts = min(_PIECE_ROWS, 1 + widening * _PIECE_CELLS // len(self.columns)), [0]
        while (at := cuts[-1]) < len(rows):
            end = int(reached.searchsorted(reached[at] + widening * _PIECE_BYTES))
            cuts.append(min(at + most, max(at + 1, end)))
        return [rows[start:stop] for start, stop in pairwise(cuts)] or [rows]

    def spans(self, with_totals: bool = False) -> list[range]:
        return self.pieces(range(len(self._offsets) - 1 if with_totals else self.n_rows))

    def texts(self, columns: Sequence[FileColumn], rows: RowIds) -> list[list[str]]:
        """Each column's cells, with "" for an empty one."""
        found: list[list[str]] = [[] for _ in columns]
        for cells in map(self.cells, self.pieces(rows) if columns else ()):
            for texts, column in zip(found, columns, strict=True):
                texts += cells.texts(column.index)
        return found

    def sample(self, size: int, seed: int = 0, most_bytes: int | None = None) -> RowIds:
        """Every row, or if there are over `size`, one at random from each of `size` stretches."""
        if most_bytes:
            size = min(size, max(20, int(most_bytes * self.n_rows // (self._offsets[-1] + 1))))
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
