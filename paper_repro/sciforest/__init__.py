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
    context.write_table("runs", benchmarks.every_run(runs))
    context.write_table("table1", benchmarks.auc_table(runs, 1))
    context.write_table("table3", benchmarks.auc_table(runs, 3))
    context.write_table("times", benchmarks.time_table(runs))
    context.write_table("t_tests", benchmarks.t_tests(runs))
    context.write_table("readings", benchmarks.readings(trials))
    context.write_table("whitening", benchmarks.whitening(trials, runs))
    context.write_table("dermatology", dermatology.family_history(trials, path))
    context.write_table("dermatology_changes", dermatology.other_changes(trials, path))
    rankings = annthyroid.rank(trials)
    context.write_table("table2", annthyroid.summary(rankings))
    context.write_table("table2_sciforest", annthyroid.listing(rankings, "SCiForest"))
    context.write_table("table2_iforest", annthyroid.listing(rankings, "iForest"))
    context.write_table("figure1", illustrations.bursts())
    context.write_table("figure2", illustrations.rankings(trials))
    context.write_table("figure3", illustrations.split_points(trials.seeds))
    root, path_lengths = illustrations.acceptable_range()
    context.write_table("figure4", root)
    context.write_table("figure4_paths", path_lengths)
    context.write_table("figure5", sweeps.attributes(trials))
    context.write_table("figure6", sweeps.contamination(trials))
    context.write_table("figure7", sweeps.distance(trials))
    context.write_table("tau", sweeps.hyperplanes(trials))
