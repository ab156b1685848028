"""The paper's tables from a study's results, ready to print. Metrics are percentages."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from paper_repro.falcao import published
from sciforest import study
from sciforest.datasets import Traffic

Rows = Iterator[dict[str, Any]]

HEADINGS = {
    "algorithm": "Detector",
    "dataset": "Data set",
    "auc": "AUC",
    "settings_auc": "Settings AUC",
    "average_precision": "Avg. prec.",
    "mcc": "MCC",
    "precision": "Precision",
    "recall": "Recall",
    "accuracy": "Accuracy",
    "f_score": "F1",
}


def percent(share: float) -> str:
    return f"{round(100 * share, 1) + 0:.1f}"


def _spread(row: dict[str, Any], metric: str) -> str:
    return f"{percent(row[metric])} ± {percent(row[f'{metric}_std'])}".replace(" ", "\xa0")


def data_sets(traffic: list[Traffic]) -> Rows:
    ours = {t.name: (len(t.labels), t.y.sum(), len(t.X)) for t in traffic}
    for name, theirs in published.TABLE_1.items():
        row = {"Data set": name}
        for i, heading in enumerate(["Rows", "Attacks", "Features"]):
            row[f"{heading}, paper"] = f"{theirs[i]:,}"
            row[f"{heading}, here"] = f"{ours[name][i]:,}" if name in ours else "not run"
        yield row


def attack_model(subsets: list[study.Subset]) -> Rows:
    """Table 2, with the attack rows of each subset and their share of it."""
    sizes = {(s.attack, s.dataset): f"{s.y.sum():,} ({s.y.mean():.1%})" for s in subsets}
    occurs = {(a.category, a.name, a.dataset) for a in study.attack_model()}
    for category, name in dict.fromkeys((a.category, a.name) for a in study.attack_model()):
        row = {"Category": category, "Attack": name}
        for dataset in published.TABLE_1:
            if (category, name, dataset) in occurs:
                row[dataset] = sizes.get((name, dataset), "not run")
            else:
                row[dataset] = ""
        yield row


def attacks_positive(results: study.Results, by: str) -> Rows:
    for row in results.summary(by):
        yield {HEADINGS[by]: row[by]} | {HEADINGS[m]: _spread(row, m) for m in study.METRICS}


def label_tuned(results: study.Results) -> Rows:
    """Medians over all settings, beside those of each subset's best setting."""
    table: dict[str, dict[str, str]] = defaultdict(dict)
    for metric, positive in ("auc", "attack"), ("f_score", "attack"), ("f_score", "normal"):
        name = HEADINGS[metric] + (" (normal positive)" if positive == "normal" else "")
        for tuned_on, kind in (None, "all"), (metric, "label-tuned"):
            for row in results.summary(tuned_on=tuned_on, positive=positive):
                table[row["algorithm"]][f"{name}, {kind}"] = percent(row[metric])
    for algorithm, cells in table.items():
        yield {"Detector": algorithm} | cells


def beside_paper(results: study.Results, by: str) -> Rows:
    """Normal rows as the positive class, and the AUC of §5.2, below each row of the paper."""
    theirs = published.TABLE_3 if by == "algorithm" else published.TABLE_4
    areas = {row[by]: percent(row["settings_auc"]) for row in results.sensitivity(by=by)}
    ours = {
        row[by]: {m: _spread(row, m) for m in study.METRICS} | {"settings_auc": areas.get(row[by])}
        for row in results.summary(by, positive="normal")
    }
    for name in theirs | ours:
        for source, table in ("paper", theirs), ("here", ours):
            if name in table:
                cells = {HEADINGS[metric]: table[name][metric] for metric in published.METRICS}
                yield {HEADINGS[by]: name, "Source": source} | cells


def sensitivity(results: study.Results) -> Rows:
    f1 = {row["algorithm"]: row["range"] for row in results.sensitivity("f_score")}
    for row in results.sensitivity():
        if row["settings"] > 1:
            yield {
                "Detector": row["algorithm"],
                **{f"AUC, {name}": percent(row[name]) for name in ("worst", "best", "range")},
                "F1, range": percent(f1[row["algorithm"]]),
                "Settings AUC": percent(row["settings_auc"]),
            }


def figure_data(results: study.Results) -> Rows:
    """Shares, not percentages: Fig. 2 is by family, Fig. 3 by attack, Fig. 4 by two groups."""
    for figure, by in (2, ["family"]), (3, ["attack"]), (4, ["family", "category"]):
        for positive in "attack", "normal":
            for row in results.summary(by, positive=positive):
                names = {name: row.get(name) for name in ("family", "attack", "category")}
                values = {key: row[key] for m in study.METRICS for key in (m, f"{m}_std")}
                yield {"figure": figure, "positive": positive} | names | values


def cost(results: study.Results) -> Rows:
    by_algorithm = defaultdict(list)
    for run in results.runs():
        by_algorithm[run["algorithm"]].append(run)
    for algorithm, own in by_algorithm.items():
        yield {
            "Detector": algorithm,
            "Runs": len(own),
            "Subsampled": sum(run["subsampled"] for run in own),
            "Most rows": f"{max(run['rows'] for run in own):,}",
            "Flagged nothing": sum(run["tp"] + run["fp"] == 0 for run in own),
            "CPU seconds": f"{sum(run['cpu_seconds'] for run in own):.0f}",
        }


def runs(results: study.Results) -> Rows:
    """Enough of each run to recompute every table."""
    kept = ("dataset", "attack", "algorithm", "setting", "tp", "fp", "fn", "tn")
    for run in results.runs():
        rounded = {name: round(run[name], 4) for name in ("auc", "average_precision")}
        yield {name: run[name] for name in kept} | rounded
