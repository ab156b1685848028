"""Rank detectors on labelled data."""

import os
import pkgutil
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from sciforest import study
from sciforest.files.writing import Destination
from sciforest.jobs.labelled import intrusion_subsets, table_subsets
from sciforest.jobs.options import Input
from sciforest.jobs.outputs import claim_outputs
from sciforest.jobs.wording import Say, count, shorten, silent
from sciforest.methods import make_estimator

_ROWS_WORTH_PROCESSES = 20_000  # Each process spends a second or two on its imports.
_FAILURES_SHOWN = 5


def compare(
    sources: Sequence[Input],
    *,
    store: str,
    per_attack: bool = False,
    methods: Sequence[str] = (),
    grid: Mapping[str, list[Any]] | None = None,
    row_budget: int | None = None,
    output: str | None = None,
    beta: float = 1,
    positive: str = "attack",
    jobs: int | None = None,
    say: Say = silent,
    progress: bool = False,
    **running: Any,
) -> study.Results:
    """Study labelled tables, or else intrusion data sets. `running` goes to `study.run`."""
    files = [path for source in sources for path in source.paths]
    if output:
        Destination.from_name(output)
    contenders = _contenders(methods, grid or {}, row_budget)
    with claim_outputs(files, shared=store, store=store, output=output):
        if all(source.is_labelled for source in sources):
            subsets = table_subsets(sources, per_attack, say)
        else:
            subsets = intrusion_subsets(files, say)
        if jobs is None and sum(len(subset.y) for subset in subsets) >= _ROWS_WORTH_PROCESSES:
            jobs = -1
        say(f"Comparing {count(len(contenders), 'detector')} on {count(len(subsets), 'subset')}")
        results = study.run(
            subsets, contenders, store=store, n_jobs=jobs, progress=progress, **running
        )
        n_runs = count(len(results), "run")
        say(f"{n_runs} in {store}, of which {results.n_reused:,} were there before")
        if causes := Counter((run["algorithm"], run["error"]) for run in results.failures()):
            for (algorithm, error), runs in causes.most_common(_FAILURES_SHOWN):
                say(f"{algorithm} failed in {count(runs, 'run')}: {shorten(error, 200)}")
            total = count(causes.total(), "failed run")
            say(f"The medians leave out {total}; see --output and --retry-failed")
        if output:
            results.export(output, beta=beta, positive=positive)
    if not results.summary("dataset"):
        raise ValueError("every detector failed")
    return results


def _contender(name: str) -> study.Contender:
    if ":" not in name:
        return study.Contender.with_standard_grid(make_estimator(name))
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())  # last, so that no file here shadows an installed package
    try:
        return study.Contender.with_standard_grid(pkgutil.resolve_name(name)(), name=name)
    except Exception as error:  # the user's module may raise anything
        raise ValueError(f"cannot use {name}: {type(error).__name__}: {error}") from error


def _contenders(
    methods: Sequence[str], grid: Mapping[str, list[Any]], row_budget: int | None
) -> list[study.Contender]:
    contenders = [_contender(name) for name in methods]
    contenders = contenders or study.default_contenders()
    unused = set(grid)
    for contender in contenders:
        parameters: dict[str, Any] = getattr(contender.detector, "get_params", dict)()
        own = {name: grid[name] for name in grid.keys() & parameters}
        contender.grid = {**contender.grid, **own}
        contender.row_budget = contender.row_budget and (row_budget or contender.row_budget)
        unused -= set(own)
    if unused:
        raise ValueError(f"none of these detectors has a parameter {min(unused)!r}")
    return contenders
