"""How the forests learn. Their estimators describe the parameters."""

from abc import abstractmethod
from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import numpy as np

from sciforest.backends.readable import Backend, Recipe
from sciforest.core import parameters
from sciforest.core.left_out import SAMPLE_ROWS, by_refitting, sample_as_new, sample_rows
from sciforest.core.method import Grown, Method
from sciforest.data.source import Source
from sciforest.forests.discounts import Discounts
from sciforest.forests.forest import Forest
from sciforest.forests.paths import Paths


def subsample_size(max_samples: Any, n_rows: int) -> int:
    """ψ, from a row count or a share of the rows."""
    if isinstance(max_samples, float):
        return max(3, int(parameters.number("max_samples as a share", max_samples, 0, 1) * n_rows))
    return min(n_rows, parameters.integer("max_samples", max_samples, 3))


def _out_of_bag(
    paths: Paths, subsamples: np.ndarray, rows: np.ndarray, backend: Backend, source: Source
) -> np.ndarray:
    """The scores of the sample, which are these `rows`, by the trees that lacked each."""
    sample, is_drawn = sample_as_new(source), np.isin(subsamples, rows)
    lacked = np.ones((len(rows), len(subsamples)), bool)
    order = np.argsort(drawn := subsamples[is_drawn])  # a search is far faster in order
    lacked[rows.searchsorted(drawn[order]), np.nonzero(is_drawn)[0][order]] = False
    lacked[~lacked.any(axis=1)] = True
    lengths = np.einsum("ij,ij->i", backend.path_lengths(paths.trees, sample.X), lacked)  # type: ignore[arg-type]
    return paths.from_lengths(lengths / lacked.sum(axis=1), sample)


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
        # What waits for the calibration must hold neither the estimator nor the caller's rows.
        backend, max_samples, ranged = self.engine, self.max_samples, self.sees_far_values(recipe)

        def grown(rows: Source) -> tuple[Paths, np.ndarray]:
            own = recipe._replace(psi=subsample_size(max_samples, rows.n_rows))
            forest, growth = Forest.grow(
                own, lambda at: rows.take(at).X, rows.n_rows, seed, backend
            )
            return Paths(forest, Discounts(own.psi, ranged)), growth.subsamples

        def refitted(whole: Source) -> np.ndarray:
            return by_refitting(whole, lambda rest, part: grown(rest)[0].score(part, backend))

        paths, subsamples = grown(source)
        if source.n_rows < 2 * recipe.psi:  # too few trees lack any one row
            return Grown(paths, refitted if source.n_rows <= SAMPLE_ROWS else None)
        return Grown(paths, partial(_out_of_bag, paths, subsamples, sample_rows(source), backend))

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
