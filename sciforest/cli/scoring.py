"""Score a table batch by batch, and hand each batch to whatever wants it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from sciforest.cli.terminal import progress
from sciforest.tables.choice import Choice
from sciforest.tables.features import batches, read_features
from sciforest.tables.table import Table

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
        return leading_reasons(
            self.detector, {name: values[self.flagged] for name, values in self.X.items()}
        )


class Consumer(Protocol):
    def add(self, batch: ScoredBatch) -> None:
        """Take the next batch. Batches come in the table's order."""

    def finish(self) -> list[str]:
        """Complete the job while the table is still open, and return lines to show."""


def score_table(
    table: Table, choice: Choice, detector: Any, consumers: Sequence[Consumer]
) -> list[str]:
    """Feed every row to the consumers, and return the lines that they have to show."""
    with progress(table.n_rows, "Scoring") as bar:
        for rows in batches(table, choice.features):
            X = read_features(table, choice.features, rows)
            batch = ScoredBatch(detector, rows, X, detector.anomaly_score(X))
            for consumer in consumers:
                consumer.add(batch)
            bar.update(len(rows))
        return [line for consumer in consumers for line in consumer.finish()]
