"""What the forest estimators share."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from sciforest.backends import Backend
from sciforest.core.detector import ExplainingDetector
from sciforest.forests.paths import Paths
from sciforest.forests.printing import format_tree
from sciforest.reference.tree import Tree


class PathDetector(ExplainingDetector):
    """A detector that scores by expected path length."""

    @property
    def _paths(self) -> Paths:
        return cast(Paths, self.fitted().scorer)

    @property
    def _trees(self) -> Any:
        return self._paths.trees

    def _map(self, X: Any, work: Callable[[np.ndarray, Backend], np.ndarray]) -> np.ndarray:
        return self.fitted().map(X, lambda rows: work(rows.X, self.engine), self.engine)

    @property
    def max_samples_(self) -> int:
        """ψ as used: at most the number of training rows."""
        return self._trees.psi


class ForestDetector(PathDetector):
    """A detector with one forest, whose trees count equally."""

    def path_lengths(self, X: Any) -> np.ndarray:
        """Each row's path length h(x) in each tree, as rows x trees."""
        return self._map(X, lambda X, backend: backend.path_lengths(self._trees, X))

    def tree(self, index: int) -> Tree:
        """One tree as a list of `sciforest.reference.tree` nodes, the root first."""
        return self._trees.tree(index)

    def format_tree(self, index: int, max_depth: int = 10) -> str:
        """One tree as indented text, down to `max_depth`."""
        return format_tree(self.tree(index), self.model_.encoder.schema, max_depth)
