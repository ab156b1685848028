"""The time context of a series: what each of its columns was expected to hold, row by row."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from sciforest._kernels import scalar
from sciforest.data import clocks
from sciforest.data.frames import as_text
from sciforest.data.schema import read_as
from sciforest.data.table import Table
from sciforest.storage.tags import require, require_array, stored

MOST_TRACKS = 20_000  # series times columns
_CLOCK, _TRACK, _STORE = scalar.CONTEXT_SIZES


class Judged(NamedTuple):
    """Rows x columns. A level of 1 is far enough from the past for an alarm; NaN is no verdict."""

    level: np.ndarray
    expected: np.ndarray
    margin: np.ndarray
    values: np.ndarray


@stored("context", frozen=False)
class Context:
    """It looks only backwards, and its memory does not grow with the rows."""

    time: str
    by: str | None
    columns: tuple[str, ...]
    keys: tuple[str, ...]
    clocks: np.ndarray  # by series
    tracks: np.ndarray  # by series and column, as are the next two
    stores: np.ndarray
    slots: np.ndarray

    @classmethod
    def empty(cls, time: str, by: str | None, columns: tuple[str, ...]) -> Self:
        n = len(columns)
        arrays = np.zeros((0, _CLOCK)), np.zeros((0, n, _TRACK)), np.zeros((0, n, _STORE), "f")
        return cls(time, by, columns, (), *arrays, np.zeros((0, n, 1, 3), "f"))

    def process(self, table: Table, stamps: Table | None = None) -> Judged:
        """Judge each row, then learn from it. A column that the table lacks is a gap.

        `stamps` has the rows' times and keys, if the table does not.
        """
        stamps = stamps or table
        place = {name: j for j, name in enumerate(table.names or ())}
        X = np.full((table.n_rows, len(self.columns)), np.nan)
        for at, name in enumerate(self.columns):
            if name in place:
                X[:, at] = read_as("number", table, place[name])
        times, series = seconds(stamps, self.time), self._series(keys_of(stamps, self.by))
        verdicts, done = np.full((*X.shape, 3), np.nan), 0
        while table.n_rows > (
            done := scalar.advance_context(
                times, series, X, self.clocks, self.tracks, self.stores, self.slots, verdicts, done
            )
        ):
            self.slots = _grown(self.slots, 2, min(2 * self.slots.shape[2], scalar.MOST_SLOTS))
        return Judged(verdicts[..., 0], verdicts[..., 1], verdicts[..., 2], X)

    def follow(self, names: list[str]) -> None:
        """Add any of these columns that are new."""
        if new := [name for name in names if name not in self.columns]:
            self.columns += tuple(new)
            for name in "tracks", "stores", "slots":
                setattr(self, name, _grown(getattr(self, name), 1, len(self.columns)))

    def is_before(self, table: Table) -> bool:
        """Whether the table's first rows are no earlier than the last that were seen."""
        times = seconds(table, self.time)
        return not np.fmin.reduce(times, initial=np.inf) < self.clocks[:, 5].max(initial=-np.inf)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {key: at for at, key in enumerate(self.keys)}

    def _series(self, keys: list[str]) -> np.ndarray:
        """Each row's place in the arrays, or -1 for a series past the limit."""
        places, most = self._places, max(1, MOST_TRACKS // len(self.columns))
        for key in dict.fromkeys(keys):
            if len(places) < most:
                places.setdefault(key, len(places))
        if len(places) > len(self.keys):
            self.keys = tuple(places)
        if len(places) > len(self.clocks):
            size = min(most, 1 << (len(places) - 1).bit_length())
            for name in "clocks", "tracks", "stores", "slots":
                setattr(self, name, _grown(getattr(self, name), 0, size))
        if len(places) == 1 and not self.by:
            return np.zeros(len(keys), np.int64)
        return np.array([places.get(key, -1) for key in keys], np.int64)

    def check(self) -> None:
        shape, slots = (len(self.clocks), len(self.columns)), self.slots
        require(self.columns and len(set(self.keys)) == len(self.keys) <= shape[0], "series")
        require_array(self.clocks, np.float64, (shape[0], _CLOCK), "clocks")
        require_array(self.tracks, np.float64, (*shape, _TRACK), "tracks")
        require_array(self.stores, np.float32, (*shape, _STORE), "stores")
        require(slots.dtype == "f" and slots.ndim == 4 and slots.shape[:2] == shape, "slots")
        require(slots.shape[3] == 3 and 0 < slots.shape[2] <= scalar.MOST_SLOTS, "slots")
        for counts in self.clocks[:, :4], self.tracks[..., 0]:
            require(((counts >= 0) & (counts < 1e15) & (counts % 1 == 0)).all(), "counts")
        _, per_day, slot, latest = self.clocks.T[:4]
        require((per_day <= scalar.MOST_SLOTS_A_DAY).all() and (slot <= latest).all(), "clocks")
        require((np.minimum(latest, scalar.MOST_SLOTS - 1) < slots.shape[2]).all(), "clocks")
        for name in "clocks", "tracks", "stores", "slots":  # the kernel writes to them
            setattr(self, name, np.array(getattr(self, name), order="C"))


def _grown(array: np.ndarray, axis: int, size: int) -> np.ndarray:
    shape = (*array.shape[:axis], size, *array.shape[axis + 1 :])
    grown = np.full(shape, np.nan if array.ndim == 4 else 0, array.dtype)
    grown[tuple(map(slice, array.shape))] = array
    return grown


def place_of(table: Table, name: str) -> int:
    if name not in (table.names or ()):
        raise ValueError(f"X has no column {name!r}")
    return (table.names or ()).index(name)


def seconds(table: Table, name: str) -> np.ndarray:
    """Since 1970, with NaN for a gap."""
    place = place_of(table, name)
    try:
        times = read_as("datetime", table, place)
    except ValueError:
        raise ValueError(f"column {name!r} must hold date-times or ISO 8601 text") from None
    return clocks.seconds(times) if times.dtype.kind == "M" else times  # or else all are gaps


def keys_of(table: Table, by: str | None) -> list[str]:
    if by is None:
        return [""] * table.n_rows
    text = as_text(table.column(place_of(table, by)))
    return np.array([label or "" for label in text.labels], object)[text.codes].tolist()


def is_regular(times: np.ndarray) -> bool:
    """In order, but for a few, and mostly near one step. Events that come at random are not."""
    steps = np.diff(times[~np.isnan(times)])
    if len(steps) < 19 or not (usual := np.median(steps)) > 0:
        return False
    is_near = (steps >= usual / 2) & (steps <= 2 * usual)
    return bool(np.mean(steps < 0) <= 0.05 and is_near.mean() >= 0.62)
