"""The one way to fit: a method learns from a source of rows, and gives a model."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, fields
from functools import partial
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np

from sciforest import backends
from sciforest.core import parameters, thresholds
from sciforest.core.left_out import SAMPLE_ROWS, Calibrator, LeftOut, by_refitting
from sciforest.core.model import Model, Scorer, Settings
from sciforest.data.frames import as_table
from sciforest.data.source import LocalSource, Source, cut
from sciforest.methods import title_of

_RUN_TIME = ("backend", "n_jobs")  # where a model runs is its user's choice, not part of it


class Grown(NamedTuple):
    """A scorer, and whatever growing it has already settled."""

    scorer: Scorer
    as_new: LeftOut | None = None  # without it, the method is refitted
    scores: np.ndarray | None = None  # of every row
    threshold: float | None = None  # for "auto", in place of the calibration's


class Learned(NamedTuple):
    model: Model
    scores: np.ndarray  # of every training row, if that was asked for
    calibrator: Calibrator


@parameters.declared
class Method(ABC):
    """A detector's parameters, and how it learns. Nothing here needs scikit-learn."""

    method_name: ClassVar[str]  # as in `sciforest.methods`
    scorer: ClassVar[type[Scorer]]  # what it grows
    row_budget: ClassVar[int | None] = None  # it is slow on more rows than this

    _: KW_ONLY
    contamination: float | str = "auto"
    n_jobs: int | None = None

    @abstractmethod
    def grow(self, source: Source) -> Grown: ...

    def learn(self, X: Any, every_row: bool = True) -> Learned:
        """Learn from a table of any kind, or from a `Source`."""
        self.check_parameters()
        if isinstance(X, Source):
            self.check_size((source := X).n_rows, len(X.encoder.schema.kinds))
        else:
            self.check_size((table := as_table(X)).n_rows, table.n_columns)
            source = LocalSource.fit(table)
        backend, n = self.engine, source.n_rows
        scorer, as_new, scores, threshold = self.grow(source)
        score = partial(scorer.score, backend=backend)
        with scorer.limited_threads():
            if as_new is None:
                as_new = by_refitting(
                    source, lambda rest, part: self.grow(rest).scorer.score(part, backend)
                )
            if every_row and scores is None:
                scores = source.map(score, self.n_jobs)
            if not self.is_automatic:
                rate = float(self.contamination)
                found = (
                    source.cut(score, rate, self.n_jobs) if scores is None else cut(scores, rate)
                )
                threshold = thresholds.at_rate(found, n, rate)
        parts = self.settings, source.encoder, scorer
        if isinstance(X, Source):  # it may not outlast this call, as on a cluster
            calibrator = Calibrator(scorer, source, n, as_new, backend, threshold)
            model = Model(*parts, *calibrator())
        else:
            sample = cast(LocalSource, source).copy_of_sample(SAMPLE_ROWS)
            calibrator = Calibrator(scorer, sample, n, as_new, backend, threshold)
            model = Model.pending(*parts, calibrator)
        return Learned(model, np.empty(0) if scores is None else scores, calibrator)

    def check_parameters(self) -> None:
        if not self.is_automatic:
            parameters.number('contamination, unless "auto",', self.contamination, 0, 0.5)
        if self.n_jobs is not None and not (
            isinstance(self.n_jobs, int | np.integer) and self.n_jobs
        ):
            raise ValueError(f"n_jobs must be None or a non-zero integer, got {self.n_jobs!r}")
        parameters.choice("backend", getattr(self, "backend", "cython"), "cython", "python")

    def rows_needed(self) -> int:
        return 3

    def check_size(self, n_rows: int, n_columns: int) -> None:
        if not n_columns:
            shape = (n_rows, 0)
            raise ValueError(
                f"X has 0 feature(s) (shape={shape}) while a minimum of 1 is required."
            )
        if n_rows < self.rows_needed():
            raise ValueError(
                f"{self.title} needs at least {self.rows_needed()} rows, got {n_rows} sample(s)"
            )

    @property
    def title(self) -> str:
        return title_of(self.method_name)

    def refuse_to_save_subclass(self) -> None:
        """A file names only the method, so whatever a subclass changes would be lost."""
        if not type(self).__module__.startswith("sciforest."):
            raise TypeError(f"{type(self).__name__} cannot be stored in a model file")

    @property
    def is_automatic(self) -> bool:
        return isinstance(self.contamination, str) and self.contamination == "auto"

    @property
    def engine(self) -> backends.Backend:
        """The backend that `backend` and `n_jobs` ask for."""
        return backends.named(getattr(self, "backend", "cython"), self.n_jobs)

    @property
    def settings(self) -> Settings:
        names = (field.name for field in fields(self) if field.name not in _RUN_TIME)
        return Settings(self.method_name, {name: _frozen(getattr(self, name)) for name in names})


def _frozen(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    return value.settings if isinstance(value, Method) else value
