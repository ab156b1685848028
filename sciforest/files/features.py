"""Turn cells into the table that a detector takes. A cell that cannot be read is a finding."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sciforest.backends import threads
from sciforest.data.frames import label
from sciforest.data.reading import Reading
from sciforest.data.table import Column, Table, Text
from sciforest.files import dates
from sciforest.files.cells import Cells
from sciforest.files.file_table import FileColumn, FileTable, RowIds
from sciforest.files.numbers import MISSING_WORDS, parse_number

_TRUTH = {"true": 1.0, "false": 0.0}
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")


class Stray(NamedTuple):
    """A cell that is not of its column's kind. It is read as a gap."""

    row: int
    feature: int
    problem: str


@dataclass
class Feature:
    """A file's column, and how it is read.

    Categories that differ only in letter case, spacing or Unicode form are one. It takes its first
    common spelling, a model's (`spell_as`) or, where nothing is to be remembered, its key.
    """

    column: FileColumn
    reading: Reading
    spellings: dict[str, str] | None = field(default_factory=dict)  # by key
    _exact: frozenset[str] | None = None

    @property
    def name(self) -> str:
        return self.reading.name

    @property
    def kind(self) -> str:
        return self.reading.kind

    def spell_as(self, categories: Iterable[str]) -> None:
        categories = list(categories)
        self._exact = frozenset(categories)
        self.spellings = {category_key(text): text for text in reversed(categories)}

    @cached_property
    def gap_words(self) -> frozenset[str]:
        own = frozenset(map(category_key, ["", *self.reading.gaps]))
        return own if self.kind == "category" else own | MISSING_WORDS

    @cached_property
    def gap_values(self) -> list[float]:
        """Words such as -999 are numbers too, so they are matched by value."""
        found = (parse_number(word, self.reading.decimal) for word in self.reading.gaps)
        return [number[0] for number in found if number]

    def number(self, cell: str) -> float:
        """NaN for a gap, and infinity for a stray."""
        if (text := cell.strip()).lower() in self.gap_words:
            return np.nan
        if number := parse_number(text, self.reading.decimal):
            return number[0] if number[1] in ("", self.reading.unit) else np.inf
        if clock := _CLOCK.fullmatch(text):  # a duration or a time of day
            return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
        return _TRUTH.get(text.lower(), np.inf)

    def categories(self, codes: np.ndarray, cells: list[str]) -> Text:
        labels: list[str | None] = [None] * len(cells)
        for at in np.argsort(-np.bincount(codes), kind="stable").tolist():
            if (text := cells[at]) in (self._exact or ()):
                labels[at] = text
            elif (key := category_key(text)) not in self.gap_words:
                if self.spellings is not None:
                    spell = self.spellings.get if self._exact else self.spellings.setdefault
                    key = spell(key, text.strip())
                labels[at] = label(key)
        return Text(codes, labels, declared=True)

    def problem(self, cell: str) -> str:
        shown = f"{self.name} = {cell.strip()[:60]!r}, which"
        if (
            self.kind == "datetime"
            and dates.microseconds(cell.strip(), "dmy") == dates.UNKNOWN_ZONE
        ):
            return f"{shown} {dates.ZONE_PROBLEM}"
        what = {"datetime": "a date like the others"}.get(self.kind, "a finite number")
        unit = f" in {self.reading.unit}" if self.reading.unit and self.kind == "number" else ""
        is_open = self.kind == "datetime" and dates.looks_like_date(cell.strip())
        return f"{shown} is not {what}{unit}{' (see --date-order)' * is_open}"


class Reader:
    """Reads these features from cells. The k-th feature is in column `places[k]`."""

    def __init__(self, features: Sequence[Feature], places: Sequence[int] | None = None) -> None:
        self.features, self._names = features, tuple(feature.name for feature in features)
        self._places = places or [feature.column.index for feature in features]
        is_counted = [f.kind == "number" or bool(f.reading.unit) for f in features]
        self._counted = np.flatnonzero(is_counted).tolist()
        self._number_places = np.array(self._places, np.int64)[self._counted]
        self._marks = "".join(features[k].reading.decimal for k in self._counted).encode()
        self._all_numbers = all(feature.kind == "number" for feature in features)
        self._has_gap_values = any(features[k].gap_values for k in self._counted)

    def read(self, cells: Cells) -> tuple[Table, list[Stray]]:
        return self._finish(*self._start(cells))

    def _start(self, cells: Cells) -> tuple[Cells, np.ndarray, bool]:
        """The part that remembers nothing, and so may run out of turn."""
        return cells, *cells.numbers(self._number_places, self._marks)

    def _finish(
        self, cells: Cells, numbers: np.ndarray, is_unread: bool
    ) -> tuple[Table, list[Stray]]:
        strays: list[Stray] = []
        if is_unread or self._has_gap_values:
            for at, k in enumerate(self._counted):
                strays += self._finish_numbers(numbers[:, at], k, cells)
        if self._all_numbers:
            return Table(numbers, len(cells), len(self._names), self._names), sorted(strays)
        counted = dict(zip(self._counted, numbers.T, strict=True))
        columns: list[Column] = []
        for k, feature in enumerate(self.features):
            if feature.kind == "category":
                columns.append(feature.categories(*cells.coded(self._places[k])))
            elif feature.kind == "number":
                columns.append(counted[k])
            elif k in counted:
                length, start = dates.COUNTS[feature.reading.unit]
                ticks = ((counted[k] - start) * length).clip(-1e18, 1e18).round()
                columns.append(ticks.astype("M8[us]"))
            else:
                columns.append(self._times(k, cells, strays))
        return Table(columns, len(cells), len(columns), self._names), sorted(strays)

    def _finish_numbers(self, values: np.ndarray, k: int, cells: Cells) -> list[Stray]:
        feature, unread = self.features[k], np.flatnonzero(np.isinf(values))
        if len(unread):
            codes, texts = cells[unread].coded(self._places[k])
            values[unread] = np.array(list(map(feature.number, texts)))[codes]
        if feature.gap_values:
            values[np.isin(values, feature.gap_values)] = np.nan
        if not len(unread) or not len(left := np.flatnonzero(np.isinf(values[unread]))):
            return []
        values[unread[left]] = np.nan
        return [Stray(int(unread[i]), k, feature.problem(texts[codes[i]])) for i in left]

    def _times(self, k: int, cells: Cells, strays: list[Stray]) -> np.ndarray:
        feature, (codes, texts) = self.features[k], cells.coded(self._places[k])
        times = dates.times_of(texts, feature.reading.date_order)
        times[dates.in_unknown_zone(times)] = np.datetime64("NaT", "us")
        unread = np.flatnonzero(np.isnat(times)).tolist()
        if bad := [at for at in unread if texts[at].strip().lower() not in feature.gap_words]:
            rows = np.flatnonzero(np.isin(codes, bad)).tolist()
            strays += [Stray(i, k, feature.problem(texts[codes[i]])) for i in rows]
        return times[codes]

    def read_rows(self, table: FileTable, rows: RowIds) -> tuple[Table, list[Stray]]:
        """A stray's row counts within `rows`."""
        parts, strays, done = [], [], 0
        # Numbers go straight to their place, or a large table would be held twice.
        whole = np.empty((len(rows), len(self.features))) if self._all_numbers else None
        pieces = table.pieces(rows)
        for started in threads.each(lambda at: self._start(table.cells(at)), pieces, table.n_jobs):
            part, found = self._finish(*started)
            strays += [stray._replace(row=stray.row + done) for stray in found]
            if whole is None:
                parts.append(part)
            else:
                whole[done : done + part.n_rows] = np.asarray(part.data)
            done += part.n_rows
        X = Table.joined(parts) if whole is None else Table(whole, *whole.shape, self._names)
        return X, strays


def category_key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\0", "").split())
    # A column of whole numbers gains ".0" when a table library meets a gap in it.
    return key[:-2] if key.endswith(".0") and key[:-2].removeprefix("-").isdecimal() else key
