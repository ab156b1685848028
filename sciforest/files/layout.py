"""Find the separator, the header and the first data row from the start of a text file.

DuckDB's own sniffer is not used: it splits "1,5;2,5" at the commas, and takes a file with one
ragged row for a single column, both without an error.
"""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice, pairwise

from sciforest.files.dates import looks_like_date
from sciforest.files.numbers import MISSING_WORDS, is_number
from sciforest.files.options import ReadOptions

Record = list[str]

_RECORDS = 200
_CELLS = 20_000
_NO_SEPARATOR = "\x1f"
_UNIT = re.compile(
    r"[\[(].*[\])]|[-%$€£]|°.?|(deg ?)?[cfk]|[kmgµnch]?(m|g|s|v|a|w|wh|pa|hz|b|l|n|bar)([/²³23].*)?"
    r"|h|min|sec|rpm|psi|ppm|db|usd|eur|gbp|pcs|units?|bytes|count|years|days|utc",
    re.I,
)


@dataclass(frozen=True)
class Layout:
    """`skip` counts the records above the data; `widest` is the most cells seen in a row."""

    separator: str
    headings: list[str]
    skip: int
    widest: int
    notes: list[str]


def find_layout(head: str, options: ReadOptions) -> Layout:
    """The layout of a file that starts with the whole lines in `head`."""
    declared = re.match(r'"?sep=(.)"?\s*[\r\n]', head)
    start = options.skip if options.skip is not None else int(bool(declared))
    separator = options.separator or (declared[1] if declared else _find_separator(head, start))
    records = _records(head, separator, start)
    filled = [i for i, record in enumerate(records) if _filled(record)]
    if not filled:
        raise ValueError("it has no rows")
    width = _usual_width(records)
    typed = _typed_columns([records[i] for i in filled], width)

    if options.header is False:
        header = None
    elif options.skip is not None:
        is_header = options.header or _find_header(records, filled, width, typed) is not None
        header = filled[0] if is_header else None
    else:
        header = _find_header(records, filled, width, typed)
        if header is None and options.header:
            header = next(i for i in filled if len(records[i]) == width)

    notes = []
    if header is None:
        top = first = next(i for i in filled if not _is_title(records[i], width))
        headings = [f"column{i + 1}" for i in range(width)]
        if options.header is None:
            notes.append("Found no header, so the columns are column1, column2, ... (--header)")
    else:
        top, first, headings = header, header + 1, records[header]
        if first < len(records) and _is_units(records[first], records[first + 1 :], typed):
            notes.append("Skipped a row of units below the header")
            first += 1
    if top > filled[0]:
        title = " ".join(_filled(records[filled[0]]))[:40]
        notes.append(f"Skipped {top} line(s) above the table, from {title!r} (--skip)")
    # A separator at the end of every line makes no column.
    while len(headings) > 1 and not headings[-1].strip():
        if any(_filled(record[len(headings) - 1 :]) for record in records[first:]):
            break
        headings = headings[:-1]
    widest = max(len(record) for record in records[top:])
    return Layout(separator, headings, start + first, widest, notes)


def _records(head: str, separator: str, start: int) -> list[Record]:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator, skipinitialspace=True)
    records, cells = [], 0
    for record in islice(reader, start, start + _RECORDS):
        records.append(record)
        cells += len(record)
        if cells > _CELLS and len(records) > 20:
            break
    return records


def _filled(record: Record) -> list[str]:
    return [cell.strip() for cell in record if cell.strip()]


def _is_value(cell: str) -> bool:
    return is_number(cell.strip()) or looks_like_date(cell.strip())


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING_WORDS and not _is_value(cell)


def _usual_width(records: list[Record]) -> int:
    widths = Counter(len(record) for record in reversed(records) if _filled(record))
    return widths.most_common(1)[0][0] if widths else 0


def _find_separator(head: str, start: int) -> str:
    """The separator that gives the most even rows and the most numbers and dates."""
    best, best_merit = _NO_SEPARATOR, 0.0
    for separator in "\t;|, ":
        if separator not in head or (separator == " " and best_merit):
            continue
        records = [record for record in _records(head, separator, start) if _filled(record)]
        width = _usual_width(records)
        if width < 2:
            continue
        even = [record for record in records if len(record) == width]
        cells = [cell for record in even[-20:] for cell in record]
        values = sum(map(_is_value, cells)) / len(cells)
        if separator == " " and (values <= 0.5 or _is_value(" ".join(even[-1]))):
            continue
        # One heading above "1,5", "2,25", ... is one column with decimal commas.
        if separator == "," and len(records[0]) == 1 and _is_word(records[0][0]):
            lines = [",".join(record) for record in records[1:]]
            if width == 2 and all(is_number(line) for line in lines):
                continue
        merit = len(even) / len(records) + values
        if merit > best_merit:
            best, best_merit = separator, merit
    return best


def _typed_columns(records: list[Record], width: int) -> list[int]:
    """The columns that hold mostly numbers or dates, judged away from the top of the file."""
    body = [record for record in records[len(records) // 2 :] if len(record) == width][-30:]
    return [
        i
        for i, cells in enumerate(zip(*body, strict=True))
        if all(map(_is_value, cells)) or sum(map(_is_value, cells)) > sum(map(_is_word, cells))
    ]


def _find_header(
    records: list[Record], filled: list[int], width: int, typed: list[int]
) -> int | None:
    """The fullest row of words above the data."""
    if not typed:
        return _find_text_header(records, filled, width)
    candidates: list[int] = []
    for i in filled:
        record = records[i]
        cells = [record[j] for j in typed if j < len(record)]
        values, words = sum(map(_is_value, cells)), sum(map(_is_word, cells))
        if words > values or (not candidates and len(record) == width and _is_numbered(record)):
            candidates.append(i)
            continue
        is_data = values and len(_filled(record)) > min(2, width - 1)
        if is_data or (candidates and len(set(_filled(records[candidates[-1]]))) == width):
            break
    else:
        i = len(records)
    # A row of the wrong width just above the data is a header that does not fit, not a title.
    named = [
        j
        for j in candidates
        if (len(records[j]) >= width and 2 * len(_filled(records[j])) >= len(typed))
        or (j == i - 1 and len(_filled(records[j])) > 1)
    ]

    def merit(j: int) -> tuple[int, bool]:
        has_gap_below = j + 1 < len(records) and not _filled(records[j + 1])
        return len(set(_filled(records[j]))), not has_gap_below

    return max(named, key=merit, default=None)


def _find_text_header(records: list[Record], filled: list[int], width: int) -> int | None:
    """With only words to go by, a header is a first row whose cells do not come again."""
    full = [i for i in filled if 2 * len(_filled(records[i])) > width] or filled
    first, *rest = (records[i] for i in full)
    repeats = any(a == b != "" for record in rest for a, b in zip(first, record, strict=False))
    return None if repeats else full[0]


def _is_numbered(record: Record) -> bool:
    """Whether the cells count up as headings do: 0, 1, 2, ... or years."""
    numbers = [int(cell) for cell in record if re.fullmatch(r"\d{1,4}", cell)]
    if len(numbers) < 2 or len(numbers) < sum(map(_is_value, record)):
        return False
    counts_up = all(b == a + 1 for a, b in pairwise(numbers))
    return counts_up and (1900 <= numbers[0] <= 2100 or numbers[0] == 0)


def _is_title(record: Record, width: int) -> bool:
    return len(record) < width and not any(map(_is_value, record))


def _is_units(record: Record, below: list[Record], typed: list[int]) -> bool:
    # A dash means "no unit", unless the data uses dashes for its gaps.
    if set(_filled(record)) == {"-"}:
        return bool(typed) and not any("-" in _filled(other) for other in below)
    has_words = any(_is_word(record[i]) for i in typed if i < len(record))
    return has_words and all(_UNIT.fullmatch(cell) for cell in _filled(record))
