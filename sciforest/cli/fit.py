"""`sciforest fit`: learn from one file, to score others later."""

import click

from sciforest.cli import options
from sciforest.cli.terminal import say
from sciforest.jobs.options import DetectorOptions, Input


@click.command()
@click.argument("file", nargs=-1, type=click.Path(exists=True, allow_dash=True))
@options.dataset("FILE")
@options.path("--model", "Where to save the model.", required=True)
@options.detector_options
@options.column_options
@options.read_options
@options.part_options
@options.as_source
def fit(source: Input, model: str, detecting: DetectorOptions) -> None:
    """Fit a detector to FILE and save it.

    FILE is CSV, TSV, JSON, Parquet, NumPy, a workbook or a database, compressed or not, or - for
    standard input. Several files, or a folder, are one table.
    """
    options.refuse_options(["normal_label"], "has no effect on fitting")

    from sciforest.jobs.fit import fit

    fitted = fit(source, model, detecting, say)
    held = "its time context" if fitted.context else f"threshold {fitted.threshold:.4f}"
    say(f"Saved {fitted.title} to {model}, with {held}")
