"""What the first lines of a stream say about the rest."""

import csv
import re
from dataclasses import dataclass, field
from itertools import islice

from sciforest.files.dates import looks_like_date
from sciforest.files.file_table import column_names
from sciforest.files.layout import find_layout
from sciforest.files.lines import MAX_LINE
from sciforest.files.numbers import is_number
from sciforest.files.options import ReadOptions
from sciforest.files.sources import ENCODING_ADVICE

UNDECODED = re.compile("[\ud800-\udfff]")
_LINES = 200
_LINES_ABOVE_JSON = 10
_ROWS_OF_WORDS = 5
_OPEN_QUOTE = re.compile(r'(?<![^,;|\s])"(?=[^"]*\Z)')


@dataclass(frozen=True)
class Opening:
    """`separator` is None for JSON Lines; `n_lines` counts the lines above the data."""

    separator: str | None
    headings: list[str]
    n_lines: int
    notes: list[str] = field(default_factory=list, compare=False)

    @property
    def has_header(self) -> bool:
        return self.headings != column_names([""] * len(self.headings))


def lines_to_judge(options: ReadOptions) -> int:
    """No later line changes the opening."""
    return _LINES + (options.skip or 0)


def find_opening(lines: list[str], options: ReadOptions, name: str) -> Opening:
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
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
        return Opening(None, [], skip)
    if head.count('"') % 2:
        head = _OPEN_QUOTE.sub("", head)  # It would swallow the rows that show the layout.
    try:
        layout = find_layout(head, options)
    except ValueError as error:
        raise ValueError(f"cannot read {name}: {error}") from error
    if UNDECODED.search("".join(layout.headings)):
        raise not_text
    above = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True)
    list(islice(above, layout.skip))
    return Opening(layout.separator, layout.headings, above.line_num, layout.notes)


def early_opening(lines: list[str], options: ReadOptions, name: str) -> Opening | None:
    """For a slow pipe: the opening, if the data has plainly begun."""
    if not "".join(lines[options.skip or 0 :]).strip():
        return None
    opening = find_opening(lines, options, name)
    if opening.separator is None:
        return opening
    width = len(opening.headings)
    records = csv.reader(lines[opening.n_lines :], delimiter=opening.separator)
    rows = [[cell.strip() for cell in row] for row in records if len(row) >= width]
    values = [is_number(cell) or looks_like_date(cell) for row in rows for cell in row]
    if values == [False, True] and not opening.has_header:
        return None  # a title such as "Date,2024-03-01"
    return opening if any(values) or (width > 1 and len(rows) >= _ROWS_OF_WORDS) else None
