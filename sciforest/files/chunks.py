"""A run of a stream's rows, with every cell as text and the line on which each row starts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

Complaint = tuple[int, str]  # a line's number, and what is wrong with it


@dataclass
class CellChunk:
    """Rows that all have the same columns."""

    lines: Sequence[int]
    columns: dict[str, Sequence[str]]

    def __getitem__(self, rows: slice) -> "CellChunk":
        return CellChunk(self.lines[rows], {n: cells[rows] for n, cells in self.columns.items()})

    @property
    def names(self) -> Collection[str]:
        return self.columns.keys()

    def column(self, name: str) -> Sequence[str]:
        return self.columns[name]

    def records(self) -> list[dict[str, str]]:
        rows = zip(*self.columns.values(), strict=True)
        return [dict(zip(self.columns, row, strict=True)) for row in rows]

    def cells_outside(self, known: Collection[str]) -> Iterator[tuple[str, str]]:
        return ((n, cell) for n in self.columns if n not in known for cell in self.columns[n])


@dataclass
class ObjectChunk:
    """Rows that each have their own keys. `sources` holds their text as JSON."""

    lines: Sequence[int]
    objects: list[dict[str, str]]
    sources: Sequence[str] = ()

    def __getitem__(self, rows: slice) -> "ObjectChunk":
        return ObjectChunk(self.lines[rows], self.objects[rows], self.sources[rows])

    @cached_property
    def names(self) -> Collection[str]:
        return set().union(*self.objects)

    def column(self, name: str) -> Sequence[str]:
        return [row.get(name, "") for row in self.objects]

    def records(self) -> list[dict[str, str]]:
        return self.objects

    def cells_outside(self, known: Collection[str]) -> Iterator[tuple[str, str]]:
        return (pair for row in self.objects for pair in row.items() if pair[0] not in known)


Chunk = CellChunk | ObjectChunk
