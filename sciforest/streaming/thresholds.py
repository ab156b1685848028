"""Suit a new model's threshold to the stream that it is about to score."""

import numpy as np

from sciforest.core.thresholds import Calibration
from sciforest.forests.methods import ForestMethod
from sciforest.streaming.bursts import far_fence

STREAM_RATE = 0.03  # of false alarms; a burst is told by how far it exceeds this
WANDERING_REFRESHES = 3  # one shift, even a gradual one, surprises fewer models in a row
_WANDERING = 0.9  # new rows' paths are shorter than this share of the learned rows'
_FEWEST_SCORES = 128


def _automatic(scores: np.ndarray) -> float:
    return Calibration.fit(scores).threshold(STREAM_RATE)


def threshold_for(forest: ForestMethod, scores: np.ndarray, fewest: int = _FEWEST_SCORES) -> float:
    """Where the model's rule would cut these scores, or NaN if they are too few."""
    if len(scores) < fewest:
        return np.nan
    if forest.is_automatic:
        return _automatic(scores)
    return float(np.quantile(scores, 1 - float(forest.contamination)))


def raised_threshold(
    forest: ForestMethod,
    automatic: float,
    learned: np.ndarray,
    recent: np.ndarray,
    hindsights: list[float],
) -> tuple[float, float]:
    """The threshold raised as far as the scores call for, and the fence by which to judge bursts.

    `recent` are the scores of the window's rows among those `learned`: a new mode is commoner
    there than in the history. `hindsights` are the thresholds that the latest intervals called
    for: where columns keep wandering, new rows always score above the rows learned from.
    """
    fence = max(automatic, _automatic(recent) if len(recent) else 0)
    in_sample = fence
    if not forest.is_automatic:
        in_sample = np.fmax(threshold_for(forest, learned, 0), threshold_for(forest, recent))
    wandering = np.minimum(np.fmin.reduce(hindsights), far_fence(in_sample))
    # A burst cannot be told from wandering, so then nothing is held back.
    return float(np.fmax(in_sample, wandering)), 1.0 if wandering > in_sample**_WANDERING else fence
