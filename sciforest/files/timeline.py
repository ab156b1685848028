"""Find the column that says when each row happened, and the one that says to which series."""

from collections.abc import Sequence

from sciforest.data.context import is_regular, seconds
from sciforest.data.reading import Reading
from sciforest.files.choice import TIMESTAMP, Choice, match_columns
from sciforest.files.dates import looks_like_date
from sciforest.files.features import Feature, Reader
from sciforest.files.file_table import FileTable
from sciforest.files.options import ColumnOptions

_ROWS = 2000


def find_timeline(table: FileTable, choice: Choice, options: ColumnOptions) -> list[Feature]:
    """The timestamp and any --by column, or nothing if the rows are no series. Adds notes."""
    rows = range(min(table.n_rows, _ROWS))
    key = [table.column(options.by).name] if options.by else []
    has_numbers = any(feature.kind == "number" for feature in choice.features)
    for column, why in choice.left_out.items() if has_numbers and not options.no_context else ():
        is_passed_over = why == "not in --columns"
        if why != TIMESTAMP and not (
            is_passed_over and looks_like_date(table.texts([column], rows[:1])[0][0].strip())
        ):
            continue
        try:
            features = timeline_of(table, [column.name, *key])
            times = seconds(Reader(features).read_rows(table, rows)[0], column.name)
        except ValueError as error:
            choice.notes.append(f"No time context: {error}")
            continue
        if features[0].reading.unit and times[0] < 1e8:  # a count from the start, in any unit
            continue
        if key or is_regular(times):
            each = f", for each {key[0]}" if key else ""
            choice.notes.append(f"Judging numbers in their time, by {column.name}{each}")
            return features
        if is_regular(times[::-1]):
            choice.notes.append(
                f"{column.name} runs backwards. Sort it, to judge rows in their time"
            )
        elif is_regular(times[1:][times[1:] != times[:-1]]):
            choice.notes.append(f"{column.name} repeats. If several series are mixed, give --by")
    return []


def timeline_of(
    table: FileTable, names: Sequence[str], saved: Sequence[Reading] = ()
) -> list[Feature]:
    features = match_columns(table, names, ["datetime", "category"][: len(names)], saved).features
    for feature in features:
        feature.spellings = None
    return features
