"""How the forests learn. Their estimators describe the parameters."""

from abc import abstractmethod
from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import numpy as np

from sciforest.backends.readable import Recipe
from sciforest.core import parameters
from sciforest.core.method import Grown, Method
from sciforest.core.thresholds import BALANCED_FENCE, CHAIN_FENCE, Fence
from sciforest.data.source import Source
from sciforest.forests.clustered import ClusteredForest
from sciforest.forests.discounts import Discounts
from sciforest.forests.forest import Forest
from sciforest.forests.paths import Paths
from sciforest.reference.tree import c

# A Fair-Cut tree sends its own rows this many edges deeper than new ones, which can fall in gaps.
_OWN_ROW_DEPTH = 1 / 3


def subsample_size(max_samples: Any, n_rows: int) -> int:
    """ψ, from a row count or a share of the rows."""
    if isinstance(max_samples, float):
        return max(3, int(parameters.number("max_samples as a share", max_samples, 0, 1) * n_rows))
    return min(n_rows, parameters.integer("max_samples", max_samples, 3))


@parameters.declared
class ForestMethod(Method):
    scorer = Paths

    n_estimators: int = 100
    _: KW_ONLY
    max_samples: int | float = 256
    random_state: Any = None
    backend: str = "cython"

    @abstractmethod
    def recipe(self, psi: int, n_features: int) -> Recipe: ...

    def check_parameters(self) -> None:
        super().check_parameters()
        parameters.integer("n_estimators", self.n_estimators, 1)
        subsample_size(self.max_samples, 3)

    def grow(self, source: Source) -> Grown:
        psi = subsample_size(self.max_samples, source.n_rows)
        recipe = self.recipe(psi, source.encoder.n_features)
        if not recipe.tau:  # its cuts are drawn between a column's extremes
            source.encoder.refuse_overflowing_range(self.title)
        trees = self.grow_trees(source, recipe, parameters.seed(self.random_state))
        paths = Paths(trees, Discounts(psi, recipe.acceptable_range))
        return Grown(paths, partial(self.fence, psi=psi))

    def grow_trees(self, source: Source, recipe: Recipe, seed: int) -> Forest | ClusteredForest:
        return Forest.grow(recipe, lambda at: source.take(at).X, source.n_rows, seed, self.engine)[
            0
        ]

    @property
    def fence_rule(self) -> Fence:
        return BALANCED_FENCE

    def fence(self, scores: np.ndarray, psi: int) -> float:
        return self.fence_rule.threshold(scores, psi)


@parameters.declared
class IForestMethod(ForestMethod):
    method_name = "iforest"

    _: KW_ONLY
    acceptable_range: bool = False

    def recipe(self, psi: int, n_features: int) -> Recipe:
        ranged = parameters.flag("acceptable_range", self.acceptable_range)
        return Recipe(int(self.n_estimators), psi, ranged)


@parameters.declared
class SCiForestMethod(ForestMethod):
    method_name = "sciforest"

    _: KW_ONLY
    n_attributes: int = 2
    n_hyperplanes: int = 10

    @property
    def fence_rule(self) -> Fence:
        return CHAIN_FENCE

    def recipe(self, psi: int, n_features: int) -> Recipe:
        q = parameters.integer("n_attributes", self.n_attributes, 1)
        tau = parameters.integer("n_hyperplanes", self.n_hyperplanes, 1)
        # On one line, all hyperplanes offer the same cuts.
        return Recipe(int(self.n_estimators), psi, True, q, tau if n_features > 1 else 1)


@parameters.declared
class FairCutMethod(ForestMethod):
    method_name = "faircut"

    _: KW_ONLY
    n_attributes: int = 2
    acceptable_range: bool = True

    def fence(self, scores: np.ndarray, psi: int) -> float:
        seen = min(1, psi / len(scores))
        return super().fence(scores, psi) * 2 ** (seen * _OWN_ROW_DEPTH / c(psi))

    def recipe(self, psi: int, n_features: int) -> Recipe:
        q = parameters.integer("n_attributes", self.n_attributes, 1)
        ranged = parameters.flag("acceptable_range", self.acceptable_range)
        return Recipe(int(self.n_estimators), psi, ranged, q, tau=1, fair=True)
