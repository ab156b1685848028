"""Several detectors as one."""

import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from sciforest.blend.fence import ALARM_BUDGET, LARGE_CLUSTER, gap_fence
from sciforest.blend.landmarks import COLUMN_VISITS, Landmarks, RangeLandmarks
from sciforest.blend.tails import Tails
from sciforest.blend.units import feature_ranges, feature_units, tamed, without_flags
from sciforest.core import outside, parameters
from sciforest.core.detector import Detector
from sciforest.core.encoding import LARGEST, Encoded
from sciforest.core.storage import RUN_TIME_PARAMETERS, require, require_array, storable
from sciforest.core.tables import Table, spread_rows
from sciforest.forests.base import subsample_size
from sciforest.forests.discounts import blame_shares, discounts
from sciforest.forests.faircut import FairCutForest
from sciforest.forests.sciforest import SCiForest
from sciforest.reference.blend import calibrated, calibration

_SAMPLE_ROWS = 2048
_LISTED_TAIL = 3  # a listed member's z at the alarm budget is at least this


@storable
class Blend(Detector):
    """Several detectors that cover each other's misses. The default needs no tuning.

    Each member's scores are put on one scale, fixed by the training rows, and a row gets the
    highest of them. So a score says how many spreads the row lies above the typical row, for the
    member that finds it oddest. One member that suits the data well usually beats the blend, but
    without labels you cannot know which. The manual's "Choosing a detector" has the figures.

    Parameters
    ----------
    detectors : list of estimators or None
        None blends `SCiForest`, `FairCutForest`, the tails of the single columns, and two distances
        to a few ordinary rows. A list may hold this package's detectors and those in the style of
        scikit-learn or PyOD, which get the rows as finite floats. Each is copied, and seeded if it
        has no seed. `explain` and `save` then need every member to have them.
    n_estimators : int
        Trees in the default's SCiForest. Its Fair-Cut Forest has half as many.
    max_samples : int or float
        ψ for the default's forests. Fair-Cut's is at most an eighth of the rows.

    The other parameters are those of `SCiForest`. Listed detectors keep their own `backend`.

    Attributes
    ----------
    member_names_ : tuple of str
        The class of each member, in the order of `member_scores`.
    detectors_ : tuple of estimators
        The fitted members; of the default, its two forests.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import Blend
    >>> train = np.random.default_rng(0).normal(size=(1000, 3))
    >>> Blend(random_state=0).fit(train).predict([[0, 0, 0], [0, 8, 0]])
    array([ 1, -1])
    """

    detectors_: tuple[object, ...]
    measures_: tuple[Tails | Landmarks, ...]  # the default's other members
    calibration_: np.ndarray  # the knees, centres and spreads, each per member

    def __init__(
        self,
        detectors: Sequence[Any] | None = None,
        *,
        n_estimators: int = 100,
        max_samples: int | float = 256,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.detectors = detectors
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. The default's fitted forests follow a change of `backend`."""
        super().set_params(**params)
        if getattr(self, "measures_", ()):
            for forest in self._detectors:
                forest.set_params(**{name: getattr(self, name) for name in RUN_TIME_PARAMETERS})
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        parameters.integer("n_estimators", self.n_estimators, 1)
        parameters.choice("backend", self.backend, "cython", "python")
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

    def _fit(self, table: Table) -> None:
        seed = parameters.seed(self.random_state)
        if self.detectors is None:
            rows = self._fit_default(table, seed)
            sample = self._raw_scores(rows)
        else:
            # Neighbour methods leave a row out of its own neighbourhood only while they fit.
            self._raw_training = self._fit_listed(self.detectors, table, seed)
            sample = self._raw_training[:, spread_rows(table.n_rows, _SAMPLE_ROWS)]
        self.calibration_ = np.array([calibration(scores) for scores in sample]).T.copy()
        self._raw_sample, self._cluster_fence = sample, np.inf
        if self.detectors is None:
            for forest, scores in zip(self._detectors, sample, strict=False):
                forest.threshold_ = forest._fence(scores)
            # SCiForest orders ordinary rows poorly, but is seldom wrong at the top of its ranking.
            own = self.calibration_[:, 0]
            own[1:] = own[1] + 1.5 * own[2], own[2] / 2  # z becomes 2z - 3
            self._cluster_fence = self._fence_below_clusters(rows.X, sample)
        else:
            # A score with a ceiling would never be heard above the others.
            tails = np.quantile(self._calibrated(sample), 1 - ALARM_BUDGET, axis=1)
            self.calibration_[2] *= np.where(tails > 0.1, np.minimum(tails / _LISTED_TAIL, 1), 1)

    def _fence_below_clusters(self, X: np.ndarray, sample: np.ndarray) -> float:
        """Under any group of far rows that is too large for the alarm budget; else infinity."""
        if (plain := without_flags(X)) is not None:  # the rarer side of a flag is no such group
            sample = np.minimum(sample, self._raw_scores(Encoded(plain)))
        fence = gap_fence(self._calibrated(sample).max(axis=0))
        threshold = self._detectors[0].threshold_
        if np.mean(sample[0] > threshold) > LARGE_CLUSTER:
            fence = min(fence, float(calibrated(threshold, *self.calibration_[:, 0])))
        return fence

    def _fit_default(self, table: Table, seed: int) -> Encoded:
        """Returns a sample of the rows."""
        t, psi = int(self.n_estimators), subsample_size(self.max_samples, table.n_rows)
        # Fair-Cut's trees favour their own rows, which would shift the calibration.
        few = min(psi, max(8, table.n_rows // 8))
        shared: dict[str, Any] = {name: getattr(self, name) for name in RUN_TIME_PARAMETERS}
        self.detectors_ = forests = (
            SCiForest(t, max_samples=psi, random_state=seed, **shared),
            FairCutForest((t + 1) // 2, max_samples=few, random_state=seed + 1, **shared),
        )
        for forest in forests:
            forest.encoder_ = self.encoder_
            forest._fit(table)
        rows = self.encoder_.encode(table, spread_rows(table.n_rows, _SAMPLE_ROWS))
        bulk = tamed(rows.X)
        ranges = feature_ranges(bulk, self.encoder_)
        units = feature_units(bulk, ranges)
        self.measures_ = (
            Tails.fit(rows.X, units),
            Landmarks.fit(rows.X, units, seed, self.backend),
        )
        if len(units) <= COLUMN_VISITS:  # on wider tables, one distance is all that time allows
            self.measures_ += (RangeLandmarks.fit(rows.X, ranges, seed + 1, self.backend),)
        return rows

    def _fit_listed(self, listed: Sequence[Any], table: Table, seed: int) -> np.ndarray:
        """Returns the raw scores of every row, members x rows."""
        self.measures_ = ()
        self.detectors_ = tuple(
            outside.seeded(clone(one, safe=False), (seed + i) % 2**32)
            for i, one in enumerate(listed)
        )
        scores = []
        for one in self._detectors:
            if isinstance(one, Detector):
                one._check_parameters()
                one._check_size(table)
                one.encoder_ = self.encoder_
                one._fit(table)
                scores.append(one._training_scores(table))
                one.threshold_ = one._threshold(scores[-1])
            else:
                X = self.encoder_.encode(table, slice(None)).X
                scores.append(_usable(outside.fit_score(one, X.copy()), one))
                _member_scores(one, Encoded(X[:1]))  # one that cannot score new rows fails now
        return np.array(scores).clip(-LARGEST, LARGEST)

    def _training_scores(self, table: Table) -> np.ndarray:
        sample = self.__dict__.pop("_raw_sample")
        whole = sample if sample.shape[1] == table.n_rows else None
        if (raw := self.__dict__.pop("_raw_training", whole)) is None:
            return super()._training_scores(table)
        return self._calibrated(raw).max(axis=0)

    def _fence_scores(self, table: Table) -> np.ndarray:
        self.__dict__.pop("_raw_training", None)
        return self._calibrated(self.__dict__.pop("_raw_sample")).max(axis=0)

    def _fence(self, scores: np.ndarray) -> float:
        """The alarm budget's quantile, unless it would hide a large group of far rows."""
        q1, q3, budget = np.quantile(scores, [0.25, 0.75, 1 - ALARM_BUDGET], method="higher")
        if self.detectors is None:
            fence = min(max(budget, q3 + 1.5 * (q3 - q1)), self._cluster_fence)
        else:
            fence = min(budget, q3 + 3 * (q3 - q1)) if q3 > q1 else budget
        return float(fence) + 1e-9  # rounding must not flag a tied row

    @property
    def _detectors(self) -> tuple[Any, ...]:
        return self.detectors_

    def _raw_scores(self, rows: Encoded) -> np.ndarray:
        return np.array(
            [_member_scores(one, rows) for one in self.detectors_]
            + [one.scores(rows.X, self.backend) for one in self.measures_]
        )

    def _calibrated(self, raw: np.ndarray) -> np.ndarray:
        knee, centre, spread = self.calibration_[:, :, None]
        return calibrated(np.minimum(raw, LARGEST), knee, centre, spread)

    def _score(self, rows: Encoded) -> np.ndarray:
        return self._calibrated(self._raw_scores(rows)).max(axis=0)

    @property
    def member_names_(self) -> tuple[str, ...]:
        self._fitted_encoder()
        return tuple(type(one).__name__ for one in self.detectors_ + self.measures_)

    def member_scores(self, X: Any) -> np.ndarray:
        """Rows x members, on the common scale. A row's `anomaly_score` is the highest of them."""
        return self._in_chunks(
            self._align(X), lambda rows: self._calibrated(self._raw_scores(rows)).T
        )

    def explain(self, X: Any) -> np.ndarray:
        """Rows x columns: each column's share of the blame, in training order. Rows sum to 1.

        Each member has a say that grows with its score for the row.
        """
        table = self._align(X)
        self._require_of_members("explain")
        return self._in_chunks(table, self._explain)

    def _explain(self, rows: Encoded) -> np.ndarray:
        z = self._calibrated(self._raw_scores(rows))
        say = np.exp(z - z.max(axis=0))
        shares = [one._explain(rows) for one in self._detectors]
        for measure in self.measures_:
            factors = discounts(rows, self.encoder_, self._detectors[0].max_samples_, ranged=True)
            shares.append(
                blame_shares(measure.blame(rows.X, self.backend), rows.X, factors, self.encoder_)
            )
        return np.einsum("mr,mrc->rc", say / say.sum(axis=0), shares)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one pickle-free file, which `sciforest.load` opens."""
        self._fitted_encoder()
        self._require_of_members("save")
        super().save(path)

    def _require_of_members(self, method: str) -> None:
        for one in self.detectors_:
            if not (isinstance(one, Detector) and hasattr(one, method)):
                raise TypeError(f"this Blend cannot {method}: its {type(one).__name__} cannot")
            if isinstance(one, Blend):
                one._require_of_members(method)

    def _validate(self) -> None:
        super()._validate()
        n_members, encoder = len(self.detectors_ + self.measures_), self.encoder_
        require_array(self.calibration_, np.float64, (3, n_members), "calibration")
        knee, centre, spread = self.calibration_
        require(n_members and min(knee.min(), spread.min()) >= 1 / LARGEST, "calibration")
        require(abs(centre).max() <= LARGEST, "calibration")
        for one in self._detectors:
            require(isinstance(one, Detector) and hasattr(one, "encoder_"), "members")
            require(np.array_equal(one.encoder_.schema.sources, encoder.schema.sources), "members")
            one.encoder_ = encoder  # one in memory, as before saving
        for measure in self.measures_:
            require(len(measure.units) == encoder.n_features, "number of features")


def _member_scores(detector: Any, rows: Encoded) -> np.ndarray:
    if isinstance(detector, Detector):
        return detector._score(rows)
    if not len(rows.X):
        return np.empty(0)
    return _usable(
        outside.anomaly_score(detector, rows.X.copy()), detector
    )  # it may scale in place


def _usable(scores: Any, detector: Any) -> np.ndarray:
    scores = np.asarray(scores, np.float64)
    if np.isnan(scores).any():
        raise ValueError(f"the Blend's {type(detector).__name__} gave a score of NaN")
    return scores.clip(-LARGEST, LARGEST)
