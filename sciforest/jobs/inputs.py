"""Open what a job was pointed at, and say how it was read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from sciforest.files.choice import Choice
from sciforest.files.file_table import FileTable
from sciforest.files.options import ColumnOptions
from sciforest.files.sources import open_table
from sciforest.jobs.known_columns import name_known_columns
from sciforest.jobs.options import Input, OptionError
from sciforest.jobs.wording import Say, count

_KIND_NAMES = {"number": "numbers", "category": "categories", "datetime": "date-times"}
_NAMES_SHOWN = 12


@contextmanager
def open_input(source: Input, jobs: int, say: Say) -> Iterator[tuple[FileTable, ColumnOptions]]:
    """The table and its column options: a public data set is used whole, with its own label."""
    file, dataset, choosing = source.paths, source.dataset, source.choosing
    if file and not dataset:
        opened = open_table(file, source.reading, part=source.part, n_jobs=jobs)
    elif dataset and not file:
        from sciforest import datasets

        X, y = datasets.load(dataset)
        columns = dict(zip(datasets.feature_names(dataset), X.T, strict=True))
        choosing = replace(
            choosing, columns=choosing.columns or tuple(columns), label=choosing.label or "label"
        )
        opened = open_table(columns | {"label": y}, source.reading, name=dataset)
    else:
        raise OptionError("give either FILE (- for standard input) or --dataset NAME")
    with opened as table:
        choosing = name_known_columns(table, choosing)
        size = f"{count(table.n_rows, 'row')} and {count(len(table.columns), 'column')}"
        say(f"Read {size} from {table.name}")
        for note in table.notes:
            say(note)
        yield table, choosing


def describe_choice(choice: Choice, say: Say) -> None:
    """Which columns are used as what, and why the others are not."""
    for kind, plural in _KIND_NAMES.items():
        if names := [feature.column.name for feature in choice.features if feature.kind == kind]:
            say(f"Using as {plural}: {_listing(names)}")
    for reason in dict.fromkeys(choice.left_out.values()):
        names = [column.name for column, why in choice.left_out.items() if why == reason]
        say(f"Left out: {_listing(names)} ({reason})")
    for note in choice.notes:
        say(note)


def _listing(names: list[str]) -> str:
    if len(names) <= _NAMES_SHOWN:
        return ", ".join(names)
    return f"{', '.join(names[:4])}, ..., {names[-1]} ({len(names):,} in all)"
