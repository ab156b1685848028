"""Run a study's grid, and store each result as it arrives."""

import os
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from typing import Any

from joblib import effective_n_jobs
from tqdm import tqdm

from sciforest.core import parameters
from sciforest.study.contenders import Contender, default_contenders
from sciforest.study.plan import Batch, plan
from sciforest.study.results import BASELINE, Results
from sciforest.study.store import Store
from sciforest.study.subsets import Subset
from sciforest.study.workers import Worker, feed_workers
from sciforest.study.workspace import Baseline


def run(
    subsets: Subset | Iterable[Subset],
    detectors: Any = None,
    *,
    store: str | os.PathLike[str] | None = None,
    seed: int = 0,
    max_rows: int | None = None,
    n_jobs: int | None = None,
    scheduler: Any = None,
    retry_failed: bool = False,
    progress: bool = True,
) -> Results:
    """Run every detector at every setting on every subset, beside the two trivial baselines.

    Parameters
    ----------
    subsets : Subset or list of Subset
        The labelled tables.
    detectors : Contender or estimator, or a list of them, optional
        A bare estimator runs once, as it is. By default, :func:`default_contenders`.
    store : path, optional
        A file that receives each result as its run ends. A run that it already holds, with the
        same data, parameters, seed and version, is not repeated.
    seed : int
        Seeds the row samples, and every ``random_state`` that is None.
    max_rows : int, optional
        A row budget for all detectors, on top of their own.
    n_jobs : int, optional
        Processes, or -1 for one per core. By default the runs stay in this process.
    scheduler : str or distributed.Client, optional
        Run on this Dask cluster instead, one run for each of its threads.
    retry_failed : bool
        Repeat the stored runs that ended in an error.
    progress : bool
        Show a progress bar if standard error is a terminal.

    Examples
    --------
    >>> from sciforest import IForest, datasets, study
    >>> results = study.run(study.Subset(*datasets.load("wdbc")), [IForest()])
    >>> [row["algorithm"] for row in results.summary()]
    ['IForest', 'Flag all', 'Flag nothing']
    """
    seed = parameters.integer("seed", seed, 0)
    if seed >= 2**32:
        raise ValueError(f"seed must be below 2**32, got {seed}")
    if max_rows is not None:
        max_rows = parameters.integer("max_rows", max_rows, 4)
    n_local = effective_n_jobs(n_jobs)
    if isinstance(detectors, Contender) or hasattr(detectors, "fit"):
        detectors = [detectors]
    contenders = [
        entry if isinstance(entry, Contender) else Contender(entry)
        for entry in (default_contenders() if detectors is None else detectors)
    ]
    for name, flag in ("Flag all", True), ("Flag nothing", False):
        contenders.append(Contender(Baseline(flag), name=name, family=BASELINE))
    batches = plan(
        [subsets] if isinstance(subsets, Subset) else list(subsets), contenders, seed, max_rows
    )
    keys = [run.facts["key"] for batch in batches for run in batch.runs]

    with closing(Store(store)) as stored:
        stored.begin_study(keys)
        done = {row["key"] for row in stored.rows() if not (retry_failed and row["error"])}
        n_reused = len(done.intersection(keys))
        waiting = deque(
            Batch(batch.subset, runs)
            for batch in batches
            if (runs := [run for run in batch.runs if run.facts["key"] not in done])
        )
        bar = tqdm(
            total=len(keys),
            initial=n_reused,
            desc="Comparing",
            unit=" runs",
            smoothing=0,
            delay=1,
            leave=False,
            disable=None if progress else True,
        )

        def feed(worker: Worker) -> None:
            while True:
                try:
                    batch = waiting.popleft()
                except IndexError:
                    return
                for facts, outcome in worker.outcomes(batch):
                    stored.add(facts | outcome | {"finished": datetime.now(UTC).isoformat()})
                    bar.update()

        with bar:
            if waiting:
                feed_workers(feed, n_local, scheduler)
        rows = {row["key"]: row for row in stored.rows()}
    return Results([rows[key] for key in keys], n_reused)
