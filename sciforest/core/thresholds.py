"""Every rule by which a threshold is set."""

import warnings
from dataclasses import dataclass

import numpy as np

from sciforest.reference.tree import anomaly_score, c

ALARM_BUDGET = 0.025
LARGE_CLUSTER = 0.05  # SCiForest's own fence flags more than this only when it finds one
_GAP = 1.5  # in spreads
_FEWEST_ABOVE = 20


def at_rate(found: tuple[float, int, int], n_rows: int, rate: float) -> float:
    """The threshold of a `cut`, with a warning if ties leave far fewer rows flagged than asked."""
    threshold, flagged, tied = found
    if flagged + 1 < 0.75 * rate * n_rows:
        warnings.warn(
            f"{tied} rows tie at the threshold and are not "
            f"flagged, so {flagged / n_rows:.2%} of the rows are flagged, not {rate:.2%}",
            stacklevel=4,
        )
    return threshold


@dataclass(frozen=True)
class Fence:
    """Two fences on the expected path length, and an alarm budget that chooses between them.

    The inner fence lies 1.5 times as far below the median as the lower quartile does. It holds
    while it flags no more than the budget. Otherwise the threshold retreats to the budget's
    quantile, but never past the outer fence, so a large far cluster is still flagged whole.
    """

    outer: float  # as a share of the median path
    budget: float
    # Trees treat their own rows differently from new ones. This is added to the budget in
    # proportion to the share of training rows that each tree has seen.
    own_rows: float

    def threshold(self, scores: np.ndarray, psi: int) -> float:
        """The score above which a row is flagged, from a sample of training scores."""
        lengths = np.sort(-c(psi) * np.log2(np.maximum(scores, np.finfo(float).tiny)))
        budget = self.budget + self.own_rows * min(1, psi / len(lengths))
        at_budget, quartile, median = (
            lengths[int(share * len(lengths))] for share in (budget, 0.25, 0.5)
        )
        inner = median - 1.5 * (median - quartile)
        fence = max(self.outer * median, min(inner, at_budget))
        # Rows that tie with the fence must not pass it through this round trip's rounding.
        return float(anomaly_score(fence * (1 - 1e-9), psi))


# Trees that peel rows off one by one give paths of very different lengths; balanced ones do not.
CHAIN_FENCE = Fence(outer=0.15, budget=0.033, own_rows=0.01)
BALANCED_FENCE = Fence(outer=0.55, budget=0.033, own_rows=0.0)


def gap_fence(scores: np.ndarray) -> float:
    """The middle of the widest clear gap that the budget would pass over, or infinity."""
    scores, n = np.sort(scores), len(scores)
    strays = max(2, n // 400)  # rows that may lie within a gap
    upper = scores[int(0.75 * n) : n - max(_FEWEST_ABOVE, int(ALARM_BUDGET * n)) + strays]
    widths = upper[strays:] - upper[:-strays]
    if not len(widths) or widths.max() < _GAP:
        return np.inf
    return float(upper[widths.argmax()] + widths.max() / 2)


def blend_fence(scores: np.ndarray, below_clusters: float | None) -> float:
    """The alarm budget's quantile, unless it would hide a large group of far rows."""
    q1, q3, budget = np.quantile(scores, [0.25, 0.75, 1 - ALARM_BUDGET], method="higher")
    if below_clusters is not None:
        fence = min(max(budget, q3 + 1.5 * (q3 - q1)), below_clusters)
    else:
        fence = min(budget, q3 + 3 * (q3 - q1)) if q3 > q1 else budget
    return float(fence) + 1e-9  # rounding must not flag a tied row


def point_fences(scores: np.ndarray, n_features: int) -> tuple[float, float]:
    """Tukey's fence, and the one that keeps to the alarm budget but stops at a far group."""
    scores = np.sort(scores)
    q1, q3, budget = scores[[int(p * len(scores)) for p in (0.25, 0.75, 1 - ALARM_BUDGET)]]
    if q3 - q1 > 1e-9 * (budget - q1):
        # With few features, clean rows' scores have a long tail: follow it to its first gap.
        near, far = q3 + (q3 - q1) * np.array([10, max(10, 40 / n_features**2)])
        tail = np.concatenate([[near], scores[(near < scores) & (scores < far)], [far, np.inf]])
        budget = min(budget, tail[np.argmax(np.diff(tail) > 0.5 * (tail[:-1] - q1))])
    tukey = q3 + 1.5 * (q3 - q1)
    # Rounding must not carry a tied row past either.
    return float(tukey + 1e-9 * abs(tukey)), float(budget + 1e-9 * abs(budget))
