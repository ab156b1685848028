"""Murthy and Narayana, "Anomaly Detection in Streaming Data Using Attention Mechanism-Based
Clustered Isolation Forest"."""

from paper_repro import Context
from paper_repro.am_c_iforest import tables, trials


def run(context: Context) -> None:
    context.write_table("table1", tables.data_sets(context))  # first, to find absent data early
    runs = list(trials.run_all(context, trials.methods() | trials.streams() | trials.readings()))
    context.write_table("runs", runs)
    context.write_table("table3", tables.areas(runs, "roc"))
    context.write_table("table4", tables.areas(runs, "pr"))
    context.write_table("means", tables.means(runs))
    context.write_table("clusters", tables.own_clusters(context, runs))
    context.write_table("readings_roc", tables.readings(runs, "roc"))
    context.write_table("readings_pr", tables.readings(runs, "pr"))
    context.write_table("streams", tables.streams(runs))
    context.write_table("f1", tables.quoted_f1(runs))
    context.write_table("overall", tables.overall(runs))
