"""Fit many detectors to one table without repeating their common work."""

from functools import cached_property
from typing import Any

import numpy as np

from sciforest.core import parameters
from sciforest.core.detector import Detector
from sciforest.data.frames import as_table
from sciforest.data.source import LocalSource
from sciforest.data.table import Table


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
    def source(self) -> LocalSource:
        return LocalSource.fit(self._table, self.n_neighbors)

    @cached_property
    def _table(self) -> Table:
        return as_table(self.X)

    def fit_score(self, detector: Any) -> np.ndarray:
        """Exactly `detector.fit_score(X)`, which also leaves the detector fitted."""
        if not isinstance(detector, Detector):
            return detector.fit_score(self.X)
        detector.check_size(self._table.n_rows, self._table.n_columns)
        return detector.fit_score(self.source)
