"""`sciforest compare`: rank detectors on labelled data."""

import json
from typing import Any

import click

from sciforest.cli import options
from sciforest.cli.methods import METHODS, make_detector
from sciforest.cli.terminal import count, say
from sciforest.files.options import ColumnOptions, ReadOptions

_ROWS_WORTH_PROCESSES = 20_000  # Each process spends a second or two on its imports.
_TABLE_OPTIONS = [*ColumnOptions.__annotations__, *ReadOptions.__annotations__, "per_attack"]


def _methods(_context: click.Context, _option: click.Parameter, lists: list[str]) -> list[str]:
    names = [name.strip().lower() for entry in lists for name in entry.split(",")]
    if unknown := [name for name in names if name not in (*METHODS, "all")]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(METHODS)}, or all")
    return list(METHODS if "all" in names else dict.fromkeys(names))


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
    "--dataset", metavar="NAME", help="A public data set, such as wdbc, in place of FILES."
)
@click.option("--per-attack", is_flag=True, help="Make a subset for each value of --label.")
@click.option(
    "--method",
    metavar="A,B",
    multiple=True,
    callback=_methods,
    help="Detectors, or all.  [default: the twelve of Falcão et al. and sciforest]",
)
@click.option(
    "--grid",
    metavar="NAME=A,B",
    multiple=True,
    callback=_grid,
    help="Values of a parameter to try in each detector that has it. Repeatable.",
)
@click.option(
    "--row-budget",
    type=click.IntRange(4),
    metavar="N",
    help="Rows for the quadratic and cubic detectors, in place of their own budgets.",
)
@click.option("--max-rows", type=click.IntRange(4), metavar="N", help="Rows for any detector.")
@click.option(
    "--by",
    type=click.Choice(["algorithm", "family", "attack", "category", "dataset"], False),
    multiple=True,
    help="Group the medians by this. Repeatable.  [default: algorithm]",
)
@click.option("--sensitivity", is_flag=True, help="Also show how much AUC depends on the setting.")
@click.option(
    "--beta",
    type=click.FloatRange(0, 1e6, min_open=True),
    metavar="B",
    default=1.0,
    help="Weight of recall in the F-score.  [default: 1]",
)
@click.option(
    "--positive",
    type=click.Choice(["attack", "normal"], False),
    default="attack",
    show_default=True,
    help="The class that precision and recall count.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Write every run: .csv, .tsv, .jsonl, .parquet, or - for standard output.",
)
@click.option(
    "--store",
    type=click.Path(dir_okay=False),
    default="sciforest-study.db",
    show_default=True,
    help="Keeps each finished run, so that a stopped study resumes.",
)
@click.option("--retry-failed", is_flag=True, help="Repeat the stored runs that failed.")
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    default=0,
    help="Random seed.  [default: 0]",
)
@click.option(
    "--jobs", metavar="N", type=int, help="Processes.  [default: one per core, for large data]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@options.column_options
@options.read_options
def compare(
    files: tuple[str, ...],
    dataset: str | None,
    per_attack: bool,
    method: list[str],
    grid: dict[str, list[Any]],
    row_budget: int | None,
    max_rows: int | None,
    by: tuple[str, ...],
    sensitivity: bool,
    beta: float,
    positive: str,
    output: str | None,
    store: str,
    retry_failed: bool,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    choosing: ColumnOptions,
    reading: ReadOptions,
) -> None:
    """Rank detectors on labelled data, over a grid of settings.

    With --label, FILES are your own tables. Without it, they are KDD Cup 99, NSL-KDD, UNSW-NB15,
    ADFA-LD or ISCX2012 files, which are split into one subset per attack.
    """
    if bool(files) == bool(dataset):
        raise click.UsageError("give either FILES or --dataset NAME")
    if jobs is not None and jobs < 1 and jobs != -1:
        raise click.BadParameter("give 1 or more, or -1 for one per core", param_hint="--jobs")
    if scheduler:
        options.refuse_options(["jobs"], "has no effect with --scheduler: the cluster decides")
    if not (choosing.label or dataset):
        options.refuse_options(_TABLE_OPTIONS, "needs --label")
    _check_destinations(output, store, files)

    from sciforest import study
    from sciforest.cli.ranking import failure_notes, ranking, sensitivity_table
    from sciforest.cli.subsets import intrusion_subsets, table_subsets

    contenders = _contenders(method, grid, row_budget)
    if choosing.label or dataset:
        subsets = table_subsets(files, dataset, reading, choosing, per_attack)
    else:
        subsets = intrusion_subsets(files)
    if jobs is None and sum(len(subset.y) for subset in subsets) >= _ROWS_WORTH_PROCESSES:
        jobs = -1
    say(f"Comparing {count(len(contenders), 'detector')} on {count(len(subsets), 'subset')}")
    results = study.run(
        subsets,
        contenders,
        store=store,
        seed=seed,
        max_rows=max_rows,
        n_jobs=jobs,
        scheduler=scheduler,
        retry_failed=retry_failed,
    )
    say(f"{count(len(results), 'run')} in {store}, of which {results.n_reused:,} were there before")
    for note in failure_notes(results):
        say(note)
    if output:
        results.export(output, beta=beta, positive=positive)
    if not results.summary("dataset"):
        raise ValueError("every detector failed")
    tables = [ranking(results, name, beta, positive) for name in by or ["algorithm"]]
    tables += [sensitivity_table(results)] if sensitivity else []
    click.echo(err=True)
    click.echo("\n\n".join("\n".join(lines) for lines in tables), err=output == "-")
    if output and output != "-":
        say(f"Wrote {output}")


def _check_destinations(output: str | None, store: str, files: tuple[str, ...]) -> None:
    from pathlib import Path

    from sciforest.files.writing import Destination

    options.check_writable(store, *files)
    if output and Destination.from_name(output).path != "-":
        options.check_writable(output, *files)
        if Path(output).resolve() == Path(store).resolve():
            raise ValueError(f"will not write to {output}: it is the result store")


def _contenders(
    methods: list[str], grid: dict[str, list[Any]], row_budget: int | None
) -> list[Any]:
    from sciforest.study import Contender, default_contenders

    contenders = [Contender.with_standard_grid(make_detector(method)) for method in methods]
    contenders = contenders or default_contenders()
    unused = set(grid)
    for contender in contenders:
        own = {name: grid[name] for name in grid.keys() & contender.detector.get_params()}
        contender.grid = {**contender.grid, **own}
        contender.row_budget = contender.row_budget and (row_budget or contender.row_budget)
        unused -= set(own)
    if unused:
        raise ValueError(f"none of these detectors has a parameter {min(unused)!r}")
    return contenders
