"""Suit a new model's threshold to the stream that it is about to score."""

import numpy as np

from sciforest.core.thresholds import Calibration
from sciforest.forests.methods import ForestMethod
from sciforest.streaming.bursts import far_fence

_FENCE_RATE = 0.03  # a burst is told by how far its share of rows past the fence exceeds this
WANDERING_REFRESHES = 3  # one shift, even a gradual one, surprises fewer models in a row
_WANDERING = 0.8  # new rows' paths are shorter than this share of the learned rows'
_FEWEST_SCORES = 128


def hindsight_of(scores: np.ndarray) -> float:
    """The threshold that these scores, given before learning, called for; NaN if they are few."""
    return Calibration.fit(scores).threshold() if len(scores) >= _FEWEST_SCORES else np.nan


def raised_threshold(
    forest: ForestMethod,
    calibration: Calibration,
    learned: np.ndarray,
    recent: np.ndarray,
    hindsights: list[float],
) -> tuple[float, float]:
    """The threshold raised as far as the scores call for, and the fence by which to judge bursts.

    `recent` are the scores of the window's rows among those `learned`: a new mode is commoner
    there than in the history. `hindsights` are those of the latest intervals: where columns keep
    wandering, new rows always score above the rows learned from. The fence does not depend on
    `contamination`, so neither does what is learned, and a stricter rate never adds alarms.
    """
    both = calibration, Calibration.fit(recent if len(recent) else learned)
    fence = max(one.threshold(_FENCE_RATE) for one in both)
    automatic = max(fence, both[1].threshold())
    wandering = np.fmax(np.minimum(np.fmin.reduce(hindsights), far_fence(automatic)), automatic)
    threshold = automatic
    if not forest.is_automatic:
        samples = learned, recent if len(recent) >= _FEWEST_SCORES else learned
        threshold = max(np.quantile(some, 1 - float(forest.contamination)) for some in samples)
    # A burst cannot be told from wandering, so then nothing is held back.
    is_wandering = wandering > automatic**_WANDERING
    return float(threshold + (wandering - automatic)), 1.0 if is_wandering else fence
