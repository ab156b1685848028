"""Falcão et al., "Quantitative Comparison of Unsupervised Anomaly Detection Algorithms for
Intrusion Detection" (2019)."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from paper_repro import Context, MissingData
from paper_repro.falcao import questions, tables
from sciforest import datasets, study

SEED = 0
QUICK_ROWS = 200
SOURCES = {
    "corrected.gz": "the UCI KDD Archive (KDD Cup 1999)",
    "KDDTest+.txt": "the Canadian Institute for Cybersecurity (NSL-KDD)",
    "ADFA-LD.zip": "UNSW Canberra (ADFA IDS data sets)",
    "UNSW_NB15_testing-set.csv": "UNSW Canberra (UNSW-NB15)",
}


def run(context: Context) -> None:
    traffic = [datasets.read_intrusion(path) for path in find_files(context)]
    subsets = [s for t in traffic for s in study.attack_subsets(t, paper_labels_only=True)]
    contenders = study.default_contenders()
    if context.quick:
        contenders = [
            replace(c, grid={name: values[2:4] for name, values in c.grid.items()})
            for c in contenders
        ]
    results = study.run(
        subsets,
        contenders,
        store=context.work / "runs.db",
        seed=SEED,
        max_rows=QUICK_ROWS if context.quick else None,
        n_jobs=context.jobs,
        retry_failed=True,
    )
    if failures := results.failures():
        raise RuntimeError(f"{len(failures)} runs failed, the first with {failures[0]['error']}")
    twelve = results.select(algorithm=[c.name for c in study.paper_contenders()])
    for name, rows in {
        "table1": tables.data_sets(traffic),
        "table2": tables.attack_model(subsets),
        "table3": tables.attacks_positive(results, "algorithm"),
        "table3_label_tuned": tables.label_tuned(results),
        "table3_paper_convention": tables.beside_paper(results, "algorithm"),
        "table4": tables.attacks_positive(twelve, "dataset"),
        "table4_paper_convention": tables.beside_paper(twelve, "dataset"),
        "sensitivity": tables.sensitivity(results),
        "figures": tables.figure_data(twelve),
        "questions": questions.answers(twelve, subsets),
        "cost": tables.cost(results),
        "runs": tables.runs(results),
    }.items():
        context.write_table(name, rows)


def find_files(context: Context) -> list[Path]:
    """Each file as published, or compressed with xz. The error lists all that are absent."""
    paths, absent = [], []
    for name, source in SOURCES.items():
        with suppress(MissingData):
            paths.append(context.data(f"intrusion/{name}.xz", source))
            continue
        try:
            paths.append(context.data(f"intrusion/{name}", source))
        except MissingData as error:
            absent.append(f"\n  {error}")
    if absent:
        raise MissingData(f"it needs {len(absent)} more file(s):{''.join(absent)}")
    return paths
