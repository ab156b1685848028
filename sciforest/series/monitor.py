"""From the rows of a stream to alarms and incidents."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sciforest.core import model_file
from sciforest.core.incidents import Incident
from sciforest.core.reasons import Reasons
from sciforest.core.thresholds import FALSE_ALARM_RATE
from sciforest.data.context import Context, keys_of, place_of, seconds
from sciforest.data.frames import as_table
from sciforest.data.table import Table
from sciforest.series.scores import BAND, number_columns, series_scores, surprises, threshold_at
from sciforest.streaming.algorithm import Stream
from sciforest.streaming.state import SavedStream


@dataclass
class Alerts:
    """What `Monitor.process` found. Arrays have a value for each row."""

    scores: np.ndarray  #: From 0 to 1, and NaN during warm-up.
    incidents: np.ndarray  #: The number of each alarm's incident, and 0 for other rows.
    blamed: dict[int, list[str]] = field(default_factory=dict)  #: By row, an alarm's columns.
    events: list[Incident] = field(default_factory=list)  #: As they opened and closed.
    expected: dict[str, np.ndarray] = field(default_factory=dict)  #: By number column.
    band: dict[str, np.ndarray] = field(default_factory=dict)  #: How far to either side is usual.

    @property
    def alarms(self) -> np.ndarray:
        return self.incidents > 0


class Monitor:
    """Watches a stream, as `sciforest stream` does. How it is cut into calls changes nothing.

    Parameters
    ----------
    time : str or None
        The column of date-times. Without one, rows are judged by their values alone.
    by : str or None
        The column that tells interleaved series apart, such as a host's name.
    stream : sciforest.StreamingAMCIForest or None
        Judges the values of the other columns, and its `contamination` sets the threshold.

    Examples
    --------
    >>> import numpy as np
    >>> from sciforest.series import Monitor
    >>> hours = np.arange(1000)
    >>> load = 50 + 30 * np.sin(hours * np.pi / 12) + np.random.default_rng(0).normal(size=1000)
    >>> load[894] = 30  # an ordinary value, but not for its hour
    >>> alerts = Monitor("time").process({"time": hours.astype("M8[h]"), "load": load})
    >>> alerts.events[0].start_row
    894
    """

    def __init__(
        self, time: str | None = None, by: str | None = None, stream: Stream | None = None
    ) -> None:
        self.time, self.by, self.stream = time, by, stream or Stream(random_state=0)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the stream, its context and its open incidents."""
        self.stream.save(path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Carry on from a saved monitor, or from a checkpoint of `sciforest stream`."""
        if not isinstance(saved := model_file.read(path), SavedStream):
            raise ValueError(f"{path} holds a model, not a stream")
        return cls(saved.state.time, saved.state.by, Stream.resumed(saved))

    def process(self, X: Any) -> Alerts:
        """Judge each row, then learn from it."""
        return self.judge(as_table(X), {})

    def close(self) -> list[Incident]:
        """End the incidents that are still open, as at the end of a file."""
        return self.stream.started().incidents.close_all()

    def judge(self, table: Table, unread: Mapping[tuple[int, str], str]) -> Alerts:
        """`unread` says, by row and column, what is wrong with cells that became gaps."""
        with self.stream.lock:
            keys = keys_of(table, self.by)
            times = seconds(table, self.time) if self.time else np.full(table.n_rows, np.nan)
            values = self.stream.admit(self._values(table))
            state = self.stream.state_
            if not state.memory.n_seen:
                state.time, state.by = self.time, self.by
                if self.time and (columns := number_columns(values)):
                    state.context = Context.empty(self.time, self.by, columns)
            alerts = Alerts(np.empty(table.n_rows), np.zeros(table.n_rows, np.int64))
            for rows in self.stream.steps(table.n_rows):
                self._step(table.rows(rows), keys[rows], times[rows], unread, alerts, rows)
            return alerts

    def _values(self, table: Table) -> Table:
        if not (self.time or self.by):
            return table
        names = tuple(name for name in table.names or () if name not in (self.time, self.by))
        columns = [table.column(place_of(table, name)) for name in names]
        return Table(columns, table.n_rows, len(names), names)

    def _step(
        self,
        table: Table,
        keys: list[str],
        times: np.ndarray,
        unread: Mapping[tuple[int, str], str],
        alerts: Alerts,
        rows: slice,
    ) -> None:
        """Rows up to the next refresh, which one model scores and explains."""
        stream, values, state = self.stream, self._values(table), self.stream.state_
        model, context, first_row = state.model, state.context, state.memory.n_seen
        columns, learned = state.memory.columns, state.learned_columns
        scores, alarms = stream.step(values)
        if context and columns.names:
            context.follow([columns.names[j] for j in learned if columns.kinds[j] == "number"])
        judged = context.process(table) if context else None
        told = {(i - rows.start, n): text for (i, n), text in unread.items() if i - rows.start >= 0}

        def examined(at: np.ndarray, **notes: Any) -> Reasons:
            assert model
            some = columns.select(values.rows(at), learned)
            some.names = columns.names and tuple(columns.names[j] for j in learned)
            return Reasons(model, some, stream.engine, **notes)

        if context and judged:
            for at, name in enumerate(context.columns):
                gaps = np.where(np.isnan(judged.level[:, at]), np.nan, 0)
                for kept, part in (alerts.expected, judged.expected), (alerts.band, judged.margin):
                    whole = kept.setdefault(name, np.full(len(alerts.scores), np.nan))
                    whole[rows] = (part[:, at] + gaps) * (BAND if kept is alerts.band else 1)
            if model:
                odd = np.flatnonzero(alarms)
                if {columns.kinds[j] for j in learned} == {"number"}:
                    alarms[odd] = np.isnan(judged.values[odd]).any(axis=1)
                if len(odd := np.flatnonzero(alarms)):
                    alarms[odd] = examined(odd).is_categorical()
                # A forest finds any value past its range odd, however slowly it drifted there.
                least = FALSE_ALARM_RATE * ~np.isnan(judged.level).all(axis=1)
                scores = series_scores(judged, model.p_value(scores).clip(least), alarms)
                alarms = scores > threshold_at(stream.contamination)
        if told and model:
            alarms[[i for i, _ in told if i < table.n_rows]] = True
        flagged, texts = alarms.nonzero()[0], None
        if len(flagged):
            found = {
                (at, name): text
                for at, i in enumerate(flagged.tolist() if context and judged else ())
                for name, text in surprises(judged, i, context.columns).items()  # type: ignore[arg-type, union-attr]
            }
            places = {i: at for at, i in enumerate(flagged.tolist())}
            spoilt = {(places[i], name): text for (i, name), text in told.items() if i in places}
            texts = examined(flagged, unread=spoilt, surprising=found)
            for i, leading in zip(places, texts.leading.tolist(), strict=True):
                alerts.blamed[rows.start + i] = [texts.names[j] for j in leading if j >= 0]
        alerts.scores[rows] = scores
        alerts.incidents[rows], events = stream.state_.incidents.follow(
            first_row,
            keys,
            times,
            scores,
            alarms,
            lambda i: texts.texts(places[i]) if texts else (),
        )
        alerts.events += events
