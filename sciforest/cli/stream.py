"""`sciforest stream`: score rows as they arrive."""

import sys
from typing import Any

import click

from sciforest.cli import options
from sciforest.cli.terminal import on_stop, say
from sciforest.jobs.options import StreamOptions

_stream_options = options.option_group(
    "streaming",
    StreamOptions,
    options.number(
        "--window",
        click.IntRange(20, 1_000_000),
        "The latest rows to learn from.",
        StreamOptions.window,
    ),
    options.number(
        "--warm-up",
        click.IntRange(20),
        "The first rows, which get no score.",
        StreamOptions.warm_up,
    ),
    options.choice("--trees", ["iforest", "sciforest"], "The kind of tree.", StreamOptions.trees),
    *options.FITTING,
)


@click.command()
@click.argument("file", default="-", type=options.INPUT)
@options.output("Write to a .csv, .tsv or .jsonl file.  [default: standard output]", "-")
@options.path("--checkpoint", "Save the stream's state here, and resume from it if it exists.")
@options.number("--checkpoint-every", click.FloatRange(0), "Time between saves.", 5.0, "SECONDS")
@click.option("--incidents", is_flag=True, help="Write a JSON line as each opens and closes.")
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

    signals: list[int] = []

    def note(number: int, _frame: Any) -> None:
        """A first signal waits for the rows in hand. A second one acts at once."""
        if signals:
            raise KeyboardInterrupt
        signals.append(number)

    with on_stop(note):
        tally = stream(StreamPlan(**given, checkpoint=checkpoint), say, lambda: bool(signals))
    for line in stream_lines(tally):
        say(line)
    if signals and not tally.ended:
        say(f"Stopped; the same command resumes from {checkpoint}" if checkpoint else "Stopped")
        sys.exit(128 + signals[0])
