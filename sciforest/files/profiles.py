"""What a sample of each column's cells says about how to read it."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sciforest.data.reading import Reading
from sciforest.files import dates
from sciforest.files.cells import Cells, of_columns
from sciforest.files.file_table import FileColumn, FileTable
from sciforest.files.numbers import MISSING_WORDS, parse_number, proven_decimal

_SAMPLE_ROWS = range(200, 5_000)
_SAMPLE_CELLS = 300_000
_ENOUGH_VALUES = 50
_OCTET = r"(25[0-5]|2[0-4]\d|[01]?\d?\d)"
_ADDRESS = re.compile(rf"{_OCTET}(\.{_OCTET}){{3}}")


@dataclass
class Profile:
    """A column's sampled cells. `plain` has their values if each is empty or like -1.5e3."""

    table: FileTable
    column: FileColumn
    rows: np.ndarray
    sample: tuple[Cells, int]  # and the column's place in it
    plain: np.ndarray | None = None
    others_decimal: str | None = None  # what the file's other columns show

    @cached_property
    def cells(self) -> list[str]:
        """Those that are no gaps."""
        gaps = MISSING_WORDS | {word.strip().lower() for word in self.table.options.missing}
        cells, j = self.sample
        return [cell for cell in map(str.strip, cells.texts(j)) if cell.lower() not in gaps]

    @property
    def n_cells(self) -> int:
        return len(self.cells if self.plain is None else self.plain)

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def own_decimal(self) -> str | None:
        """The decimal mark that the user gave, or that this column's cells prove."""
        if self.column.storage != "text":
            return "."
        return self.table.options.decimal or proven_decimal(self.cells)

    @cached_property
    def decimal(self) -> str:
        if self.own_decimal:
            return self.own_decimal
        # Between commas, a column of nothing but numbers like 5.238 is clear by itself.
        is_clear = self.table.separator in (",", None) and all("." in c for c in self.cells)
        return "." if is_clear else self.others_decimal or "."

    @property
    def is_plain(self) -> bool:
        return self.plain is not None and (self.others_decimal != "," or self.decimal == ".")

    @cached_property
    def _parsed(self) -> dict[str, tuple[float, str]]:
        if all(map(_ADDRESS.fullmatch, self.counts)):
            return {}
        return {
            cell: number for cell in self.counts if (number := parse_number(cell, self.decimal))
        }

    @cached_property
    def unit(self) -> str:
        """The unit or currency sign that most numbers carry, usually none."""
        if self.is_plain:
            return ""
        units = Counter(self._parsed[cell][1] for cell in self.cells if cell in self._parsed)
        return units.most_common(1)[0][0] if units else ""

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The value of each distinct cell that is a number."""
        return {cell: x for cell, (x, unit) in self._parsed.items() if unit in ("", self.unit)}

    @cached_property
    def values(self) -> np.ndarray:
        """The cells that are numbers, in order."""
        if self.is_plain:
            return np.asarray(self.plain)
        return np.array([self.numbers[cell] for cell in self.cells if cell in self.numbers])

    @cached_property
    def kind(self) -> str:
        """One of "number", "datetime" and "category"."""
        if self.column.storage in ("number", "datetime", "category"):
            return self.column.storage
        if self.is_plain:
            return "number"
        # "3G, 4G, WiFi" are names; "3 kg, 4 kg, broken" are numbers and a stray.
        are_names = len(self.numbers) < min(10, len(self.counts)) and all(
            re.fullmatch(r"\d+[^\W\d]+", cell) for cell in self.numbers
        )
        if not are_names and self._is_mostly(self.numbers):
            return "number"
        times = set(filter(dates.looks_like_date, self.counts))
        return "datetime" if self._is_mostly(times) else "category"

    def _is_mostly(self, values: Collection[str]) -> bool:
        """Whether the other cells are strays: rare, or a few words among many different values."""
        words = [count for cell, count in self.counts.items() if cell not in values]
        return sum(words) <= len(self.cells) / 10 or len(words) <= min(3, len(values) - 1)

    def time_readings(self, known_order: str = "") -> dict[str, np.ndarray]:
        """By date order: two if day and month could be swapped, and "" if there is no such date."""
        found = {order: dates.times_of(self.cells, order) for order in ("dmy", "mdy")}
        gaps = {order: np.isnat(times).sum() for order, times in found.items()}
        given = self.table.options.date_order
        if not given and np.array_equal(found["dmy"], found["mdy"], equal_nan=True):
            return {known_order: found["dmy"]}
        if gaps["dmy"] != gaps["mdy"]:
            known_order = min(gaps, key=gaps.__getitem__)
        return {order: found[order]} if (order := given or known_order) else found

    def reading(self, name: str, kind: str, saved: Reading | None = None) -> Reading:
        """As this kind. What the cells leave open, a model's `saved` reading settles."""
        where, known = (
            f"{self.table.name}, column {self.column.name!r}",
            saved or Reading(name, kind),
        )
        gaps = tuple(dict.fromkeys([*known.gaps, *self.table.options.missing]))
        if kind == "category":
            return Reading(name, kind, gaps=gaps)
        if kind == "datetime" and not (self.kind == "number" and len(self.values)):
            readings = self.time_readings(known.date_order)
            order, *others = readings
            if (unknown := dates.in_unknown_zone(readings[order])).sum() > len(self.cells) / 10:
                raise ValueError(
                    f"{where}: {self.cells[unknown.argmax()]!r} {dates.ZONE_PROBLEM}. "
                    "Write an offset such as +01:00, or a name such as Europe/London"
                )
            if others:
                raise ValueError(
                    f"{where}: dates such as {self.cells[0]!r} could have the day or the month "
                    "first. Give --date-order dmy or --date-order mdy"
                )
            return Reading(name, kind, date_order=order, gaps=gaps)
        is_open = self.table.separator not in (",", None) or not self.is_plain
        if is_open and not (self.own_decimal or self.others_decimal):
            self.decimal = self._conventional_decimal(where, saved)
        decimal = self.decimal if is_open or self.others_decimal else "."
        if kind == "datetime":
            return Reading(
                name, kind, decimal, counted_unit(np.median(self.values)) or "s", gaps=gaps
            )
        if self.unit and known.unit and self.unit != known.unit:
            raise ValueError(
                f"{where} is in {self.unit}, but the model was fitted to {known.unit}. "
                "Convert the values: units are not converted"
            )
        return Reading(name, kind, decimal, self.unit or known.unit, gaps=gaps)

    def _conventional_decimal(self, where: str, saved: Reading | None) -> str:
        """The decimal mark of a file in which every marked number is like 1,234 or 1.234."""
        separator = self.table.separator
        if separator == ";" and self.numbers and all("," in cell for cell in self.numbers):
            return ","
        if saved or separator in (",", None):
            return saved.decimal if saved else "."
        for mark in ",.":
            if not (marked := [cell for cell in self.numbers if mark in cell]):
                continue
            if mark == "." and len(marked) == len(self.numbers):
                return mark
            if mark == "," or separator == ";":
                raise ValueError(
                    f"{where}: the {mark!r} in {marked[0]!r} could mark decimals or thousands. "
                    "Give --decimal point or --decimal comma"
                )
        return "."


def counted_unit(value: float) -> str | None:
    """The unit in which this number is a moment between 1990 and 2100."""
    since_1970 = {unit: (value - start) * length for unit, (length, start) in dates.COUNTS.items()}
    return next((unit for unit, ticks in since_1970.items() if 6.3e14 <= ticks <= 4.1e15), None)


def profile_columns(table: FileTable, ignored: Collection[FileColumn] = ()) -> list[Profile]:
    """The rows sampled do not depend on any seed that users give."""
    width = len(table.columns)
    size = min(max(_SAMPLE_CELLS // width, _SAMPLE_ROWS.start), _SAMPLE_ROWS.stop)
    rows = np.asarray(table.sample(size, most_bytes=2**26))
    cells = table.cells(rows)
    numbers = cells.numbers(np.arange(width), b"." * width)[0].T.copy()
    is_plain = ~np.isinf(numbers).any(axis=1) & (
        not table.options.missing and table.options.decimal != ","
    )
    profiles = [
        Profile(table, column, rows, (cells, j), values[values == values] if is_plain[j] else None)
        for j, (column, values) in enumerate(zip(table.columns, numbers, strict=True))
    ]
    if len(rows) < table.n_rows:
        _fill_sparse(table, profiles, len(rows))
    # A column that does not show its own decimal mark takes the one that other numbers show.
    voters = [p for p in profiles if p.column not in ignored and p.n_cells]
    if table.separator not in (",", None) or any(p.plain is None for p in voters):
        marked = [(p, p.own_decimal) for p in voters if p.own_decimal]
        shown = Counter(mark for p, mark in marked if p.kind == "number")
        usual = shown.most_common(1)[0][0] if shown else None
        for profile in profiles:
            profile.others_decimal = usual
        table.decimal = usual or table.decimal
    return profiles


def _fill_sparse(table: FileTable, profiles: list[Profile], size: int) -> None:
    """A nearly empty column is judged by the values it has, wherever they are."""
    found: dict[int, list[tuple[int, str]]] = {
        j: [] for j, p in enumerate(profiles) if p.n_cells < min(size, _ENOUGH_VALUES)
    }
    for rows in table.spans():
        if not (short := [j for j, values in found.items() if len(values) < size]):
            break
        cells = table.cells(rows)
        for j in short:
            filled = np.flatnonzero(np.diff(cells.starts[:, j : j + 2])[:, 0] > 1)
            pairs = zip((filled + rows.start).tolist(), cells[filled].texts(j), strict=True)
            found[j] += [pair for pair in pairs if pair[1].strip().lower() not in MISSING_WORDS]
    for j, values in found.items():
        if len(values) > profiles[j].n_cells:
            places, texts = zip(*values[:size], strict=True)
            profiles[j] = Profile(
                table, table.columns[j], np.array(places), (of_columns([texts]), 0)
            )
