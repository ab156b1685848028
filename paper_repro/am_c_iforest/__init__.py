"""Murthy and Narayana, "Anomaly Detection in Streaming Data Using Attention Mechanism-Based
Clustered Isolation Forest"."""

from paper_repro import Context
from paper_repro.am_c_iforest import tables, trials


def run(context: Context) -> None:
    context.write_table("table1", tables.data_sets(context))  # first, to find absent data early
    runs = list(trials.run_all(context, trials.methods() | trials.streams() | trials.readings()))
    for name, rows in {
        "runs": runs,
        "table3": tables.areas(runs, "roc"),
        "table4": tables.areas(runs, "pr"),
        "means": tables.means(runs),
        "clusters": tables.own_clusters(context, runs),
        "readings_roc": tables.readings(runs, "roc"),
        "readings_pr": tables.readings(runs, "pr"),
        "streams": tables.streams(runs),
        "f1": tables.quoted_f1(runs),
        "overall": tables.overall(runs),
    }.items():
        context.write_table(name, rows)
