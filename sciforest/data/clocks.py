"""How a column of date-times becomes numbers."""

import re
from datetime import datetime
from typing import Self

import numpy as np

from sciforest.data.frames import in_utc
from sciforest.data.table import Text
from sciforest.storage.tags import require, stored

_DAY = 86_400.0
_DECADE = 3_652.5 * _DAY
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def seconds(times: np.ndarray) -> np.ndarray:
    """Seconds since 1970, with NaN for NaT."""
    return (times.astype("datetime64[us]") - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def spelled_times(column: Text) -> np.ndarray | None:
    """The date-times, if every value is ISO 8601 text: `read_csv` leaves date-times like that."""
    try:
        moments = [None if text is None else _parse(text) for text in column.labels]
    except (ValueError, OverflowError):
        return None
    return np.array(moments, "datetime64[us]")[column.codes]


def _parse(text: str) -> datetime:
    if not _ISO_DAY.match(text):  # Python would take the code 20240301 for a date too.
        raise ValueError(text)
    return in_utc(datetime.fromisoformat(text))


@stored("clock", eq=True)
class Clock:
    """A column of date-times.

    Every later row lies beyond the training times, so the moment itself is no evidence. Only
    the time of day is, once training has covered whole days, and so is a wildly wrong date.
    """

    daily: bool
    earliest: float
    latest: float

    @classmethod
    def fit(cls, moments: np.ndarray) -> Self | None:
        """None if there are only gaps."""
        if not len(moments := moments[~np.isnan(moments)]):
            return None
        start, end = np.quantile(moments, [0.05, 0.95]).tolist()
        margin = max(_DECADE, end - start)
        return cls(end - start >= 2 * _DAY, start - margin, end + margin)

    def check(self) -> None:
        require(self.earliest < self.latest, "clock")

    def features(self, moments: np.ndarray) -> np.ndarray:
        """Rows x 2: the time of day on a circle, so that 23:59 lies beside 00:00."""
        angle = moments % _DAY * (2 * np.pi / _DAY if self.daily else 0)
        return np.column_stack([np.sin(angle), np.cos(angle)])

    def is_wild(self, moments: np.ndarray) -> np.ndarray:
        return (moments < self.earliest) | (moments > self.latest)
