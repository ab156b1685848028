"""Write the tables of math/am-c-iforest.md and streams.md. Needs $SCIFOREST_DATA and river."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from sciforest import AMCIForest, AMIForest, IForest, StreamingAMCIForest, datasets
from sciforest.datasets.catalogue import entries

SEEDS = range(3)
MOST_ROWS = 100_000
STREAMS = "http", "smtp", "shuttle", "cover", "mammography", "annthyroid", "satellite"
DEPARTURES = {
    "min_cluster_share": 0.05,
    "proportional_samples": True,
    "acceptable_range": True,
    "global_weight": 0.5,
    "scale": True,
    "split_past_refusals": True,
    "cluster_rows": 1024,
    "distance_filter": True,
}


def write(name, header, rows):
    with Path(__file__).with_name(f"{name}.csv").open("w", newline="") as file:
        cells = [[cell if isinstance(cell, str) else f"{cell:.3f}" for cell in row] for row in rows]
        csv.writer(file, lineterminator="\n").writerows([header, *cells])


def accuracy(y, scores):
    return roc_auc_score(y, scores), average_precision_score(y, scores)


def samples(name):
    X, y = datasets.load(name)
    for seed in SEEDS:
        rows = np.random.default_rng(seed).permutation(len(X))[:MOST_ROWS]
        yield seed, X[rows], y[rows]


def ablation():
    steps, settings = {"As published": AMCIForest.as_published}, {}
    for name, value in DEPARTURES.items():
        settings[name] = value
        steps[f"and `{name}={value}`"] = partial(AMCIForest.as_published, **settings)
    assert AMCIForest.as_published(**settings).get_params() == AMCIForest().get_params()
    steps |= {
        'Default with `keys="leaf"`': partial(AMCIForest, keys="leaf"),
        "`AMIForest`": AMIForest,
        "`IForest(acceptable_range=True)`": partial(IForest, acceptable_range=True),
        "scikit-learn's iForest": IsolationForest,
    }
    results = {step: {} for step in steps}
    for name in entries():
        drawn = list(samples(name))
        for step, make in steps.items():
            runs = [accuracy(y, -make(random_state=s).fit(X).score_samples(X)) for s, X, y in drawn]
            results[step][name] = np.mean(runs, axis=0)
    write(
        "ablation",
        ["Version", "Mean AUC", "Mean AP", "AUC, http", "AUC, shuttle"],
        [
            [step, *np.mean(list(sets.values()), axis=0), sets["http"][0], sets["shuttle"][0]]
            for step, sets in results.items()
        ],
    )


def labels():
    table = []
    for make in AMIForest, AMCIForest:
        runs = []
        for seed, X, y in (sample for name in entries() for sample in samples(name)):
            order = np.argsort(y, kind="stable")  # alternate rows, so both halves have anomalies
            seen, unseen = np.sort(order[::2]), order[1::2]
            model = make(random_state=seed).fit(X[seen])
            before = accuracy(y[unseen], model.anomaly_score(X[unseen]))
            model.fit_attention(X[seen], y[seen])
            runs.append([*before, *accuracy(y[unseen], model.anomaly_score(X[unseen]))])
        table.append([f"`{make.__name__}`", *np.mean(runs, axis=0)])
    write("labels", ["Detector", "AUC before", "AP before", "AUC after", "AP after"], table)


def half_space_trees(X):
    model, scores = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0), []
    for row in X.tolist():
        scores.append(model.score_one(x := dict(enumerate(row))))
        model.learn_one(x)
    return np.array(scores)


def streams():
    table = []
    for name in STREAMS:
        X, y = datasets.load(name)
        ours = [
            accuracy(y[2048:], StreamingAMCIForest(random_state=seed).process(X)[2048:])
            for seed in SEEDS
        ]
        published = StreamingAMCIForest.as_published(window_size=2048, random_state=0).process(X)
        others = [accuracy(y[2048:], scores[2048:]) for scores in (published, half_space_trees(X))]
        table.append(np.concatenate([np.mean(ours, axis=0), *others]))
    write(
        "streams",
        ["Stream", "AUC", "AP", "Published, AUC", "Published, AP", "river, AUC", "river, AP"],
        [[name, *row] for name, row in zip(STREAMS, table, strict=True)]
        + [["**Mean**", *np.mean(table, axis=0)]],
    )


if __name__ == "__main__":
    streams()
    ablation()
    labels()
