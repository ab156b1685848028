"""Text for people: results go to standard output, and everything else to standard error."""

import shutil
import signal
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from sciforest.jobs.wording import printable


@contextmanager
def on_stop(handler: Callable[[int, Any], object]) -> Iterator[None]:
    """Call `handler` on Ctrl-C, SIGTERM and SIGHUP, unless `nohup` has turned that one off."""
    hang_up = getattr(signal, "SIGHUP", None)

    def stop(number: int, frame: Any) -> None:
        if number == hang_up:  # A closing terminal sends two, and one must not cut the clean-up.
            signal.signal(number, signal.SIG_IGN)
        handler(number, frame)

    with ExitStack() as handlers:
        for number in (signal.SIGINT, signal.SIGTERM, hang_up):
            if number and (number != hang_up or signal.getsignal(number) != signal.SIG_IGN):
                handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield


def line_width() -> int:
    return shutil.get_terminal_size((120, 24)).columns


def say(message: str) -> None:
    """A remark on standard error, wrapped to the terminal."""
    text = printable(message)
    if sys.stderr.isatty():
        text = textwrap.fill(text, line_width(), subsequent_indent="  ", break_on_hyphens=False)
    click.echo(text, err=True)


def show_results(lines: Sequence[str], output: str | None, report: str | None = None) -> None:
    """The results give way to an `output` that takes standard output."""
    click.echo(err=True)
    click.echo("\n".join(lines), err=output == "-")
    for path in (output, report):
        if path and path != "-":
            say(f"Wrote {path}")


def progress(batches: list[range]) -> Iterator[range]:
    """A bar that appears on a terminal once scoring has taken a second."""
    if len(batches) == 1 or not sys.stderr.isatty():
        yield from batches
        return
    from tqdm import tqdm

    total = batches[-1].stop
    with tqdm(None, "Scoring", total, unit=" rows", unit_scale=True, delay=1, leave=False) as bar:
        for rows in batches:
            yield rows
            bar.update(len(rows))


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
