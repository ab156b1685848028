"""`sciforest compare`: rank detectors on labelled data."""

import json
from typing import Any

import click

from sciforest.cli import options
from sciforest.cli.terminal import say, show_results
from sciforest.files.options import ColumnOptions, Part, ReadOptions
from sciforest.jobs.options import Input
from sciforest.methods import METHODS

_TABLE_OPTIONS = [
    name
    for group in (ColumnOptions, ReadOptions, Part)
    for name in group.__annotations__
    if name not in ("by", "no_context")
]


def _methods(_context: click.Context, _option: click.Parameter, lists: list[str]) -> list[str]:
    names = [n.strip() if ":" in n else n.strip().lower() for e in lists for n in e.split(",")]
    if unknown := [name for name in names if name not in (*METHODS, "all") and ":" not in name]:
        known = ", ".join(METHODS)
        raise click.BadParameter(f"{unknown[0]!r} is not one of {known}, all, or module:Class")
    return list(dict.fromkeys(m for name in names for m in (METHODS if name == "all" else [name])))


def _grid(_context: click.Context, _option: click.Parameter, entries: list[str]) -> dict[str, Any]:
    def parsed(text: str) -> Any:
        try:
            return json.loads(text.lower())
        except ValueError:
            return text.strip()

    parts = [entry.partition("=") for entry in entries]
    if not all(name and values for name, _, values in parts):
        raise click.BadParameter("give a parameter and its values, as in n_neighbors=5,20")
    return {name.strip(): [parsed(v) for v in values.split(",")] for name, _, values in parts}


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, allow_dash=True))
@click.option(
    "--dataset",
    "datasets",
    metavar="NAME",
    multiple=True,
    help="A public data set, such as wdbc, in place of FILES. Repeatable.",
)
@click.option("--per-attack", is_flag=True, help="Make a subset for each value of --label.")
@click.option(
    "--method",
    "methods",
    metavar="A,B",
    multiple=True,
    callback=_methods,
    help="Detectors, all, or your own as module:Class.  "
    "[default: the twelve of Falcão et al. and sciforest]",
)
@click.option(
    "--grid",
    metavar="NAME=A,B",
    multiple=True,
    callback=_grid,
    help="Values of a parameter to try in each detector that has it. Repeatable.",
)
@options.number(
    "--row-budget",
    click.IntRange(4),
    "Rows for the quadratic and cubic detectors, in place of their own budgets.",
)
@options.number("--max-rows", click.IntRange(4), "Rows for any detector.")
@click.option(
    "--by",
    type=click.Choice(["algorithm", "family", "attack", "category", "dataset"], False),
    multiple=True,
    help="Group the medians by this. Repeatable.  [default: algorithm]",
)
@click.option("--sensitivity", is_flag=True, help="Also show how much AUC depends on the setting.")
@options.number(
    "--beta", click.FloatRange(0, 1e6, min_open=True), "Weight of recall in the F-score.", 1.0, "B"
)
@options.choice(
    "--positive", ["attack", "normal"], "The class that precision and recall count.", "attack"
)
@options.output("Write every run: .csv, .tsv, .jsonl, .parquet, or - for standard output.")
@options.path(
    "--store",
    "Keeps each finished run, so that a stopped study resumes.",
    default="sciforest-study.db",
)
@click.option("--retry-failed", is_flag=True, help="Repeat the stored runs that failed.")
@options.SEED
@options.number("--jobs", int, "Processes.  [default: one per core, for large data]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.table_options
@options.read_options
@options.part_options
def compare(files: tuple[str, ...], by: tuple[str, ...], sensitivity: bool, **given: Any) -> None:
    """Rank detectors on labelled data, over a grid of settings.

    With --label, FILES are your own tables. Without it, they are KDD Cup 99, NSL-KDD, UNSW-NB15,
    ADFA-LD or ISCX2012 files, which are split into one subset per attack.
    """
    datasets, reading, choosing, part = map(given.pop, ("datasets", "reading", "choosing", "part"))
    if bool(files) == bool(datasets):
        raise click.UsageError("give either FILES or --dataset NAME")
    if (jobs := given["jobs"]) is not None and jobs < 1 and jobs != -1:
        raise click.BadParameter("give 1 or more, or -1 for one per core", param_hint="--jobs")
    if given["scheduler"]:
        options.refuse_options(["jobs"], "has no effect with --scheduler: the cluster decides")
    if not (choosing.label or datasets):
        options.refuse_options([*_TABLE_OPTIONS, "per_attack"], "needs --label")

    from sciforest.cli.ranking import ranking, sensitivity_table
    from sciforest.jobs.compare import compare

    sources = [Input(file, None, reading, choosing, part) for file in files]
    sources += [Input(None, name, reading, choosing) for name in dict.fromkeys(datasets)]
    results = compare(sources, **given, say=say, progress=True)
    beta, positive = given["beta"], given["positive"]
    tables = [ranking(results, name, beta, positive) for name in by or ["algorithm"]]
    tables += [sensitivity_table(results)] if sensitivity else []
    show_results(["\n\n".join(map("\n".join, tables))], given["output"])
