"""Evidence that trees cannot see, as factors that shorten a row's expected path."""

import numpy as np

from sciforest.core.encoding import Encoded, Encoder


def discounts(rows: Encoded, encoder: Encoder, psi: int) -> np.ndarray:
    """Rows x columns, each in (0, 1]. An ordinary cell has exactly 1."""
    factors = np.ones((len(rows.X), len(encoder.gap_share)))
    if rows.tails is not None:
        # A tree whose subsample held nothing this rare has no split for it, though the first
        # such split would isolate the row. Those trees keep 1/ψ of their path: under one edge.
        rare = rows.tails < 40 / psi  # beyond this the factor rounds to 1
        unaware = (1 - rows.tails[rare]) ** psi
        factors[rare] = 1 - unaware * (1 - 1 / psi)
    if rows.gaps is not None:
        # The median in a gap looks as normal as can be, but is no evidence of that.
        factors *= 1 - rows.gaps * (1 - encoder.gap_share) / (len(encoder.gap_share) + 1)
    return factors
