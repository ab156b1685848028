"""Evidence that trees cannot see, as factors that shorten a row's expected path."""

import numpy as np

from sciforest.data.categories import COMMON_SHARE
from sciforest.data.clocks import Clock
from sciforest.data.encoding import Encoded
from sciforest.storage.tags import require, stored

_LAST_RESORT = 1e-9  # a weight that tells only when no other column has any blame


@stored("discounts")
class Discounts:
    psi: int
    ranged: bool  # a value far out of range counts
    uncommon_share: float = COMMON_SHARE
    mildest: float = 1 - 1e-10  # an uncommon category's highest factor, to tell it from the rest

    def check(self) -> None:
        require(2 <= self.psi < 2**31 and 0 < self.mildest <= 1, "discounts")

    def factors(self, rows: Encoded) -> np.ndarray | None:
        """Rows x columns, each in (0, 1]. An ordinary cell has exactly 1; None if all have."""
        encoder, psi, beyond = rows.encoder, self.psi, rows.beyond if self.ranged else None
        if rows.tails is None and rows.gaps is None and beyond is None:
            return None
        factors = np.ones((len(rows.X), len(encoder.gap_share)))
        if rows.tails is not None:
            # A tree whose subsample held nothing this rare has no split for it, though the first
            # such split would isolate the row. Those trees keep 1/ψ of their path: under one edge.
            rare = rows.tails < 40 / psi  # beyond this the factor rounds to 1
            unaware = (1 - rows.tails[rare]) ** psi
            factors[rare] = 1 - unaware * (1 - 1 / psi)
            np.minimum(factors, self.mildest, out=factors, where=rows.tails < self.uncommon_share)
        if rows.gaps is not None:
            # The median in a gap looks as normal as can be, but is no evidence of that.
            factors *= 1 - rows.gaps * (1 - encoder.gap_share) / (len(encoder.gap_share) + 1)
        if beyond is not None:
            # The acceptable range helps only where a node draws the column; none draws a constant.
            factors[beyond] = 1 / psi
        return factors

    def shares(self, blame: np.ndarray, rows: Encoded) -> np.ndarray:
        """Each column's share, from a scorer's blame per feature and the `factors` per column."""
        encoder, factors = rows.encoder, self.factors(rows)
        # Either side of an even split lies far from the node's mean, yet neither is odd.
        if (ordinary := encoder.at_common_end(rows.X)) is not None:
            blame = np.where(ordinary, _LAST_RESORT * blame, blame)
        if encoder.n_features > len(encoder.gap_share):
            starts = encoder.schema.first_features
            blame = np.add.reduceat(blame, starts, axis=1)
            for j, coder in enumerate(encoder.schema.coders):
                if isinstance(coder, Clock):
                    # Every hour lies on the circle's rim. If rows come all day, the medians lie at
                    # its centre, and no hour is odd.
                    lopsided = np.square(encoder.median[starts[j] : starts[j] + 2]).sum()
                    blame[:, j] *= np.clip(lopsided, _LAST_RESORT, 1)
        if factors is None:
            return normalised(blame)
        is_common = (factors > self.mildest) & (np.array(encoder.schema.kinds) == "category")
        shares = normalised(np.where(is_common, _LAST_RESORT * blame, blame))
        # The trees answer for the part of the path that the discounts leave.
        kept = factors.prod(axis=1, keepdims=True)
        return kept * shares + (1 - kept) * normalised(-np.log(factors))


def normalised(weights: np.ndarray) -> np.ndarray:
    """Scale each row, in place, to sum to 1."""
    totals = weights.sum(axis=1, keepdims=True)
    if not totals.all():  # nothing stands out, so no column does
        weights[totals[:, 0] == 0] = 1
        totals[totals == 0] = weights.shape[1]
    return np.divide(weights, totals, out=weights)
