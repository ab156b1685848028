"""The scorer of every forest."""

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Scorer
from sciforest.data.encoding import Encoded
from sciforest.forests.clustered import ClusteredForest
from sciforest.forests.discounts import Discounts
from sciforest.forests.forest import Forest
from sciforest.reference.tree import anomaly_score
from sciforest.storage.tags import stored


@stored("paths")
class Paths(Scorer):
    """The paper's score of a row's expected path length, less what the trees cannot see."""

    trees: Forest | ClusteredForest
    discounts: Discounts

    @property
    def n_features(self) -> int:
        return self.trees.n_columns

    @property
    def slights_own_rows(self) -> bool:
        first = self.trees if isinstance(self.trees, Forest) else self.trees.forests[0].forest
        return first.weights.shape[1] > 1

    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return self.from_lengths(self.trees.expected_path_lengths(rows.X, backend), rows)

    def from_lengths(self, lengths: np.ndarray, rows: Encoded) -> np.ndarray:
        if (factors := self.discounts.factors(rows)) is not None:
            lengths *= factors.prod(axis=1)
        return anomaly_score(lengths, self.trees.psi)

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        return self.discounts.shares(self.trees.blame(rows.X, backend), rows)
