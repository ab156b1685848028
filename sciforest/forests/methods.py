"""How the forests learn. Their estimators describe the parameters."""

from abc import abstractmethod
from dataclasses import KW_ONLY
from typing import Any

import numpy as np

from sciforest.backends.readable import Recipe
from sciforest.core import parameters
from sciforest.core.left_out import sample_as_new, sample_rows
from sciforest.core.method import Grown, Method
from sciforest.data.source import Source, Subset
from sciforest.forests.discounts import Discounts
from sciforest.forests.forest import Forest
from sciforest.forests.paths import Paths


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
        if not recipe.tau:
            self.check_range(source)
        return self.grow_paths(source, recipe, parameters.seed(self.random_state))

    def check_range(self, source: Source) -> None:
        """For trees whose cuts are drawn between a column's extremes."""
        source.encoder.refuse_overflowing_range(self.title)

    def grow_paths(self, source: Source, recipe: Recipe, seed: int) -> Grown:
        n, backend = source.n_rows, self.engine
        forest, growth = Forest.grow(recipe, lambda at: source.take(at).X, n, seed, backend)
        paths = Paths(forest, Discounts(recipe.psi, self.sees_far_values(recipe)))
        if n < 2 * recipe.psi or isinstance(source, Subset):  # too few trees lack any one row
            return Grown(paths)
        rows, sample = sample_rows(source), sample_as_new(source)
        places = rows.searchsorted(growth.subsamples).clip(0, len(rows) - 1)
        trees, draws = np.nonzero(rows[places] == growth.subsamples)
        lacked = np.ones((len(rows), recipe.t), bool)
        lacked[places[trees, draws], trees] = False
        lacked[~lacked.any(axis=1)] = True
        lengths = np.einsum("ij,ij->i", backend.path_lengths(forest, sample.X), lacked)
        return Grown(paths, paths.from_lengths(lengths / lacked.sum(axis=1), sample))

    def sees_far_values(self, recipe: Recipe) -> bool:
        return recipe.acceptable_range


@parameters.declared
class IForestMethod(ForestMethod):
    method_name = "iforest"

    _: KW_ONLY
    acceptable_range: bool = False

    def sees_far_values(self, recipe: Recipe) -> bool:
        return True  # the trees stay Liu's

    def recipe(self, psi: int, n_features: int) -> Recipe:
        ranged = parameters.flag("acceptable_range", self.acceptable_range)
        return Recipe(int(self.n_estimators), psi, ranged)


@parameters.declared
class SCiForestMethod(ForestMethod):
    method_name = "sciforest"

    _: KW_ONLY
    n_attributes: int = 2
    n_hyperplanes: int = 10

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

    def recipe(self, psi: int, n_features: int) -> Recipe:
        q = parameters.integer("n_attributes", self.n_attributes, 1)
        ranged = parameters.flag("acceptable_range", self.acceptable_range)
        return Recipe(int(self.n_estimators), psi, ranged, q, tau=1, fair=True)
