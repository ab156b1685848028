"""`sciforest fit`: learn from one file, to score others later."""

from pathlib import Path

import click

from sciforest.cli import options
from sciforest.cli.options import DetectorOptions
from sciforest.cli.terminal import say
from sciforest.files.options import ColumnOptions, ReadOptions


@click.command()
@options.source_options
@click.option(
    "--model", type=click.Path(dir_okay=False), required=True, help="Where to save the model."
)
@options.detector_options
@options.column_options
@options.read_options
def fit(
    file: str | None,
    dataset: str | None,
    model: str,
    detecting: DetectorOptions,
    choosing: ColumnOptions,
    reading: ReadOptions,
) -> None:
    """Fit a detector to FILE and save it.

    FILE is CSV, TSV, JSON Lines, Parquet or NumPy, compressed or not, or - for standard input.
    """
    from sciforest.cli.inputs import open_input
    from sciforest.cli.models import prepare_fit
    from sciforest.core.model_file import is_model
    from sciforest.files.features import read_features

    options.refuse_options(["normal_label"], "has no effect on fitting")
    options.check_writable(model, file)
    # In `sciforest fit --model a.csv b.csv`, the first name is surely another table.
    if Path(model).is_file() and Path(model).stat().st_size and not is_model(model):
        raise ValueError(f"will not write over {model}: it is not a model. Choose another name")
    with open_input(file, dataset, reading, choosing, detecting.jobs) as (table, choosing):
        detector, choice, rows = prepare_fit(table, choosing, detecting)
        detector.fit(read_features(table, choice.features, rows))
    detector.save(model)
    say(f"Saved {type(detector).__name__} to {model}, with threshold {detector.threshold_:.4f}")
    if reading.missing:
        say("--missing is not saved with the model: give it again when scoring")
