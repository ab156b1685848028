"""Score a table batch by batch, and hand each batch to whatever wants it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from sciforest.cli.terminal import progress
from sciforest.files.choice import Choice
from sciforest.files.features import batches, read_features, take
from sciforest.files.file_table import FileTable, RowIds

N_REASONS = 3
_SMALLEST_SHARE = 0.05


@dataclass(frozen=True)
class Reasons:
    """For each row, the features most to blame, first to last, with -1 where none is left."""

    features: np.ndarray
    shares: np.ndarray


def can_explain(detector: Any) -> bool:
    return hasattr(detector, "explain")


def leading_reasons(detector: Any, X: dict[str, np.ndarray]) -> Reasons:
    """After the first, a feature is a reason only if its share of the blame is worth reading."""
    n_rows = len(next(iter(X.values())))
    shares = detector.explain(X) if n_rows else np.empty((0, len(X)))
    features = np.argsort(-shares, axis=1, kind="stable")[:, :N_REASONS]
    shares = np.take_along_axis(shares, features, axis=1)
    features[:, 1:][shares[:, 1:] < _SMALLEST_SHARE] = -1
    return Reasons(features, shares)


@dataclass
class ScoredBatch:
    detector: Any
    rows: range
    X: dict[str, np.ndarray]
    scores: np.ndarray

    @cached_property
    def flagged(self) -> np.ndarray:
        return self.scores > self.detector.threshold_

    @cached_property
    def reasons(self) -> Reasons:
        """For the flagged rows only: explaining a row costs more than scoring it."""
        return leading_reasons(self.detector, take(self.X, self.flagged))


class Consumer(Protocol):
    def add(self, batch: ScoredBatch) -> None:
        """Take the next batch. Batches come in the table's order."""

    def finish(self) -> list[str]:
        """Complete the job while the table is still open, and return lines to show."""


def score_saved(table: FileTable, choice: Choice, detector: Any) -> Iterator[ScoredBatch]:
    """Every row, scored as new."""
    for rows in batches(table, choice.features):
        X = read_features(table, choice.features, rows)
        yield ScoredBatch(detector, rows, X, detector.anomaly_score(X))


def fit_and_score(
    table: FileTable, choice: Choice, detector: Any, fitted: RowIds
) -> Iterator[ScoredBatch]:
    """Fit to some rows, which keep their training scores, and score the others as new.

    A neighbour method that scored a training row as new would find the row next to itself.
    """
    X = read_features(table, choice.features, fitted)
    fitted_scores = detector.fit_score(X)
    if len(fitted) == table.n_rows:
        for rows in batches(table, choice.features):
            span = slice(rows.start, rows.stop)
            yield ScoredBatch(detector, rows, take(X, span), fitted_scores[span])
        return
    for rows in batches(table, choice.features):
        X = read_features(table, choice.features, rows)
        span = slice(*np.searchsorted(fitted, [rows.start, rows.stop]))
        is_new = np.ones(len(rows), bool)
        is_new[np.asarray(fitted[span]) - rows.start] = False
        scores = np.empty(len(rows))
        scores[~is_new] = fitted_scores[span]
        if is_new.any():
            scores[is_new] = detector.anomaly_score(take(X, is_new))
        yield ScoredBatch(detector, rows, X, scores)


def feed(scored: Iterator[ScoredBatch], n_rows: int, consumers: Sequence[Consumer]) -> list[str]:
    """Hand every batch to the consumers, and return the lines that they have to show."""
    with progress(n_rows, "Scoring") as bar:
        for batch in scored:
            for consumer in consumers:
                consumer.add(batch)
            bar.update(len(batch.rows))
        return [line for consumer in consumers for line in consumer.finish()]
