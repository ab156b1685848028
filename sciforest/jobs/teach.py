"""Teach a saved model the verdicts in a file."""

from collections.abc import Sequence

import numpy as np

from sciforest.core import model_file
from sciforest.core.model import Model
from sciforest.files.features import Reader
from sciforest.files.file_table import FileTable
from sciforest.files.labels import read_labels
from sciforest.files.sources import files_in
from sciforest.jobs.inputs import open_input
from sciforest.jobs.models import load_model
from sciforest.jobs.options import Input
from sciforest.jobs.outputs import claim_outputs
from sciforest.jobs.scoring import some_of
from sciforest.jobs.wording import Say, count, silent

_GROUP_ROWS = 200  # stand for a larger group


def teach(source: Input, model: str, dismiss: Sequence[int] = (), say: Say = silent) -> Model:
    """Add the label column's verdicts, and dismiss groups by number. The model is replaced."""
    with (
        claim_outputs(files_in(source.paths), model=model),
        open_input(source, 1, say) as (table, choosing),
    ):
        if not isinstance(model_file.read(model), Model):
            raise ValueError(f"{model} holds a stream, which cannot be taught")
        label = table.column(choosing.label) if choosing.label else None
        fitted, choice = load_model(model, table, label, silent)
        verdicts = np.full(table.n_rows, -1)
        for group in dismiss:
            verdicts[some_of(_members(table, group), _GROUP_ROWS)] = 0
        if label:
            own = read_labels(table, label, choosing.normal_label, is_strict=True)
            verdicts = np.where(own < 0, verdicts, own)
        if not len(rows := np.flatnonzero(verdicts >= 0)):
            raise ValueError(f"{table.name} holds no verdicts")
        fitted = fitted.taught(Reader(choice.features).read_rows(table, rows)[0], verdicts[rows])
        model_file.write(fitted, model)
    n_real = int(verdicts[rows].sum())
    say(f"Confirmed {count(n_real, 'row')} and dismissed {len(rows) - n_real:,}")
    say(f"{model} now holds those rows: share it only as you would share the data")
    return fitted


def _members(table: FileTable, group: int) -> np.ndarray:
    (cells,) = table.texts([table.column("anomaly_group")], range(table.n_rows))
    if not len(rows := np.flatnonzero(np.isin(cells, [str(group), f"{group}.0"]))):
        raise ValueError(f"{table.name} has no row in group {group}")
    return rows
