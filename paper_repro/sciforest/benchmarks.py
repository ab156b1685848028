"""Tables 1 and 3, their significance tests, and other readings of the baselines."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.stats import ttest_rel

from paper_repro.measuring import mean_and_sd
from paper_repro.sciforest import data, published
from paper_repro.sciforest.baselines import CaputoSVM, ScikitLearnLOF, UnitRangeORCA
from paper_repro.sciforest.published import DETECTORS, SETS, TABLES
from paper_repro.sciforest.trials import Run, Trials
from sciforest.detectors import LOF, ORCA

Row = dict[str, Any]
Runs = dict[str, dict[str, list[Run]]]  # by data set, then detector
SVM_ROWS = 10_000
LARGE = ("http", "Mulcross")


def run_all(trials: Trials) -> Runs:
    runs: Runs = {}
    for name in SETS:
        source = partial(data.benchmark, name)
        runs[name] = {}
        for label, detector in trials.panel().items():
            varies = name == "Mulcross" or hasattr(detector, "random_state")
            runs[name][label] = trials.runs(source, detector, None if varies else 1)
        runs[name]["SVM"] = trials.runs(source, CaputoSVM(), most_rows=SVM_ROWS)
    return runs


def every_run(runs: Runs) -> Iterator[Row]:
    for name in SETS:
        for label in DETECTORS:
            yield from ({"set": name, "detector": label} | r._asdict() for r in runs[name][label])


def _aucs(runs: list[Run]) -> list[float]:
    return [run.auc for run in runs]


def _printed(value: float | None) -> str:
    return "none" if value is None else f"{value:,.2f}"


def auc_table(runs: Runs, table: int) -> Iterator[Row]:
    for name in TABLES[table]:
        paper = {label: _printed(auc) for label, auc in published.AUC[name].items()}
        here = {label: mean_and_sd(_aucs(own)) for label, own in runs[name].items()}
        yield {"Data set": name, "Source": "paper", "Rows": f"{published.ROWS[name]:,}"} | paper
        yield {"Source": "here", "Rows": f"{runs[name]['SCiForest'][0].rows:,}"} | here


def time_table(runs: Runs) -> Iterator[Row]:
    for name in SETS:
        paper = {label: _printed(seconds) for label, seconds in published.SECONDS[name].items()}
        here = {
            label: f"{np.mean([run.seconds for run in own]):.3f}"
            + (" (sample)" if own[0].rows < runs[name]["SCiForest"][0].rows else "")
            for label, own in runs[name].items()
        }
        yield {"Data set": name, "Source": "paper"} | paper
        yield {"Source": "here"} | here


def _p_of_lead(pairs: list[tuple[Any, Any]]) -> str:
    """The one-sided p-value that the first of each pair is the higher."""
    first, second = zip(*(pair for pair in pairs if None not in pair), strict=True)
    p = ttest_rel(first, second, alternative="greater").pvalue
    return f"{p:.3f}" if p >= 0.001 else "< 0.001"


def t_tests(runs: Runs) -> Iterator[Row]:
    """The paper does not say whether it pairs data sets or runs, so this does both."""
    for table, names in TABLES.items():
        for rival, claim in published.SIGNIFICANT[table].items():
            printed = [(published.AUC[n]["SCiForest"], published.AUC[n][rival]) for n in names]
            aucs = [(_aucs(runs[n]["SCiForest"]), _aucs(runs[n][rival])) for n in names]
            by_run = [pair for own in aucs for pair in np.broadcast(*own)]
            yield {
                "Table": table,
                "SCiForest against": rival,
                "Significant in the paper": claim,
                "p, its printed means": _p_of_lead(printed),
                "p, means here": _p_of_lead([(np.mean(a), np.mean(b)) for a, b in aucs]),
                "p, runs here": _p_of_lead(by_run),
            }


def highest_auc(y: np.ndarray, n_ranked: int) -> float:
    """The best AUC there is when `n_ranked` rows come first and all the others tie."""
    return (1 + min(1, n_ranked / y.sum())) / 2


def readings(trials: Trials) -> Iterator[Row]:
    """What the paper leaves open about its baselines, each tried once with seed 0."""

    def printed(label: str) -> Row:
        return {"Reading": f"{label}, paper"} | {n: _printed(published.AUC[n][label]) for n in SETS}

    def tried(
        reading: str, detector: Any, names: tuple[str, ...] = SETS, most_rows: int | None = None
    ) -> Row:
        return {"Reading": reading} | {
            name: f"{auc:.2f}"
            for name in names
            for auc in trials.aucs(
                partial(data.benchmark, name), detector, count=1, most_rows=most_rows
            )
        }

    labels = {name: data.benchmark(name, 0)[1] for name in SETS}
    yield printed("ORCA")
    yield {"Reading": "Highest possible at N = n/8"} | {
        name: f"{highest_auc(y, len(y) // 8):.2f}" for name, y in labels.items()
    }
    yield tried("All rows ranked", ORCA(n_outliers=1.0))
    yield tried("All rows ranked, columns 0 to 1", UnitRangeORCA())
    yield printed("LOF")
    yield tried("Unscaled", LOF(10, scale=False))
    yield tried("Unscaled, scikit-learn", ScikitLearnLOF(), SETS[len(LARGE) :])
    yield printed("SVM")
    yield tried("Verdicts in place of scores", CaputoSVM(verdicts_only=True), most_rows=SVM_ROWS)


def whitening(trials: Trials, runs: Runs) -> Iterator[Row]:
    """The original generator whitens its sample. Seed 0 alone."""
    panel = trials.panel()
    yield {"Mulcross": "Paper"} | {n: _printed(published.AUC["Mulcross"][n]) for n in panel}
    yield {"Mulcross": "Not whitened"} | {n: f"{runs['Mulcross'][n][0].auc:.2f}" for n in panel}
    yield {"Mulcross": "Whitened"} | {
        label: f"{trials.aucs(data.whitened_mulcross, detector, count=1)[0]:.2f}"
        for label, detector in panel.items()
    }
