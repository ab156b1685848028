"""Read the files that `compare` was given, as a study's subsets."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sciforest.data.table import Text
from sciforest.datasets import Traffic, read_intrusion
from sciforest.datasets.intrusion import UnknownFormatError
from sciforest.datasets.traffic import NORMAL, plain_word
from sciforest.files.choice import choose_columns
from sciforest.files.features import Reader
from sciforest.files.file_table import FileTable
from sciforest.files.labels import read_labels
from sciforest.files.options import ColumnOptions
from sciforest.jobs.inputs import describe_choice, open_input
from sciforest.jobs.models import stray_remark
from sciforest.jobs.options import Input
from sciforest.jobs.wording import Say, count
from sciforest.study import Subset, attack_subsets

_FEWEST_TO_JUDGE = 10


def intrusion_subsets(files: Sequence[str], say: Say) -> list[Subset]:
    """One subset per attack in each file."""
    if "-" in files:
        raise ValueError("standard input needs --label; give an intrusion data set as a file")
    try:
        read = [read_intrusion(file) for file in files]
    except UnknownFormatError as error:
        raise ValueError(f"{error}. For your own table, name its labels with --label") from error
    subsets = []
    for file, short, traffic in zip(files, _short_names(files), read, strict=True):
        if len(files) > 1 and not traffic.y.any():  # as on ISCX2012's quiet days
            say(f"Left out {file}, which has no attacks")
            continue
        is_repeated = sum(other.name == traffic.name for other in read) > 1
        parts = attack_subsets(traffic, name=f"{traffic.name} ({short})" if is_repeated else None)
        attacks = ", ".join(f"{part.attack} {part.y.sum():,}" for part in parts)
        say(f"Read {count(len(traffic.labels), 'row')} of {traffic.name} from {file}: {attacks}")
        subsets += parts
    return subsets


def table_subsets(sources: Sequence[Input], per_attack: bool, say: Say) -> list[Subset]:
    """One subset per table, or per label of its anomalies."""
    subsets = []
    names = _short_names([" ".join(source.paths) or str(source.dataset) for source in sources])
    for name, source in zip(names, sources, strict=True):
        with open_input(source, 1, say) as (table, chosen):
            traffic = _labelled_rows(table, chosen, name, say)
        subsets += attack_subsets(traffic) if per_attack else [Subset(traffic.X, traffic.y, name)]
    return subsets


def _short_names(files: Sequence[str]) -> list[str]:
    """Names without their folders, so that a study resumes from any working folder."""
    names = [Path(file).name for file in files]
    return names if len(set(names)) == len(names) else list(files)


def _labelled_rows(table: FileTable, choosing: ColumnOptions, name: str, say: Say) -> Traffic:
    label = table.column(str(choosing.label))
    truth = read_labels(table, label, choosing.normal_label)
    rows = np.flatnonzero(truth >= 0)
    y = truth[rows] == 1
    choice = choose_columns(table, choosing)
    read, strays = Reader(choice.features).read_rows(table, rows)
    if strays:
        say(stray_remark(len(strays), int(rows[strays[0].row]), strays[0]))
    X = {feature.name: _plain(read.column(j)) for j, feature in enumerate(choice.features)}
    copies = [] if choosing.columns else [f for f in choice.features if _is_label(X[f.name], y)]
    if len(copies) == len(X):
        raise ValueError(
            f"every column of {table.name} repeats the label; name some with --columns"
        )
    for feature in copies:
        choice.left_out[feature.column] = "gives the label away; see --columns"
        choice.features.remove(feature)
        del X[feature.name]
    describe_choice(choice, say)
    if unlabelled := table.n_rows - len(rows):
        say(f"Left out {count(unlabelled, 'row')} without a label")
    labels = np.full(len(rows), NORMAL, object)
    attacks = map(plain_word, table.texts([label], rows[y])[0])
    # --normal-label can make an anomaly of the word that stands for normal here.
    labels[y] = [f"'{attack}'" if attack == NORMAL else attack for attack in attacks]
    return Traffic(name, X, labels)


def _plain(column: np.ndarray | Text) -> np.ndarray:
    return np.array(column.labels, object)[column.codes] if isinstance(column, Text) else column


def _is_label(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether all normal rows share a value that no anomaly has, as in a second label column."""
    if min(y.sum(), (~y).sum()) < _FEWEST_TO_JUDGE:
        return False
    usual = values[y.argmin()]
    return np.array_equal(values == usual if usual == usual else values != values, ~y)
