"""The backend that runs `sciforest.reference`. Its methods are what the kernels must equal."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from sciforest.reference import am_c_iforest, attention, blend, novelty, tree, xmeans
from sciforest.reference.abod import abof
from sciforest.reference.blame import blame
from sciforest.reference.checks import surprise
from sciforest.reference.cof import chaining_distance
from sciforest.reference.faircut import faircut
from sciforest.reference.iforest import iforest
from sciforest.reference.randomness import tree_stream
from sciforest.reference.sciforest import sciforest

if TYPE_CHECKING:
    from sciforest.blend.checks import Checks
    from sciforest.blend.landmarks import Landmarks
    from sciforest.blend.neighbours import Clearances
    from sciforest.blend.tails import Tails
    from sciforest.detectors.index import Index
    from sciforest.forests.attention import AttendedForest
    from sciforest.forests.clustered import ClusteredForest
    from sciforest.forests.forest import Forest

Take = Callable[[np.ndarray | slice], np.ndarray]  # row numbers -> those rows
Scales = tuple[np.ndarray, np.ndarray]  # each feature's mean and deviation


class Recipe(NamedTuple):
    """How to grow a forest. With tau = 0 the trees are iForest's."""

    t: int
    psi: int
    acceptable_range: bool
    q: int = 1
    tau: int = 0
    fair: bool = False  # Fair-Cut's trees, which need tau = 1


class Growth(NamedTuple):
    """A `Forest`'s arrays, the rows that were taken to grow it, and how they were drawn."""

    arrays: dict[str, np.ndarray]
    X: np.ndarray
    seed: int
    subsamples: np.ndarray  # trees x ψ row numbers
    leaf_rows: np.ndarray | None = None  # from the kernels: positions in X, leaf by leaf


@dataclass(frozen=True)
class Backend:
    # For detectors whose fast form is not a kernel, and so stays in their own module.
    is_reference: ClassVar[bool] = True

    n_jobs: int | None = None

    def extremes(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's lowest and highest value, but for gaps; inf and -inf if it has none."""
        return np.fmin.reduce(X, initial=np.inf), np.fmax.reduce(X, initial=-np.inf)

    def is_within(self, X: np.ndarray, bounds: bytes) -> bool:
        """Whether X is laid out for the kernels, and between these lowest and highest doubles."""
        low, high = np.frombuffer(bounds).reshape(2, -1)
        is_laid_out = X.shape[1:] == low.shape and X.flags.c_contiguous
        return is_laid_out and bool(((low <= X) & (high >= X)).all())

    def grow(self, recipe: Recipe, take: Take, n_rows: int, seed: int) -> Growth:
        X, (t, psi, _, q, tau, fair) = take(slice(None)), recipe
        if fair:
            trees = faircut(X, t, psi, q, seed)
        else:
            trees = sciforest(X, t, psi, q, tau, seed) if tau else iforest(X, t, psi, seed)
        drawn = [tree.subsample(n_rows, psi, tree_stream(seed, i)) for i in range(t)]
        return Growth(_as_arrays(trees, min(q, X.shape[1])), X, seed, np.array(drawn))

    def path_lengths(self, forest: "Forest", X: np.ndarray) -> np.ndarray:
        """h(x), rows x trees."""
        ranged = forest.acceptable_range
        lengths = [[tree.path_length(x, T, ranged) for T in forest.trees] for x in X]
        return np.reshape(lengths, (len(X), len(forest.trees)))

    def mean_path_lengths(self, forest: "Forest", X: np.ndarray) -> np.ndarray:
        ranged = forest.acceptable_range
        return np.array([tree.expected_path_length(x, forest.trees, ranged) for x in X])

    def blame(self, forest: "Forest", X: np.ndarray) -> np.ndarray:
        """Rows x features, not yet normalised."""
        return np.reshape([blame(x, forest.trees) for x in X], X.shape)

    def keys(self, forest: "Forest", growth: Growth, scales: Scales, per_leaf: bool) -> np.ndarray:
        make_keys = am_c_iforest.leaf_keys if per_leaf else am_c_iforest.tree_keys
        Z = am_c_iforest.standardise(growth.X, *scales)
        return np.vstack(make_keys(forest.trees, growth.X, Z, growth.seed))

    def key_distances(self, part: "AttendedForest", X: np.ndarray) -> np.ndarray:
        """|z - key|², rows x trees."""
        counts = part.forest.n_leaves if part.per_leaf else np.ones(len(part.w), int)
        keys, trees = np.split(part.keys, np.cumsum(counts)[:-1]), part.forest.trees
        distances = [attention.key_distances(x, part.standardise(x), trees, keys) for x in X]
        return np.reshape(distances, (len(X), len(trees)))

    def attended_lengths(self, part: "AttendedForest", X: np.ndarray) -> np.ndarray:
        """ĥ(x) for each row."""
        return attention.nadaraya_watson(part.weights(X, self), self.path_lengths(part.forest, X))

    def clustered_lengths(self, model: "ClusteredForest", X: np.ndarray) -> np.ndarray:
        lengths = np.zeros(len(X))
        for k, rows in model.visits(X, self):
            lengths[rows] += model.factors[k] * self.attended_lengths(model.forests[k], X[rows])
        return lengths * model.nearness(X, self)[0]

    def nearest(self, D: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """Each row's nearest centroid."""
        return xmeans.nearest(D, mu)

    def k_means(self, D: np.ndarray, mu: np.ndarray, I_max: int) -> xmeans.Clusters:
        return xmeans.k_means(D, mu, I_max)

    def group_totals(self, X: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
        """The sum of each group's rows."""
        np.add.at(totals := np.zeros((n_groups, X.shape[1])), groups, X)
        return totals

    def tail_lengths(self, tails: "Tails", X: np.ndarray) -> np.ndarray:
        return np.array([blend.tail_length(x, tails.knots, tails.heights, tails.units) for x in X])

    def normal_scores(self, tails: "Tails", X: np.ndarray) -> np.ndarray:
        columns = tails.knots, tails.heights, tails.units
        return np.reshape([list(map(blend.normal_score, x.tolist(), *columns)) for x in X], X.shape)

    def landmark_distances(self, marks: "Landmarks", X: np.ndarray) -> np.ndarray:
        groups = marks.groups.astype(np.float32)
        return np.array([blend.landmark_distance(u, groups) for u in marks.in_units(X)])

    def nearest_landmarks(self, marks: "Landmarks", X: np.ndarray) -> np.ndarray:
        """Rows x groups."""
        groups = marks.groups.astype(np.float32)
        nearest = [blend.nearest_landmark(u, g)[0] for u in marks.in_units(X) for g in groups]
        return np.array(nearest, np.int64).reshape(len(X), len(groups))

    def surprises(self, checks: "Checks", cells: np.ndarray, each: bool) -> np.ndarray:
        """Rows x checks or, unless `each`, one column with every row's highest."""
        columns = checks.column_edges, checks.shifts
        found = [[surprise(x, check, *columns) for check in checks.each] for x in cells]
        table = np.reshape(found, (len(cells), len(checks.each)))
        return table if each else table.max(axis=1, keepdims=True)

    def chaining_distances(self, X: np.ndarray, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        return np.array(list(map(chaining_distance, X, points[near])))

    @np.errstate(divide="ignore")
    def log_abof_among(self, X: np.ndarray, points: np.ndarray, near: np.ndarray) -> np.ndarray:
        return np.log(list(map(abof, X, points[near])))

    @np.errstate(divide="ignore")
    def log_abof(self, X: np.ndarray, points: np.ndarray, copies: np.ndarray) -> np.ndarray:
        rows = points.repeat(copies.astype(np.intp), axis=0)
        return np.log([abof(x, rows) for x in X])

    def nearest_points(
        self, index: "Index", U: np.ndarray, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Positions and distances, each rows x k."""
        nearest, distances = np.empty((len(U), k), np.intp), np.empty((len(U), k))
        for i, u in enumerate(U):
            squares = novelty.squared_distances(u, index.points, in_lanes=index.tree is None)
            nearest[i] = novelty.nearest(squares, k)
            distances[i] = np.sqrt(squares[nearest[i]])
        return nearest, distances

    def clearances(self, member: "Clearances", U: np.ndarray, own: bool) -> np.ndarray:
        """Rows x features. With `own`, U holds kept rows, and each is left out in its turn."""
        index, least = member.index, np.empty(U.shape)
        for i, u in enumerate(U):
            near = self.nearest_points(index, u[None], min(member.k + own, len(index)))[0][0]
            least[i] = novelty.clearances(u, index.points[near[own:]])
        return least


def _as_arrays(trees: list[tree.Tree], q: int) -> dict[str, np.ndarray]:
    nodes = [node for T in trees for node in T]
    right, attributes = np.full(len(nodes), -1, np.int32), np.zeros((len(nodes), q), np.int32)
    (split, limit), (weights, centres) = np.zeros((2, len(nodes))), np.zeros((2, len(nodes), q))
    for at, node in enumerate(nodes):
        if isinstance(node, tree.InNode):
            terms = at, slice(len(node.f.Q))
            right[at], split[at], limit[at] = node.right, node.f.p, node.v
            attributes[terms], weights[terms] = node.f.Q, node.f.weights
            centres[terms] = node.centre
    return {
        "n_nodes": np.array([len(T) for T in trees], np.int64),
        "size": np.array([node.size for node in nodes], np.int32),
        "right": right,
        "split": split,
        "limit": limit,
        "attributes": attributes,
        "weights": weights,
        "centres": centres,
    }
