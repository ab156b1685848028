"""What the first lines of a stream say about the rest."""

import csv
import re

from sciforest.files.cells import MAX_LINE
from sciforest.files.layout import (
    ENCODING_ADVICE,
    Layout,
    find_layout,
    is_comment,
    is_value,
    lines_to_judge,
)
from sciforest.files.options import ReadOptions

_UNDECODED = re.compile("[\ud800-\udfff]")
_LINES_ABOVE_JSON = 10
_ROWS_OF_WORDS = 5


def find_opening(lines: list[str], options: ReadOptions, name: str) -> Layout:
    lines = [line if len(line) <= MAX_LINE else "\n" for line in lines[: lines_to_judge(options)]]
    head, skip = "".join(lines), options.skip or 0
    not_text = ValueError(f"{name} is not {options.encoding} text. {ENCODING_ADVICE}")
    if head.count("\0") > len(head) / 10:
        raise not_text
    filled = [line for line in lines[skip:] if line.strip()][:_LINES_ABOVE_JSON]
    if re.match(r'\s*(\[\s*\{|\{\s*[\r\n]\s*")', "".join(filled)):
        raise ValueError(
            f"{name} is JSON, but not one object to a line; `sciforest score` reads it as it is"
        )
    if any(re.match(r'\s*\{\s*"[^"]', line) for line in filled):
        return Layout(None, [], skip)
    layout = find_layout(lines, options, name)
    if _UNDECODED.search("".join(layout.headings)):
        raise not_text
    return layout


def early_opening(lines: list[str], options: ReadOptions, name: str) -> Layout | None:
    """For a slow pipe: the opening, if the data has plainly begun."""
    if all(is_comment(line) or not line.strip() for line in lines[options.skip or 0 :]):
        return None
    opening = find_opening(lines, options, name)
    if opening.separator is None:
        return opening
    width = len(opening.headings)
    records = csv.reader(lines[opening.n_lines :], delimiter=opening.separator)
    rows = [[cell.strip() for cell in row] for row in records if len(row) >= width]
    values = [is_value(cell) for row in rows for cell in row]
    if values == [False, True] and not opening.has_header:
        return None  # a title such as "Date,2024-03-01"
    return opening if any(values) or (width > 1 and len(rows) >= _ROWS_OF_WORDS) else None
