"""Turn staged cells into the arrays that a detector takes."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

import numpy as np

from sciforest.files.dates import date_readings
from sciforest.files.file_table import FileTable, RowIds, literal
from sciforest.files.numbers import parse_number, plain_number_sql
from sciforest.files.profiles import Profile, missing_words

_BATCH_ROWS = 2**17
_BATCH_CELLS = 2_000_000
_TRUTH = {"true": 1.0, "false": 0.0}


class Feature:
    """One column read as one kind. DuckDB evaluates `sql`, and `finish` does the rest."""

    kind: str
    sql: str
    is_plain = False  # every cell read so far was a bare number or a usual spelling of a gap

    def __init__(self, table: FileTable, profile: Profile, name: str) -> None:
        self.table = table
        self.column = profile.column
        self.name = name

    def finish(self, values: np.ndarray, rows: RowIds) -> np.ndarray:
        raise NotImplementedError

    def _unread(self, values: np.ndarray, rows: RowIds) -> Iterator[tuple[int, str]]:
        """The position and text of each cell that `sql` could not read and that is not a gap."""
        positions = np.flatnonzero(np.ma.getmask(values))
        if len(positions) and self.column.storage != self.kind:
            gaps = missing_words(self.table)
            (texts,) = self.table.texts([self.column], rows)
            for position in positions.tolist():
                if (text := texts[position].strip()).lower() not in gaps:
                    yield position, text

    def _stray(self, row: int, expected: str) -> ValueError:
        advice = "Correct it, or name it with --missing to read it as a gap"
        if row == 0:
            advice += "; if that row is a heading, give --header or --skip"
        return self.table.cell_error(
            self.column,
            row,
            f"is not {expected}. {advice}. When fitting, --categorical or --ignore settles "
            "the whole column",
        )


class NumberFeature(Feature):
    kind = "number"

    def __init__(self, table: FileTable, profile: Profile, name: str) -> None:
        super().__init__(table, profile, name)
        self.decimal = profile.decimal or _conventional_decimal(table, profile)
        self._unit = profile.unit
        if self.column.storage == "number":
            self.sql = f"CAST({self.column.sql} AS DOUBLE)"
        else:
            self.sql = plain_number_sql(self.column.text_sql, self.decimal)
            # A cast that fails is slow, and leaves its cell to Python.
            if profile.gaps:
                text, words = self.column.text_sql, ", ".join(map(literal, sorted(profile.gaps)))
                self.sql = (
                    f"CASE WHEN coalesce({text}, '') IN ({words}) THEN 'nan'::DOUBLE "
                    f"ELSE {self.sql} END"
                )
        # Words such as -999 and inf are numbers too, so they are matched by value.
        gaps = (parse_number(word, self.decimal) for word in table.options.missing)
        self.gap_values = [gap[0] for gap in gaps if gap]
        self.is_plain = not table.options.missing

    def read_cell(self, text: str) -> float | None:
        """The value of a cell that is not a gap, or None for a stray word."""
        number = parse_number(text, self.decimal)
        return number[0] if number and number[1] in ("", self._unit) else _TRUTH.get(text.lower())

    def finish(self, values: np.ndarray, rows: RowIds) -> np.ndarray:
        numbers, read_cell = np.ma.filled(values, np.nan), cache(self.read_cell)
        for position, text in self._unread(values, rows):
            if (number := read_cell(text)) is None:
                mark = " with a decimal comma" if self.decimal == "," else ""
                raise self._stray(int(rows[position]), f"a number{mark}")
            numbers[position] = number
            self.is_plain = False
        if self.gap_values:
            numbers[np.isin(numbers, self.gap_values)] = np.nan
        if (infinite := np.isinf(numbers)).any():
            raise self._stray(int(rows[int(infinite.argmax())]), "a finite number")
        return numbers


class DateFeature(Feature):
    kind = "datetime"

    def __init__(self, table: FileTable, profile: Profile, name: str) -> None:
        super().__init__(table, profile, name)
        self.sql, *others = date_readings(table, profile.column, profile.rows)
        if others:
            raise ValueError(
                f"{table.name}, column {self.column.name!r}: dates such as {profile.cells[0]!r} "
                "could have the day or the month first. Give --date-order dmy or --date-order mdy"
            )

    def finish(self, values: np.ndarray, rows: RowIds) -> np.ndarray:
        for position, _ in self._unread(values, rows):
            raise self._stray(int(rows[position]), "a date like the others in its column")
        return np.ma.filled(values, np.datetime64("NaT"))


class CategoryFeature(Feature):
    """Spellings that differ only in letter case, spacing or Unicode form are one category."""

    kind = "category"

    def __init__(self, table: FileTable, profile: Profile, name: str) -> None:
        super().__init__(table, profile, name)
        self.sql = f"coalesce({self.column.text_sql}, '')"
        self.gaps = {"", *map(category_key, table.options.missing)}
        self._exact: dict[str, str] = {}
        self._spellings: dict[str, str] = {}
        self._is_learning = True

    def spell_as(self, categories: Iterable[str]) -> None:
        """Use a fitted model's spellings, so that its categories are recognised."""
        for category in categories:
            self._exact[category] = category
            self._spellings.setdefault(category_key(category), category)
        self._is_learning = False

    def finish(self, values: np.ndarray, rows: RowIds) -> np.ndarray:
        texts = values.tolist()
        categories: dict[str, str | None] = {}
        for text, _ in Counter(texts).most_common():
            if text in self._exact:
                categories[text] = self._exact[text]
            elif (key := category_key(text)) in self.gaps:
                categories[text] = None
            else:
                categories[text] = self._spellings.get(key, text.strip())
                if self._is_learning:
                    self._exact[text] = self._spellings.setdefault(key, text.strip())
        return np.fromiter(map(categories.__getitem__, texts), object, len(texts))


FEATURE_TYPES = {"number": NumberFeature, "datetime": DateFeature, "category": CategoryFeature}


def read_features(
    table: FileTable, features: Sequence[Feature], rows: RowIds
) -> dict[str, np.ndarray]:
    """These rows as named arrays, with NaN, NaT or None for gaps."""
    if len(rows) > (step := _batch_rows(features)):
        parts = [
            read_features(table, features, rows[start : start + step])
            for start in range(0, len(rows), step)
        ]
        return {f.name: np.concatenate([part.pop(f.name) for part in parts]) for f in features}
    arrays = table.fetch([feature.sql for feature in features], rows)
    return {
        feature.name: feature.finish(values, rows)
        for feature, values in zip(features, arrays, strict=True)
    }


def take(X: dict[str, np.ndarray], rows: slice | np.ndarray) -> dict[str, np.ndarray]:
    return {name: values[rows] for name, values in X.items()}


def batches(table: FileTable, features: Sequence[Feature]) -> Iterator[range]:
    """Spans that cover the table in order, each small enough to hold in memory."""
    step = _batch_rows(features)
    return (range(start, min(start + step, table.n_rows)) for start in range(0, table.n_rows, step))


def _batch_rows(features: Sequence[Feature]) -> int:
    return min(_BATCH_ROWS, max(_BATCH_CELLS // len(features), 2048))


def category_key(text: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\0", "").split())
    # A column of whole numbers gains ".0" when a table library meets a gap in it.
    return key[:-2] if key.endswith(".0") and key[:-2].removeprefix("-").isdecimal() else key


def _conventional_decimal(table: FileTable, profile: Profile) -> str:
    """The decimal mark of a file in which every marked number is like 1,234 or 1.234."""
    if table.separator in (",", None):
        return "."
    for mark in ",.":
        if not (marked := [cell for cell in profile.numbers if mark in cell]):
            continue
        everywhere = len(marked) == len(profile.numbers)
        if everywhere and (mark == "." or table.separator == ";"):
            return mark
        if mark == "," or table.separator == ";":
            raise ValueError(
                f"{table.name}, column {profile.column.name!r}: the {mark!r} in {marked[0]!r} "
                "could mark decimals or thousands. Give --decimal point or --decimal comma"
            )
    return "."
