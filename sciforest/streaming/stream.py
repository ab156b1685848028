"""Algorithm X of the AM_C_IForest paper, as an estimator that keeps up with a stream."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from sciforest.core.detector import OutlierEstimator, as_estimator
from sciforest.core.findings import findings
from sciforest.data.frames import as_table
from sciforest.forests.attention_methods import PUBLISHED
from sciforest.streaming.algorithm import Stream
from sciforest.streaming.state import Refresh

__all__ = ["Refresh", "StreamingAMCIForest"]


class StreamingAMCIForest(Stream, OutlierEstimator):
    """An `AMCIForest` that is rebuilt from a sliding window as rows arrive.

    It judges each row by its values alone, so it misses anomalies that lie in the order of
    ordinary values. A column that only ever grows makes it less sensitive in the others.

    Parameters
    ----------
    window_size : int
        The latest rows that are learned from, W.
    refresh_interval : int or None
        Rows between refreshes, R. None is one window; fewer follow a change sooner, and cost more.
    stride : int
        The paper's r: refreshes happen only at multiples of it after the first full window.
    warm_up : int or None
        Rows that score NaN before the first model is fitted. It is refitted each time their number
        doubles, until the window is full. Published: None, which waits for a full window.
    history : float
        The largest share of the training rows that comes from before the window. Published: 0.
    hold_back_bursts : bool
        Do not learn from a stretch of alarms until it has lasted over half a window.
        Published: False.
    changing_columns : bool
        Let named columns come and go: an absent one is a gap, and a new one counts from the next
        refresh. Otherwise any change is an error.
    contamination : "auto" or float
        As for other detectors, but of the rows learned, and set again at each refresh.

    The other parameters are those of `AMCIForest`.

    Attributes
    ----------
    model_ : AMCIForest or None
        What scores the next row; None during warm-up.
    threshold_ : float
        The current alarm threshold; NaN during warm-up.
    refreshes_ : tuple of Refresh
        The latest thousand.
    n_rows_seen_, rows_until_refresh_ : int
    bookmark_ : str
        Free text that is saved with the stream, such as a position in its source.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest import StreamingAMCIForest
    >>> rows = np.random.default_rng(0).normal(size=(3000, 3))
    >>> rows[2500] = 8
    >>> int(np.nanargmax(StreamingAMCIForest(random_state=0).process(rows)))
    2500
    """

    unready = NotFittedError

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's Algorithm X, except that each row is scored once, before it is learned."""
        stream = cls(
            100, max_clusters=10, warm_up=None, history=0.0, hold_back_bursts=False, **PUBLISHED
        )
        return stream.set_params(**settings)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh, learn from X as a stream, and end with a refresh, even within warm-up."""
        table = as_table(X)
        self.check_size(table.n_rows, table.n_columns)
        fresh = type(self)(**self.get_params()).partial_fit(table)
        if not fresh.refreshes_ or fresh.refreshes_[-1].row < table.n_rows:
            fresh.refresh()
        self.state_ = fresh.state_
        return self

    def fit_score(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, then score X with the final model. `process` scores each row in its own time."""
        return self.fit(X).anomaly_score(X)

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an anomaly, +1 for a normal row, and 0 during warm-up. Nothing is learned."""
        scores = self.anomaly_score(X)
        return np.where(scores > self.threshold_, -1, ~np.isnan(scores))

    def findings(self, X: Any) -> Any:
        """As for other detectors, by the current model and without learning from the rows."""
        state = self.started()
        if state.model is None:
            raise NotFittedError("the stream is still warming up")
        columns = state.memory.columns
        table = columns.select(self.checked(X), state.learned_columns)
        table.names = columns.names and tuple(columns.names[j] for j in state.learned_columns)
        return findings(state.model, X, self.engine, table)

    def p_value(self, X: Any) -> np.ndarray:
        """The current model's p-values, without learning from the rows. NaN during warm-up."""
        scores, model = self.anomaly_score(X), self.started().model
        return model.p_value(scores) if model else scores

    @property
    def model_(self) -> Any:
        forest = as_estimator(self.started().model, backend=self.backend, n_jobs=self.n_jobs)
        if forest:
            forest.on_change = partial(setattr, self.state_, "model")
        return forest

    @property
    def refreshes_(self) -> tuple[Refresh, ...]:
        return self.started().refreshes

    @property
    def bookmark_(self) -> str:
        return self.started().bookmark

    @bookmark_.setter
    def bookmark_(self, text: str) -> None:
        self.started().bookmark = text
