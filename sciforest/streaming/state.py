"""All that a stream knows, as it is saved."""

from dataclasses import field
from typing import Any

import numpy as np

from sciforest.core.incidents import Incidents
from sciforest.core.model import Model, Saved
from sciforest.data.context import Context
from sciforest.methods import method_class
from sciforest.storage.tags import require, require_array, stored
from sciforest.streaming.memory import Memory


@stored("refresh", eq=True)
class Refresh:
    """One rebuilding of the model."""

    row: int  #: How many rows had arrived.
    n_clusters: int  #: How many clusters got a forest.
    n_learned: int  #: How many rows the model was fitted to.
    n_held_back: int  #: How many rows of the window were left out as a burst.
    threshold: float  #: The alarm threshold until the next refresh.
    hindsight: float  #: The threshold that the scores since the last refresh called for, or NaN.

    def check(self) -> None:
        require(min(self.row, self.n_clusters, self.n_learned, self.n_held_back) >= 0, "refresh")


@stored("stream state", frozen=False)
class StreamState:
    memory: Memory
    seed: int
    model: Model | None = None  # what scores the next row
    learned_columns: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))
    fence: float = np.nan  # the automatic threshold, by which bursts are judged
    # Of the two windows up to the last refresh.
    grades: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))
    n_unscored: int = 0  # the latest rows, which are scored only if a refresh needs it
    refreshes: tuple[Refresh, ...] = ()
    bookmark: str = ""  # the user's
    position: dict[str, Any] | None = None  # where `sciforest stream` stands in its files
    # A monitor's.
    time: str | None = None
    by: str | None = None
    context: Context | None = None
    incidents: Incidents = field(default_factory=Incidents)

    def check(self) -> None:
        memory, columns = self.memory, self.learned_columns
        require_array(columns, np.int64, (len(columns),), "columns")
        require(np.isin(columns, range(len(memory.columns.kinds))).all(), "columns")
        kinds = tuple(memory.columns.kinds[at] for at in columns)
        require(kinds == (self.model.encoder.schema.kinds if self.model else ()), "columns")
        require_array(self.grades, np.int32, (len(self.grades),), "grades")
        require(0 <= self.n_unscored <= memory.n_rows and 0 <= self.seed < 2**64, "counters")
        require(not memory.room or memory.arrival[memory.n_rows] == memory.n_seen, "row numbers")


@stored("saved stream")
class SavedStream(Saved):
    state: StreamState

    def check(self) -> None:
        require(self.settings.method == "stream", "method")
        method_class("stream")(**self.settings.values).check_parameters()
