"""What learning gives: an immutable model, made of plain arrays."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from sciforest.backends import COMPILED, Backend, threads
from sciforest.core.thresholds import Calibration
from sciforest.core.verdicts import Verdicts, heeded
from sciforest.data.context import Context
from sciforest.data.encoding import Encoded, Encoder
from sciforest.data.frames import as_table
from sciforest.data.reading import Reading
from sciforest.data.source import LocalSource, Work
from sciforest.data.table import ALL, Table
from sciforest.methods import method_class, title_of
from sciforest.storage.tags import require, stored


class Expectation(NamedTuple):
    """What other columns say that a cell should hold. Numbers are in the column's own units."""

    # "relation": about `expected`, worked out from the `basis` columns
    # "group": `low` to `high`, among rows with this row's value in the one `basis` column
    # "lookup": the category or number `expected`, among the same rows
    # "order": a date-time from `low` to `high` seconds after that of the one `basis` column
    kind: str
    basis: tuple[int, ...]
    expected: float | str | None
    low: float
    high: float


class Scorer(ABC):
    """The part of a model that is particular to its method. It sees encoded rows."""

    uses_blas: ClassVar[bool] = False

    @property
    def n_features(self) -> int | None:
        return None

    @property
    def holds_rows(self) -> bool:
        """Whether whole training rows can be read out of it."""
        return False

    @property
    def slights_own_rows(self) -> bool:
        """Whether it scores its training rows higher than new ones like them."""
        return False

    def check_columns(self, encoder: Encoder) -> None:
        require(self.n_features == encoder.n_features, "number of features")

    def limited_threads(self) -> Any:
        """A context in which `n_jobs` alone decides how many threads score."""
        return threads.single_threaded_blas() if self.uses_blas else nullcontext()

    @abstractmethod
    def score(self, rows: Encoded, backend: Backend) -> np.ndarray:
        """One float per row; higher is more anomalous."""

    def threshold(self, calibration: Calibration) -> float:
        """The score above which contamination="auto" flags a row."""
        return calibration.threshold()

    def blame(self, rows: Encoded, backend: Backend) -> np.ndarray:
        """Rows x columns: each column's share. Only for a scorer that `explains`."""
        raise NotImplementedError

    def expectations(self, rows: Encoded, backend: Backend) -> list[dict[int, Expectation]]:
        """For each row, the columns that are at odds with others."""
        return [{} for _ in rows.X]

    @property
    def explains(self) -> bool:
        return type(self).blame is not Scorer.blame


@stored("settings")
class Settings:
    """A method's name and parameters, but for those that only say where it runs."""

    method: str
    values: dict[str, Any]

    def check(self) -> None:
        method_class(self.method)(**self.values)


@stored("saved")
class Saved:
    """What a model file holds. Its settings come first, since they load the other types."""

    settings: Settings

    @property
    def title(self) -> str:
        return title_of(self.settings.method)


@stored("model")
class Model(Saved):
    """Takes any table with the training columns."""

    encoder: Encoder
    scorer: Scorer
    threshold: float  # a row that scores above this is an anomaly
    calibration: Calibration | None  # None in a format 1 model
    readings: tuple[Reading, ...] = ()  # of the columns, if they came from a file
    context: Context | None = None  # after the last row, if the file was a series
    verdicts: Verdicts | None = None

    @classmethod
    def pending(
        cls, settings: Settings, encoder: Encoder, scorer: Scorer, calibrator: Callable[[], Any]
    ) -> Self:
        """A model that gets its threshold and calibration when either is first read."""
        model = cls.__new__(cls)
        vars(model).update(settings=settings, encoder=encoder, scorer=scorer, later=calibrator)
        return model

    if not TYPE_CHECKING:  # or any attribute would pass for one

        def __getattr__(self, name: str) -> Any:
            own = vars(self)
            if name in ("threshold", "calibration") and (calibrator := own.get("later")):
                own["threshold"], own["calibration"] = calibrator()
                own.pop("later", None)
            return object.__getattribute__(self, name)

    def score(self, X: Any, backend: Backend = COMPILED) -> np.ndarray:
        encoder, scorer = self.encoder, self.scorer
        if known := self.verdicts:
            scores = replace(self, verdicts=None).score(X, backend)
            return self.heeding(X, scores, known.ordinary, known.threshold, backend)
        cells: Any = X.data if type(X) is Table and encoder.schema.names is None else X
        if not scorer.uses_blas and encoder.is_encoded(cells, backend):
            return scorer.score(Encoded(cells, encoder), backend)
        return self.map(X, lambda rows: scorer.score(rows, backend), backend)

    def heeding(
        self, X: Any, scores: np.ndarray, ordinary: float, threshold: float, backend: Backend
    ) -> np.ndarray:
        """Scores of X, on any scale, as the verdicts move them."""
        if not (self.verdicts and len(scores)):
            return scores
        with threads.single_threaded_blas():
            return heeded(scores, self.map(X, self.verdicts.votes, backend), ordinary, threshold)

    def taught(self, X: Any, is_anomaly: Any) -> Self:
        source, said = self.source(X), np.asarray(is_anomaly)
        if said.shape != (source.n_rows,) or not set(said.tolist()) <= {0, 1}:
            raise ValueError(
                f"is_anomaly must be True or False for each of the {source.n_rows} rows. "
                "For labels of -1 and +1, as from predict, pass labels == -1"
            )
        if not source.n_rows:
            return self
        ordinary = self.calibration.threshold(0.5) if self.calibration else 0.7 * self.threshold
        known = self.verdicts or Verdicts.none(
            self.encoder, min(ordinary, self.threshold), self.threshold
        )
        return replace(self, verdicts=known.adding(source.take(ALL), said.astype(bool)))

    def blame(self, X: Any, backend: Backend = COMPILED) -> np.ndarray:
        """Rows x columns: each column's share of the blame, in training order."""
        return self.map(X, lambda rows: self.scorer.blame(rows, backend), backend)

    @property
    def explains(self) -> bool:
        return self.scorer.explains

    @property
    def holds_rows(self) -> bool:
        return self.scorer.holds_rows or bool(self.verdicts)

    def p_value(self, scores: np.ndarray) -> np.ndarray:
        """The share of ordinary rows that score at least as high; NaN without a calibration."""
        return self.calibration.p_values(scores) if self.calibration else scores * np.nan

    def source(self, X: Any) -> LocalSource:
        """The rows of X, lined up with the training columns."""
        return LocalSource(self.encoder, self.encoder.schema.align(as_table(X), self.title))

    def map(self, X: Any, work: Work, backend: Backend) -> np.ndarray:
        if hasattr(X, "tocsr") and X.ndim == 2 and X.shape[0] > (size := 1 + 2**22 // X.shape[1]):
            X = X.tocsr()  # a sparse matrix is filled in a chunk at a time
            parts = [self.map(X[rows], work, backend) for rows in threads.pieces(X.shape[0], size)]
            return np.concatenate(parts)
        with self.scorer.limited_threads():
            return self.source(X).map(work, backend.n_jobs)

    def check(self) -> None:
        require(not np.isnan(self.threshold), "threshold")
        self.scorer.check_columns(self.encoder)
        require(isinstance(self.scorer, method_class(self.settings.method).scorer), "scorer")
