"""Algorithm X of the AM_C_IForest paper: score rows as they arrive, and refresh the model."""

import os
import threading
from collections.abc import Iterator
from dataclasses import KW_ONLY, fields, replace
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np

from sciforest.core import model_file, parameters
from sciforest.core.left_out import calibrate, sample_as_new
from sciforest.core.model import Model
from sciforest.data.encoding import refuse_infinite_cells
from sciforest.data.frames import as_table
from sciforest.data.source import LocalSource
from sciforest.data.table import Table, spread_rows
from sciforest.forests.attention_methods import AMCIForestMethod
from sciforest.reference.am_c_iforest import child_seed
from sciforest.streaming.bursts import UNJUDGED, find_bursts, grade, has_lasted, sure_calm
from sciforest.streaming.columns import Columns
from sciforest.streaming.memory import Memory, sample_of_past
from sciforest.streaming.state import Refresh, SavedStream, StreamState
from sciforest.streaming.thresholds import (
    WANDERING_REFRESHES,
    hindsight_of,
    raised_threshold,
)

_REFRESHES_KEPT = 1000
_REVIEW_ROWS = 64
_LARGEST = 8e307  # a forest refuses a column whose range overflows, and a stream must go on
_MOST_ROWS = 10_000_000  # in a window or between refreshes; room for them is set aside
_LOCKS: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()  # apart, so that streams can be pickled


@parameters.declared
class Stream(AMCIForestMethod):
    """`StreamingAMCIForest` without scikit-learn. Its state starts with the first rows."""

    method_name = "stream"
    unready: ClassVar[type[Exception]] = ValueError

    n_estimators: int = 50
    _: KW_ONLY
    window_size: int = 4096
    refresh_interval: int | None = None
    stride: int = 1
    warm_up: int | None = 256
    history: float = 0.5
    hold_back_bursts: bool = True
    changing_columns: bool = False
    max_clusters: int = 5
    cluster_rows: int | None = 512

    @classmethod
    def resumed(cls, saved: SavedStream, **run_time: Any) -> Self:
        return cls(**saved.settings.values, **run_time).restore(saved)

    def restore(self, saved: SavedStream) -> Self:
        self.state_: StreamState = saved.state
        return self

    @property
    def lock(self) -> Any:
        """Calls from several threads take turns."""
        return _LOCKS.get(self) or _LOCKS.setdefault(self, threading.RLock())

    def process(self, X: Any, return_alarms: bool = False) -> Any:
        """Score each row, then learn from it. How the stream is cut into calls changes nothing.

        Returns the scores, NaN during warm-up. With `return_alarms`, also returns for each row
        whether it passed the threshold of its own time.
        """
        with self.lock:
            table = self.admit(X)
            scores, alarms = np.empty(table.n_rows), np.empty(table.n_rows, bool)
            for rows in self.steps(table.n_rows):
                scores[rows], alarms[rows] = self.step(table.rows(rows))
        return (scores, alarms) if return_alarms else scores

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the rows exactly as `process` does, without returning their scores."""
        with self.lock:
            table = self.admit(X)
            for rows in self.steps(table.n_rows):
                self.step(table.rows(rows), is_scored=False)
        return self

    def anomaly_score(self, X: Any) -> np.ndarray:
        """Score rows with the current model, without learning from them. NaN during warm-up."""
        table, state = as_table(X), getattr(self, "state_", None)
        if state is None or state.model is None:
            return np.full(self.checked(table).n_rows, np.nan)
        columns = state.memory.columns
        if len(state.learned_columns) != table.n_columns or not columns.is_plain(table):
            table = columns.select(self.checked(table), state.learned_columns)
        return state.model.score(table, self.engine)

    def explain(self, X: Any) -> np.ndarray:
        """Rows x columns, in the stream's order: the current model's shares of the blame."""
        table, state = self.checked(X), self.started()
        if state.model is None:
            raise self.unready("the stream is still warming up")
        columns, learned = state.memory.columns, state.learned_columns
        shares = np.zeros((table.n_rows, len(columns.kinds)))
        shares[:, learned] = state.model.blame(columns.select(table, learned), self.engine)
        return shares

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole state, remembered rows included; `sciforest.load` carries on from it."""
        self.refuse_to_save_subclass()
        with self.lock:
            model_file.write(SavedStream(self.settings, self.started()), path)

    def checked(self, X: Any) -> Table:
        table = as_table(X)
        refuse_infinite_cells(table)
        if hasattr(self, "state_"):
            self.state_.memory.columns.refuse_misfit(table, self.changing_columns)
        return table

    def admit(self, X: Any) -> Table:
        """Check everything first, so that a refused chunk teaches nothing."""
        table = self.checked(X)
        if not hasattr(self, "state_"):
            if not table.n_columns and not (self.changing_columns and table.names == ()):
                self.check_size(table.n_rows, 0)
            self.check_parameters()
            columns = Columns.like(table)
            columns.refuse_misfit(table, self.changing_columns)
            memory = Memory.empty(columns, self._next_refresh(0))
            self.state_ = StreamState(memory, parameters.seed(self.random_state))
        return table

    def check_parameters(self) -> None:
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
        super().check_parameters()

    def forest(self, seed: int) -> AMCIForestMethod:
        """The part of these settings that a refresh learns by."""
        settings = {field.name: getattr(self, field.name) for field in fields(AMCIForestMethod)}
        return replace(AMCIForestMethod(**settings), random_state=seed)

    def _next_refresh(self, n_seen: int) -> int:
        W = self.window_size
        R = -(-(self.refresh_interval or W) // self.stride) * self.stride
        if n_seen >= W:
            return n_seen + R
        if self.warm_up is None:
            return W
        return min(W, n_seen + min(n_seen, R) if n_seen >= self.warm_up else self.warm_up)

    def steps(self, n_rows: int) -> Iterator[slice]:
        """Cut admitted rows wherever the model may change. Give each part to `step` in its turn."""
        start = 0
        while start < n_rows:
            if not self.state_.memory.room:  # an earlier call was interrupted
                self.refresh()
            size, n_seen = self.state_.memory.room, self.state_.memory.n_seen
            if self._is_young(n_seen):
                is_long = n_rows - start > 2 * _REVIEW_ROWS
                calm = sure_calm(self._grades(), n_seen) if is_long else 0
                size = min(size, calm + _REVIEW_ROWS - (n_seen + calm) % _REVIEW_ROWS)
            yield slice(start, start := min(start + size, n_rows))

    def step(self, table: Table, is_scored: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Learn from one part. If it is scored, return its scores and which of them are alarms."""
        state = self.state_
        state.memory.append(table)
        state.n_unscored += table.n_rows
        scores = self._catch_up()[-table.n_rows :] if is_scored else np.empty(0)
        alarms, n_seen = scores > self.threshold_, state.memory.n_seen
        is_due = not n_seen % _REVIEW_ROWS and self._is_young(n_seen)
        if is_due and has_lasted(self._grades(), n_seen):
            self.refresh(as_normal=True)
        if not self.state_.memory.room:
            self.refresh()
        return scores, alarms

    def _is_young(self, n_seen: int) -> bool:
        """A fifth of the stream is less than the half window that a burst may last."""
        is_early = 2 * n_seen < 5 * self.window_size
        return is_early and self.hold_back_bursts and self.state_.model is not None

    def _grades(self) -> np.ndarray:
        """Of the latest two windows."""
        self._catch_up()
        state, memory = self.state_, self.state_.memory
        since = state.refreshes[-1].row if state.refreshes else 0
        latest = memory.scores[memory.arrival.searchsorted(since) : memory.n_rows]
        return np.append(state.grades, grade(latest, state.fence))[-2 * self.window_size :]

    def _catch_up(self) -> np.ndarray:
        """Score the rows that are still unscored, and remember their scores."""
        state, memory = self.state_, self.state_.memory
        rows = slice(memory.n_rows - state.n_unscored, memory.n_rows)
        if state.model is None or not state.n_unscored:
            scores = np.full(state.n_unscored, np.nan)
        else:
            table = memory.columns.unpack(memory.values[rows], state.learned_columns)
            scores = state.model.score(table, self.engine)
            memory.scores[rows] = scores
        state.n_unscored = 0
        return scores

    def refresh(self, as_normal: bool = False) -> None:
        """Steps 2 and 3 of Algorithm X, on the window and the past."""
        grades, state = self._grades(), self.state_
        if as_normal:
            grades[-max(self.n_rows_seen_ // 4, 256) :] = UNJUDGED
        memory, n_seen, refreshes = state.memory, state.memory.n_seen, state.refreshes
        since = refreshes[-1].row if refreshes else 0
        memory = memory.keeping(
            self._worth_keeping(memory, grades),
            n_seen,
            (as_normal and memory.room) or self._next_refresh(n_seen) - n_seen,
            self.changing_columns,
        )
        learned = np.flatnonzero(~memory.in_burst[: memory.n_rows])
        values = memory.values.take(learned, axis=0).clip(-_LARGEST, _LARGEST)
        columns = np.flatnonzero(np.less_equal(*self.engine.extremes(values)))  # not all gaps
        passing = memory.turning_over() if self.hold_back_bursts else []
        if passing and len(lasting := np.setdiff1d(columns, passing)):
            columns = lasting
        model, fence = None, np.nan
        if len(columns):
            forest = self.forest(child_seed(state.seed, n_seen))
            source = LocalSource.fit(memory.columns.unpack(values, columns))
            paths = forest.grow(source).scorer
            # No refitting, even for few rows: the scores of the rows to come correct for that.
            scores = paths.score(sample_as_new(source), self.engine)
            calibration = calibrate(paths, source, scores, self.engine)
            model = Model(
                forest.settings,
                source.encoder,
                paths,
                calibration.threshold(),
                calibration,
            )
            arrivals = memory.arrival[learned][spread_rows(len(learned), len(scores))]
            recent = scores[arrivals >= n_seen - (n_seen // 6 if as_normal else self.window_size)]
            judged = (memory.arrival >= since) & (memory.scores > 0) & ~memory.in_burst
            trees = model.scorer.trees  # type: ignore[attr-defined]
            hindsight = hindsight_of(memory.scores[judged])
            hindsights = [
                *(past.hindsight for past in refreshes[1 - WANDERING_REFRESHES :]),
                hindsight,
            ]
            threshold, fence = raised_threshold(forest, calibration, scores, recent, hindsights)
            model, held_back = replace(model, threshold=threshold), memory.n_rows - len(learned)
            refresh = Refresh(
                n_seen, len(trees.centroids), len(learned), held_back, threshold, hindsight
            )
            refreshes = (*refreshes[1 - _REFRESHES_KEPT :], refresh)
        self.state_ = replace(
            state,
            memory=memory,
            model=model,
            learned_columns=columns,
            fence=fence,
            grades=grades,
            refreshes=refreshes,
        )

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

    def started(self) -> StreamState:
        if not hasattr(self, "state_"):
            raise self.unready("this StreamingAMCIForest has seen no rows; call process")
        return self.state_

    @property
    def threshold_(self) -> float:
        model = self.started().model
        return np.nan if model is None else model.threshold

    @property
    def n_rows_seen_(self) -> int:
        return self.started().memory.n_seen

    @property
    def rows_until_refresh_(self) -> int:
        return self.started().memory.room

    @property
    def n_features_in_(self) -> int:
        return len(self.started().memory.columns.kinds)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if (names := self.started().memory.columns.names) is None:
            raise AttributeError("the stream's columns have no names")
        return np.array(names, object)
