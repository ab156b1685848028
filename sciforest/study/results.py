"""A study's runs, and the tables made from them."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from sciforest.core import parameters
from sciforest.study.metrics import Counts, settings_auc
from sciforest.study.store import Row, Store

BASELINE = "Baseline"
METRICS = ("auc", "average_precision", "mcc", "precision", "recall", "f_score", "accuracy")
_GROUPS = ("algorithm", "family", "attack", "category", "dataset")
_TRIAL = ("algorithm", "dataset", "attack")  # one detector on one subset, at any setting
_COLUMNS = (
    *("dataset", "attack", "category", "algorithm", "family", "setting", "seed"),
    *("rows", "total_rows", "subsampled", *METRICS, *Counts._fields, "threshold"),
    *("seconds", "cpu_seconds", "error", "detector", "data_sha256", "version", "finished"),
)


class Results:
    """The runs of a study. Each table is a list of dicts, which a pandas or polars frame takes.

    Attributes
    ----------
    n_reused : int
        How many of the runs came from the store.
    """

    def __init__(self, rows: Sequence[Row], n_reused: int = 0) -> None:
        self._rows = rows
        self.n_reused = n_reused

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        return f"<Results: {len(self):,} runs, {len(self.failures()):,} failed>"

    def runs(self, *, beta: float = 1, positive: str = "attack") -> list[Row]:
        """Return one row per run. A failed run has its ``error``, and None for each metric.

        Parameters
        ----------
        beta : float
            The weight of recall in ``f_score``.
        positive : {"attack", "normal"}
            The class that precision, recall and ``f_score`` count as positive. "normal" is the
            convention of the runs that Falcão et al. published; it rewards flagging nothing.
        """
        beta = parameters.number("beta", beta, 0, 1e6)
        parameters.choice("positive", positive, "attack", "normal")
        runs = []
        for row in self._rows:
            run = row | {"subsampled": row["rows"] < row["total_rows"]}
            run["setting"] = ", ".join(f"{k}={v}" for k, v in json.loads(row["setting"]).items())
            if not row["error"]:
                counts = _counts(row) if positive == "attack" else _counts(row).normal_as_positive()
                run |= counts._asdict() | {"f_score": counts.f_score(beta)}
                run |= {m: getattr(counts, m) for m in ("mcc", "precision", "recall", "accuracy")}
            runs.append({name: run.get(name) for name in _COLUMNS})
        return runs

    def select(self, **names: str | Collection[str]) -> "Results":
        """Return some runs, as in ``select(dataset="NSL-KDD", algorithm=["KNN", "LOF"])``."""
        rows = self._rows
        for dimension, wanted in names.items():
            parameters.choice("a selection", dimension, *_GROUPS)
            kept = {wanted} if isinstance(wanted, str) else set(wanted)
            if unknown := kept - {row[dimension] for row in self._rows}:
                raise ValueError(f"no run has the {dimension} {min(unknown)!r}")
            rows = [row for row in rows if row[dimension] in kept]
        return Results(rows)

    def failures(self) -> list[Row]:
        """Return the runs that ended in an error. No median counts them."""
        return [run for run in self.runs() if run["error"]]

    def summary(
        self,
        by: str | Sequence[str] = "algorithm",
        *,
        tuned_on: str | None = None,
        beta: float = 1,
        positive: str = "attack",
    ) -> list[Row]:
        """Return each metric's median and standard deviation by group, best median AUC first.

        A row has the group's names; ``runs``, and how many of them were ``subsampled``; how many
        others ``failed``; ``label_tuned``; and for each metric, such as ``auc``, its median and
        ``auc_std``. Only groups by algorithm or family include the baselines, and list a detector
        that failed in every run: last, with NaN for each metric.

        Parameters
        ----------
        by : str or list of str
            From "algorithm", "family", "attack", "category", "dataset" and "setting".
        tuned_on : str, optional
            By default every setting counts. Name a metric to keep only each detector's best
            setting on each subset. That choice uses the labels, so it flatters.
        beta, positive
            As for :meth:`runs`.
        """
        by = [by] if isinstance(by, str) else list(by)
        for dimension in by:
            parameters.choice("by", dimension, *_GROUPS, "setting")
        is_by_detector = "algorithm" in by or "family" in by
        runs = self._finished(beta, positive, baselines=is_by_detector)
        if tuned_on is not None:
            metric = parameters.choice("tuned_on", tuned_on, *METRICS)
            runs = [max(trial, key=lambda run: run[metric]) for trial in _grouped(runs, _TRIAL)]
        groups = {_names(group[0], by): group for group in _grouped(runs, by)}
        n_failed = Counter(_names(run, by) for run in self.failures())
        if is_by_detector:
            groups |= {names: [] for names in n_failed if names not in groups}
        rows = []
        for names, group in groups.items():
            row: Row = dict(zip(by, names, strict=True))
            row["runs"] = len(group)
            row["subsampled"] = sum(run["subsampled"] for run in group)
            row["failed"] = n_failed[names]
            row["label_tuned"] = tuned_on is not None
            for name in METRICS:
                values = [run[name] for run in group] or [np.nan]
                row |= {name: float(np.median(values)), f"{name}_std": float(np.std(values))}
            rows.append(row)
        return sorted(rows, key=lambda row: -row["auc"] if row["runs"] else np.inf)

    def sensitivity(
        self,
        metric: str = "auc",
        *,
        by: str = "algorithm",
        beta: float = 1,
        positive: str = "attack",
    ) -> list[Row]:
        """Return how much a metric depends on the setting, least dependent first (RQ2).

        For each detector on each subset, the metric's ``worst``, ``median`` and ``best`` value over
        the settings, their ``range`` and ``std``, and ``settings_auc``, the area under a ROC curve
        with one point per setting (§5.2 of the paper). A row has the median of each, for one
        algorithm or other group of :meth:`summary`, and the most ``settings`` tried.
        """
        parameters.choice("metric", metric, *METRICS)
        parameters.choice("by", by, *_GROUPS)
        rows = []
        for group in _grouped(self._finished(beta, positive, baselines=False), [by]):
            trials = _grouped(group, _TRIAL)
            values = [[run[metric] for run in trial] for trial in trials]
            statistics: dict[str, Any] = {"worst": min, "median": np.median, "best": max}
            statistics |= {"range": np.ptp, "std": np.std}
            row = {by: group[0][by], "settings": max(map(len, trials))}
            for name, statistic in statistics.items():
                row[name] = float(np.median([statistic(each) for each in values]))
            areas = [settings_auc([_counts(run) for run in trial]) for trial in trials]
            rows.append(row | {"settings_auc": float(np.median(areas))})
        return sorted(rows, key=lambda row: (row["settings"] == 1, row["range"]))

    def export(
        self, path: str | os.PathLike[str], *, beta: float = 1, positive: str = "attack"
    ) -> None:
        """Write :meth:`runs` to a .csv, .tsv, .jsonl or .parquet file.

        In CSV and TSV, a name that a spreadsheet would run as a formula gains a leading ``'``.
        """
        from sciforest.study.export import write_rows

        write_rows(self.runs(beta=beta, positive=positive), os.fspath(path))

    def _finished(self, beta: float, positive: str, baselines: bool) -> list[Row]:
        return [
            run
            for run in self.runs(beta=beta, positive=positive)
            if not run["error"] and (baselines or run["family"] != BASELINE)
        ]


def load_results(store: str | os.PathLike[str], *, every_study: bool = False) -> Results:
    """Open the finished runs of the study that last used a store, or of all that have used it."""
    with closing(Store(store, create=False)) as stored:
        rows = stored.rows(latest_only=not every_study)
    return Results(rows, n_reused=len(rows))


def _counts(row: Row) -> Counts:
    return Counts(*(row[name] for name in Counts._fields))


def _names(run: Row, by: Sequence[str]) -> tuple[str, ...]:
    return tuple(run[name] for name in by)


def _grouped(runs: Iterable[Row], by: Sequence[str]) -> list[list[Row]]:
    groups = defaultdict(list)
    for run in runs:
        groups[_names(run, by)].append(run)
    return list(groups.values())
