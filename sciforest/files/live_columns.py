"""Choose a stream's columns from their first cells, by the rules for whole tables.

Choices fall at fixed row counts, so they do not depend on how the rows arrive.
"""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

from sciforest.data.reading import Reading
from sciforest.data.table import Table
from sciforest.files.cells import pack
from sciforest.files.choice import (
    Choice,
    choose_columns,
    judge_columns,
    match_columns,
    named_columns,
)
from sciforest.files.chunks import Chunk, ObjectChunk
from sciforest.files.dates import looks_like_date
from sciforest.files.features import Feature, Reader, Stray
from sciforest.files.file_table import FileColumn, FileTable, column_names, name_key
from sciforest.files.layout import Layout
from sciforest.files.numbers import MISSING_WORDS
from sciforest.files.options import ColumnOptions, ReadOptions
from sciforest.files.text import TOTAL
from sciforest.files.timeline import find_timeline

FEWEST_VALUES = 20
_REVIEW_ROWS = 256
_SAMPLE_ROWS = 1000
_SAMPLE_CELL = 200  # characters
_MAX_WAITING = 1000
_MAX_COLUMNS = 2000
HIDDEN = "hidden"  # in place of a cell that may not be kept

Sample = dict[str, list[str]]


@dataclass
class Evidence:
    """What has been settled about the columns, in a form that JSON can hold."""

    readings: list[dict[str, Any]] = field(default_factory=list)  # of those in use
    names: list[str] = field(default_factory=list)  # of all that have been judged
    decimal: str = "."
    time: str | None = None  # these two are read too, but are no features
    by: str | None = None
    judged: list[Sample] = field(default_factory=list)  # in format 1, cells to judge again
    waiting: Sample = field(default_factory=dict)  # the values of columns with too few so far


class LiveColumns:
    def __init__(
        self,
        name: str,
        opening: Layout,
        reading: ReadOptions,
        choosing: ColumnOptions,
        evidence: Evidence,
        announce: Callable[[Choice], None],
    ) -> None:
        self._name, self._reading, self._choosing = name, reading, choosing
        self._separator, self._evidence, self._announce = opening.separator, evidence, announce
        self._headings = dict(zip(column_names(opening.headings), opening.headings, strict=True))
        self._gaps = MISSING_WORDS | {word.strip().lower() for word in reading.missing}
        self._judged = set(evidence.names)
        self.may_keep = lru_cache(4096)(self._may_keep)
        self._use_readings()
        if self._headings and (named := self._named()):
            # This refuses a misspelled name before any row is read.
            named_columns(self._table({name: [""] for name in self._headings}), named)
        while evidence.judged:
            self._judge(evidence.judged.pop(0), is_resumed=True)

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
        return len(chunk.lines) if self.has_judged(chunk) else _REVIEW_ROWS - n_seen % _REVIEW_ROWS

    def has_judged(self, chunk: Chunk) -> bool:
        """No column is waiting for more values, and the chunk brings no new one."""
        return not self._evidence.waiting and self._judged.issuperset(chunk.names)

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

    def read(self, chunk: Chunk) -> tuple[Table, list[Stray]]:
        wanted = list(self._headings) if isinstance(chunk, ObjectChunk) else ()
        return self._reader.read(chunk.cells(wanted or self.names))

    @property
    def timeline(self) -> tuple[str | None, str | None]:
        return self._evidence.time, self._evidence.by

    def to_hold(self, chunk: Chunk) -> list[dict[str, str]]:
        """The rows as they may be stored."""
        keep = self.may_keep
        return [
            {n: c if keep(n) or not c or self._may_be_time(n, c) else HIDDEN for n, c in r.items()}
            for r in chunk.records()
        ]

    def _may_be_time(self, name: str, cell: str) -> bool:
        given = self._choosing
        is_wanted = given.columns and not given.no_context and name not in self._split(given.ignore)
        return bool(is_wanted) and looks_like_date(cell.strip())

    def _may_keep(self, name: str) -> bool:
        """The cells of a column that the user has left out are never stored."""
        given, key = self._choosing, name_key(name)
        unwanted = map(name_key, self._split([*given.ignore, *filter(None, [given.label])]))
        wanted = map(name_key, [*self._split(given.columns), given.by or ""])
        return key not in unwanted and (not given.columns or key in wanted)

    def _use_readings(self) -> None:
        readings = [
            replace(Reading(**saved), gaps=tuple(saved["gaps"]))
            for saved in self._evidence.readings
        ]
        self.names, self._kinds = [r.name for r in readings], {r.name: r.kind for r in readings}
        order = list(self._headings) or self.names
        features = [
            Feature(FileColumn(order.index(r.name), r.name, r.name), r, None) for r in readings
        ]
        self._reader = Reader(features)

    def totals(self, chunk: Chunk) -> list[int]:
        """The rows that start with a word such as Total, where that cannot be a category."""
        first = next(iter(self._headings), "")
        if first not in self._judged or self._kinds.get(first) == "category":
            return []
        cells = chunk.column(first)
        if "tot" not in (text := "".join(cells).lower()) and "sum" not in text:
            return []
        return [at for at, cell in enumerate(cells) if TOTAL.fullmatch(cell.strip())]

    def _collect(self, chunk: Chunk) -> None:
        for name, cell in chunk.cells_outside(self._judged):
            if cell and cell.strip().lower() not in self._gaps:
                self._evidence.waiting.setdefault(name, []).append(
                    cell[:_SAMPLE_CELL] if self.may_keep(name) else HIDDEN
                )

    def _admit(self, sample: Sample, notes: list[str]) -> None:
        self._judge(sample, notes)
        for name in sample:
            del self._evidence.waiting[name]

    def _judge(self, sample: Sample, notes: Sequence[str] = (), is_resumed: bool = False) -> None:
        table, evidence = self._table(sample), self._evidence
        choose = judge_columns if self._judged else choose_columns
        choice = choose(table, self._options_for(table))
        if not self._judged and not is_resumed:
            given = self._choosing
            stamps = find_timeline(table, choice, given)
            evidence.time = stamps[0].name if stamps else None
            evidence.by = table.column(given.by).name if given.by else None
            if evidence.by and not stamps:
                stamps = match_columns(table, [evidence.by], ["category"]).features
            evidence.readings += [asdict(feature.reading) for feature in stamps]
        evidence.decimal = evidence.decimal if self._judged else table.decimal
        evidence.readings += [asdict(feature.reading) for feature in choice.features]
        evidence.names += sample
        self._judged |= sample.keys()
        self._use_readings()
        choice.notes += notes
        self._announce(choice)

    def _table(self, sample: Sample) -> FileTable:
        table = FileTable(self._name, self._reading)
        table.separator = self._separator
        table.name_columns([self._headings.get(name, name) for name in sample], names=list(sample))
        table.append(pack(zip(*sample.values(), strict=True)))
        return table

    def _named(self) -> list[str]:
        given = self._choosing
        return [
            *given.columns,
            *given.ignore,
            *given.categorical,
            *filter(None, [given.label, given.by]),
        ]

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
        by = given.by if given.by and table.find(given.by) else None
        return ColumnOptions(columns, ignore, present(given.categorical), label, by=by)


def _some(names: list[str]) -> str:
    return ", ".join(names[:12]) + ", ..." * (len(names) > 12)
