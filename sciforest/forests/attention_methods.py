"""How the attention forests learn."""

from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from sciforest.backends.readable import Recipe, Scales
from sciforest.clusters.search import find_clusters
from sciforest.core import parameters
from sciforest.core.left_out import sample_as_new
from sciforest.core.method import Grown
from sciforest.data.encoding import Encoded
from sciforest.data.source import Source
from sciforest.data.table import golden_rows
from sciforest.forests.attention import AttendedForest
from sciforest.forests.clustered import ClusteredForest
from sciforest.forests.discounts import Discounts
from sciforest.forests.methods import ForestMethod
from sciforest.forests.paths import Paths
from sciforest.reference.am_c_iforest import child_seed, standardise, standardiser

_SCALE_ROWS = 8192
_K_MEANS_PASSES = 20
_WITHIN_RADIUS = 0.99
_LEAST_RADIUS = 0.1  # of the whole sample's root-mean-square radius
PUBLISHED: dict[str, Any] = {
    "min_cluster_share": 0.0,
    "proportional_samples": False,
    "global_weight": 0.0,
    "acceptable_range": False,
    "distance_filter": False,
    "scale": False,
    "split_past_refusals": False,
    "cluster_rows": None,
}


@parameters.declared
class AMIForestMethod(ForestMethod):
    method_name = "amiforest"

    _: KW_ONLY
    keys: str = "tree"
    trees: str = "iforest"
    acceptable_range: bool = True

    def check_parameters(self) -> None:
        super().check_parameters()
        parameters.flag("acceptable_range", self.acceptable_range)
        parameters.choice("trees", self.trees, "iforest", "sciforest")
        parameters.choice("keys", self.keys, "tree", "leaf")

    def grow_paths(self, source: Source, recipe: Recipe, seed: int) -> Grown:
        trees = self.grow_trees(source, recipe, seed)
        paths = Paths(trees, Discounts(recipe.psi, recipe.acceptable_range))
        # No tree can be left out of the attention, but from here on few have seen any one row.
        if source.n_rows < 8 * recipe.psi:
            return Grown(paths)
        backend = self.engine
        return Grown(paths, lambda sample: paths.score(sample_as_new(sample), backend))

    def recipe(self, psi: int, n_features: int) -> Recipe:
        plain = Recipe(int(self.n_estimators), psi, bool(self.acceptable_range))
        return plain._replace(q=2, tau=10) if self.trees == "sciforest" else plain

    def grow_trees(self, source: Source, recipe: Recipe, seed: int) -> ClusteredForest:
        scales = standardiser(source.take(golden_rows(source.n_rows, _SCALE_ROWS)).X)
        forest = self._attended(source, None, recipe, scales, seed)
        no_centroids = np.empty((0, source.encoder.n_features))
        return ClusteredForest(recipe.psi, True, no_centroids, np.empty(0), (forest,), 1.0, True)

    def _attended(
        self, source: Source, rows: np.ndarray | None, recipe: Recipe, scales: Scales, seed: int
    ) -> AttendedForest:
        """A forest on some of the source's rows, or on all."""

        def take(drawn: np.ndarray | slice) -> np.ndarray:
            return source.take(drawn if rows is None else rows[drawn]).X

        n_rows, per_leaf = source.n_rows if rows is None else len(rows), self.keys == "leaf"
        return AttendedForest.grow(recipe, take, n_rows, seed, self.engine, scales, per_leaf)


@parameters.declared
class AMCIForestMethod(AMIForestMethod):
    method_name = "amciforest"

    _: KW_ONLY
    max_clusters: int = 10
    min_cluster_share: float = 0.05
    proportional_samples: bool = True
    global_weight: float = 0.5
    distance_filter: bool = True
    scale: bool = True
    split_past_refusals: bool = True
    cluster_rows: int | None = 1024

    def check_parameters(self) -> None:
        super().check_parameters()
        parameters.integer("max_clusters", self.max_clusters, 1)
        if self.cluster_rows is not None:
            parameters.integer("cluster_rows", self.cluster_rows, 3)
        for name in "min_cluster_share", "global_weight":
            parameters.number(name, getattr(self, name), 0, 1, closed=True)
        for name in "proportional_samples", "distance_filter", "scale", "split_past_refusals":
            parameters.flag(name, getattr(self, name))

    def grow_trees(self, source: Source, recipe: Recipe, seed: int) -> ClusteredForest:
        n, psi = source.n_rows, recipe.psi
        proportional, weight = bool(self.proportional_samples), float(self.global_weight)
        scales, members, centroids, squared_radii = self._cluster(source)

        sizes = np.array([len(rows) for rows in members])
        kept = np.flatnonzero(sizes >= min(max(2, self.min_cluster_share * n), sizes.max()))
        forests = []
        for k in kept.tolist():
            own = recipe._replace(psi=max(2, round(psi * sizes[k] / n))) if proportional else recipe
            forests.append(self._attended(source, members[k], own, scales, child_seed(seed, k)))
        if weight:
            last_seed = child_seed(seed, len(sizes))
            forests.append(self._attended(source, None, recipe, scales, last_seed))
        radii = squared_radii[kept] if self.distance_filter else np.empty(0)
        return ClusteredForest(
            psi, bool(self.scale), centroids[kept], radii, tuple(forests), weight, proportional
        )

    def _cluster(self, source: Source) -> tuple[Scales, list[Any], np.ndarray, np.ndarray]:
        """The columns' scales, each cluster's rows, the centroids and their squared radii."""
        sample = source.sample(self.cluster_rows or source.n_rows).X
        backend, scales, is_scaled = self.engine, standardiser(sample), self.scale

        def placed(X: np.ndarray) -> np.ndarray:
            return standardise(X, *scales) if is_scaled else X

        def label(rows: Encoded) -> np.ndarray:
            return backend.nearest(placed(rows.X), centroids)

        sample, K_max, past_refusals = placed(sample), self.max_clusters, self.split_past_refusals
        labels, centroids = find_clusters(
            sample, 1, K_max, _K_MEANS_PASSES, past_refusals, 0, backend.k_means
        )
        if len(sample) < source.n_rows:
            members = source.groups(label, len(centroids), self.n_jobs)
        else:
            members = [np.flatnonzero(labels == k) for k in range(len(centroids))]
        return scales, members, centroids, _squared_radii(sample, labels, centroids)


def _squared_radii(sample: np.ndarray, labels: np.ndarray, centroids: np.ndarray) -> np.ndarray:
    """How far each cluster reaches. One of repeated rows gets the least radius, not zero."""
    squares = ((sample - centroids[labels]) ** 2).sum(axis=1)
    sizes = np.bincount(labels)
    ranks = np.cumsum(sizes) - sizes + np.ceil(_WITHIN_RADIUS * (sizes - 1)).astype(int)
    least = _LEAST_RADIUS**2 * sample.var(axis=0).sum() or 1.0
    return np.maximum(squares[np.lexsort((squares, labels))[ranks]], least)
