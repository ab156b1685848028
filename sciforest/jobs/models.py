"""Get a model, and the features that it takes from a table."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sciforest.core import model_file
from sciforest.core.model import Model
from sciforest.data.categories import Vocabulary
from sciforest.data.reading import Reading
from sciforest.data.table import Table
from sciforest.files.choice import Choice, choose_columns, match_columns
from sciforest.files.features import Reader, Stray
from sciforest.files.file_table import FileColumn, FileTable, RowIds
from sciforest.files.options import ColumnOptions
from sciforest.files.timeline import find_timeline
from sciforest.jobs.inputs import describe_choice
from sciforest.jobs.options import DetectorOptions
from sciforest.jobs.wording import Say, count
from sciforest.methods import make_method

_FIT_CELLS = 10_000_000
_FIT_ROWS = range(2_000, 1_000_000)


class FittedRows(NamedTuple):
    """The rows that a model learned from."""

    rows: RowIds
    X: Table
    strays: list[Stray]
    scores: np.ndarray


def learn(
    table: FileTable, choosing: ColumnOptions, detecting: DetectorOptions, say: Say, every_row: bool
) -> tuple[Model, Choice, FittedRows]:
    """Learn from all rows, or from a sample from all through a large table."""
    choice = choose_columns(table, choosing)
    choice.timeline = find_timeline(table, choice, choosing)
    if choosing.by and not choice.timeline:
        raise ValueError(f"--by needs a timestamp and numbers, and {table.name} has not both")
    describe_choice(choice, say)
    method = make_method(
        detecting.method,
        contamination=detecting.contamination,
        random_state=detecting.seed,
        n_jobs=detecting.jobs,
        novelty=detecting.novelty,
    )
    limit = min(max(_FIT_CELLS // len(choice.features), _FIT_ROWS.start), _FIT_ROWS.stop)
    rows = table.sample(min(limit, method.row_budget or limit), detecting.seed)
    if len(rows) < table.n_rows:
        why = f", since {method.title} is slow on more" if len(rows) == method.row_budget else ""
        say(f"Fitting to a sample of {len(rows):,} rows{why}")
    X, strays = Reader(choice.features).read_rows(table, rows)
    model, scores, _ = method.learn(X, every_row=every_row)
    model = replace(model, readings=tuple(feature.reading for feature in choice.features))
    if strays and not every_row:
        say(stray_remark(len(strays), int(rows[strays[0].row]), strays[0]))
    return model, choice, FittedRows(rows, X, strays, scores)


def stray_remark(n_strays: int, first_row: int, first: Stray) -> str:
    return (
        f"{count(n_strays, 'cell')} could not be read, such as row {first_row + 1}: "
        f"{first.problem}. "
        "--missing names a word that means a gap; --categorical or --ignore settles a column"
    )


def load_model(
    path: str, table: FileTable, label: FileColumn | None, say: Say
) -> tuple[Model, Choice]:
    """Load a saved model and find its columns in the table."""
    model, names = _read(path)
    schema = model.encoder.schema
    if not names:
        names = [column.name for column in table.columns if column != label]
        if len(names) != len(schema.kinds):
            raise ValueError(
                f"{path} was fitted to {len(schema.kinds)} columns without names, so it "
                f"needs exactly those, in order; {table.name} has {len(names)}"
            )
    choice = match_columns(table, names, schema.kinds, model.readings)
    for feature, coder in zip(choice.features, schema.coders, strict=True):
        if isinstance(coder, Vocabulary):
            feature.spell_as(filter(None, coder.labels))
    if label in [feature.column for feature in choice.features]:
        raise ValueError(f"{path} learned from the label column; fit it again with --label")
    if label:
        choice.left_out[label] = "the label"
    describe_choice(choice, say)
    return model, choice


def at_share(model: Model, contamination: float | str, path: str) -> Model:
    """The model with a threshold that flags this share of ordinary rows; "auto" keeps its own."""
    if isinstance(contamination, str):
        return model
    if not model.calibration:
        raise ValueError(f"{path} holds no calibration; fit it again to use --contamination")
    return replace(model, threshold=model.calibration.threshold(contamination))


def _read(path: str) -> tuple[Model, list[str]]:
    """A model, or the one that would score a saved stream's next row, and its columns' names."""
    saved = model_file.read(path)
    if isinstance(saved, Model):
        return saved, list(saved.encoder.schema.names or ())
    if saved.state.model is None:
        raise ValueError(f"{path} holds a stream that is still warming up, so it has no model yet")
    names = saved.state.memory.columns.names
    readings = (saved.state.position or {}).get("evidence", {}).get("readings", ())
    model = replace(
        saved.state.model,
        readings=tuple(Reading(**one) for one in readings),
        context=saved.state.context,
    )
    return model, [names[at] for at in saved.state.learned_columns if names]
