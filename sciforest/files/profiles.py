"""What a sample of each column's cells says about the column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sciforest.files.dates import looks_like_date
from sciforest.files.file_table import FileColumn, FileTable, RowIds, literal
from sciforest.files.numbers import (
    MISSING_WORDS,
    parse_number,
    plain_numbers,
    proven_decimal,
    shows_decimal_point,
)

_SAMPLE_ROWS = range(200, 5_000)
_SAMPLE_CELLS = 300_000
_ENOUGH_VALUES = 50
_ENOUGH_NUMBERS = 10


def missing_words(table: FileTable) -> frozenset[str]:
    """The lower-case cells that stand for a gap among numbers or dates."""
    return MISSING_WORDS | {word.strip().lower() for word in table.options.missing}


@dataclass
class Profile:
    """`cells` are the sampled cells that are not gaps, and `gaps` the spellings of the others.

    `decimal` is None if nothing shows it.
    """

    column: FileColumn
    rows: RowIds
    cells: list[str]
    decimal: str | None = None
    gaps: frozenset[str] = frozenset()

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def _plain(self) -> np.ndarray | None:
        return plain_numbers(self.cells)

    @property
    def is_plain(self) -> bool:
        """Whether every cell is like -1.5e3."""
        return self.decimal != "," and self._plain is not None

    def own_decimal(self) -> str | None:
        """The decimal mark that this column's cells prove."""
        if self._plain is not None:
            return "." if shows_decimal_point(self.cells) else None
        return proven_decimal(self.counts)

    @cached_property
    def _parsed(self) -> dict[str, tuple[float, str]]:
        mark = self.decimal or "."
        return {cell: number for cell in self.counts if (number := parse_number(cell, mark))}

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
        if self.is_plain:
            return dict(zip(self.cells, self.values.tolist(), strict=True))
        return {
            cell: value for cell, (value, unit) in self._parsed.items() if unit in ("", self.unit)
        }

    @cached_property
    def values(self) -> np.ndarray:
        """The cells that are numbers, in order."""
        if self.is_plain:
            return np.asarray(self._plain)
        return np.array([self.numbers[cell] for cell in self.cells if cell in self.numbers])

    @cached_property
    def kind(self) -> str:
        """One of "number", "datetime" and "category"."""
        if self.column.storage in ("number", "datetime"):
            return self.column.storage
        if self.is_plain:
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


def profile_columns(table: FileTable, columns: Sequence[FileColumn]) -> list[Profile]:
    """Profile these columns. The rows sampled do not depend on any seed that users give."""
    size = min(max(_SAMPLE_CELLS // len(table.columns), _SAMPLE_ROWS.start), _SAMPLE_ROWS.stop)
    rows = table.sample(size)
    gaps = missing_words(table)
    profiles = []
    for column, texts in zip(columns, table.texts(columns, rows), strict=True):
        profile = _profile(column, rows, texts, gaps)
        enough = _ENOUGH_NUMBERS if profile.is_plain else _ENOUGH_VALUES
        if len(profile.cells) < enough and len(rows) < table.n_rows:
            profile = _sparse_profile(table, profile, gaps, size)
        profiles.append(profile)
    _settle_decimals(table, profiles)
    return profiles


def _profile(column: FileColumn, rows: RowIds, texts: list[str], gaps: frozenset[str]) -> Profile:
    cells = list(map(str.strip, texts))
    if gaps.isdisjoint(map(str.lower, cells)):
        return Profile(column, rows, cells)
    seen = frozenset(text for text in set(texts) if text.strip().lower() in gaps)
    return Profile(column, rows, [text.strip() for text in texts if text not in seen], gaps=seen)


def _sparse_profile(table: FileTable, sampled: Profile, gaps: frozenset[str], size: int) -> Profile:
    """A nearly empty column is judged by the values it has, wherever they are."""
    text, skipped = sampled.column.text_sql, ", ".join(map(literal, {"", *sampled.gaps}))
    found = table.db.execute(
        f"SELECT rowid AS position, {text} AS cell FROM cells "
        f"WHERE rowid < {table.n_rows} AND {text} NOT IN ({skipped}) LIMIT {size}"
    ).fetchnumpy()
    profile = _profile(sampled.column, found["position"], found["cell"].tolist(), gaps)
    profile.gaps |= sampled.gaps
    return profile if len(profile.cells) > len(sampled.cells) else sampled


def _settle_decimals(table: FileTable, profiles: list[Profile]) -> None:
    """A column that does not show its own decimal mark takes the one the others show."""
    for profile in profiles:
        is_text = profile.column.storage == "text"
        profile.decimal = (table.options.decimal or profile.own_decimal()) if is_text else "."
    shown = Counter(profile.decimal for profile in profiles if profile.decimal)
    usual = shown.most_common(1)[0][0] if shown else None
    for profile in profiles:
        profile.decimal = profile.decimal or usual
    table.decimal = usual or "."
