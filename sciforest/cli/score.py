"""`sciforest score`: rank a file's rows."""

from pathlib import Path

import click

from sciforest.cli import options
from sciforest.cli.options import DetectorOptions
from sciforest.cli.terminal import say
from sciforest.files.options import ColumnOptions, ReadOptions

_FITTING_OPTIONS = ["method", "contamination", "seed", "columns", "ignore", "categorical"]
_REPORTED_ROWS = 25


@click.command()
@options.source_options
@click.option(
    "--model",
    type=click.Path(exists=True, dir_okay=False),
    help="Score with a saved model instead of fitting to FILE.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Write every row with its score: .csv, .tsv, .jsonl, .parquet, or - for standard output.",
)
@click.option(
    "--report",
    type=click.Path(dir_okay=False),
    help="Write an HTML page with the scores, the top rows and groups of similar anomalies.",
)
@click.option(
    "--top",
    type=click.IntRange(0),
    metavar="N",
    help="Rows to print.  [default: 10, or none with --output]",
)
@options.detector_options
@options.column_options
@options.read_options
def score(
    file: str | None,
    dataset: str | None,
    model: str | None,
    output: str | None,
    report: str | None,
    top: int | None,
    detecting: DetectorOptions,
    choosing: ColumnOptions,
    reading: ReadOptions,
) -> None:
    """Show the most anomalous rows of FILE, and why.

    FILE is CSV, TSV, JSON Lines, Parquet or NumPy, compressed or not, or - for standard input.
    With --label, also print AUC and average precision.
    """
    from sciforest.cli.inputs import open_input
    from sciforest.cli.models import load_model, prepare_fit
    from sciforest.cli.results import ResultColumns
    from sciforest.cli.scoring import Consumer, feed, fit_and_score, score_saved
    from sciforest.cli.summary import Accuracy, Tally, TopRows
    from sciforest.files.labels import Labels
    from sciforest.files.writing import Destination

    if model:
        options.refuse_options(
            _FITTING_OPTIONS, "is settled when a model is fitted; drop it or --model"
        )
    if not (choosing.label or dataset):
        options.refuse_options(["normal_label"], "needs --label")
    destination = Destination.from_name(output) if output else None
    if output and output != "-":
        options.check_writable(output, file, model)
    if report:
        _check_report_path(report, file, model, output)
    printed = top if top is not None else 0 if output else 10

    with open_input(file, dataset, reading, choosing, detecting.jobs) as (table, choosing):
        label = table.column(choosing.label) if choosing.label else None
        labels = Labels(table, label, choosing.normal_label) if label else None
        if model:
            detector, choice = load_model(model, table, label, detecting.jobs)
            scored = score_saved(table, choice, detector)
        else:
            detector, choice, fitted = prepare_fit(table, choosing, detecting)
            scored = fit_and_score(table, choice, detector, fitted)
        consumers: list[Consumer] = [Tally(detector)]
        if labels:
            consumers.append(Accuracy(labels))
        if printed:
            consumers.append(TopRows(table, choice, detector, label, printed))
        if destination:
            consumers.append(ResultColumns(table, choice, detector, destination))
        if report:
            from sciforest.cli.report import Report

            consumers.append(Report(table, choice, detector, label, top or _REPORTED_ROWS, report))
        lines = feed(scored, table.n_rows, consumers)
    click.echo(err=True)
    click.echo("\n".join(lines), err=output == "-")
    for path in (output, report):
        if path and path != "-":
            say(f"Wrote {path}")


def _check_report_path(
    report: str, file: str | None, model: str | None, output: str | None
) -> None:
    options.check_writable(report, file, model)
    if output and Path(report).resolve() == Path(output).resolve():
        raise click.UsageError("--report and --output name the same file")
    # In `sciforest score --report a.csv b.csv`, the first name is surely another table.
    if Path(report).suffix.lower() not in (".html", ".htm"):
        raise click.UsageError(f"--report writes a web page: end its name with .html, not {report}")
