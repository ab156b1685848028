"""What the runner gives a paper's `run` function."""

import os
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import click
import joblib

from paper_repro.environment import describe_environment, version_of
from paper_repro.tables import ROOT, as_text, quotes_the_paper, write_csv


class MissingData(OSError):
    """A file that the paper needs is not on this machine."""


def _cpu_seconds() -> float:
    """User and system time of this process and of its children that have ended."""
    return sum(os.times()[:4])


@dataclass
class Context:
    """One run of one paper. Tables reach `results` only once the whole run has succeeded."""

    paper: str
    quick: bool = False
    jobs: int = 1
    work_root: Path = ROOT / "work"
    root: Path = ROOT
    _tables: dict[str, list[Mapping[str, Any]]] = field(default_factory=dict)

    @property
    def work(self) -> Path:
        """A folder for what lets a stopped run resume."""
        return self.work_root / self.paper / ("quick" if self.quick else "full")

    @property
    def results(self) -> Path:
        return (self.work if self.quick else self.root / self.paper) / "results"

    def data(self, relative: str, source: str) -> Path:
        """A file under $SCIFOREST_DATA. If it is absent, the error names it and its `source`."""
        root = os.environ.get("SCIFOREST_DATA")
        path = Path(root or "$SCIFOREST_DATA").expanduser() / relative
        if not path.exists():
            unset = "" if root else ", and set SCIFOREST_DATA to that folder"
            raise MissingData(f"get {path.name} from {source}; save it as {path}{unset}")
        return path

    def step(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """`function(*args, **kwargs)`, kept on disk until its code or its arguments change."""
        return self._memory.cache(function)(*args, **kwargs)

    @cached_property
    def _memory(self) -> joblib.Memory:
        return joblib.Memory(self.work / f"steps-{version_of('sciforest')}", verbose=0)

    def write_table(self, name: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Make `name`.csv one of the run's results, and print it if it has the paper's figures."""
        self._tables[name] = table = list(rows)
        if quotes_the_paper(table):
            note = " (a quick run, too small to match the paper)" if self.quick else ""
            click.echo(f"{self.paper}: {name}{note}\n{as_text(table)}\n")

    def execute(self, run: Callable[["Context"], None], fresh: bool = False) -> None:
        """Call a paper's `run`, then write its tables and a record of the machine."""
        if fresh and self.work.exists():
            shutil.rmtree(self.work)
        resumed = self.work.exists() and any(self.work.iterdir())
        self.work.mkdir(parents=True, exist_ok=True)
        wall, cpu = time.perf_counter(), _cpu_seconds()
        run(self)
        facts = describe_environment() | {
            "jobs": self.jobs,
            "resumed": resumed,
            "wall seconds": round(time.perf_counter() - wall),
            "cpu seconds": round(_cpu_seconds() - cpu),
        }
        self.write_table("environment", ({"item": k, "value": v} for k, v in facts.items()))
        self.results.mkdir(exist_ok=True)
        for name, rows in self._tables.items():
            write_csv(self.work / "partial.csv", rows)
            shutil.move(self.work / "partial.csv", self.results / f"{name}.csv")
