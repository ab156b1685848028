"""Choose a stream's columns from their first cells, by the rules for whole tables.

Choices fall at fixed row counts, so they do not depend on how the rows arrive.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from sciforest.files.cell_readers import CategoryReader, CellReader, read_plain, reader_for
from sciforest.files.choice import Choice, choose_columns, judge_columns, named_columns
from sciforest.files.chunks import Chunk, Complaint, ObjectChunk
from sciforest.files.delimited import TOTAL
from sciforest.files.file_table import FileTable, column_names, name_key
from sciforest.files.numbers import MISSING_WORDS
from sciforest.files.opening import Opening
from sciforest.files.options import ColumnOptions, ReadOptions
from sciforest.files.sources import open_table

FEWEST_VALUES = 20
_REVIEW_ROWS = 256
_SAMPLE_ROWS = 1000
_SAMPLE_CELL = 200  # characters
_MAX_WAITING = 1000
_MAX_COLUMNS = 2000

Sample = dict[str, list[str]]


@dataclass
class Evidence:
    """All that the choices rest on, in a form that JSON can hold."""

    judged: list[Sample] = field(default_factory=list)
    waiting: Sample = field(default_factory=dict)  # the values of columns with too few so far


class LiveColumns:
    def __init__(
        self,
        name: str,
        opening: Opening,
        reading: ReadOptions,
        choosing: ColumnOptions,
        evidence: Evidence,
        announce: Callable[[Choice], None],
    ) -> None:
        self._name, self._reading, self._choosing = name, reading, choosing
        self._separator, self._evidence, self._announce = opening.separator, evidence, announce
        self._headings = dict(zip(column_names(opening.headings), opening.headings, strict=True))
        self._gaps = MISSING_WORDS | {word.strip().lower() for word in reading.missing}
        self._readers: dict[str, CellReader] = {}
        self._judged: set[str] = set()
        self._is_plain = False
        self.decimal = "."
        if self._headings and (named := self._named()):
            with self._table({name: [""] for name in self._headings}) as table:
                named_columns(table, named)  # refuses a misspelled name before any row is read
        for sample in evidence.judged:
            self._judge(sample)

    def start(self, first_rows: ObjectChunk) -> None:
        """Choose among the columns that the first rows fill."""
        first_rows = first_rows[:_SAMPLE_ROWS]
        self._collect(first_rows)
        waiting = self._evidence.waiting
        names = [*dict.fromkeys([*self._headings, *waiting])]
        if not (ripe := [name for name in names if len(waiting.get(name, ())) >= FEWEST_VALUES]):
            raise ValueError(
                f"{self._name} has no column with {FEWEST_VALUES} values in its first "
                f"{len(first_rows.lines)} rows. Give a longer --warm-up"
            )
        notes = []
        if sparse := [name for name in names if len(waiting.get(name, ())) < FEWEST_VALUES]:
            notes.append(f"Left out until they have {FEWEST_VALUES} values: {_some(sparse)}")
        seen = set(map(name_key, names))
        if absent := [name for name in self._split(self._named()) if name_key(name) not in seen]:
            notes.append(f"No row so far has a value for {_some(absent)}")
        self._admit({n: [c[:_SAMPLE_CELL] for c in first_rows.column(n)] for n in ripe}, notes)

    def rows_until_review(self, chunk: Chunk, n_seen: int) -> int:
        """How much of the chunk may be read before `observe` must see it."""
        if self._evidence.waiting or not self._judged.issuperset(chunk.names):
            return _REVIEW_ROWS - n_seen % _REVIEW_ROWS
        return len(chunk.lines)

    def observe(self, chunk: Chunk, n_seen: int) -> None:
        """Note the values of unjudged columns in the chunk that brought the count to `n_seen`."""
        if len(self._judged) >= _MAX_COLUMNS:
            return
        if not self._judged.issuperset(chunk.names):
            self._collect(chunk)
        if n_seen % _REVIEW_ROWS or not (waiting := self._evidence.waiting):
            return
        # Keys that never repeat, such as IDs, must not fill the memory.
        kept = sorted(waiting, key=lambda name: (-len(waiting[name]), name))[:_MAX_WAITING]
        waiting = self._evidence.waiting = {name: waiting[name] for name in kept}
        if ripe := [name for name in kept if len(waiting[name]) >= FEWEST_VALUES]:
            size, notes = len(waiting[ripe[0]]), []
            if len(self._judged) + len(ripe) >= _MAX_COLUMNS:
                notes.append(f"That makes {_MAX_COLUMNS:,} columns, so any later ones are left out")
            self._admit({n: waiting[n] + [""] * (size - len(waiting[n])) for n in ripe}, notes)

    def read(self, chunk: Chunk) -> tuple[dict[str, np.ndarray], list[Complaint]]:
        """The chosen columns as arrays, and the stray cells that became gaps."""
        columns = list(map(chunk.column, self._readers))
        if self._is_plain and (numbers := read_plain(columns)) is not None:
            return dict(zip(self._readers, numbers, strict=True)), []
        X, strays = {}, []
        for (name, reader), cells in zip(self._readers.items(), columns, strict=True):
            X[name], positions = reader.read(cells)
            for at in positions:
                problem = f"{cells[at][:60]!r} in column {name!r} is not {reader.expected}"
                strays.append((chunk.lines[at], f"{problem}; read as a gap"))
        return X, strays

    def totals(self, chunk: Chunk) -> list[int]:
        """The rows that start with a word such as Total, where that cannot be a category."""
        first = next(iter(self._headings), "")
        if first not in self._judged or isinstance(self._readers.get(first), CategoryReader):
            return []
        cells = chunk.column(first)
        if "tot" not in (text := "".join(cells).lower()) and "sum" not in text:
            return []
        return [at for at, cell in enumerate(cells) if TOTAL.fullmatch(cell.strip())]

    def _collect(self, chunk: Chunk) -> None:
        for name, cell in chunk.cells_outside(self._judged):
            if cell and cell.strip().lower() not in self._gaps:
                self._evidence.waiting.setdefault(name, []).append(cell[:_SAMPLE_CELL])

    def _admit(self, sample: Sample, notes: list[str]) -> None:
        self._judge(sample, notes)
        self._evidence.judged.append(sample)
        for name in sample:
            del self._evidence.waiting[name]

    def _judge(self, sample: Sample, notes: Sequence[str] = ()) -> None:
        with self._table(sample) as table:
            if self._judged:
                choice = judge_columns(table, self._options_for(table))
            else:
                choice = choose_columns(table, self._options_for(table))
                self.decimal = table.decimal
        self._readers |= {feature.name: reader_for(feature) for feature in choice.features}
        self._is_plain = all(reader.is_plain for reader in self._readers.values())
        self._judged |= sample.keys()
        choice.notes += notes
        self._announce(choice)

    @contextmanager
    def _table(self, sample: Sample) -> Iterator[FileTable]:
        arrays = {name: np.array(cells) for name, cells in sample.items()}
        with open_table(arrays, self._reading, name=self._name) as table:
            table.separator = self._separator
            table.columns = [
                replace(column, name=name, heading=self._headings.get(name, name))
                for column, name in zip(table.columns, sample, strict=True)
            ]
            yield table

    def _named(self) -> list[str]:
        given = self._choosing
        return [*given.columns, *given.ignore, *given.categorical, *filter(None, [given.label])]

    def _split(self, entries: Sequence[str]) -> list[str]:
        """Each entry is one column's name or a comma-separated list of names."""
        known = {*map(name_key, [*self._headings, *self._judged, *self._evidence.waiting])}
        lists = ([entry] if name_key(entry) in known else entry.split(",") for entry in entries)
        return [name.strip() for names in lists for name in names]

    def _options_for(self, table: FileTable) -> ColumnOptions:
        """The options without the columns that this sample lacks."""

        def present(entries: Sequence[str]) -> tuple[str, ...]:
            return tuple(filter(table.find, [*entries, *self._split(entries)]))

        given = self._choosing
        columns, ignore = present(given.columns), present(given.ignore)
        if given.columns and not columns:
            ignore = tuple(column.name for column in table.columns)
        label = given.label if given.label and table.find(given.label) else None
        return ColumnOptions(columns, ignore, present(given.categorical), label)


def _some(names: list[str]) -> str:
    return ", ".join(names[:12]) + ", ..." * (len(names) > 12)
