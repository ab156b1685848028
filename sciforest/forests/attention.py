"""One forest whose trees are weighted by attention, with either backend."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sciforest._kernels import load
from sciforest.backends.readable import Backend, Recipe, Scales, Take
from sciforest.forests.forest import Forest
from sciforest.reference import am_c_iforest, attention
from sciforest.storage.tags import require, require_array, stored


@stored("attended forest")
class AttendedForest:
    """A forest, its keys and its mixture."""

    forest: Forest
    mean: np.ndarray  # keys are in standardised units
    deviation: np.ndarray
    keys: np.ndarray  # one per tree, or one per leaf
    omega: float
    epsilon: float
    w: np.ndarray

    @classmethod
    def grow(
        cls,
        recipe: Recipe,
        take: Take,
        n_rows: int,
        seed: int,
        backend: Backend,
        scales: Scales,
        per_leaf: bool,
    ) -> Self:
        forest, growth = Forest.grow(recipe, take, n_rows, seed, backend)
        keys = backend.keys(forest, growth, scales, per_leaf)
        untuned = cls(forest, *scales, keys, 1.0, 0.0, np.full(recipe.t, 1 / recipe.t))
        X = take(am_c_iforest.bandwidth_rows(n_rows))
        return replace(untuned, omega=attention.bandwidth(backend.key_distances(untuned, X)))

    @property
    def per_leaf(self) -> bool:
        return len(self.keys) > len(self.w)

    def standardise(self, X: np.ndarray) -> np.ndarray:
        return am_c_iforest.standardise(X, self.mean, self.deviation)

    @cached_property
    def attender(self) -> Any:
        """The forest laid out for the Cython backend."""
        return load().Attender(self)

    def weights(self, X: np.ndarray, backend: Backend) -> np.ndarray:
        """α, rows x trees."""
        distances = backend.key_distances(self, X)
        return attention.attention_weights(distances, self.omega, self.epsilon, self.w)

    def check(self) -> None:
        t, d = len(self.forest.n_nodes), self.forest.n_columns
        require_array(self.mean, np.float64, (d,), "column means")
        require_array(self.deviation, np.float64, (d,), "column deviations")
        require(self.deviation.min() > 0, "column deviations")
        require_array(self.w, np.float64, (t,), "tree weights")
        n_keys = int(self.forest.n_leaves.sum()) if self.per_leaf else t
        require_array(self.keys, np.float64, (n_keys, d), "keys")
        require(abs(self.keys).max() <= 2 * am_c_iforest.LARGEST_Z, "keys")
        require(self.w.min() >= 0 and abs(self.w.sum() - 1) < 1e-6, "tree weights")
        require(0 <= self.epsilon <= 1 and 1e-13 < self.omega < 1e30, "attention")
