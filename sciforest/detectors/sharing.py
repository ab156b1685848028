"""Fit many detectors to one table without repeating their common work."""

from functools import cached_property
from typing import Any

import numpy as np

from sciforest.core import parameters
from sciforest.core.tables import as_table
from sciforest.detectors.base import PointDetector
from sciforest.detectors.training import SharedTable


class SharedNeighbors:
    """One neighbour search on X, for every neighbour method and every k up to `n_neighbors`.

    The search runs when a detector first needs it. The detectors of this package also share the
    encoding of X, and `KMeansOutlier` and `LDCOF` share clusters when their settings and integer
    seeds agree. Do not change X meanwhile.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest.detectors import KNN, LOF, SharedNeighbors
    >>> X = np.random.default_rng(0).normal(size=(500, 4))
    >>> shared = SharedNeighbors(X, 50)
    >>> scores = [shared.fit_score(method(k)) for method in (KNN, LOF) for k in (5, 50)]
    >>> np.array_equal(scores[2], LOF(5).fit_score(X))
    True
    """

    def __init__(self, X: Any, n_neighbors: int) -> None:
        self.X = X
        self.n_neighbors = parameters.integer("n_neighbors", n_neighbors, 0)

    @cached_property
    def _table(self) -> SharedTable:
        table = as_table(self.X)
        return SharedTable(table.data, table.n_rows, table.n_columns, table.names, self.n_neighbors)

    def fit_score(self, detector: Any) -> np.ndarray:
        """Exactly `detector.fit_score(X)`, which also leaves the detector fitted."""
        return detector.fit_score(self._table if isinstance(detector, PointDetector) else self.X)
