"""The four research questions: the paper's answer beside what the results say."""

from typing import Any

from scipy.stats import spearmanr

from paper_repro.falcao import published
from paper_repro.falcao.tables import Rows, percent
from sciforest import study

# Rank AUC needs no threshold; the two F1 columns differ only in which class is positive.
VIEWS = {
    "By AUC": ("auc", "attack"),
    "By F1, attacks positive": ("f_score", "attack"),
    "By F1, normal positive": ("f_score", "normal"),
}
PAPER = {
    "RQ1: best detectors": "IForest, OneClassSVM",
    "RQ1: best families": "Classification",
    "RQ1: rank correlation with the F1 of Table 3": "",
    "RQ2: least dependent on the setting (range)": "Angle-based",
    "RQ2: most dependent on the setting (range)": "Classification",
    "RQ3: hardest attacks": "Generic, Exploits",
    "RQ3: easiest categories": "Application",
    "RQ4: best data sets": "ADFA-LD, ISCX2012",
    "RQ4: rank correlation with a subset's share of attacks": "Negative",
}


def answers(results: study.Results, subsets: list[study.Subset]) -> Rows:
    columns = {view: _answers(results, subsets, *VIEWS[view]) for view in VIEWS}
    for (question, theirs), *ours in zip(PAPER.items(), *columns.values(), strict=True):
        yield {"Question": question, "Paper": theirs} | dict(zip(VIEWS, ours, strict=True))


def _answers(
    results: study.Results, subsets: list[study.Subset], metric: str, positive: str
) -> list[str]:
    def medians(*by: str) -> dict[Any, float]:
        rows = results.summary(by, positive=positive)
        return {", ".join(row[name] for name in by): row[metric] for row in rows}

    algorithms, per_subset = medians("algorithm"), medians("dataset", "attack")
    their_f1 = [float(published.TABLE_3[name]["f_score"].split()[0]) for name in algorithms]
    shares = {f"{s.dataset}, {s.attack}": s.y.mean() for s in subsets}
    ranges = {
        row["algorithm"]: row["range"]
        for row in results.sensitivity(metric, positive=positive)
        if row["settings"] > 1
    }
    return [
        _ends(algorithms, highest=True),
        _ends(medians("family"), highest=True),
        f"{spearmanr(their_f1, list(algorithms.values())).statistic:+.2f}",
        _ends(ranges, highest=False),
        _ends(ranges, highest=True),
        _ends(medians("attack"), highest=False),
        _ends(medians("category"), highest=True),
        _ends(medians("dataset"), highest=True),
        f"{spearmanr([shares[s] for s in per_subset], list(per_subset.values())).statistic:+.2f}",
    ]


def _ends(values: dict[str, float], highest: bool) -> str:
    names = sorted(values, key=values.__getitem__, reverse=highest)[:2]
    return ", ".join(f"{name} {percent(values[name])}" for name in names)
