"""`sciforest stream`: score rows as they arrive."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from sciforest.cli import options
from sciforest.cli.terminal import say
from sciforest.jobs.options import StreamOptions

_stream_options = options.option_group(
    "streaming",
    StreamOptions,
    click.option(
        "--window",
        type=click.IntRange(20, 1_000_000),
        metavar="N",
        default=StreamOptions.window,
        help="The latest rows to learn from.  [default: 4096]",
    ),
    click.option(
        "--warm-up",
        type=click.IntRange(20),
        metavar="N",
        default=StreamOptions.warm_up,
        help="The first rows, which get no score.  [default: 256]",
    ),
    click.option(
        "--trees",
        type=click.Choice(["iforest", "sciforest"], case_sensitive=False),
        default=StreamOptions.trees,
        show_default=True,
        help="The kind of tree.",
    ),
    *options.FITTING,
)


@click.command()
@click.argument("file", default="-", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@options.output_option(
    "Write to a .csv, .tsv or .jsonl file.  [default: standard output]", default="-"
)
@click.option(
    "--checkpoint",
    type=click.Path(dir_okay=False),
    help="Save the stream's state here, and resume from it if it exists.",
)
@click.option(
    "--checkpoint-every",
    type=click.FloatRange(0),
    metavar="SECONDS",
    default=5.0,
    help="Time between saves.  [default: 5]",
)
@_stream_options
@options.column_options
@options.read_options
def stream(checkpoint: str | None, **given: Any) -> None:
    """Score each row of FILE as it arrives, and keep learning.

    FILE is CSV or JSON Lines; without it, standard input is read. Every row is written back with
    its score. A malformed line is reported and skipped.
    """
    if not checkpoint:
        options.refuse_options(["checkpoint_every"], "needs --checkpoint")
    if not given["choosing"].label:
        options.refuse_options(["normal_label"], "needs --label")

    from sciforest.cli.summary import stream_lines
    from sciforest.jobs.stream import StreamPlan, stream

    with _noting_signals() as signals:
        tally = stream(StreamPlan(**given, checkpoint=checkpoint), say, lambda: bool(signals))
    for line in stream_lines(tally):
        say(line)
    if signals and not tally.ended:
        say(f"Stopped; the same command resumes from {checkpoint}" if checkpoint else "Stopped")
        sys.exit(128 + signals[0])


@contextmanager
def _noting_signals() -> Iterator[list[int]]:
    """Let a first Ctrl-C or SIGTERM wait for the rows in hand. A second one acts at once."""
    received: list[int] = []

    def note(number: int, _frame: Any) -> None:
        if received:
            raise KeyboardInterrupt
        received.append(number)

    previous = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
