"""What `sciforest compare` prints."""

from sciforest.cli.terminal import format_table
from sciforest.jobs.wording import shorten
from sciforest.study import Results

_NAME_WIDTH = 40


def ranking(results: Results, by: str, beta: float, positive: str) -> list[str]:
    """Median ± standard deviation over all settings, beside the label-tuned medians."""
    f_name = f"F{beta:g}"
    with_spread = {"auc": "AUC", "average_precision": "avg prec", "mcc": "MCC", "f_score": f_name}
    plain = ("precision", "recall", "accuracy")
    tuned = [
        {
            row[by]: row[metric]
            for row in results.summary(by, tuned_on=metric, beta=beta, positive=positive)
        }
        for metric in ("auc", "f_score")
    ]
    rows = [[by, "runs", *with_spread.values(), *plain, "AUC†", f"{f_name}†"]]
    summary = results.summary(by, beta=beta, positive=positive)
    for row in summary:
        figures = [
            *(f"{row[metric]:.3f} ± {row[metric + '_std']:.2f}" for metric in with_spread),
            *(f"{row[metric]:.3f}" for metric in plain),
            *(f"{medians[row[by]]:.3f}" for medians in tuned),
        ]
        name = shorten(row[by], _NAME_WIDTH) + "*" * bool(row["subsampled"])
        rows.append([name, f"{row['runs']:,}", *(f if row["runs"] else "-" for f in figures)])
    notes = [
        "Median ± standard deviation over all settings. Rows above Q3 + 1.5·IQR are flagged.",
        "† Label-tuned: only each detector's best setting on each subset, which flatters it.",
    ]
    if any(row["subsampled"] for row in summary):
        notes.append("* Some runs used a stratified sample of the rows.")
    if positive == "normal":
        notes.append(f"Precision, recall and {f_name} count normal rows as the positive class.")
    return [*format_table(rows, right_aligned=range(1, len(rows[0]))), *notes]


def sensitivity_table(results: Results) -> list[str]:
    statistics = ("worst", "median", "best", "range")
    rows = [["algorithm", "settings", *statistics]]
    for row in results.sensitivity():
        figures = (f"{row[name]:.3f}" for name in statistics)
        rows.append([shorten(row["algorithm"], _NAME_WIDTH), str(row["settings"]), *figures])
    note = "AUC over a detector's settings; each figure is the median over the subsets."
    return [*format_table(rows, right_aligned=range(1, len(rows[0]))), note]
