"""Stage a text file: delimited, JSON Lines or a JSON document."""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice, takewhile
from typing import IO

from sciforest.files import json_rows
from sciforest.files.cells import MAX_LINE, Complaint
from sciforest.files.delimited import COMMENT, LINE, Delimited, TwoReadings
from sciforest.files.file_table import FileTable
from sciforest.files.layout import ENCODING_ADVICE, find_layout, is_comment, lines_to_judge

TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.I)
_FIRST_BYTES, _BLOCK_BYTES = 2**22, 2**20  # the first tell the format; the rest stay in cache
_MOST_COMMENTS = 50_000  # above the table; ARFF has one for each column
_QUOTED = 10  # lines of each kind of trouble; the rest are named by number


def stage_text(table: FileTable, stream: IO[bytes]) -> None:
    blocks = _utf8_blocks(stream, table.options.encoding)
    try:
        first = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
        head, blocks = first[:_FIRST_BYTES].decode(errors="ignore"), chain([first], blocks)
        if head.count("\0") > len(head) / 10:
            raise UnicodeError
        if start := json_rows.START.match(head):
            is_lines = re.match(r"\s*+.*\}\s*(\n|\Z)", head) and "}{" not in head.partition("\n")[0]
            _stage_json(table, blocks, is_document=bool(start[1]) or not is_lines)
        elif late := re.match(r'((?:.*\n){1,3}?)\s*\{\s*"[^"]', head):
            raise ValueError(f"{table.name} holds JSON, but starts with {late[1].strip()[:40]!r}")
        else:
            _stage_delimited(table, whole_lines(blocks, table.name))
    except UnicodeError as error:
        kinds = f"{table.options.encoding} text, or any other format that holds a table"
        raise ValueError(f"{table.name} is not {kinds}. {ENCODING_ADVICE}") from error
    except TwoReadings as error:
        raise ValueError(f"{table.name}: {error}") from error


def _utf8_blocks(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    decoder, is_utf8 = (
        codecs.getincrementaldecoder(encoding)(),
        codecs.lookup(encoding).name == "utf-8",
    )
    size = _FIRST_BYTES
    while block := stream.read(size):
        size = _BLOCK_BYTES
        yield (
            block
            if is_utf8 and block.isascii() and not decoder.getstate()[0]
            else decoder.decode(block).encode()
        )
    decoder.decode(b"", final=True)


def whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        data = rest + block
        if len(data) > MAX_LINE and not re.search(rb"[\r\n]", data[:MAX_LINE]):
            raise ValueError(f"{name} has a line longer than the limit of {MAX_LINE:,} bytes")
        end = 1 + max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1))
        rest = data[end:]
        if end:
            yield data[:end]
    if rest:
        yield rest + b"\n"


def _stage_delimited(table: FileTable, blocks: Iterator[bytes]) -> None:
    data, wanted = next(blocks, b""), lines_to_judge(table.options)
    lines = (line[0].decode() for line in islice(LINE.finditer(data), _MOST_COMMENTS))
    wanted += sum(1 for _ in takewhile(lambda line: is_comment(line) or line.isspace(), lines))
    while len(head := list(islice(LINE.finditer(data), wanted))) < wanted and len(data) < MAX_LINE:
        if not (block := next(blocks, b"")):
            break
        data += block
    layout = find_layout([line[0].decode() for line in head], table.options, table.name)
    table.separator, table.notes = layout.separator, table.notes + layout.notes
    table.name_columns(layout.headings)
    parser = Delimited(layout, table.options.quotes, is_live=False)
    data, number = (
        data[head[layout.n_lines - 1].end() if layout.n_lines else 0 :],
        layout.n_lines + 1,
    )
    skipped: list[Complaint] = []
    remarks: list[Complaint] = []
    for block in chain(blocks, [b""]):
        parsed = parser.parse(data, number, final=not block)
        table.append(parsed.packed)
        data, number = data[parsed.n_bytes :] + block, number + parsed.n_lines
        skipped += parsed.skipped
        remarks += parsed.remarks
        _refuse_mostly_malformed(table, skipped, len(skipped) > 100_000)
    _account_for(table, skipped, remarks)
    _set_totals_aside(table)


def _stage_json(table: FileTable, blocks: Iterator[bytes], is_document: bool) -> None:
    stager, number = json_rows.Stager(table), 1
    skipped: list[Complaint] = []
    if is_document:
        rows = json_rows.parse_document(map(bytes.decode, blocks), table.name)
        while some := list(islice(rows, 1000)):
            stager.add(*map(list, zip(*some, strict=True)))
    else:
        for data in whole_lines(blocks, table.name):
            lines = data.splitlines()
            for at in range(0, len(lines), 1000):
                _, records, sources, bad = json_rows.parse_lines(lines[at : at + 1000], number + at)
                stager.add(records, sources)
                skipped += bad
            number += len(lines)
    _account_for(table, skipped, [])
    stager.finish()
    if table.n_rows == 1:
        table.notes.append(
            "One JSON object is one row. If it wraps a table, save that as an array of objects, "
            'as pandas does with orient="records"'
        )


def _refuse_mostly_malformed(table: FileTable, skipped: list[Complaint], is_sure: bool) -> None:
    if is_sure and len(skipped) > table.n_rows:
        raise ValueError(
            f"most lines of {table.name} are no rows, such as line {skipped[0][0]}: "
            f"{skipped[0][1].removesuffix('; skipped')}. If the table was misread, give "
            "--separator, --skip or --encoding"
        )


def _account_for(table: FileTable, skipped: list[Complaint], remarks: list[Complaint]) -> None:
    """Name every line that did not become a row."""
    _refuse_mostly_malformed(table, skipped, True)
    if comments := [number for number, remark in remarks if remark == COMMENT]:
        table.notes.append(f"Skipped comments on line(s) {_spans(comments)}")
    for found, verb in (skipped, "skipped"), ([r for r in remarks if r[1] != COMMENT], "read so"):
        table.notes += [f"{table.name}, line {number}: {what}" for number, what in found[:_QUOTED]]
        if rest := [number for number, _ in found[_QUOTED:]]:
            table.notes.append(f"Also {verb}: line(s) {_spans(rest)}")


def _spans(numbers: list[int]) -> str:
    runs = ([n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0]))
    return ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)


def _set_totals_aside(table: FileTable) -> None:
    """A last row of totals stays in the output, but is neither learned from nor scored."""
    if table.n_rows < 3:
        return
    last = table.texts(table.columns, range(table.n_rows - 1, table.n_rows))
    j, text = next(((j, text) for j, (text,) in enumerate(last) if text.strip()), (0, ""))
    if TOTAL.fullmatch(text.strip()):
        uses = sum(table.cells(rows).texts(j).count(text) for rows in table.spans())
        if uses == 1:
            table.n_rows -= 1
            table.notes.append(f"The last row, {text.strip()!r}, holds totals and is not scored")
