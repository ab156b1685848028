"""The exact threshold for a share of the rows, from scores that stay on the workers."""

from collections.abc import Sequence
from typing import NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed

from sciforest.dask.partitions import merged, shared

_PROBES = 2048


class _Tally(NamedTuple):
    """How the scores lie around each probe."""

    at_most: np.ndarray  # how many do not exceed it
    below: np.ndarray  # the highest of those
    above: np.ndarray  # the lowest of the others


def cut(scores: Sequence[Delayed], n_rows: int, rate: float) -> tuple[float, int, int]:
    """As `sciforest.data.source.cut`, to the last digit."""
    ascending = dask.persist(*map(dask.delayed(np.sort), scores))
    rank, fraction = divmod((n_rows - 1) * (1 - rate), 1)
    neighbours = _at_ranks(ascending, np.minimum([rank, rank + 1], n_rows - 1))
    threshold = float(np.quantile(neighbours, fraction))
    probes = np.array([np.nextafter(threshold, -np.inf), threshold])
    lower, unflagged = _tally(ascending, probes).at_most.tolist()
    return threshold, n_rows - unflagged, unflagged - lower


def _at_ranks(ascending: Sequence[Delayed], ranks: np.ndarray) -> np.ndarray:
    """Each round narrows the range that holds a rank by a factor of `_PROBES` or more."""
    inner = np.empty(0)
    while True:
        probes = np.unique(np.append(inner, [-np.inf, np.inf]))
        tally = _tally(ascending, probes)
        past = tally.at_most.searchsorted(ranks, "right")
        low, high = tally.above[past - 1], tally.below[past]
        if (low == high).all():
            return low
        inner = np.linspace(low, high, _PROBES)


def _tally(ascending: Sequence[Delayed], probes: np.ndarray) -> _Tally:
    sent = shared(probes)
    return merged([dask.delayed(_tally_one)(some, sent) for some in ascending], _merge).compute()


def _tally_one(ascending: np.ndarray, probes: np.ndarray) -> _Tally:
    at_most = ascending.searchsorted(probes, "right")
    padded = np.concatenate([[-np.inf], ascending, [np.inf]])
    return _Tally(at_most, padded[at_most], padded[at_most + 1])


def _merge(*tallies: _Tally) -> _Tally:
    at_most, below, above = zip(*tallies, strict=True)
    return _Tally(np.sum(at_most, axis=0), np.max(below, axis=0), np.min(above, axis=0))
