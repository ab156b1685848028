"""`sciforest teach` and `sciforest export`: work on a saved model."""

import click

from sciforest.cli import options
from sciforest.cli.terminal import say
from sciforest.files.options import ColumnOptions, Part, ReadOptions
from sciforest.jobs.options import Input


@click.command()
@click.argument("file", type=options.INPUT)
@options.path("--model", "The model to teach; it is replaced.", exists=True, required=True)
@click.option("--label", metavar="COLUMN", help="The column of verdicts; empty cells are none.")
@click.option("--normal-label", metavar="VALUE", help="The verdict that dismisses a row.")
@click.option("--dismiss", metavar="GROUP", type=int, multiple=True, help="Repeatable.")
@options.read_options
@options.part_options
def teach(
    file: str,
    model: str,
    label: str | None,
    normal_label: str | None,
    dismiss: tuple[int, ...],
    reading: ReadOptions,
    part: Part,
) -> None:
    """Tell a model which rows of FILE are real anomalies, and which are fine.

    FILE is usually the output of `score`, with a column that says yes or no for some rows.
    """
    if not (label or dismiss):
        raise click.UsageError("give --label COLUMN or --dismiss GROUP")

    from sciforest.jobs.teach import teach

    choosing = ColumnOptions(label=label, normal_label=normal_label)
    teach(Input(file, None, reading, choosing, part), model, dismiss, say)


@click.command()
@options.path("--model", "A saved sciforest, iforest or faircut model.", exists=True, required=True)
@click.option("--output", "-o", required=True, metavar="OUT", help="Where to write the .onnx file.")
def export(model: str, output: str) -> None:
    """Write a saved forest as an ONNX model."""
    from sciforest.jobs.export import export

    export(model, output)
    say(f"Wrote {output}")
