"""What the forest estimators share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from sciforest.core import parameters
from sciforest.core.detector import Detector
from sciforest.core.encoding import Encoded
from sciforest.core.storage import require
from sciforest.core.tables import Table
from sciforest.forests.discounts import blame_shares, discounts
from sciforest.forests.fence import BALANCED_FENCE, Fence
from sciforest.forests.forest import Forest
from sciforest.forests.growing import Recipe, grow_with_rows
from sciforest.forests.printing import format_tree
from sciforest.reference.tree import Tree, anomaly_score


def subsample_size(max_samples: Any, n_rows: int) -> int:
    """ψ, from a row count or a share of the rows."""
    if isinstance(max_samples, float):
        return max(3, int(parameters.number("max_samples as a share", max_samples, 0, 1) * n_rows))
    return min(n_rows, parameters.integer("max_samples", max_samples, 3))


class PathDetector(Detector):
    """A detector that scores by expected path length."""

    n_estimators: int
    max_samples: int | float
    random_state: Any
    backend: str
    forest_: Any  # a `Forest`, or several that are read as one

    def _check_parameters(self) -> None:
        super()._check_parameters()
        parameters.integer("n_estimators", self.n_estimators, 1)
        parameters.choice("backend", self.backend, "cython", "python")
        subsample_size(self.max_samples, 3)

    @property
    def _fence_rule(self) -> Fence:
        return BALANCED_FENCE

    def _score(self, rows: Encoded) -> np.ndarray:
        forest = self.forest_
        lengths = forest.expected_path_lengths(rows.X, self.backend)
        factors = discounts(rows, self.encoder_, forest.psi, forest.acceptable_range)
        if factors is not None:
            lengths *= factors.prod(axis=1)
        return anomaly_score(lengths, forest.psi)

    def _fence(self, scores: np.ndarray) -> float:
        return self._fence_rule.threshold(scores, self.forest_.psi)

    def _validate(self) -> None:
        super()._validate()
        require(self.forest_.n_columns == self.encoder_.n_features, "number of features")

    def explain(self, X: Any) -> np.ndarray:
        """Rows x columns: each column's share of the blame, in training order. Rows sum to 1."""
        return self._in_chunks(self._align(X), self._explain)

    def _explain(self, rows: Encoded) -> np.ndarray:
        forest = self.forest_
        factors = discounts(rows, self.encoder_, forest.psi, forest.acceptable_range)
        return blame_shares(forest.blame(rows.X, self.backend), rows.X, factors, self.encoder_)

    @property
    def max_samples_(self) -> int:
        """ψ as used: at most the number of training rows."""
        return self.forest_.psi


class ForestDetector(PathDetector):
    """A detector with one forest, whose trees count equally."""

    forest_: Forest

    @abstractmethod
    def _recipe(self, t: int, psi: int) -> Recipe: ...

    def _fit(self, table: Table) -> None:
        self.forest_, _, _ = grow_with_rows(
            self._recipe(int(self.n_estimators), subsample_size(self.max_samples, table.n_rows)),
            lambda rows: self.encoder_.encode(table, rows).X,
            table.n_rows,
            parameters.seed(self.random_state),
            self.backend,
            self.n_jobs,
        )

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
