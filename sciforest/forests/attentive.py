"""What the attention forests share as estimators."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np

from sciforest.core import parameters
from sciforest.core.tables import Table
from sciforest.forests.attention import AttendedForest
from sciforest.forests.base import PathDetector
from sciforest.forests.clustered import ClusteredForest
from sciforest.forests.fence import BALANCED_FENCE, CHAIN_FENCE, Fence
from sciforest.forests.growing import Recipe
from sciforest.forests.mixture import fit_mixtures, targets_from_labels

# Once a few trees carry the weight, training rows score lower than new ones by a wider margin.
_TUNED_BUDGET = 0.025


class AttentiveDetector(PathDetector):
    """A detector that scores by attention-weighted path lengths."""

    acceptable_range: bool
    keys: str
    trees: str
    forest_: ClusteredForest

    @abstractmethod
    def _grow(self, table: Table) -> ClusteredForest: ...

    def _check_parameters(self) -> None:
        super()._check_parameters()
        parameters.flag("acceptable_range", self.acceptable_range)
        parameters.choice("trees", self.trees, "iforest", "sciforest")
        parameters.choice("keys", self.keys, "tree", "leaf")

    def _fit(self, table: Table) -> None:
        if self.trees == "iforest":
            self.encoder_.refuse_overflowing_range(table, type(self).__name__)
        self.forest_ = self._grow(table)

    def _grow_one(
        self,
        table: Table,
        rows: np.ndarray | None,
        psi: int,
        scales: tuple[np.ndarray, np.ndarray],
        seed: int,
    ) -> AttendedForest:
        """A forest on some of the table's rows, or on all."""
        t, ranged = int(self.n_estimators), bool(self.acceptable_range)
        oblique = self.trees == "sciforest"
        return AttendedForest.grow(
            Recipe(t, psi, ranged, q=2, tau=10) if oblique else Recipe(t, psi, ranged),
            lambda drawn: self.encoder_.encode(table, drawn if rows is None else rows[drawn]).X,
            table.n_rows if rows is None else len(rows),
            scales,
            self.keys == "leaf",
            seed,
            self.backend,
            self.n_jobs,
        )

    @property
    def _fence_rule(self) -> Fence:
        return CHAIN_FENCE if self.trees == "sciforest" else BALANCED_FENCE

    def attention_weights(self, X: Any) -> np.ndarray:
        """Each row's weight on each tree that it visits. Rows sum to 1.

        The trees of the row's cluster come first, then those of the global forest, if any.
        """
        table, model, backend = self._align(X), self.forest_, self.backend

        def weights(k: int, X: np.ndarray) -> np.ndarray:
            is_global = k == len(model.centroids)
            share = model.global_weight if is_global else 1 - model.global_weight
            return share * model.forests[k].weights(X, backend)

        return self._in_chunks(table, lambda rows: model.per_tree(rows.X, backend, weights))

    def path_lengths(self, X: Any) -> np.ndarray:
        """Each row's path length h(x) in the same trees as `attention_weights`."""
        table, model, backend = self._align(X), self.forest_, self.backend

        def lengths(k: int, X: np.ndarray) -> np.ndarray:
            return model.forests[k].forest.path_lengths(X, backend)

        return self._in_chunks(table, lambda rows: model.per_tree(rows.X, backend, lengths))

    def weighted_path_length(self, X: Any) -> np.ndarray:
        """ĥ(x) for each row, in the units of a tree over `max_samples_` rows.

        This is attention's result alone, before any distance filter shortens it.
        """
        table, model = self._align(X), replace(self.forest_, squared_radii=np.empty(0))
        return self._in_chunks(
            table, lambda rows: model.expected_path_lengths(rows.X, self.backend)
        )

    def fit_attention(self, X: Any, y: Any = None, *, path_lengths: Any = None) -> Self:
        """Choose each forest's ε and fixed tree weights to minimise the paper's Eq. 11.

        The trees stay as they are. The threshold is set again, from X, or with labels from its
        normal rows, since the scores move.

        Parameters
        ----------
        X : array or frame
        y : array, optional
            1 for each anomaly and 0 for each normal row, or -1 and +1 as `predict` returns.
        path_lengths : array, optional
            In place of labels, each row's target for `weighted_path_length`.
        """
        table = self._align(X)
        if (y is None) == (path_lengths is None):
            raise ValueError("give either labels y or target path_lengths")
        given = np.asarray(path_lengths if y is None else y)
        if given.shape != (table.n_rows,) or not table.n_rows:
            raise ValueError(f"X has {table.n_rows} rows, but the targets have shape {given.shape}")
        if y is None:
            targets, normal = given.astype(np.float64), np.ones(len(given), bool)
            if not np.isfinite(targets).all():
                raise ValueError("path_lengths must be finite")
        else:
            normal = _normal_rows(given)
            targets = targets_from_labels(normal, self.forest_.psi)
        self.forest_ = fit_mixtures(
            self.forest_, lambda rows: self.encoder_.encode(table, rows).X, targets, self.backend
        )
        scores = self._in_chunks(table, self._score)
        if self._automatic:
            fence = replace(self._fence_rule, budget=_TUNED_BUDGET)
            self.threshold_ = fence.threshold(scores[normal], self.forest_.psi)
        else:
            self.threshold_ = self._threshold(scores)
        return self


def _normal_rows(labels: np.ndarray) -> np.ndarray:
    found = set(labels.tolist())
    if found not in ({0, 1}, {-1, 1}):
        raise ValueError(
            "y must hold both normal rows and anomalies, as 0 and 1 or as +1 and -1; "
            f"it holds {sorted(found, key=str)[:5]}"
        )
    return labels == (1 if -1 in found else 0)
