"""Text for people: results go to standard output, and everything else to standard error."""

import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import click


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a cell cannot steer the terminal."""
    return "".join(c if c.isprintable() or c == "\xa0" else repr(c)[1:-1] for c in text)


def shorten(text: str, width: int) -> str:
    text = printable(text.strip())
    return text if len(text) <= width else text[: width - 3] + "..."


def line_width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def say(message: str) -> None:
    """A remark on standard error, wrapped to the terminal."""
    text = printable(message)
    if sys.stderr.isatty():
        text = textwrap.fill(text, line_width(), subsequent_indent="  ", break_on_hyphens=False)
    click.echo(text, err=True)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def progress(total: int, action: str) -> Any:
    """A bar that appears on a terminal once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(
        total=total, desc=action, unit=" rows", unit_scale=True, delay=1, leave=False, disable=None
    )


def width_of(text: str) -> int:
    """The terminal cells that `text` takes."""
    return sum(
        1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c)
    )


def format_table(rows: Sequence[Sequence[str]], right_aligned: Collection[int]) -> list[str]:
    """Aligned lines; the first row is the header."""
    widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        pads = [" " * (width - width_of(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [
            pads[i] + cell if i in right_aligned else cell + pads[i] for i, cell in enumerate(row)
        ]
        lines.append("  ".join(cells).rstrip())
    return [click.style(lines[0], bold=True), *lines[1:]]
