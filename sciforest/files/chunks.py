"""A run of a stream's rows, and the line on which each starts."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from sciforest.files.cells import Cells, of_columns


@dataclass
class CellChunk:
    """Rows that all have the same columns."""

    lines: Sequence[int]
    whole: Cells
    places: dict[str, int]

    def __getitem__(self, rows: slice) -> "CellChunk":
        return CellChunk(self.lines[rows], self.whole[rows], self.places)

    @property
    def names(self) -> Collection[str]:
        return self.places.keys()

    def cells(self, names: Sequence[str]) -> Cells:
        """These columns at least, each in its place in the header."""
        return self.whole

    def column(self, name: str) -> Sequence[str]:
        return self.whole.texts(self.places[name])

    def records(self) -> list[dict[str, str]]:
        rows = zip(*map(self.column, self.places), strict=True)
        return [dict(zip(self.places, row, strict=True)) for row in rows]

    def cells_outside(self, known: Collection[str]) -> Iterator[tuple[str, str]]:
        return ((n, cell) for n in self.places if n not in known for cell in self.column(n))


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

    def cells(self, names: Sequence[str]) -> Cells:
        return of_columns(list(map(self.column, names)))

    def column(self, name: str) -> Sequence[str]:
        return [row.get(name, "") for row in self.objects]

    def records(self) -> list[dict[str, str]]:
        return self.objects

    def cells_outside(self, known: Collection[str]) -> Iterator[tuple[str, str]]:
        return (pair for row in self.objects for pair in row.items() if pair[0] not in known)


Chunk = CellChunk | ObjectChunk
