"""Algorithm X of the AM_C_IForest paper, as an estimator that keeps up with a stream."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError

from sciforest.core import model_file, parameters
from sciforest.core.detector import Scorer
from sciforest.core.encoding import refuse_infinite_cells
from sciforest.core.storage import require, require_array, storable
from sciforest.core.tables import Table, as_table, spread_rows
from sciforest.forests.amciforest import PUBLISHED, AMCIForest
from sciforest.reference.am_c_iforest import child_seed
from sciforest.streaming.bursts import find_bursts, grade
from sciforest.streaming.columns import Columns
from sciforest.streaming.memory import Memory, sample_of_past
from sciforest.streaming.thresholds import WANDERING_REFRESHES, raise_threshold, threshold_for

_REFRESHES_KEPT = 1000
_FENCE_ROWS = 1536
_LARGEST = 8e307  # a forest refuses a column whose range overflows, and a stream must go on
_MOST_ROWS = 10_000_000  # in a window or between refreshes; room for them is set aside


@storable
@dataclass(frozen=True)
class Refresh:
    """One rebuilding of the model."""

    row: int  #: How many rows had arrived.
    n_clusters: int  #: How many clusters got a forest.
    n_learned: int  #: How many rows the model was fitted to.
    n_held_back: int  #: How many rows of the window were left out as a burst.
    threshold: float  #: The alarm threshold until the next refresh.
    hindsight: float  #: The threshold that the scores since the last refresh called for, or NaN.

    def _validate(self) -> None:
        require(min(self.row, self.n_clusters, self.n_learned, self.n_held_back) >= 0, "refresh")


@storable
class StreamingAMCIForest(Scorer):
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

    memory_: Memory
    model_: AMCIForest | None
    learned_columns_: np.ndarray
    fence_: float  # the automatic threshold, by which bursts are judged
    grades_: np.ndarray  # of the two windows up to the last refresh
    n_unscored_: int  # the latest rows, whose scores are worked out only if a refresh needs them
    seed_: int
    refreshes_: tuple[Refresh, ...]
    bookmark_: str

    def __init__(
        self,
        n_estimators: int = 50,
        *,
        window_size: int = 4096,
        refresh_interval: int | None = None,
        stride: int = 1,
        warm_up: int | None = 256,
        history: float = 0.5,
        hold_back_bursts: bool = True,
        changing_columns: bool = False,
        max_samples: int | float = 256,
        max_clusters: int = 5,
        keys: str = "tree",
        trees: str = "iforest",
        min_cluster_share: float = 0.05,
        proportional_samples: bool = True,
        global_weight: float = 0.5,
        acceptable_range: bool = True,
        distance_filter: bool = True,
        scale: bool = True,
        split_past_refusals: bool = True,
        cluster_rows: int | None = 512,
        contamination: float | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
        backend: str = "cython",
    ) -> None:
        self.n_estimators = n_estimators
        self.window_size = window_size
        self.refresh_interval = refresh_interval
        self.stride = stride
        self.warm_up = warm_up
        self.history = history
        self.hold_back_bursts = hold_back_bursts
        self.changing_columns = changing_columns
        self.max_samples = max_samples
        self.max_clusters = max_clusters
        self.keys = keys
        self.trees = trees
        self.min_cluster_share = min_cluster_share
        self.proportional_samples = proportional_samples
        self.global_weight = global_weight
        self.acceptable_range = acceptable_range
        self.distance_filter = distance_filter
        self.scale = scale
        self.split_past_refusals = split_past_refusals
        self.cluster_rows = cluster_rows
        self.contamination = contamination
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.backend = backend

    @classmethod
    def as_published(cls, **settings: Any) -> Self:
        """The paper's Algorithm X, except that each row is scored once, before it is learned."""
        stream = cls(
            100, max_clusters=10, warm_up=None, history=0.0, hold_back_bursts=False, **PUBLISHED
        )
        return stream.set_params(**settings)

    def process(self, X: Any, return_alarms: bool = False) -> Any:
        """Score each row, then learn from it. How the stream is cut into calls changes nothing.

        Returns the scores, NaN during warm-up. With `return_alarms`, also returns for each row
        whether it passed the threshold of its own time.
        """
        table = self._admit(X)
        scores, alarms = np.empty(table.n_rows), np.empty(table.n_rows, bool)
        self._feed(table, scores, alarms)
        return (scores, alarms) if return_alarms else scores

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows exactly as `process` does, without returning their scores."""
        self._feed(self._admit(X))
        return self

    def fit(self, X: Any, y: Any = None) -> Self:
        """Start afresh, learn from X as a stream, and end with a refresh, even within warm-up."""
        table = as_table(X)
        self._forest()._check_size(table)
        fresh = type(self)(**self.get_params()).partial_fit(table)
        if not fresh.refreshes_ or fresh.refreshes_[-1].row < table.n_rows:
            fresh._refresh()
        self.__dict__.update(fresh.__dict__)
        return self

    def fit_score(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, then score X with the final model. `process` scores each row in its own time."""
        return self.fit(X).anomaly_score(X)

    def anomaly_score(self, X: Any) -> np.ndarray:
        """Score rows with the current model, without learning from them. NaN during warm-up."""
        table, model = as_table(X), getattr(self, "model_", None)
        if (
            model is not None
            and len(self.learned_columns_) == table.n_columns
            and self.memory_.columns.is_plain(table)
        ):
            return model.anomaly_score(table)
        self._checked(table)
        if model is None:
            return np.full(table.n_rows, np.nan)
        return model.anomaly_score(self.memory_.columns.select(table, self.learned_columns_))

    def predict(self, X: Any) -> np.ndarray:
        """-1 for an anomaly, +1 for a normal row, and 0 during warm-up. Nothing is learned."""
        scores = self.anomaly_score(X)
        return np.where(scores > self.threshold_, -1, ~np.isnan(scores))

    def explain(self, X: Any) -> np.ndarray:
        """Rows x columns, in the stream's order: the current model's shares of the blame."""
        table, columns = self._checked(X), self._started().columns
        if self.model_ is None:
            raise NotFittedError("the stream is still warming up")
        shares = np.zeros((table.n_rows, len(columns.kinds)))
        shares[:, self.learned_columns_] = self.model_.explain(
            columns.select(table, self.learned_columns_)
        )
        return shares

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, remembered rows included; `sciforest.load` carries on from it."""
        self._started()
        model_file.write(self, path)

    def _checked(self, X: Any) -> Table:
        table = as_table(X)
        refuse_infinite_cells(table)
        if hasattr(self, "memory_"):
            self.memory_.columns.check(table, self.changing_columns)
        return table

    def _admit(self, X: Any) -> Table:
        """Check everything first, so that a refused chunk teaches nothing."""
        table = self._checked(X)
        if not hasattr(self, "memory_"):
            if not table.n_columns and not (self.changing_columns and table.names == ()):
                self._forest()._check_size(table)
            self._check_parameters()
            columns = Columns.like(table)
            columns.check(table, self.changing_columns)
            self.seed_ = parameters.seed(self.random_state)
            self.model_, self.learned_columns_, self.fence_ = None, np.zeros(0, np.int64), np.nan
            self.n_unscored_, self.refreshes_, self.bookmark_ = 0, (), ""
            self.grades_ = np.zeros(0, np.int32)
            self.memory_ = Memory.empty(columns, self._next_refresh(0))
        return table

    def _check_parameters(self) -> None:
        parameters.integer("window_size", self.window_size, 3)
        parameters.integer("stride", self.stride, 1)
        parameters.number("history", self.history, 0, 0.9, closed=True)
        for name, least in ("refresh_interval", 1), ("warm_up", 3):
            if getattr(self, name) is not None:
                parameters.integer(name, getattr(self, name), least)
        for name in "window_size", "refresh_interval", "stride":
            parameters.number(name, getattr(self, name) or 1, 0, _MOST_ROWS)
        for name in "hold_back_bursts", "changing_columns":
            parameters.flag(name, getattr(self, name))
        self._forest()._check_parameters()

    def _forest(self) -> AMCIForest:
        return AMCIForest(**{name: getattr(self, name) for name in vars(AMCIForest())})

    def _next_refresh(self, n_seen: int) -> int:
        W = self.window_size
        R = -(-(self.refresh_interval or W) // self.stride) * self.stride
        if n_seen >= W:
            return n_seen + R
        if self.warm_up is None:
            return W
        return min(W, n_seen + min(n_seen, R) if n_seen >= self.warm_up else self.warm_up)

    def _feed(
        self, table: Table, scores: np.ndarray | None = None, alarms: np.ndarray | None = None
    ) -> None:
        start = 0
        while start < table.n_rows:
            if not self.memory_.room:  # an earlier call was interrupted
                self._refresh()
            rows = slice(start, min(start + self.memory_.room, table.n_rows))
            self.memory_.append(table.rows(rows))
            self.n_unscored_ += rows.stop - start
            if scores is not None and alarms is not None:
                scores[rows] = self._catch_up()[start - rows.stop :]
                alarms[rows] = scores[rows] > self.threshold_
            if not self.memory_.room:
                self._refresh()
            start = rows.stop

    def _catch_up(self) -> np.ndarray:
        """Score the rows that are still unscored, and remember their scores."""
        memory = self.memory_
        rows = slice(memory.n_rows - self.n_unscored_, memory.n_rows)
        if self.model_ is None or not self.n_unscored_:
            scores = np.full(self.n_unscored_, np.nan)
        else:
            table = memory.columns.unpack(memory.values[rows], self.learned_columns_)
            scores = self.model_.anomaly_score(table)
            memory.scores[rows] = scores
        self.n_unscored_ = 0
        return scores

    def _refresh(self) -> None:
        """Steps 2 and 3 of Algorithm X, on the window and the past."""
        self._catch_up()
        memory, n_seen = self.memory_, self.memory_.n_seen
        since = self.refreshes_[-1].row if self.refreshes_ else 0
        latest = memory.scores[memory.arrival.searchsorted(since) : memory.n_rows]
        grades = np.append(self.grades_, grade(latest, self.fence_))[-2 * self.window_size :]
        memory = memory.keeping(
            self._worth_keeping(memory, grades),
            n_seen,
            self._next_refresh(n_seen) - n_seen,
            self.changing_columns,
        )
        learned = np.flatnonzero(~memory.in_burst[: memory.n_rows])
        values = memory.values.take(learned, axis=0).clip(-_LARGEST, _LARGEST)
        columns = np.flatnonzero(~np.isnan(values).all(axis=0))
        model, fence = None, np.nan
        if len(columns):
            model = self._forest()
            model.random_state = child_seed(self.seed_, n_seen)
            rows = spread_rows(len(learned), _FENCE_ROWS if model._automatic else len(learned))
            scores = model._fit_and_sample(memory.columns.unpack(values, columns), rows)
            recent = scores[memory.arrival[learned][rows] >= n_seen - self.window_size]
            judged = (memory.arrival >= since) & (memory.scores > 0) & ~memory.in_burst
            hindsight = threshold_for(model, memory.scores[judged])
            earlier = [past.hindsight for past in self.refreshes_[1 - WANDERING_REFRESHES :]]
            fence = raise_threshold(model, scores, recent, [*earlier, hindsight])
            held_back = memory.n_rows - len(learned)
            refresh = Refresh(
                n_seen, model.n_clusters_, len(learned), held_back, model.threshold_, hindsight
            )
            self.refreshes_ = (*self.refreshes_[1 - _REFRESHES_KEPT :], refresh)
        self.memory_, self.model_, self.learned_columns_ = memory, model, columns
        self.fence_, self.grades_ = fence, grades

    def _worth_keeping(self, memory: Memory, grades: np.ndarray) -> np.ndarray:
        """Mark the window's bursts, and choose the rows to remember."""
        start = int(memory.arrival.searchsorted(memory.n_seen - self.window_size))
        window = slice(start, memory.n_rows)
        if self.hold_back_bursts:
            memory.in_burst[window] = find_bursts(grades, self.window_size)[start - memory.n_rows :]
        kept = np.zeros(len(memory.arrival), bool)
        kept[window] = True
        past = np.flatnonzero(~memory.in_burst[:start])
        size = int(self.window_size * self.history / (1 - self.history))
        kept[past] = sample_of_past(memory.arrival[past], size)
        return kept

    def _started(self) -> Memory:
        if not hasattr(self, "memory_"):
            raise NotFittedError("this StreamingAMCIForest has seen no rows; call process")
        return self.memory_

    def _validate(self) -> None:
        self._check_parameters()
        memory, columns = self.memory_, self.learned_columns_
        require_array(columns, np.int64, (len(columns),), "columns")
        require(np.isin(columns, range(len(memory.columns.kinds))).all(), "columns")
        kinds = tuple(memory.columns.kinds[at] for at in columns)
        require(kinds == (self.model_.feature_kinds_ if self.model_ else ()), "columns")
        require_array(self.grades_, np.int32, (len(self.grades_),), "grades")
        require(0 <= self.n_unscored_ <= memory.n_rows and 0 <= self.seed_ < 2**64, "counters")
        last = int(memory.arrival[-1]) + 1
        require(last - memory.n_seen == memory.room, "row numbers")

    @property
    def threshold_(self) -> float:
        self._started()
        return np.nan if self.model_ is None else self.model_.threshold_

    @property
    def n_rows_seen_(self) -> int:
        return self._started().n_seen

    @property
    def rows_until_refresh_(self) -> int:
        return self._started().room

    @property
    def n_features_in_(self) -> int:
        return len(self._started().columns.kinds)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self._started().columns.names) is None:
            raise AttributeError("the stream's columns have no names")
        return np.array(names, object)
