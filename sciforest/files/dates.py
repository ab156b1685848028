"""Dates and times as people spell them."""

import re

from sciforest.files.file_table import FileColumn, FileTable, RowIds, literal

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE_LIKE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(\d\d)?|\d\d?\.\d\d?\.\d{4}|\d\d\.\d\d\.\d\d"
    rf"|(\w{{3}}, )?\d\d?[-/ ]{_MONTH}[-/ ]\d\d(\d\d)?|{_MONTH} +\d\d?,? \d\d(\d\d)?"
    r"|\d\d?:\d\d(:\d\d(\.\d+)?)?(?!:))([ T:,].*)?",
    re.I,
)
# Two-digit years come first, because %Y would read "24" as the year 24.
_DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/-" for year in ("%y", "%Y")]
_MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/-" for year in ("%y", "%Y")]
_UNAMBIGUOUS = [
    *("%d.%m.%y", "%d.%m.%Y", "%Y.%m.%d", "%d-%b-%y", "%d-%b-%Y", "%d %b %Y", "%d %B %Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
]
_CLOCKS = ["%H:%M", "%H:%M:%S", "%H:%M:%S.%n", "%I:%M %p", "%I:%M:%S %p"]
_ZONED_CLOCKS = ["%H:%M:%S%z", "%H:%M:%S %z", "%H:%M:%SZ"]
_LOG_FORMATS = [
    *("%d/%b/%Y:%H:%M:%S %z", "%b %d %H:%M:%S", "%a, %d %b %Y %H:%M:%S GMT"),
    *("%Y-%m-%d %H:%M:%S,%g", "%Y-%m-%d %I:%M %p", "%Y-%m-%d %I:%M:%S %p"),
    *("%Y-%m-%d %H:%M:%S %z", "%Y-%m-%dT%H:%M%z", "%Y-%m-%dT%H:%MZ"),
]


def looks_like_date(text: str) -> bool:
    """Whether a cell has the shape of a date or a time of day."""
    return bool(_DATE_LIKE.fullmatch(text))


def date_readings(table: FileTable, column: FileColumn, rows: RowIds) -> list[str]:
    """SQL for the column as UTC timestamps: two expressions if day and month could be swapped."""
    if column.storage == "datetime":
        return [f"CASE WHEN isfinite({column.sql}) THEN CAST({column.sql} AS TIMESTAMP) END"]
    text = f"trim({column.text_sql})"
    iso = (
        f"CASE WHEN regexp_matches({text}, '^\\d{{4}}[-/]') "
        f"THEN CAST(TRY_CAST({text} AS TIMESTAMPTZ) AS TIMESTAMP) END"
    )
    (unread,) = table.fetch([f"{text} <> '' AND ({iso}) IS NULL"], rows)
    if not unread.any():
        return [iso]
    orders = {"dmy": _DAY_FIRST, "mdy": _MONTH_FIRST}
    if table.options.date_order:
        orders = {table.options.date_order: orders[table.options.date_order]}
    readings = [_reading(table, text, iso, dates, rows) for dates in orders.values()]
    values = [array.tolist() for array in table.fetch(readings, rows)]
    gaps = [cells.count(None) for cells in values]
    if values[0] == values[-1] or gaps[0] != gaps[-1]:
        return [readings[gaps.index(min(gaps))]]
    return readings


def _reading(table: FileTable, text: str, iso: str, dates: list[str], rows: RowIds) -> str:
    """ISO 8601, or else the spellings that occur in these rows: each one tried costs time."""
    clocks = ["", *(f" {clock}" for clock in _CLOCKS + _ZONED_CLOCKS)]
    formats = [date + clock for date in dates + _UNAMBIGUOUS for clock in clocks]
    formats += _LOG_FORMATS + _CLOCKS
    (cells,) = table.fetch([f"coalesce({text}, '')"], rows)
    # A few cells of each shape are enough to find its format.
    shapes: dict[str, list[str]] = {}
    for cell in cells:
        shapes.setdefault(re.sub(r"[^\W\d]", "a", re.sub(r"\d", "0", cell)), []).append(cell)
    common = sorted(shapes.values(), key=len, reverse=True)[:100]
    examples = [literal(cell) for group in common for cell in group[:: len(group) // 5 + 1]]
    counts = ", ".join(f"count(try_strptime(cell, '{form}'))" for form in formats)
    hits = table.one(f"SELECT {counts} FROM unnest([{', '.join(examples)}]) AS examples(cell)")
    attempts = [
        f"CAST(try_strptime({text}, '{form}') AS TIMESTAMP)"
        for form, hit in zip(formats, hits, strict=True)
        if hit
    ]
    return f"coalesce({', '.join([iso, *attempts])})"
