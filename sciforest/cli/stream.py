"""`sciforest stream`: score rows as they arrive."""

import io
import os
import signal
import stat
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click

from sciforest.cli import options
from sciforest.cli.terminal import say
from sciforest.files.options import ColumnOptions, ReadOptions


@dataclass(frozen=True)
class StreamOptions:
    window: int
    warm_up: int
    trees: str
    contamination: float | str
    seed: int
    jobs: int


_stream_options = options.option_group(
    "streaming",
    StreamOptions,
    click.option(
        "--window",
        type=click.IntRange(20, 1_000_000),
        metavar="N",
        default=4096,
        help="The latest rows to learn from.  [default: 4096]",
    ),
    click.option(
        "--warm-up",
        type=click.IntRange(20),
        metavar="N",
        default=256,
        help="The first rows, which get no score.  [default: 256]",
    ),
    click.option(
        "--trees",
        type=click.Choice(["iforest", "sciforest"], case_sensitive=False),
        default="iforest",
        show_default=True,
        help="The kind of tree.",
    ),
    *options.FITTING,
)


@click.command()
@click.argument("file", default="-", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    default="-",
    help="Write to a .csv, .tsv or .jsonl file.  [default: standard output]",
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
def stream(
    file: str,
    output: str,
    checkpoint: str | None,
    checkpoint_every: float,
    streaming: StreamOptions,
    choosing: ColumnOptions,
    reading: ReadOptions,
) -> None:
    """Score each row of FILE as it arrives, and keep learning.

    FILE is CSV or JSON Lines; without it, standard input is read. Every row is written back with
    its score. A malformed line is reported and skipped.
    """
    if not checkpoint:
        options.refuse_options(["checkpoint_every"], "needs --checkpoint")
    if not choosing.label:
        options.refuse_options(["normal_label"], "needs --label")
    form = _output_format(output)
    _check_destinations(file, output, checkpoint)

    from sciforest.cli.checkpoint import Bookmark, load_checkpoint
    from sciforest.cli.stream_run import Plan, StreamRun
    from sciforest.files.lines import LineSource

    with closing(LineSource(file, reading.encoding)) as source:
        bookmark = Bookmark(
            _settings(form, streaming, choosing, reading), source.name, source.is_file
        )
        if checkpoint and Path(checkpoint).exists():
            detector, bookmark = load_checkpoint(checkpoint, bookmark, streaming.jobs)
        else:
            detector = _new_detector(streaming)
        plan = Plan(output, form, checkpoint, checkpoint_every, reading, choosing)
        run = StreamRun(source, plan, detector, bookmark)
        with _noting_signals() as signals:
            run.run(lambda: bool(signals))
    for line in run.summary():
        say(line)
    if signals and not source.ended:
        say(f"Stopped; the same command resumes from {checkpoint}" if checkpoint else "Stopped")
        sys.exit(128 + signals[0])


def _new_detector(streaming: StreamOptions) -> Any:
    from sciforest import StreamingAMCIForest

    detector = StreamingAMCIForest(
        window_size=streaming.window,
        warm_up=streaming.warm_up,
        changing_columns=True,
        trees=streaming.trees,
        contamination=streaming.contamination,
        random_state=streaming.seed,
        n_jobs=streaming.jobs,
    )
    return detector.partial_fit({})  # started, so that it can be saved during warm-up


def _output_format(output: str) -> str | None:
    from sciforest.files.writing import Destination

    if output == "-":
        return None
    with suppress(ValueError):
        destination = Destination.from_name(output)
        if destination.format != "parquet" and destination.compression == "none":
            return destination.format
    raise ValueError(f"cannot write {output} row by row: end the name with .csv, .tsv or .jsonl")


def _check_destinations(file: str, output: str, checkpoint: str | None) -> None:
    if checkpoint:
        options.check_writable(checkpoint, file)
    if output != "-":
        options.check_writable(output, file)
        if checkpoint and Path(checkpoint).resolve() == Path(output).resolve():
            raise click.UsageError("--checkpoint and --output name the same file")
        return
    # Under `>> FILE`, the stream would read its own results without end.
    with suppress(io.UnsupportedOperation):
        target = os.fstat(sys.stdout.fileno())
        source = os.stat(sys.stdin.fileno() if file == "-" else file)
        if stat.S_ISREG(target.st_mode) and os.path.samestat(target, source):
            raise ValueError("will not write to standard output: it is the input of this command")


def _settings(form: str | None, *groups: Any) -> dict[str, str]:
    """What a resumed run must share with the first one."""
    settings = {"output": f"--output to a .{form} file" if form else "no --output"}
    for group in groups:
        for name, value in asdict(group).items():
            option = f"--{name.replace('_', '-')}"
            text = ",".join(value) if isinstance(value, tuple) else value
            settings[name] = f"no {option}" if value in (None, ()) else f"{option} {text}"
    del settings["jobs"], settings["normal_label"]
    return settings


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
