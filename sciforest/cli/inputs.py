"""Open what a command was pointed at, and say how it was read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import click

from sciforest.cli.terminal import count, say
from sciforest.files.choice import Choice
from sciforest.files.file_table import FileTable
from sciforest.files.options import ColumnOptions, ReadOptions
from sciforest.files.sources import open_table

_KIND_NAMES = {"number": "numbers", "category": "categories", "datetime": "date-times"}
_NAMES_SHOWN = 12


@contextmanager
def open_input(
    file: str | None, dataset: str | None, reading: ReadOptions, choosing: ColumnOptions, jobs: int
) -> Iterator[tuple[FileTable, ColumnOptions]]:
    """The table and its column options: a public data set is used whole, with its own label."""
    if file and not dataset:
        opened = open_table(file, reading, jobs)
    elif dataset and not file:
        from sciforest import datasets

        X, y = datasets.load(dataset)
        columns = dict(zip(datasets.feature_names(dataset), X.T, strict=True))
        choosing = replace(
            choosing, columns=choosing.columns or tuple(columns), label=choosing.label or "label"
        )
        opened = open_table(columns | {"label": y}, reading, jobs, name=dataset)
    else:
        raise click.UsageError("give either FILE (- for standard input) or --dataset NAME")
    with opened as table:
        size = f"{count(table.n_rows, 'row')} and {count(len(table.columns), 'column')}"
        say(f"Read {size} from {table.name}")
        for note in table.notes:
            say(note)
        yield table, choosing


def describe_choice(choice: Choice) -> None:
    for remark in choice_remarks(choice):
        say(remark)


def choice_remarks(choice: Choice) -> Iterator[str]:
    """Which columns are used as what, and why the others are not."""
    for kind, plural in _KIND_NAMES.items():
        if names := [feature.column.name for feature in choice.features if feature.kind == kind]:
            yield f"Using as {plural}: {_listing(names)}"
    by_reason: dict[str, list[str]] = {}
    for column, reason in choice.left_out.items():
        by_reason.setdefault(reason, []).append(column.name)
    for reason, names in by_reason.items():
        yield f"Left out: {_listing(names)} ({reason})"
    yield from choice.notes


def _listing(names: list[str]) -> str:
    if len(names) <= _NAMES_SHOWN:
        return ", ".join(names)
    return f"{', '.join(names[:4])}, ..., {names[-1]} ({len(names):,} in all)"
