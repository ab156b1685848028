"""Find the separator, the header and the first data row from the start of a text file.

Libraries' sniffers will not do: they split "1,5;2,5" at the commas, or take a file with one
ragged row for a single column, without an error.
"""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise, takewhile
from typing import Any

from sciforest.files.cells import MAX_COLUMNS
from sciforest.files.dates import looks_like_date
from sciforest.files.numbers import MISSING_WORDS, is_number
from sciforest.files.options import ReadOptions

Record = list[str]

ENCODING_ADVICE = "Name its encoding, as in --encoding cp1252 or --encoding utf-16"
_RECORDS = 200
_CELLS, _CELLS_A_ROW = 20_000, 200
_NO_SEPARATOR = "\x1f"
_MERE_QUOTE = "\uffff"  # stands in for a quote that opens no cell
_OPEN_QUOTE = re.compile(r'(?<![^,;|\s])"(?=[^"]*\Z)')
_LINE = re.compile(r"[^\r\n]*+(\r\n?|\n)|.+", re.S)
_ATTRIBUTE = re.compile(r"""@attribute\s+('[^']*'|"[^"]*"|\S+)""", re.I)
_FIELDS = re.compile(r"(fields|columns|names|header):?", re.I)
_UNIT = re.compile(
    r"[\[(].*[\])]|[-%$€£]|°.?|(deg ?)?[cfk]|[kmgµnch]?(m|g|s|v|a|w|wh|pa|hz|b|l|n|bar)([/²³23].*)?"
    r"|h|min|sec|rpm|psi|ppm|db|usd|eur|gbp|pcs|units?|bytes|count|years|days|utc",
    re.I,
)


@dataclass(frozen=True)
class Layout:
    """`separator` is None for JSON Lines; `n_lines` counts the lines above the data."""

    separator: str | None
    headings: list[str]
    n_lines: int
    notes: list[str] = field(default_factory=list, compare=False)
    typed: list[int] = field(default_factory=list, compare=False)  # columns of numbers or dates

    @property
    def has_header(self) -> bool:
        return self.headings != [f"column{i + 1}" for i in range(len(self.headings))]


def lines_to_judge(options: ReadOptions) -> int:
    """No later line changes the layout."""
    return _RECORDS + (options.skip or 0)


def is_comment(text: str) -> bool:
    return text.startswith(("#", "%", "@"))


def find_layout(lines: list[str], options: ReadOptions, name: str) -> Layout:
    """The layout of delimited text that starts with these lines."""
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    if max(map("".join(lines[:1]).count, ",;|\t")) >= MAX_COLUMNS:
        raise ValueError(f"{name} has over {MAX_COLUMNS:,} columns, which is the limit")
    skip = options.skip or 0
    above = list(takewhile(lambda line: is_comment(line) or not line.strip(), lines[skip:]))
    if options.skip is not None or not "".join(above).strip():
        return _layout(lines, options, name)
    if len(above) < len(lines):
        layout = _layout(lines[len(above) :], options, name)
        comments = list(filter(str.strip, above))
        if not _is_part_of_table(comments, layout):
            notes = [f"Skipped comments on line(s) 1-{len(above)}"]
            layout = replace(layout, n_lines=len(above) + layout.n_lines)
            may_name = options.header is not False and not layout.has_header
            if may_name and (names := _commented_names(comments, layout)):
                return replace(layout, headings=names, notes=notes)
            return replace(layout, notes=notes + layout.notes)
    elif len(lines) >= _RECORDS and not _is_part_of_table(above, _layout(lines, options, name)):
        raise ValueError(f"{name} starts with {len(lines):,} or more comments. Give --skip")
    return _layout(lines, options, name)


def _is_part_of_table(lines: list[str], layout: Layout) -> bool:
    """Lines that start like comments may be data, or a header that starts with @timestamp."""
    cells = lines[0].rstrip("\r\n").split(layout.separator)
    is_header = len(lines) == 1 and not layout.has_header and not cells[0].startswith("# ")
    return len(cells) == len(layout.headings) > 1 and (is_header or any(map(is_value, cells[1:])))


def _commented_names(comments: list[str], layout: Layout) -> list[str] | None:
    """From a comment with a word for each column, or from one comment for each column."""
    width = len(layout.headings)
    declared = [m for line in comments if (m := _ATTRIBUTE.match(line))]
    if len(declared) == width:
        return [match[1].strip("'\"") for match in declared]
    found: list[tuple[bool, int, Record]] = []
    for line in comments:
        text = line[1:].strip()
        for words in text.split(layout.separator), text.split():
            is_labelled = len(words) == width + 1 and _FIELDS.fullmatch(words[0])
            if is_labelled or (
                len(words) == width == len(set(words)) and not any(map(is_value, words))
            ):
                found.append(
                    (bool(is_labelled), len(found), [w.strip(' "') for w in words[-width:]])
                )
    return max(found)[2] if found else None


def _layout(lines: list[str], options: ReadOptions, name: str) -> Layout:
    head = "".join(lines[: _RECORDS + (options.skip or 0)])
    if options.quotes is False:
        head = head.replace('"', _MERE_QUOTE)
    elif head.count('"') % 2:
        head = _OPEN_QUOTE.sub("", head)  # It would swallow the rows that show the layout.
    declared = re.match(r'"?sep=(.)"?\s*[\r\n]', head)
    start = options.skip if options.skip is not None else int(bool(declared))
    separator = options.separator or (declared[1] if declared else _find_separator(head, start))
    records = _records(head, separator, start)
    filled = [i for i, record in enumerate(records) if _is_filled(record)]
    if not filled:
        raise ValueError(f"cannot read {name}: it has no rows")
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
            notes.append(f"Skipped a row of units below the header: {_shown(records[first])!r}")
            first += 1
            if first < len(records) - 1 and _has_no_values(records[first], typed):
                notes.append(f"Skipped a further row of words below it: {_shown(records[first])!r}")
                first += 1
    if top > filled[0]:
        title, n_above = _shown(records[filled[0]]), _lines_taken(head, separator, start + top)
        notes.append(f"Skipped {n_above} line(s) above the table, from {title!r} (--skip)")
    for cell in (cell for record in records[:first] for cell in record if options.quotes is None):
        inner = [line.split(separator) for line in cell.splitlines()[1:]]
        if any(len(row) == width > 1 and any(map(is_value, row)) for row in inner):
            raise ValueError(
                f"{name}: a quote above the data, before {cell[:20]!r}, closes only after lines "
                "that could be rows. Give --quotes or --no-quotes"
            )
    # A separator at the end of every line makes no column.
    while len(headings) > 1 and not headings[-1].strip():
        if any(_filled(record[len(headings) - 1 :]) for record in records[first:]):
            break
        headings = headings[:-1]
    headings = [heading.replace(_MERE_QUOTE, '"') for heading in headings]
    return Layout(separator, headings, _lines_taken(head, separator, start + first), notes, typed)


def _reader(head: str, separator: str) -> Any:
    lines = (line[0] for line in _LINE.finditer(head))  # of a wide table's, only a few are read
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _lines_taken(head: str, separator: str, n_records: int) -> int:
    list(islice(reader := _reader(head, separator), n_records))
    return reader.line_num


def _shown(record: Record) -> str:
    return " ".join(_filled(record))[:40]


def _has_no_values(record: Record, typed: list[int]) -> bool:
    return any(is_word(record[i]) for i in typed if i < len(record)) and not any(
        map(is_value, record)
    )


def _records(head: str, separator: str, start: int) -> list[Record]:
    records, cells = [], 0
    for record in islice(_reader(head, separator), start, start + _RECORDS):
        records.append(record)
        cells += len(record)
        if cells > _CELLS and len(records) > 20:
            break
    return records


def _filled(record: Record) -> list[str]:
    return [cell.strip() for cell in record if cell.strip()]


def _is_filled(record: Record) -> bool:
    return any(map(str.strip, record))


def is_value(cell: str) -> bool:
    return is_number(text := cell.strip()) or looks_like_date(text)


def is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING_WORDS and not is_value(cell)


def _usual_width(records: list[Record]) -> int:
    widths = Counter(len(record) for record in reversed(records) if _is_filled(record))
    return widths.most_common(1)[0][0] if widths else 0


def _find_separator(head: str, start: int) -> str:
    """The separator that gives the most even rows and the most numbers and dates."""
    best, best_merit = _NO_SEPARATOR, 0.0
    for separator in "\t;|, ":
        if separator not in head or (separator == " " and best_merit):
            continue
        records = [record for record in _records(head, separator, start) if _is_filled(record)]
        width = _usual_width(records)
        if width < 2:
            continue
        even = [record for record in records if len(record) == width]
        cells = [cell for record in even[-20:] for cell in record[:_CELLS_A_ROW]]
        values = sum(map(is_value, cells)) / len(cells)
        if separator == " " and (values <= 0.5 or is_value(" ".join(even[-1]))):
            continue
        # One heading above "1,5", "2,25", ... is one column with decimal commas.
        if separator == "," and len(records[0]) == 1 and is_word(records[0][0]):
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
        if all(map(is_value, cells)) or sum(map(is_value, cells)) > sum(map(is_word, cells))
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
        cells = [record[j] for j in typed[:: 1 + len(typed) // _CELLS_A_ROW] if j < len(record)]
        values, words = sum(map(is_value, cells)), sum(map(is_word, cells))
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

    # Rows of units may follow the header, and be as full.
    full = [j for j in named if len(records[j]) == width == merit(j)[0]]
    return max([j for j in full or named if j - 1 not in full], key=merit, default=None)


def _find_text_header(records: list[Record], filled: list[int], width: int) -> int | None:
    """With only words to go by, a header is a first row whose cells do not come again."""
    full = [i for i in filled if 2 * len(_filled(records[i])) > width] or filled
    first, *rest = (records[i] for i in full)
    repeats = any(a == b != "" for record in rest for a, b in zip(first, record, strict=False))
    return None if repeats else full[0]


def _is_numbered(record: Record) -> bool:
    """Whether the cells count up as headings do: 0, 1, 2, ... or years."""
    numbers = [int(cell) for cell in record if re.fullmatch(r"\d{1,4}", cell)]
    if len(numbers) < 2 or len(numbers) < sum(map(is_value, record)):
        return False
    counts_up = all(b == a + 1 for a, b in pairwise(numbers))
    return counts_up and (1900 <= numbers[0] <= 2100 or numbers[0] == 0)


def _is_title(record: Record, width: int) -> bool:
    return len(record) < width and not any(map(is_value, record))


def _is_units(record: Record, below: list[Record], typed: list[int]) -> bool:
    # A dash means "no unit", unless the data uses dashes for its gaps.
    if set(_filled(record)) == {"-"}:
        return bool(typed) and not any("-" in _filled(other) for other in below)
    if not _has_no_values(record, typed):
        return False
    # One word where a number should be is a stray cell; words in every such place are no data.
    n_words = sum(is_word(record[i]) for i in typed if i < len(record))
    return n_words == len(typed) > 1 or all(_UNIT.fullmatch(cell) for cell in _filled(record))
