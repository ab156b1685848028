"""The backend that runs the Cython kernels."""

from typing import TYPE_CHECKING

import numpy as np

from sciforest._kernels import load
from sciforest.backends import threads
from sciforest.backends.readable import Backend, Growth, Recipe, Scales, Take
from sciforest.reference.iforest import height_limit
from sciforest.reference.xmeans import Clusters

if TYPE_CHECKING:
    from sciforest.blend.checks import Checks
    from sciforest.blend.landmarks import Landmarks
    from sciforest.blend.neighbours import Clearances
    from sciforest.blend.tails import Tails
    from sciforest.detectors.index import Index
    from sciforest.forests.attention import AttendedForest
    from sciforest.forests.clustered import ClusteredForest
    from sciforest.forests.forest import Forest

_TASK_SIZE = 50_000  # subsample rows x hyperplane terms: some milliseconds of work


class Compiled(Backend):
    is_reference = False

    def extremes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return load().extremes(X)

    def is_within(self, X: np.ndarray, bounds: bytes) -> bool:
        return load().is_within(X, bounds)

    def grow(self, recipe: Recipe, take: Take, n_rows: int, seed: int) -> Growth:
        """Takes only the rows that it draws."""
        t, psi, _, q, tau, fair = recipe
        drawn, streams = load().draw_subsamples(seed, t, n_rows, psi)
        if n_rows <= drawn.size:
            X, subsamples = take(slice(None)), drawn
        else:
            X, subsamples = take(drawn.ravel()), np.arange(drawn.size).reshape(t, psi)
        q, limit = min(q, X.shape[1]), psi if tau else height_limit(psi)

        def grow_some(trees: slice) -> dict[str, np.ndarray]:
            return load().grow_trees(X, subsamples[trees], streams[trees], q, tau, limit, fair)

        trees_per_task = max(1, _TASK_SIZE // (psi * max(1, q * tau)))
        parts = threads.run(grow_some, threads.pieces(t, trees_per_task), self.n_jobs)
        arrays = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        return Growth(arrays, X, seed, drawn, arrays.pop("leaf_rows"))

    def path_lengths(self, forest: "Forest", X: np.ndarray) -> np.ndarray:
        return forest.walker.path_lengths(X, True).reshape(len(X), len(forest.n_nodes))

    def mean_path_lengths(self, forest: "Forest", X: np.ndarray) -> np.ndarray:
        return forest.walker.path_lengths(X, False)

    def blame(self, forest: "Forest", X: np.ndarray) -> np.ndarray:
        return load().blame(forest.witness_walker, forest.size, forest.centres, X)

    def keys(self, forest: "Forest", growth: Growth, scales: Scales, per_leaf: bool) -> np.ndarray:
        assert growth.leaf_rows is not None
        sizes = forest.size.compress(forest.right < 0)
        runs = np.ones(len(sizes), np.int64) if per_leaf else forest.n_leaves
        return load().attention_keys(growth.X, *scales, growth.leaf_rows, sizes, runs)

    def key_distances(self, part: "AttendedForest", X: np.ndarray) -> np.ndarray:
        return part.attender.inspect(X)[1]

    def attended_lengths(self, part: "AttendedForest", X: np.ndarray) -> np.ndarray:
        return part.attender.inspect(X)[0]

    def clustered_lengths(self, model: "ClusteredForest", X: np.ndarray) -> np.ndarray:
        return model.router.lengths(X)

    def nearest(self, D: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return load().nearest(D, mu)

    def k_means(self, D: np.ndarray, mu: np.ndarray, I_max: int) -> Clusters:
        return Clusters(*load().k_means(D, mu, I_max))

    def group_totals(self, X: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
        return load().group_totals(X, groups, n_groups)

    def tail_lengths(self, tails: "Tails", X: np.ndarray) -> np.ndarray:
        return load().tail_lengths(X, tails.knots, tails.heights, tails.units)

    def normal_scores(self, tails: "Tails", X: np.ndarray) -> np.ndarray:
        load().tail_lengths(X, tails.knots, tails.heights, tails.units, G := np.empty(X.shape))
        return G

    def landmark_distances(self, marks: "Landmarks", X: np.ndarray) -> np.ndarray:
        return load().landmark_distances(X, *marks.layout)

    def nearest_landmarks(self, marks: "Landmarks", X: np.ndarray) -> np.ndarray:
        nearest = np.empty((len(X), len(marks.groups)), np.int64)
        load().landmark_distances(X, *marks.layout, nearest)
        return nearest

    def surprises(self, checks: "Checks", cells: np.ndarray, each: bool) -> np.ndarray:
        return checks.checker.surprises(cells, each)

    def chaining_distances(self, X: np.ndarray, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        return load().chaining_distances(X, points, near)

    def log_abof_among(self, X: np.ndarray, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        return load().log_abof_among(X, points, near)

    def log_abof(self, X: np.ndarray, points: np.ndarray, copies: np.ndarray) -> np.ndarray:
        return load().log_abof(X, points, copies)

    def nearest_points(
        self, index: "Index", U: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return index.search(U, k)

    def clearances(self, member: "Clearances", U: np.ndarray, own: bool) -> np.ndarray:
        index, least = member.index, np.full(U.shape, np.inf)
        if member.k < len(index):
            for at in index.search(U, member.k + own).points.T[own:]:
                np.minimum(least, abs(index.points[at] - U), out=least)
            return least
        # Among all rows, the closest value is next in the sorted column.
        columns = member.columns
        at = np.array([column.searchsorted(u) for column, u in zip(columns, U.T, strict=True)]).T
        at += np.arange(0, columns.size, columns.shape[1])
        return np.minimum(U - columns.take(at - 1), columns.take(at + own) - U, out=least)
