"""A series at the size of a picture."""

import numpy as np

_BINS = 480


class Trace:
    """For each of some equal spans of time, the range of the values and of the expected band."""

    def __init__(self, name: str, first: float, last: float, n_rows: int) -> None:
        self.name, self.first, self.last = name, first, max(last, first + 1e-3)
        self.n_bins = max(2, min(_BINS, n_rows))
        # Least and most of: the values, the band, and the values that raised an alarm.
        self.ranges = np.full((3, 2, self.n_bins), np.nan)

    @property
    def times(self) -> np.ndarray:
        return np.linspace(self.first, self.last, self.n_bins)

    def add(
        self,
        times: np.ndarray,
        values: np.ndarray,
        expected: np.ndarray,
        band: np.ndarray,
        alarms: np.ndarray,
    ) -> None:
        places = (times - self.first) / (self.last - self.first)
        is_inside = (places >= 0) & (places <= 1)
        bins = (places[is_inside] * (self.n_bins - 1)).round().astype(int)
        flagged = np.where(alarms, values, np.nan)
        pairs = (values, values), (expected - band, expected + band), (flagged, flagged)
        for (least, most), (low, high) in zip(self.ranges, pairs, strict=True):
            np.fmin.at(least, bins, low[is_inside])
            np.fmax.at(most, bins, high[is_inside])
