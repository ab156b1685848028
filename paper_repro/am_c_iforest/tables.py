"""The result tables, from the runs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from paper_repro import Context
from paper_repro.am_c_iforest import data, published, trials
from paper_repro.am_c_iforest.published import AREAS, METHODS, SETS
from paper_repro.am_c_iforest.trials import DEFAULT, PUBLISHED, STREAMS, Run
from paper_repro.measuring import mean_and_sd

Row = dict[str, Any]
COLUMNS = (*METHODS, DEFAULT)
HEADINGS = {"roc": "AUC-ROC", "pr": "AUC-PR"}


def values(runs: list[Run], metric: str, method: str, name: str) -> list[float]:
    """One value for each seed. The runs may be fresh, or text from the committed table."""
    return [float(run[metric]) for run in runs if (run["method"], run["set"]) == (method, name)]


def by_set(runs: list[Run], metric: str, method: str) -> np.ndarray:
    """The mean over seeds, for each data set."""
    return np.array([np.mean(values(runs, metric, method, name)) for name in SETS])


def printed(metric: str, method: str) -> np.ndarray:
    return np.array([AREAS[metric][name][method] for name in SETS])


def _rounded(numbers: Mapping[str, float], digits: int = 3) -> Row:
    return {key: f"{number:.{digits}f}" for key, number in numbers.items()}


def data_sets(context: Context) -> Iterator[Row]:
    for name, (rows, columns, percentage) in published.TABLE_1.items():
        X, y = data.load(name, trials.row_limit(context))
        yield {
            "Data set": name,
            "Name here": f"`{data.NAMES[name]}`",
            "Rows, paper": f"{rows:,}",
            "Rows, here": f"{len(y):,}",
            "Columns, paper": columns,
            "Columns, here": len(X) if isinstance(X, dict) else X.shape[1],
            "Anomalies, paper": f"{percentage:.2f}%",
            "Anomalies, here": f"{y.mean():.2%}",
        }


def areas(runs: list[Run], metric: str) -> Iterator[Row]:
    """Table 3 or Table 4."""
    for name in SETS:
        yield {"Data set": name, "Source": "paper"} | _rounded(AREAS[metric][name])
        yield {"Source": "here"} | {m: mean_and_sd(values(runs, metric, m, name)) for m in COLUMNS}


def means(runs: list[Run]) -> Iterator[Row]:
    for metric, heading in HEADINGS.items():
        yield (
            {"Mean": heading, "Source": "paper's abstract"}
            | dict.fromkeys(METHODS)
            | _rounded(published.STATED_MEANS[metric], 2)
        )
        yield {"Source": "paper's table"} | _rounded(
            {m: printed(metric, m).mean() for m in METHODS}
        )
        yield {"Source": "here"} | _rounded({m: by_set(runs, metric, m).mean() for m in COLUMNS})


def own_clusters(context: Context, runs: list[Run]) -> Iterator[Row]:
    detector = trials.methods()[PUBLISHED].detector
    losses = by_set(runs, "roc", PUBLISHED) - by_set(runs, "roc", "AM_IForest")
    for name, loss in zip(SETS, losses, strict=True):
        count, share = context.step(trials.clusters, name, trials.row_limit(context), detector)
        yield {
            "Data set": name,
            "Clusters": count,
            "Anomalies in clusters that are mostly anomalies": f"{share:.0%}",
            "Change in AUC-ROC from clustering": f"{loss:+.3f}",
        }


def readings(runs: list[Run], metric: str) -> Iterator[Row]:
    """Seed 0 alone, so that each line differs from the second in one thing."""
    first = [run for run in runs if run["seed"] == 0]
    lines = {"Paper": printed(metric, PUBLISHED), "No change": by_set(first, metric, PUBLISHED)}
    lines |= {label: by_set(first, metric, label) for label in trials.readings()}
    for label, line in lines.items():
        cells = dict(zip(SETS, line, strict=True)) | {"Mean": line.mean()}
        yield {HEADINGS[metric]: label} | _rounded(cells, 2)


def streams(runs: list[Run]) -> Iterator[Row]:
    for metric, heading in HEADINGS.items():
        for name in SETS:
            yield (
                {"Metric": heading if name == SETS[0] else None, "Data set": name}
                | _rounded({"Paper": AREAS[metric][name][PUBLISHED]})
                | {m: mean_and_sd(values(runs, metric, m, name)) for m in STREAMS}
            )
        overall = {m: by_set(runs, metric, m).mean() for m in STREAMS}
        yield {"Data set": "Mean"} | _rounded(
            {"Paper": printed(metric, PUBLISHED).mean()} | overall
        )


def quoted_f1(runs: list[Run]) -> Iterator[Row]:
    for method, quoted in published.F1.items():
        for name, f1 in quoted.items():
            cells = {
                "Paper": f1,
                "Here": np.mean(values(runs, "f1", method, name)),
                "Here, at the best threshold": np.mean(values(runs, "best_f1", method, name)),
            }
            yield {"Method": method, "Data set": name} | _rounded(cells, 2)


def overall(runs: list[Run]) -> Iterator[Row]:
    """Fig. 4: means over the data sets, and the time for all eight."""
    for method in (*COLUMNS, *STREAMS):
        yield {
            "Method": method,
            "Precision": f"{by_set(runs, 'precision', method).mean():.2f}",
            "Recall": f"{by_set(runs, 'recall', method).mean():.2f}",
            "F1": f"{by_set(runs, 'f1', method).mean():.2f}",
            "F1, paper": published.OVERALL_F1.get(method),
            "CPU seconds": f"{by_set(runs, 'seconds', method).sum():.1f}",
            "Seconds, paper": published.SECONDS.get(method),
        }
