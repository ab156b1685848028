"""One forest whose trees are weighted by attention, with either backend."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from sciforest.core.kernels import kernel
from sciforest.core.storage import Cached, require, require_array, storable
from sciforest.forests.forest import Forest
from sciforest.forests.growing import Recipe, Take, grow_with_rows
from sciforest.reference import am_c_iforest, attention


@storable
@dataclass(frozen=True, eq=False)
class AttendedForest(Cached):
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
        scales: tuple[np.ndarray, np.ndarray],
        per_leaf: bool,
        seed: int,
        backend: str,
        n_jobs: int | None,
    ) -> Self:
        forest, X, leaf_rows = grow_with_rows(recipe, take, n_rows, seed, backend, n_jobs)
        if leaf_rows is None:
            Z = am_c_iforest.standardise(X, *scales)
            make_keys = am_c_iforest.leaf_keys if per_leaf else am_c_iforest.tree_keys
            keys = np.vstack(make_keys(forest.trees, X, Z, seed))
        else:
            sizes = forest.size[forest.right < 0]
            runs = np.ones(len(sizes), np.int64) if per_leaf else forest.n_leaves
            keys = kernel("_traverse").keys(X, *scales, leaf_rows, sizes, runs)
        untuned = cls(forest, *scales, keys, 1.0, 0.0, np.full(recipe.t, 1 / recipe.t))
        X = take(am_c_iforest.bandwidth_rows(n_rows))
        omega = attention.bandwidth(untuned.distances(X, backend))
        return replace(untuned, omega=omega)

    @property
    def _per_leaf(self) -> bool:
        return len(self.keys) > len(self.w)

    def standardise(self, X: np.ndarray) -> np.ndarray:
        return am_c_iforest.standardise(X, self.mean, self.deviation)

    @cached_property
    def attender(self) -> Any:
        """The forest laid out for the Cython backend."""
        is_leaf = self.forest.right < 0 if self._per_leaf else np.empty(0, bool)
        return kernel("_traverse").Attender(self, np.cumsum(is_leaf, dtype=np.int64) - 1)

    def distances(self, X: np.ndarray, backend: str) -> np.ndarray:
        """|z - key|², rows x trees."""
        if backend == "cython":
            return self.attender.inspect(X)[1]
        counts = self.forest.n_leaves if self._per_leaf else np.ones(len(self.w), int)
        keys, trees = np.split(self.keys, np.cumsum(counts)[:-1]), self.forest.trees
        distances = [attention.key_distances(x, self.standardise(x), trees, keys) for x in X]
        return np.reshape(distances, (len(X), len(trees)))

    def weights(self, X: np.ndarray, backend: str) -> np.ndarray:
        """α, rows x trees."""
        distances = self.distances(X, backend)
        return attention.attention_weights(distances, self.omega, self.epsilon, self.w)

    def lengths(self, X: np.ndarray, backend: str) -> np.ndarray:
        """ĥ(x) for each row."""
        if backend == "cython":
            return self.attender.inspect(X)[0]
        h = self.forest.path_lengths(X, backend)
        return attention.nadaraya_watson(self.weights(X, backend), h)

    def _validate(self) -> None:
        t, d = len(self.forest.n_nodes), self.forest.n_columns
        require_array(self.mean, np.float64, (d,), "column means")
        require_array(self.deviation, np.float64, (d,), "column deviations")
        require(self.deviation.min() > 0, "column deviations")
        require_array(self.w, np.float64, (t,), "tree weights")
        n_keys = int(self.forest.n_leaves.sum()) if self._per_leaf else t
        require_array(self.keys, np.float64, (n_keys, d), "keys")
        require(abs(self.keys).max() <= 2 * am_c_iforest.LARGEST_Z, "keys")
        require(self.w.min() >= 0 and abs(self.w.sum() - 1) < 1e-6, "tree weights")
        require(0 <= self.epsilon <= 1 and 1e-13 < self.omega < 1e30, "attention")
