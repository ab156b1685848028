"""Score training rows as if they were new, and calibrate on them."""

from collections.abc import Callable

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Scorer
from sciforest.core.thresholds import Calibration, ordinary
from sciforest.data.encoding import Encoded
from sciforest.data.source import Source, Subset
from sciforest.data.table import spread_rows

SAMPLE_ROWS = 2048
_FEWEST_ROWS = 6  # with fewer, none can be spared
_FEW_LEVELS = 10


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


def calibrated(
    scorer: Scorer, sample: Encoded, as_new: np.ndarray, backend: Backend
) -> Calibration:
    """From the sample's left-out scores, but for any far cluster."""
    as_new = as_new.copy()
    # A row that has copies is not new without itself, and must tie with the copies yet to come.
    fingerprints = sample.X @ np.cos(np.arange(1, sample.X.shape[1] + 1))
    _, first, kinds, counts = np.unique(fingerprints, True, True, True)
    if (repeated := counts > 1).any():
        own = np.full(len(first), -np.inf)
        own[repeated] = scorer.score(sample.rows(first[repeated]), backend)
        np.maximum(as_new, own[kinds], out=as_new)

    def rescore(far: np.ndarray) -> np.ndarray:
        rows, scores = sample.rows(far), as_new[far]
        plain = Encoded(
            np.where(_is_level(sample), np.median(sample.X, axis=0), rows.X), rows.encoder
        )
        changed = (plain.X != rows.X).any(axis=1) | rows.has_remarks
        scores[changed] = scorer.score(plain.rows(changed), backend)
        return scores

    return Calibration.fit(as_new[ordinary(as_new, rescore)]).thinned()


def _is_level(sample: Encoded) -> np.ndarray:
    """Which features are flags, ratings or categories, or hold one value in most rows."""
    columns, n = np.sort(sample.X, axis=0), len(sample.X)
    few = np.count_nonzero(np.diff(columns, axis=0), axis=0) < min(_FEW_LEVELS, n // 4)
    return few | (2 * np.sum(columns == columns[n // 2], axis=0) > n) | ~sample.encoder.is_measured
