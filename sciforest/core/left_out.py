"""Score training rows as if they were new, and calibrate on them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Scorer
from sciforest.core.thresholds import FALSE_ALARM_RATE, Calibration, far_rows
from sciforest.data.encoding import Encoded
from sciforest.data.source import Source, Subset
from sciforest.data.table import spread_rows

SAMPLE_ROWS = 2048
_FEWEST_ROWS = 6  # with fewer, none can be spared
# The sample's scores as new rows, or how to get them later from a source that has just the sample.
LeftOut = np.ndarray | Callable[[Source], np.ndarray]


def sample_rows(source: Source) -> np.ndarray:
    """The numbers of the rows that calibrate."""
    rows = spread_rows(source.n_rows, SAMPLE_ROWS)
    return np.arange(source.n_rows) if isinstance(rows, slice) else rows


def sample_as_new(source: Source) -> Encoded:
    return source.sample_as_new(SAMPLE_ROWS)


def by_refitting(source: Source, score: Callable[[Source, Encoded], np.ndarray]) -> np.ndarray:
    """Hold the sample back, in up to four parts. `score` fits to the rest and scores a part."""
    rows, sample = sample_rows(source), sample_as_new(source)
    if source.n_rows < _FEWEST_ROWS:
        return score(source, sample)
    n_parts = min(4, -(-4 * len(rows) // source.n_rows))
    parts = np.array_split(order := np.random.default_rng(0).permutation(len(rows)), n_parts)
    scores = [score(Subset(source, np.sort(rows[part])), sample.rows(part)) for part in parts]
    return np.concatenate(scores, axis=-1)[..., np.argsort(order)]


def ordinary_rows(source: Source, sample: Encoded) -> np.ndarray:
    """Which of the source's sample lie in no far cluster. A blend's members all ask."""
    return source.once("ordinary", lambda: ~far_rows(sample.X, sample.encoder.is_measured))


def calibrate(scorer: Scorer, source: Source, as_new: np.ndarray, backend: Backend) -> Calibration:
    """From the sample's left-out scores, but for any far cluster."""
    sample, as_new = source.sample(SAMPLE_ROWS), as_new.copy()
    # A row that has copies is not new without itself, and must tie with the copies yet to come.
    fingerprints = sample.X @ np.cos(np.arange(1, sample.X.shape[1] + 1))
    if not (scorer.holds_rows or np.diff(np.sort(fingerprints)).all()):
        _, first, kinds, counts = np.unique(fingerprints, True, True, True)
        own, repeated = np.full(len(first), -np.inf), counts > 1
        own[repeated] = scorer.score(sample.rows(first[repeated]), backend)
        np.maximum(as_new, own[kinds], out=as_new)

    return Calibration.fit(as_new[ordinary_rows(source, sample)]).thinned()


@dataclass
class Calibrator:
    """Finds a scorer's calibration and threshold, when they are first asked for."""

    scorer: Scorer
    source: Source  # the training rows, or only their sample
    n_rows: int  # in training
    left_out: LeftOut
    backend: Backend
    threshold: float | None = None  # if it is settled otherwise

    @cached_property
    def as_new(self) -> np.ndarray:
        return self.left_out(self.source) if callable(self.left_out) else self.left_out

    def __call__(self) -> tuple[float, Calibration]:
        scorer, threshold = self.scorer, self.threshold
        with scorer.limited_threads():
            calibration = calibrate(scorer, self.source, self.as_new, self.backend)
            if threshold is None:
                threshold = max(scorer.threshold(calibration), self._own_threshold())
        return threshold, calibration

    def _own_threshold(self) -> float:
        """SCiForest peels a small table's own rows off sooner than new ones."""
        if self.n_rows > SAMPLE_ROWS or not self.scorer.slights_own_rows:
            return -np.inf
        sample = self.source.sample(SAMPLE_ROWS)
        own = self.scorer.score(sample, self.backend)[ordinary_rows(self.source, sample)]
        return float(np.quantile(own, 1 - 1.5 * FALSE_ALARM_RATE))
