"""Option groups that commands share. Each group arrives as one argument."""

import functools
import os
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import click
from click.core import ParameterSource

from sciforest.files.options import ColumnOptions, Part, ReadOptions
from sciforest.jobs.options import DetectorOptions, Input
from sciforest.methods import METHODS

Command = Callable[..., Any]


def option_group(
    argument: str, bundle: Any, *options: Command, without: tuple[str, ...] = ()
) -> Callable[[Command], Command]:
    """A decorator that adds `options` and passes their values as one `bundle` dataclass."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def bundled(**values: Any) -> Any:
            own = {f.name: values.pop(f.name) for f in fields(bundle) if f.name not in without}
            return command(**values, **{argument: bundle(**own)})

        return functools.reduce(lambda inner, option: option(inner), reversed(options), bundled)

    return decorate


def number(flag: str, kind: Any, text: str, default: Any = None, metavar: str = "N") -> Command:
    # Click's own note of the default would spell out the range too.
    text += "" if default is None else f"  [default: {default:g}]"
    return click.option(flag, type=kind, metavar=metavar, default=default, help=text)


def choice(flag: str, names: list[str], text: str, default: str) -> Command:
    kind = click.Choice(names, case_sensitive=False)
    return click.option(flag, type=kind, default=default, show_default=True, help=text)


def path(flag: str, text: str, exists: bool = False, **more: Any) -> Command:
    kind = click.Path(exists, dir_okay=False)
    return click.option(flag, type=kind, show_default=True, help=text, **more)


def output(text: str, default: str | None = None) -> Command:
    kind = click.Path(dir_okay=False, allow_dash=True)
    return click.option("--output", "-o", type=kind, default=default, help=text)


def _separator(_context: click.Context, _option: click.Parameter, text: str | None) -> str | None:
    names = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
    if text is None:
        return None
    text = names.get(text.lower(), text)
    if len(text) != 1 or text in '"\r\n':
        raise click.BadParameter("give one character, or tab, space, comma or semicolon")
    return text


def _encoding(_context: click.Context, _option: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise click.BadParameter(f"{name!r} is not a text encoding") from None
    return name


def _contamination(_context: click.Context, _option: click.Parameter, text: str) -> float | str:
    if text.lower() == "auto":
        return "auto"
    try:
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = 0
    if not 0 < share <= 0.5:
        raise click.BadParameter("give auto, or a share above 0 and up to 0.5, such as 0.01 or 1%")
    return share


def _jobs(_context: click.Context, _option: click.Parameter, jobs: int) -> int:
    if jobs == -1:
        affinity = getattr(os, "sched_getaffinity", None)
        return len(affinity(0)) if affinity else os.cpu_count() or 1
    if jobs < 1:
        raise click.BadParameter("give a number of threads, or -1 for one per core")
    return jobs


SEED = number("--seed", click.IntRange(0, 2**32 - 1), "Random seed.", 0)

FITTING = (
    click.option(
        "--contamination",
        metavar="SHARE",
        default="auto",
        show_default=True,
        callback=_contamination,
        help="Share of the fitted rows to flag, such as 0.01 or 1%.",
    ),
    SEED,
    click.option(
        "--jobs", metavar="N", default=-1, callback=_jobs, help="Threads.  [default: one per core]"
    ),
)

detector_options = option_group(
    "detecting",
    DetectorOptions,
    choice("--method", list(METHODS), "The detector.", DetectorOptions.method),
    click.option("--novelty", is_flag=True, help="The fitted rows are known to be normal (blend)."),
    *FITTING,
)

_COLUMNS = (
    click.option("--columns", metavar="A,B", multiple=True, help="Use exactly these columns."),
    click.option("--ignore", metavar="A,B", multiple=True, help="Leave these columns out."),
    click.option(
        "--categorical", metavar="A,B", multiple=True, help="Read these columns as categories."
    ),
    click.option(
        "--label", metavar="COLUMN", help="The column that marks known anomalies; never a feature."
    ),
    click.option(
        "--normal-label", metavar="VALUE", help="The label of normal rows, if it is not obvious."
    ),
)
table_options = option_group("choosing", ColumnOptions, *_COLUMNS, without=("by", "no_context"))
column_options = option_group(
    "choosing",
    ColumnOptions,
    *_COLUMNS,
    click.option("--by", metavar="COLUMN", help="The column that tells mixed series apart."),
    click.option("--no-context", is_flag=True, help="Judge rows by their values, not their time."),
)

read_options = option_group(
    "reading",
    ReadOptions,
    click.option("--separator", metavar="CHAR", callback=_separator, help="Cell separator."),
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--quotes/--no-quotes", default=None, help="Whether quotes enclose cells."),
    number("--skip", click.IntRange(0), "Lines to skip above the table."),
    click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        callback=lambda _context, _option, name: {"point": ".", "comma": ","}.get(name),
        help="Decimal mark.",
    ),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2024."),
    click.option(
        "--missing", metavar="TEXT", multiple=True, help="A cell that means a gap. Repeatable."
    ),
    click.option(
        "--encoding",
        metavar="NAME",
        default="utf-8",
        show_default=True,
        callback=_encoding,
        help="Text encoding.",
    ),
)

part_options = option_group(
    "part",
    Part,
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--table", metavar="NAME", help="The table or view of a SQLite or DuckDB file."),
    click.option("--query", metavar="SQL", help="Read this query's result in place of a table."),
)

# Goes last among a command's decorators, where it receives the groups above.
as_source = option_group("source", Input)
INPUT = click.Path(exists=True, dir_okay=False, allow_dash=True)


def dataset(instead_of: str) -> Command:
    text = f"A public data set, such as wdbc, in place of {instead_of}."
    return click.option("--dataset", metavar="NAME", help=text)


def refuse_options(names: list[str], reason: str) -> None:
    """An error if the user gave any of these options, which would have no effect."""
    context = click.get_current_context()
    for name in names:
        if context.get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{name.replace('_', '-')} {reason}")
