"""Grow a forest with either backend."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sciforest.core import threads
from sciforest.core.kernels import kernel
from sciforest.forests.forest import Forest
from sciforest.reference.faircut import faircut
from sciforest.reference.iforest import height_limit, iforest
from sciforest.reference.sciforest import sciforest

# Subsample rows x hyperplane terms per task: some milliseconds of work.
_TASK_SIZE = 50_000
_MAX_NODES = 2**31 - 1

Take = Callable[[np.ndarray | slice], np.ndarray]  # row numbers -> those rows


@dataclass(frozen=True)
class Recipe:
    """How to grow a forest. With tau = 0 the trees are iForest's."""

    t: int
    psi: int
    acceptable_range: bool
    q: int = 1
    tau: int = 0
    fair: bool = False  # Fair-Cut's trees, which need tau = 1


def grow_with_rows(
    recipe: Recipe, take: Take, n_rows: int, seed: int, backend: str, n_jobs: int | None
) -> tuple[Forest, np.ndarray, np.ndarray | None]:
    """Grow on a table of `n_rows`. The kernels `take` only the rows that they draw.

    Also returns the rows taken and, from the kernels, their positions leaf by leaf.
    """
    t, psi, tau = recipe.t, min(recipe.psi, n_rows), recipe.tau
    if t * 2 * psi > _MAX_NODES:
        raise ValueError(f"n_estimators x max_samples is {t * psi}; the limit is {_MAX_NODES // 2}")
    if backend == "python":
        X = take(slice(None))
        q = min(recipe.q, X.shape[1])
        if recipe.fair:
            trees = faircut(X, t, psi, q, seed)
        else:
            trees = sciforest(X, t, psi, q, tau, seed) if tau else iforest(X, t, psi, seed)
        return Forest.from_trees(trees, X.shape[1], q, recipe.acceptable_range), X, None

    subsamples, streams = kernel("_tree").draw_subsamples(seed, t, n_rows, psi)
    if n_rows <= subsamples.size:
        X = take(slice(None))
    else:
        X = take(subsamples.ravel())
        subsamples = np.arange(subsamples.size).reshape(t, psi)
    q = min(recipe.q, X.shape[1])
    limit = psi if tau else height_limit(psi)

    def grow_some(trees: slice) -> dict[str, np.ndarray]:
        return kernel("_tree").grow_trees(
            X, subsamples[trees], streams[trees], q, tau, limit, recipe.fair
        )

    trees_per_task = max(1, _TASK_SIZE // (psi * max(1, q * tau)))
    parts = threads.run(grow_some, threads.pieces(t, trees_per_task), n_jobs)
    arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    leaf_rows = arrays.pop("leaf_rows")
    return Forest(X.shape[1], recipe.acceptable_range, **arrays), X, leaf_rows
