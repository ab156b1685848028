"""Score training rows as if they were new, and calibrate on them."""

from collections.abc import Callable

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Scorer
from sciforest.core.thresholds import FALSE_ALARM_RATE, Calibration, far_rows
from sciforest.data.encoding import Encoded
from sciforest.data.source import Source, Subset
from sciforest.data.table import spread_rows

SAMPLE_ROWS = 2048
_FEWEST_ROWS = 6  # with fewer, none can be spared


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


def calibrate(scorer: Scorer, sample: Encoded, as_new: np.ndarray, backend: Backend) -> Calibration:
    """From the sample's left-out scores, but for any far cluster."""
    as_new = as_new.copy()
    # A row that has copies is not new without itself, and must tie with the copies yet to come.
    fingerprints = sample.X @ np.cos(np.arange(1, sample.X.shape[1] + 1))
    _, first, kinds, counts = np.unique(fingerprints, True, True, True)
    if (repeated := counts > 1).any() and not scorer.holds_rows:
        own = np.full(len(first), -np.inf)
        own[repeated] = scorer.score(sample.rows(first[repeated]), backend)
        np.maximum(as_new, own[kinds], out=as_new)

    return Calibration.fit(as_new[~far_rows(sample.X, sample.encoder.is_measured)]).thinned()


def automatic_threshold(
    scorer: Scorer, source: Source, calibration: Calibration, backend: Backend
) -> float:
    """At the false-alarm rate. SCiForest peels a small table's own rows off sooner than new ones,
    so those may raise it."""
    threshold = calibration.threshold()
    if source.n_rows > SAMPLE_ROWS or not scorer.slights_own_rows:
        return threshold
    sample = source.sample(SAMPLE_ROWS)
    own = scorer.score(sample, backend)[~far_rows(sample.X, sample.encoder.is_measured)]
    return max(threshold, float(np.quantile(own, 1 - 1.5 * FALSE_ALARM_RATE)))
