"""What a sample of each column's cells says about the column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sciforest.tables.dates import looks_like_date
from sciforest.tables.numbers import MISSING_WORDS, parse_number, plain_numbers, proven_decimal
from sciforest.tables.table import Column, Rows, Table

_SAMPLE_ROWS = range(500, 5_000)
_SAMPLE_CELLS = 300_000
_ENOUGH_VALUES = 100


def missing_words(table: Table) -> frozenset[str]:
    """The lower-case cells that stand for a gap among numbers or dates."""
    return MISSING_WORDS | {word.strip().lower() for word in table.options.missing}


@dataclass
class Profile:
    """`cells` are the sampled cells that are not gaps; `decimal` is None if nothing shows it."""

    column: Column
    rows: Rows
    cells: list[str]
    decimal: str | None = None

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def _plain(self) -> dict[str, float] | None:
        return None if self.decimal == "," else plain_numbers(self.counts)

    @cached_property
    def _parsed(self) -> dict[str, tuple[float, str]]:
        mark = self.decimal or "."
        return {cell: number for cell in self.counts if (number := parse_number(cell, mark))}

    @cached_property
    def unit(self) -> str:
        """The unit or currency sign that most numbers carry, usually none."""
        if self._plain:
            return ""
        units = Counter(self._parsed[cell][1] for cell in self.cells if cell in self._parsed)
        return units.most_common(1)[0][0] if units else ""

    @cached_property
    def numbers(self) -> dict[str, float]:
        """The value of each distinct cell that is a number."""
        return self._plain or {
            cell: value for cell, (value, unit) in self._parsed.items() if unit in ("", self.unit)
        }

    @cached_property
    def kind(self) -> str:
        """One of "number", "datetime" and "category"."""
        if self.column.storage in ("number", "datetime"):
            return self.column.storage
        if self._plain:
            return "number"
        # "3G, 4G, WiFi" are names; "3 kg, 4 kg, broken" are numbers and a stray.
        are_names = len(self.numbers) < min(10, len(self.counts)) and all(
            re.fullmatch(r"\d+[^\W\d]+", cell) for cell in self.numbers
        )
        if not are_names and self._is_mostly(set(self.numbers)):
            return "number"
        dates = {cell for cell in self.counts if looks_like_date(cell)}
        return "datetime" if self._is_mostly(dates) else "category"

    def _is_mostly(self, values: set[str]) -> bool:
        """Whether the other cells are strays: rare, or a few words among many different values."""
        words = [count for cell, count in self.counts.items() if cell not in values]
        return sum(words) <= len(self.cells) / 10 or len(words) <= min(3, len(values) - 1)


def profile_columns(table: Table, columns: Sequence[Column]) -> list[Profile]:
    """Profile these columns. The rows sampled do not depend on any seed that users give."""
    size = min(max(_SAMPLE_CELLS // len(table.columns), _SAMPLE_ROWS.start), _SAMPLE_ROWS.stop)
    rows = table.sample(size)
    gaps = missing_words(table)
    profiles = []
    for column, texts in zip(columns, table.texts(columns, rows), strict=True):
        profile = Profile(column, rows, _without(gaps, texts))
        if len(profile.cells) < _ENOUGH_VALUES and len(rows) < table.n_rows:
            profile = _sparse_profile(table, column, gaps, size)
        profiles.append(profile)
    _settle_decimals(table, profiles)
    return profiles


def _without(gaps: frozenset[str], texts: list[str]) -> list[str]:
    cells = list(map(str.strip, texts))
    if gaps.isdisjoint(map(str.lower, cells)):
        return cells
    return [cell for cell in cells if cell.lower() not in gaps]


def _sparse_profile(table: Table, column: Column, gaps: frozenset[str], size: int) -> Profile:
    """A nearly empty column is judged by the values it has, wherever they are."""
    rows = table.db.execute(
        f"SELECT rowid AS position FROM cells WHERE rowid < {table.n_rows} "
        f"AND NOT list_contains(?, lower(trim({column.text_sql}))) ORDER BY rowid LIMIT {size}",
        [sorted(gaps)],
    ).fetchnumpy()["position"]
    return Profile(column, rows, _without(gaps, table.texts([column], rows)[0]))


def _settle_decimals(table: Table, profiles: list[Profile]) -> None:
    """A column that does not show its own decimal mark takes the one the others show."""
    for profile in profiles:
        is_text = profile.column.storage == "text"
        profile.decimal = (
            (table.options.decimal or proven_decimal(profile.counts)) if is_text else "."
        )
    shown = Counter(profile.decimal for profile in profiles if profile.decimal)
    usual = shown.most_common(1)[0][0] if shown else None
    for profile in profiles:
        profile.decimal = profile.decimal or usual
    table.decimal = usual or "."
