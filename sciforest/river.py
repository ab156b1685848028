"""The streaming detector behind river's interface. It needs the `river` extra."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from sciforest.data.frames import as_table
from sciforest.data.table import Table
from sciforest.streaming.stream import StreamingAMCIForest as Stream

try:
    from river import base
except ImportError as error:
    raise ImportError("sciforest.river needs river: pip install river") from error

_NUMBERS = {float, int, bool, np.float64}


class StreamingAMCIForest(base.AnomalyDetector):
    """`sciforest.StreamingAMCIForest` for river pipelines.

    Features may be numbers, text or date-times, need no scaling, and may come and go.

    Parameters
    ----------
    n_estimators, window_size, warm_up
        As in `sciforest.StreamingAMCIForest`.
    seed : int or None
        Its `random_state`.
    warm_up_score : float
        What `score_one` returns while `warming_up` is true. river's metrics and filters cannot
        take NaN, and read 0 as "no score yet"; no real score is 0.
    options : dict or None
        Any of its other parameters.

    Examples
    --------
    >>> import random
    >>> from sciforest.river import StreamingAMCIForest
    >>> rng, detector = random.Random(0), StreamingAMCIForest(seed=0)
    >>> for _ in range(300):
    ...     detector.learn_one({"load": rng.gauss(0, 1), "host": rng.choice("ab")})
    >>> detector.classify(detector.score_one({"load": 9.0, "host": "a"}))
    True
    """

    def __init__(
        self,
        n_estimators: int = 50,
        window_size: int = 4096,
        warm_up: int | None = 256,
        seed: int | None = None,
        warm_up_score: float = 0.0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.window_size = window_size
        self.warm_up = warm_up
        self.seed = seed
        self.warm_up_score = warm_up_score
        self.options = options
        self._names: tuple[str, ...] = ()
        self._waiting: list[float] = []  # rows end to end, handed over when a refresh is due
        self._room = 0
        self._stream = Stream(
            n_estimators,
            window_size=window_size,
            warm_up=warm_up,
            random_state=seed,
            changing_columns=True,
        ).set_params(**options or {})

    @property
    def stream(self) -> Stream:
        """The detector itself, for its `threshold_`, `refreshes_`, `explain` and `save`."""
        if self._waiting:
            rows = np.array(self._waiting, np.float64).reshape(-1, len(self._names))
            self._stream.partial_fit(Table(rows, len(rows), len(self._names), self._names))
        self._waiting, self._room = [], 0
        return self._stream

    @stream.setter
    def stream(self, loaded: Stream) -> None:
        self._stream, self._waiting, self._room = loaded, [], 0

    @property
    def warming_up(self) -> bool:
        """True until there is a model to score with."""
        return not hasattr(self._stream, "state_") or self._stream.state_.model is None

    def learn_one(self, x: dict[Any, Any]) -> None:
        """Add one row to the window."""
        names, values, numeric = _in_name_order(x)
        if self._room > 1 and numeric and names == self._names and math.isfinite(sum(values)):
            self._waiting += values
            self._room -= 1
        else:
            detector = self.stream.partial_fit(_one_row(names, values, numeric))
            if numeric and names and math.isfinite(sum(values)):  # so rows like it are accepted
                self._names, self._room = names, detector.rows_until_refresh_

    def score_one(self, x: dict[Any, Any]) -> float:
        """The row's anomaly score, in (0, 1]. Nothing is learned."""
        if self.warming_up:
            return self.warm_up_score
        return self._stream.anomaly_score(_one_row(*_in_name_order(x))).item()

    def classify(self, score: float) -> bool:
        """Whether a score from `score_one` passes the stream's current threshold."""
        return not self.warming_up and score > self._stream.threshold_

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"n_estimators": 10, "window_size": 128, "warm_up": 32}


@lru_cache(maxsize=16)
def _sorted(keys: tuple[Any, ...]) -> tuple[list[Any] | None, tuple[str, ...]]:
    """The keys in order of their names, or None if they are so already; and the names."""
    ordered = sorted(keys, key=str)
    names = tuple(map(str, ordered))
    if len(set(names)) < len(names):
        raise ValueError(f"two features have the same name as text: {ordered}")
    return None if tuple(ordered) == keys else ordered, names


def _in_name_order(x: dict[Any, Any]) -> tuple[tuple[str, ...], list[Any], bool]:
    """The names, their values, and whether all are plain numbers."""
    keys, names = _sorted(tuple(x))
    values = [*x.values()] if keys is None else [*map(x.__getitem__, keys)]
    return names, values, _NUMBERS.issuperset(map(type, values))


def _one_row(names: tuple[str, ...], values: list[Any], numeric: bool) -> Table:
    if numeric:
        return Table(np.array(values, np.float64, ndmin=2), 1, len(names), names)
    cells = (float(value) if isinstance(value, bool | np.bool_) else value for value in values)
    return as_table({name: [cell] for name, cell in zip(names, cells, strict=True)})
