"""Notice when a neighbour method is given the rows that it was fitted to."""

from collections import Counter
from typing import Any

import numpy as np

from sciforest.core.model import Model
from sciforest.data.table import ALL, Table

_MOST_COPIES = 20  # among this many, one more changes no score


class OwnRows:
    """Looks for the training rows with the fewest copies, which other data seldom repeats."""

    def __init__(self, model: Model) -> None:
        self._model, self._n_rows = model, 0
        self._unseen: set[bytes] = set()
        scorers: list[Any] = [model.scorer]
        for scorer in scorers:
            scorers += [member.scorer for member in getattr(scorer, "members", ())]
            kept: Any = getattr(scorer, "measure", scorer)
            if hasattr(kept, "index") and hasattr(scorer, "scaling"):
                keys = _keys(kept.index.points)
                copies = Counter(keys) | Counter(
                    dict(zip(keys, getattr(kept, "copies", ()), strict=False))
                )
                fewest = min(_MOST_COPIES, *copies.values())
                self._unseen = {key for key, n in copies.items() if n == fewest}
                self._scaling, self._n_fitted = scorer.scaling, copies.total()
        self._n_sought = len(self._unseen)

    def add(self, X: Table) -> None:
        if self._n_sought:
            points = self._scaling.apply(self._model.source(X).take(ALL).X)
            self._unseen.difference_update(_keys(points))
            self._n_rows += len(points)

    def warning(self) -> str | None:
        """If the table holds nearly all the training rows, or little else."""
        found = self._n_sought - len(self._unseen)
        if not found or found < 0.8 * self._n_sought * min(1, self._n_rows / self._n_fitted):
            return None
        settings = self._model.settings
        option = "--novelty" if settings.values.get("novelty") else f"--method {settings.method}"
        return (
            f"This file holds rows that {self._model.title} was fitted to. Each finds itself as "
            "its nearest neighbour, and looks more normal than it is. To judge these rows, score "
            f"the file with {option} and without --model"
        )


def _keys(points: np.ndarray) -> list[bytes]:
    return np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}").ravel().tolist()
