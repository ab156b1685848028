"""Liu, Ting and Zhou, "On Detecting Clustered Anomalies using SCiForest" (2010)."""

from importlib.util import find_spec

from paper_repro import Context, MissingData
from paper_repro.sciforest import annthyroid, benchmarks, dermatology, illustrations, sweeps
from paper_repro.sciforest.trials import Trials


def run(context: Context) -> None:
    path = context.data("tabular/dermatology.data", "the address in the data set catalogue")
    if not context.quick and find_spec("isotree") is None:
        raise MissingData('a full run compares with isotree: pip install -e ".[bench]"')
    trials = Trials(context)
    runs = benchmarks.run_all(trials)
    rankings = annthyroid.rank(trials)
    root, path_lengths = illustrations.acceptable_range()
    for name, rows in {
        "runs": benchmarks.every_run(runs),
        "table1": benchmarks.auc_table(runs, 1),
        "table3": benchmarks.auc_table(runs, 3),
        "times": benchmarks.time_table(runs),
        "t_tests": benchmarks.t_tests(runs),
        "readings": benchmarks.readings(trials),
        "whitening": benchmarks.whitening(trials, runs),
        "dermatology": dermatology.family_history(trials, path),
        "dermatology_changes": dermatology.other_changes(trials, path),
        "table2": annthyroid.summary(rankings),
        "table2_sciforest": annthyroid.listing(rankings, "SCiForest"),
        "table2_iforest": annthyroid.listing(rankings, "iForest"),
        "figure1": illustrations.bursts(),
        "figure2": illustrations.rankings(trials),
        "figure3": illustrations.split_points(trials.seeds),
        "figure4": root,
        "figure4_paths": path_lengths,
        "figure5": sweeps.attributes(trials),
        "figure6": sweeps.contamination(trials),
        "figure7": sweeps.distance(trials),
        "tau": sweeps.hyperplanes(trials),
    }.items():
        context.write_table(name, rows)
