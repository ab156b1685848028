"""The automatic threshold of a forest."""

from dataclasses import dataclass

import numpy as np

from sciforest.reference.tree import anomaly_score, c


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
