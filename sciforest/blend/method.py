"""How a blend learns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any

import numpy as np

from sciforest.backends import threads
from sciforest.blend.landmarks import COLUMN_VISITS, Landmarks
from sciforest.blend.mixture import CellFindings, Member, Mixture
from sciforest.blend.neighbours import KEPT_ROWS, fit_neighbours
from sciforest.blend.relations import FITTED_ROWS, fit_checks
from sciforest.blend.tails import Tails
from sciforest.blend.units import feature_units
from sciforest.core import parameters
from sciforest.core.left_out import (
    SAMPLE_ROWS,
    Calibrator,
    by_refitting,
    ordinary_rows,
    sample_rows,
)
from sciforest.core.method import Grown, Method
from sciforest.core.model import Scorer
from sciforest.core.thresholds import LEAST_FINDING, MOST_FINDINGS, finding_bar
from sciforest.data.encoding import LARGEST, Encoded
from sciforest.data.source import Source, Subset, Unremarked
from sciforest.data.table import spread_rows
from sciforest.forests.discounts import Discounts
from sciforest.forests.methods import FairCutMethod, IForestMethod, SCiForestMethod, subsample_size
from sciforest.reference.blend import calibration

_LISTED_TAIL = 3  # a listed member's z at its 97.5th percentile is at least this
_CONSENSUS = 0.35


class _AnyIForest(IForestMethod):
    def check_range(self, source: Source) -> None:
        """The other members see what a range that overflows hides from this one."""


@parameters.declared
class BlendMethod(Method):
    method_name, scorer = "blend", Mixture

    detectors: Sequence[Any] | None = None
    _: KW_ONLY
    novelty: bool = False
    n_estimators: int = 100
    max_samples: int | float = 256
    random_state: Any = None
    backend: str = "cython"

    def check_parameters(self) -> None:
        super().check_parameters()
        parameters.integer("n_estimators", self.n_estimators, 1)
        subsample_size(self.max_samples, 3)
        listed = self.detectors
        if parameters.flag("novelty", self.novelty) and listed is not None:
            raise ValueError("novelty=True chooses its own members, so detectors must be None")
        if listed is not None and not (
            isinstance(listed, list | tuple)
            and listed
            and all(hasattr(one, "fit") and not isinstance(one, type) for one in listed)
        ):
            raise ValueError(
                f"detectors must be None or a list such as [IForest(), KNN()], got {listed!r}"
            )

    def grow(self, source: Source) -> Grown:
        seed = parameters.seed(self.random_state)
        if self.detectors is None:
            find = self._neighbours if self.novelty else self._default_members
            with threads.single_threaded_blas():
                plain = Unremarked(source)
                return self._with_cells(source, plain, *find(plain, seed))
        from sciforest.blend.listed import fit_member  # only these need scikit-learn

        fitted = [fit_member(one, source, seed + i) for i, one in enumerate(self.detectors)]
        members, scores, as_new = zip(*fitted, strict=True)
        raw, sample = (np.clip(part, -LARGEST, LARGEST) for part in (scores, as_new))
        mixture = Mixture(members, _scales(sample))
        # A member whose scores have a ceiling would never be the highest, so its scale is narrowed.
        tails = np.quantile(mixture.scaled(sample), 0.975, axis=1)
        mixture.scales[2] *= np.where(tails > 0.1, np.minimum(tails / _LISTED_TAIL, 1), 1)
        return Grown(mixture, mixture.join(sample).max(axis=0), mixture.join(raw).max(axis=0))

    def _with_cells(
        self, source: Source, plain: Source, mixture: Mixture, raw: np.ndarray
    ) -> Grown:
        """Set the threshold by whole rows, and lift any row with a finding over it."""
        backend = self.engine
        whole_rows = mixture.join(raw).max(axis=0)
        line, _ = Calibrator(mixture, plain, source.n_rows, whole_rows, backend)()

        rows = source.sample(FITTED_ROWS)
        checks = fit_checks(rows, backend)
        # Where relations are broken all the time, their exceptions are the table's habits.
        if not (
            strict := bool(np.mean(checks.score(rows, backend) > LEAST_FINDING) <= MOST_FINDINGS)
            or len(rows.X) < 100
        ):
            checks = fit_checks(rows, backend, strict)

        def surprises(rest: Source, part: Encoded) -> np.ndarray:
            return fit_checks(rest.sample(FITTED_ROWS), backend, strict).score(part, backend)

        as_new = by_refitting(source, surprises)
        bar = finding_bar(as_new)
        # Only a finding that is gross for this table should outrank the oddest whole rows.
        unit = 2 * max(bar, float(np.sort(as_new)[-min(4, len(as_new))]))
        mixture = replace(mixture, cells=CellFindings(checks, bar, line, unit))
        return Grown(mixture, mixture.join(raw, as_new).max(axis=0), threshold=line)

    def _neighbours(self, source: Source, seed: int) -> tuple[Mixture, np.ndarray]:
        scored = sample_rows(source)
        wider = np.arange(source.n_rows)[spread_rows(source.n_rows, KEPT_ROWS)]
        X = source.take(np.append(scored, np.setdiff1d(wider, scored))[:KEPT_ROWS]).X
        discounts = Discounts(subsample_size(self.max_samples, source.n_rows), ranged=True)
        found = fit_neighbours(X, len(scored), discounts, self.engine)
        members = tuple(Member(name, None, scorer) for name, (scorer, _) in found.items())
        raw = np.array([scores for _, scores in found.values()])
        return Mixture(members, _scales(raw), _CONSENSUS), raw

    def _default_members(self, source: Source, seed: int) -> tuple[Mixture, np.ndarray]:
        """Also returns their scores for the sample as new."""
        t, psi = int(self.n_estimators), subsample_size(self.max_samples, source.n_rows)
        few = min(psi, max(8, source.n_rows // 8))
        shared: dict[str, Any] = {"backend": self.backend, "n_jobs": self.n_jobs}
        forests = [
            method.learn(source, every_row=False)
            for method in (
                SCiForestMethod(t, max_samples=psi, random_state=seed, **shared),
                FairCutMethod((t + 1) // 2, max_samples=few, random_state=seed + 1, **shared),
                _AnyIForest(t, max_samples=psi, random_state=seed + 2, **shared),
            )
        ]
        backend, discounts = self.engine, Discounts(psi, ranged=True)

        def others(rest: Source) -> dict[str, Scorer]:
            sample = rest.sample(SAMPLE_ROWS)
            X = sample.X[ordinary_rows(rest, sample)]
            found: dict[str, Scorer] = {
                "Tails": Tails.fit(X, feature_units(X)[1], discounts),
                "Landmarks": Landmarks.fit(X, False, discounts, seed, backend),
            }
            if X.shape[1] <= COLUMN_VISITS:  # on wider tables, time allows only one distance
                found["RangeLandmarks"] = Landmarks.fit(X, True, discounts, seed + 1, backend)
            return found

        def scores(scorers: dict[str, Scorer], part: Encoded) -> np.ndarray:
            return np.array([one.score(part, backend) for one in scorers.values()])

        members = [Member.of(forest.model) for forest in forests]
        if source.n_rows >= 2 * SAMPLE_ROWS:  # there are rows enough without the sample
            found = others(Subset(source, sample_rows(source)))
            as_new = scores(found, source.sample(SAMPLE_ROWS))
        else:
            found = others(source)
            as_new = by_refitting(source, lambda rest, part: scores(others(rest), part))
        members += [Member(name, None, scorer) for name, scorer in found.items()]
        raw = np.vstack([*(forest.calibrator.as_new for forest in forests), as_new])
        mixture = Mixture(tuple(members), _scales(raw), _CONSENSUS)
        # SCiForest orders ordinary rows poorly, but is seldom wrong at the top of its ranking.
        own = mixture.scales[:, 0]
        own[1:] = own[1] + 1.5 * own[2], own[2] / 2  # z becomes 2z - 3
        # iForest is the reverse: it steadies the mean, but should seldom be the highest.
        mixture.scales[1, 2] += mixture.scales[2, 2]  # z becomes z - 1
        return mixture, raw


def _scales(sample: np.ndarray) -> np.ndarray:
    return np.array([calibration(scores) for scores in sample]).T.copy()
