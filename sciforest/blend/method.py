"""How a blend learns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from functools import partial
from typing import Any

import numpy as np

from sciforest.blend.landmarks import COLUMN_VISITS, Landmarks
from sciforest.blend.mixture import Member, Mixture
from sciforest.blend.tails import Tails
from sciforest.blend.units import feature_ranges, feature_units, tamed, without_flags
from sciforest.core import parameters
from sciforest.core.method import SAMPLE_ROWS, Grown, Method
from sciforest.core.thresholds import ALARM_BUDGET, LARGE_CLUSTER, blend_fence, gap_fence
from sciforest.data.encoding import Encoded
from sciforest.data.source import Source
from sciforest.data.table import spread_rows
from sciforest.forests.discounts import Discounts
from sciforest.forests.methods import FairCutMethod, SCiForestMethod, subsample_size
from sciforest.reference.blend import calibrated, calibration

_LISTED_TAIL = 3  # a listed member's z at the alarm budget is at least this


@parameters.declared
class BlendMethod(Method):
    method_name, scorer = "blend", Mixture

    detectors: Sequence[Any] | None = None
    _: KW_ONLY
    n_estimators: int = 100
    max_samples: int | float = 256
    random_state: Any = None
    backend: str = "cython"

    def check_parameters(self) -> None:
        super().check_parameters()
        parameters.integer("n_estimators", self.n_estimators, 1)
        subsample_size(self.max_samples, 3)
        listed = self.detectors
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
            return self._grow_default(source, seed)
        from sciforest.blend.listed import fit_member  # only these need scikit-learn

        fitted = [fit_member(one, source, seed + i) for i, one in enumerate(self.detectors)]
        raw = np.array([scores for _, scores in fitted])
        sample = raw[:, spread_rows(source.n_rows, SAMPLE_ROWS)]
        mixture = Mixture(tuple(member for member, _ in fitted), _scales(sample))
        # A score with a ceiling would never be heard above the others.
        tails = np.quantile(mixture.scaled(sample), 1 - ALARM_BUDGET, axis=1)
        mixture.scales[2] *= np.where(tails > 0.1, np.minimum(tails / _LISTED_TAIL, 1), 1)
        fence = partial(blend_fence, below_clusters=None)
        return Grown(mixture, fence, mixture.scaled(raw).max(axis=0))

    def _grow_default(self, source: Source, seed: int) -> Grown:
        t, psi = int(self.n_estimators), subsample_size(self.max_samples, source.n_rows)
        # Fair-Cut's trees favour their own rows, which would shift the calibration.
        few = min(psi, max(8, source.n_rows // 8))
        shared: dict[str, Any] = {"backend": self.backend, "n_jobs": self.n_jobs}
        forests = [
            method.learn(source, every_row=False)
            for method in (
                SCiForestMethod(t, max_samples=psi, random_state=seed, **shared),
                FairCutMethod((t + 1) // 2, max_samples=few, random_state=seed + 1, **shared),
            )
        ]
        rows, backend = source.sample(SAMPLE_ROWS), self.engine
        bulk, discounts = tamed(rows.X), Discounts(psi, ranged=True)
        ranges = feature_ranges(bulk, source.encoder)
        units = feature_units(bulk, ranges)
        others = {
            "Tails": Tails.fit(rows.X, units, discounts),
            "Landmarks": Landmarks.fit(rows.X, units, discounts, seed, backend),
        }
        if len(units) <= COLUMN_VISITS:  # on wider tables, one distance is all that time allows
            others["RangeLandmarks"] = Landmarks.fit(rows.X, ranges, discounts, seed + 1, backend)
        members = [Member.of(model) for model, _ in forests]
        members += [Member(name, None, scorer) for name, scorer in others.items()]
        raw = np.array(
            [s for _, s in forests] + [one.score(rows, backend) for one in others.values()]
        )
        mixture = Mixture(tuple(members), _scales(raw))
        # SCiForest orders ordinary rows poorly, but is seldom wrong at the top of its ranking.
        own = mixture.scales[:, 0]
        own[1:] = own[1] + 1.5 * own[2], own[2] / 2  # z becomes 2z - 3
        scores = mixture.scaled(raw).max(axis=0)

        if (plain := without_flags(rows.X)) is not None:  # a flag's rarer side is no far group
            unflagged = Encoded(plain, source.encoder)
            raw = np.minimum(raw, [one.scorer.score(unflagged, backend) for one in members])
        fence, threshold = gap_fence(mixture.scaled(raw).max(axis=0)), forests[0].model.threshold
        if np.mean(raw[0] > threshold) > LARGE_CLUSTER:
            fence = min(fence, float(calibrated(np.array(threshold), *own)))
        return Grown(mixture, partial(blend_fence, below_clusters=fence), scores)


def _scales(sample: np.ndarray) -> np.ndarray:
    return np.array([calibration(scores) for scores in sample]).T.copy()
