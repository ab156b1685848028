"""Alarms close together are one incident."""

from collections.abc import Callable, Sequence
from dataclasses import field, replace

import numpy as np

from sciforest.core.usual import moment
from sciforest.storage.tags import require, stored

QUIET_ROWS = 30  # of its series end an incident
_QUIET_SECONDS, _FEWEST_QUIET_ROWS = 6 * 3600, 3  # and so do these, together
_MOST_OPEN = 20_000


@stored("incident", frozen=False, eq=True)
class Incident:
    """Rows count from 0, and times are text, or None if the rows have none."""

    event: str  #: "open" or "close".
    incident: int  #: Its number, from 1.
    series: str | None  #: The value of the `by` column.
    start: str | None
    end: str | None  #: Of the latest alarm.
    peak: str | None  #: Of the highest score.
    start_row: int
    end_row: int
    peak_row: int
    peak_score: float
    alarms: int  #: How many rows have raised one.
    reasons: tuple[str, ...]  #: Of the peak.


@stored("incidents", frozen=False)
class Incidents:
    count: int = 0
    # By series: the open incident, its quiet rows so far, and the time of its latest alarm.
    open: dict[str, Incident] = field(default_factory=dict)
    quiet: dict[str, int] = field(default_factory=dict)
    latest: dict[str, float] = field(default_factory=dict)

    def follow(
        self,
        first_row: int,
        keys: Sequence[str],
        times: np.ndarray,
        scores: np.ndarray,
        alarms: np.ndarray,
        reasons: Callable[[int], Sequence[str]],
    ) -> tuple[np.ndarray, list[Incident]]:
        """Each alarm's incident, or 0; and the incidents that these rows open or close."""
        numbers, events = np.zeros(len(alarms), np.int64), []
        is_quiet = not (self.open or np.count_nonzero(alarms))
        for i, is_alarm in enumerate(() if is_quiet else alarms.tolist()):
            if is_alarm:
                row, key, time = first_row + i, keys[i], times.item(i)
                when = moment(time) if abs(time) < 1e12 else None
                if is_new := key not in self.open:
                    if len(self.open) >= _MOST_OPEN:
                        events.append(self._close(next(iter(self.open))))
                    self.count += 1
                    self.open[key] = Incident(
                        "open", self.count, key or None, when, "", "", row, 0, 0, 0.0, 0, ()
                    )
                it = self.open[key]
                it.end, it.end_row, it.alarms = when, row, it.alarms + 1
                if is_new or scores[i] > it.peak_score:
                    it.peak, it.peak_row, it.peak_score = when, row, scores.item(i)
                    it.reasons = tuple(reasons(i))
                numbers[i], self.quiet[key], self.latest[key] = it.incident, 0, time
                events += [replace(it)] if is_new else []
            elif (key := keys[i]) in self.open:
                quiet = self.quiet[key] = self.quiet[key] + 1
                is_long = times.item(i) - self.latest[key] >= _QUIET_SECONDS
                if quiet >= (_FEWEST_QUIET_ROWS if is_long else QUIET_ROWS):
                    events.append(self._close(key))
        return numbers, events

    def close_all(self) -> list[Incident]:
        return list(map(self._close, list(self.open)))

    def _close(self, key: str) -> Incident:
        del self.quiet[key], self.latest[key]
        return replace(self.open.pop(key), event="close")

    def check(self) -> None:
        for values, kind in (self.open, Incident), (self.quiet, int), (self.latest, float):
            require(values.keys() == self.open.keys(), "incidents")
            require(all(isinstance(value, kind) for value in values.values()), "incidents")
