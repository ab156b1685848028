"""Get a model, and the features it takes from a table."""

from typing import Any, NamedTuple

import numpy as np

import sciforest
from sciforest.files.choice import Choice, choose_columns, match_columns
from sciforest.files.features import CategoryFeature, read_features
from sciforest.files.file_table import FileColumn, FileTable, RowIds
from sciforest.files.options import ColumnOptions
from sciforest.jobs.inputs import describe_choice
from sciforest.jobs.methods import configure, make_detector
from sciforest.jobs.options import DetectorOptions
from sciforest.jobs.wording import Say

_FIT_CELLS = 10_000_000
_FIT_ROWS = range(2_000, 1_000_000)


class Training(NamedTuple):
    """The rows that a model learned from."""

    rows: RowIds
    X: dict[str, np.ndarray]
    scores: np.ndarray


class _Fitted:
    """A fitted estimator, as the jobs use it."""

    def __init__(self, detector: Any) -> None:
        self.detector, self.title = detector, type(detector).__name__
        self.threshold, self.explains = detector.threshold_, hasattr(detector, "explain")

    def score(self, X: Any, _backend: Any) -> np.ndarray:
        return self.detector.anomaly_score(X)

    def blame(self, X: Any, _backend: Any) -> np.ndarray:
        return self.detector.explain(X)


def learn(
    table: FileTable, choosing: ColumnOptions, detecting: DetectorOptions, say: Say, every_row: bool
) -> tuple[Any, Choice, Training]:
    """Learn from all rows, or from a sample from all through a large table."""
    choice = choose_columns(table, choosing)
    describe_choice(choice, say)
    detector = make_detector(
        detecting.method,
        contamination=detecting.contamination,
        random_state=detecting.seed,
        n_jobs=detecting.jobs,
    )
    limit = min(max(_FIT_CELLS // len(choice.features), _FIT_ROWS.start), _FIT_ROWS.stop)
    budget = getattr(detector, "row_budget", None)
    rows = table.sample(min(limit, budget or limit), detecting.seed)
    if len(rows) < table.n_rows:
        why = f", since {type(detector).__name__} is slow on more" if len(rows) == budget else ""
        say(f"Fitting to a sample of {len(rows):,} rows{why}")
    X = read_features(table, choice.features, rows)
    scores = detector.fit_score(X)
    return _Fitted(detector), choice, Training(rows, X, scores)


def load_model(
    path: str, table: FileTable, label: FileColumn | None, jobs: int, say: Say
) -> tuple[Any, Choice]:
    """Load a saved model and find its columns in the table."""
    detector = configure(sciforest.load(path), n_jobs=jobs)
    names = list(getattr(detector, "feature_names_in_", ()))
    if isinstance(detector, sciforest.StreamingAMCIForest):
        detector, names = _latest_model(detector, names, path)
    if not names:
        names = [column.name for column in table.columns if column != label]
        if len(names) != detector.n_features_in_:
            raise ValueError(
                f"{path} was fitted to {detector.n_features_in_} columns without names, so it "
                f"needs exactly those, in order; {table.name} has {len(names)}"
            )
    choice = match_columns(table, names, detector.feature_kinds_)
    for feature, coder in zip(choice.features, detector.encoder_.schema.coders, strict=True):
        if isinstance(feature, CategoryFeature):
            feature.spell_as(filter(None, coder.labels))
    if label in [feature.column for feature in choice.features]:
        raise ValueError(f"{path} learned from the label column; fit it again with --label")
    if label:
        choice.left_out[label] = "the label"
    describe_choice(choice, say)
    return _Fitted(detector), choice


def _latest_model(stream: Any, names: list[str], path: str) -> tuple[Any, list[str]]:
    """The forest that would score a saved stream's next row, and the names of its columns."""
    if stream.model_ is None:
        raise ValueError(f"{path} holds a stream that is still warming up, so it has no model yet")
    return stream.model_, [names[at] for at in stream.learned_columns_ if names]
