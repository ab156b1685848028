"""`sciforest score`: rank a file's rows."""

from typing import Any

import click

from sciforest.cli import options
from sciforest.cli.terminal import progress, say, show_results
from sciforest.jobs.options import Input

_FITTING_OPTIONS = ["method", "seed", "novelty", "columns", "ignore", "categorical", "by"]


@click.command()
@click.argument("file", nargs=-1, type=click.Path(exists=True, allow_dash=True))
@options.dataset("FILE")
@options.path("--model", "Score with a saved model instead of fitting to FILE.", exists=True)
@options.output(
    "Write every row with its score: .csv, .tsv, .jsonl, .parquet, or - for standard output."
)
@options.path(
    "--report", "Write an HTML page with the scores, the top rows and groups of similar anomalies."
)
@options.number("--top", click.IntRange(0), "List this many rows in place of the groups.")
@options.detector_options
@options.column_options
@options.read_options
@options.part_options
@options.as_source
def score(source: Input, **given: Any) -> None:
    """Show the anomalous rows of FILE, in groups, and why.

    FILE is CSV, TSV, JSON, Parquet, NumPy, a workbook or a database, compressed or not, or - for
    standard input. Several files, or a folder, are one table.
    With --label, also print AUC, precision, recall and the hits among the top rows.
    """
    if given["model"]:
        options.refuse_options(
            _FITTING_OPTIONS, "is settled when a model is fitted; drop it or --model"
        )
    if not source.is_labelled:
        options.refuse_options(["normal_label"], "needs --label")

    from sciforest.cli.summary import score_lines
    from sciforest.jobs.score import score

    summary, accuracy = score(source, **given, say=say, progress=progress)
    show_results(score_lines(summary, accuracy), given["output"], given["report"])
