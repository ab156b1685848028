"""What the attention forests share as estimators."""

from dataclasses import replace
from typing import Any, Self

import numpy as np

from sciforest.core import thresholds
from sciforest.core.left_out import calibrate, sample_rows
from sciforest.data.source import Subset, cut
from sciforest.forests.attention_methods import AMIForestMethod
from sciforest.forests.base import PathDetector
from sciforest.forests.tuning import fit_mixtures, targets_from_labels


class AttentionDetector(AMIForestMethod, PathDetector):
    """A detector that scores by attention-weighted path lengths."""

    def attention_weights(self, X: Any) -> np.ndarray:
        """Each row's weight on each tree that it visits. Rows sum to 1.

        The trees of the row's cluster come first, then those of the global forest, if any.
        """
        model = self._trees

        def weights(k: int, X: np.ndarray) -> np.ndarray:
            is_global = k == len(model.centroids)
            share = model.global_weight if is_global else 1 - model.global_weight
            return share * model.forests[k].weights(X, self.engine)

        return self._map(X, lambda X, backend: model.per_tree(X, backend, weights))

    def path_lengths(self, X: Any) -> np.ndarray:
        """Each row's path length h(x) in the same trees as `attention_weights`."""
        model = self._trees

        def lengths(k: int, X: np.ndarray) -> np.ndarray:
            return self.engine.path_lengths(model.forests[k].forest, X)

        return self._map(X, lambda X, backend: model.per_tree(X, backend, lengths))

    def weighted_path_length(self, X: Any) -> np.ndarray:
        """ĥ(x) for each row, in the units of a tree over `max_samples_` rows.

        This is attention's result alone, before any distance filter shortens it.
        """
        return self._map(X, replace(self._trees, squared_radii=np.empty(0)).expected_path_lengths)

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
        source = self.fitted().source(X)
        if (y is None) == (path_lengths is None):
            raise ValueError("give either labels y or target path_lengths")
        given = np.asarray(path_lengths if y is None else y)
        if given.shape != (source.n_rows,) or not source.n_rows:
            raise ValueError(
                f"X has {source.n_rows} rows, but the targets have shape {given.shape}"
            )
        if y is None:
            targets, normal = given.astype(np.float64), np.ones(len(given), bool)
            if not np.isfinite(targets).all():
                raise ValueError("path_lengths must be finite")
        else:
            normal = _normal_rows(given)
            targets = targets_from_labels(normal, self.max_samples_)
        trees = fit_mixtures(self._trees, lambda rows: source.take(rows).X, targets, self.engine)
        model = replace(self.model_, scorer=replace(self._paths, trees=trees))
        scores = model.score(X, self.engine)
        usual = Subset(source, np.flatnonzero(~normal))
        as_new = scores[normal][sample_rows(usual)]
        calibration = calibrate(model.scorer, usual, as_new, self.engine)
        threshold = calibration.threshold()
        if not self.is_automatic:
            rate = float(self.contamination)
            threshold = thresholds.at_rate(cut(scores, rate), len(scores), rate)
        return self.restore(replace(model, threshold=threshold, calibration=calibration))


def _normal_rows(labels: np.ndarray) -> np.ndarray:
    found = set(labels.tolist())
    if found not in ({0, 1}, {-1, 1}):
        raise ValueError(
            "y must hold both normal rows and anomalies, as 0 and 1 or as +1 and -1; "
            f"it holds {sorted(found, key=str)[:5]}"
        )
    return labels == (1 if -1 in found else 0)
