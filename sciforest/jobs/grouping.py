"""Sort flagged rows into groups by their leading reason, and say what sets a group apart."""

import numpy as np

from sciforest.core.reasons import Reasons
from sciforest.core.usual import Way
from sciforest.report.findings import Trait


def join_kinds(kinds: list[int], samples: list[np.ndarray]) -> list[int]:
    """A group number, from 1, for each of `Reasons.kinds`, given the `ways` of some of its rows.

    Which of two unusual cells leads is often chance, so a kind joins an earlier one if most rows
    of each have the other's reason too. Kinds past the last sample stand alone.
    """

    def shows(sample: int, kind: int) -> bool:
        column, way = divmod(kinds[kind], len(Way))
        return bool(way and np.mean(samples[sample][:, column] == way) > 0.75)

    founders: list[int] = []
    numbers = []
    for k in range(len(kinds)):
        earlier = enumerate(founders if k < len(samples) else [], 1)
        number = next((n for n, first in earlier if shows(k, first) and shows(first, k)), None)
        founders += [k] * (number is None)
        numbers.append(number or len(founders))
    return numbers


def traits(reasons: Reasons, least: float, at_most: int) -> list[Trait]:
    """Columns in which over `least` of the rows are unusual in one way, the most blamed first."""
    shares = np.array([(reasons.ways == w).mean(axis=0) * bool(w) for w in Way])
    leading = reasons.leading
    blamed = np.bincount(leading[leading >= 0], minlength=shares.shape[1]) / len(leading)
    order = np.lexsort([-np.median(reasons.oddness, axis=0), -blamed.round(1)])
    return [
        Trait(
            reasons.names[j],
            (way := Way(int(shares[:, j].argmax()))).name.lower(),
            reasons.typical(j, way),
            reasons.usual[j].usual,
            float(shares[:, j].max()),
        )
        for j in order[shares.max(axis=0)[order] > least][:at_most].tolist()
    ]
