"""A table that is a series: its rows in their time context, batch by batch."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import cache

import numpy as np

from sciforest.core.incidents import Incidents
from sciforest.core.model import Model
from sciforest.data.context import Context, Judged, keys_of, seconds
from sciforest.data.table import Table
from sciforest.files.choice import SERIES, Choice
from sciforest.files.features import Feature, Reader
from sciforest.files.file_table import FileTable
from sciforest.files.options import ColumnOptions
from sciforest.files.timeline import timeline_of
from sciforest.jobs.wording import Say
from sciforest.series.scores import BAND
from sciforest.series.trace import Trace

_TRACES = 4


class SeriesRows:
    def __init__(self, table: FileTable, timeline: list[Feature], choice: Choice, start: Context):
        self._table, self._start = table, start
        self._timeline, self._numbers = Reader(timeline), Reader(choice.features)
        self._stamps = cache(self._read_stamps)  # they are small, but slow to read
        self._is_continued = start.is_before(self._stamps(range(min(table.n_rows, 1))))
        if not self._is_continued:  # it has seen these times before, so it starts again
            self._start = Context.empty(start.time, start.by, start.columns)
        self.context = deepcopy(self._start)
        self.readings = tuple(feature.reading for feature in timeline)

    @classmethod
    def new(cls, table: FileTable, choice: Choice) -> "SeriesRows | None":
        if not choice.timeline:
            return None
        time, by, *_ = *(feature.name for feature in choice.timeline), None
        columns = tuple(f.name for f in choice.features if f.kind == "number")
        return cls(table, choice.timeline, choice, Context.empty(str(time), by, columns))

    @classmethod
    def continued(
        cls, table: FileTable, choice: Choice, model: Model, options: ColumnOptions, say: Say
    ) -> "SeriesRows | None":
        if not (context := model.context) or options.no_context:
            return None
        names = [context.time, *filter(None, [context.by])]
        if not all(map(table.find, names)):
            say(f"No time context: the model's needs {' and '.join(names)}")
            return None
        rows = cls(table, timeline_of(table, names, model.readings), choice, context)
        choice.left_out |= {table.column(name): SERIES for name in names[1:]}
        how = "on from the model's last row" if rows._is_continued else "afresh, as they are older"
        say(f"Judging numbers in their time, by {context.time}, {how}")
        return rows

    def kept_by(self, model: Model) -> Model:
        """The model, ready for the rows that follow this table's."""
        for rows in self._table.spans():
            self.judge(rows)
        return replace(model, context=self.context, readings=self.readings + model.readings)

    def _read_stamps(self, rows: range) -> Table:
        return self._timeline.read(self._table.cells(rows))[0]

    def judge(self, rows: range, X: Table | None = None) -> Judged:
        X = X or self._numbers.read(self._table.cells(rows))[0]
        return self.context.process(X, self._stamps(rows))

    def _again(self) -> Iterator[tuple[range, Judged]]:
        self.context = deepcopy(self._start)
        return ((rows, self.judge(rows)) for rows in self._table.spans())

    def _places(self) -> Iterator[tuple[slice, list[str], np.ndarray]]:
        for rows in self._table.spans():
            stamps, span = self._stamps(rows), slice(rows.start, rows.stop)
            yield span, keys_of(stamps, self._start.by), seconds(stamps, self._start.time)

    def incidents(self, scores: np.ndarray, threshold: float) -> np.ndarray:
        """The incident of each flagged row."""
        incidents, found = Incidents(), []
        for span, keys, times in self._places():
            alarms = scores[span] > threshold
            numbers, _ = incidents.follow(0, keys, times, scores[span], alarms, lambda _: ())
            found.append(numbers[alarms])
        return np.concatenate(found)

    def traces(self, top: int, alarms: np.ndarray, names: list[str]) -> list[Trace]:
        """Of the series that row `top` belongs to, with these columns first."""
        (key,) = keys_of(self._stamps(range(top, top + 1)), self._start.by)
        first, last, n_rows, columns = np.inf, -np.inf, 0, self._start.columns
        for _, keys, times in self._places():
            own = times[np.array(keys, object) == key]
            first, last = np.fmin.reduce(own, initial=first), np.fmax.reduce(own, initial=last)
            n_rows += len(own)
        shown = [name for name in dict.fromkeys([*names, *columns]) if name in columns][:_TRACES]
        traces = {n: Trace(f"{n} of {key}" if key else n, first, last, n_rows) for n in shown}
        for (_, judged), (span, keys, times) in zip(self._again(), self._places(), strict=True):
            times = np.where(np.array(keys, object) == key, times, np.nan)
            for name, trace in traces.items():
                level, expected, margin, values = (part[:, columns.index(name)] for part in judged)
                band = np.where(np.isnan(level), np.nan, BAND * margin)
                trace.add(times, values, expected, band, alarms[span])
        return list(traces.values()) if first <= last else []
