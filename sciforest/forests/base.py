"""What the forest estimators share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from sciforest.core import parameters
from sciforest.core.detector import Detector
from sciforest.core.encoding import Encoded
from sciforest.core.tables import Table
from sciforest.forests.discounts import discounts
from sciforest.forests.fence import path_fence
from sciforest.forests.forest import Forest
from sciforest.forests.growing import Recipe, grow
from sciforest.forests.printing import format_tree
from sciforest.reference.tree import Tree, anomaly_score, c


def subsample_size(max_samples: Any, n_rows: int) -> int:
    """ψ, from a row count or a share of the rows."""
    if isinstance(max_samples, float):
        return max(3, int(parameters.number("max_samples as a share", max_samples, 0, 1) * n_rows))
    return min(n_rows, parameters.integer("max_samples", max_samples, 3))


class ForestDetector(Detector):
    """A detector that scores by the mean path length in one forest."""

    n_estimators: int
    max_samples: int | float
    random_state: Any
    backend: str
    forest_: Forest

    @abstractmethod
    def _recipe(self, t: int, psi: int) -> Recipe: ...

    def _fit(self, table: Table) -> None:
        t = parameters.integer("n_estimators", self.n_estimators, 1)
        self.forest_ = grow(
            self._recipe(t, subsample_size(self.max_samples, table.n_rows)),
            lambda rows: self.encoder_.encode(table, rows).X,
            table.n_rows,
            parameters.seed(self.random_state),
            parameters.choice("backend", self.backend, "cython", "python"),
            self.n_jobs,
        )

    def _score(self, rows: Encoded) -> np.ndarray:
        forest = self.forest_
        lengths = forest.expected_path_lengths(rows.X, self.backend)
        if rows.tails is not None or rows.gaps is not None:
            lengths *= discounts(rows, self.encoder_, forest.psi).prod(axis=1)
        return anomaly_score(lengths, forest.psi)

    def _fence(self, scores: np.ndarray) -> float:
        psi = self.forest_.psi
        lengths = -c(psi) * np.log2(np.maximum(scores, np.finfo(float).tiny))
        # Rows that tie with the fence must not pass it through this round trip's rounding.
        return float(anomaly_score(path_fence(lengths) * (1 - 1e-9), psi))

    @property
    def max_samples_(self) -> int:
        """ψ as used: at most the number of training rows."""
        return self.forest_.psi

    def path_lengths(self, X: Any) -> np.ndarray:
        """Each row's path length h(x) in each tree, as rows x trees."""
        return self._in_chunks(
            self._align(X), lambda rows: self.forest_.path_lengths(rows.X, self.backend)
        )

    def tree(self, index: int) -> Tree:
        """One tree as a list of `sciforest.reference.tree` nodes, the root first."""
        self._fitted_encoder()
        return self.forest_.tree(index)

    def format_tree(self, index: int, max_depth: int = 10) -> str:
        """One tree as indented text, down to `max_depth`."""
        return format_tree(self.tree(index), self.encoder_.schema, max_depth)
