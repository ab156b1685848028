"""The study against the loop that a researcher would write, and the readers against pandas."""

import os
from pathlib import Path

import pandas as pd
import pytest
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from sklearn.preprocessing import scale

from sciforest import IForest, datasets, study
from sciforest.detectors import KNN, LOF, KMeansOutlier
from sciforest.study.contenders import K_VALUES, PSI_VALUES


def scikit_learn_loop(X, y):
    Z = scale(X)
    scores = [-IsolationForest(max_samples=psi).fit(X).score_samples(X) for psi in PSI_VALUES]
    for k in K_VALUES:
        scores.append(KMeans(k, n_init=1, random_state=0).fit_transform(Z).min(axis=1))
        scores.append(NearestNeighbors(n_neighbors=k).fit(Z).kneighbors()[0][:, -1])
        scores.append(-LocalOutlierFactor(k).fit(Z).negative_outlier_factor_)
    for score in scores:
        metrics.roc_auc_score(y, score)
        metrics.average_precision_score(y, score)
        metrics.confusion_matrix(y, score > study.interquartile_threshold(score))


@pytest.mark.real_data
@pytest.mark.parametrize("name", ["satellite", "mammography"])
@pytest.mark.parametrize("contender", ["cython", "scikit-learn"])
def test_grid(race, name, contender, tmp_path):
    X, y = datasets.load(name)
    grids = [study.Contender.with_standard_grid(k()) for k in (IForest, KMeansOutlier, KNN, LOF)]
    calls = {
        "cython": lambda: study.run(study.Subset(X, y), grids, store=tmp_path / "study.db"),
        "scikit-learn": lambda: scikit_learn_loop(X, y),
    }
    race("study of 32 runs", contender, name, calls[contender], units=32, rounds=1)


@pytest.mark.real_data
@pytest.mark.parametrize(
    "name", ["corrected.gz", "KDDTest+.txt.xz", "UNSW_NB15_testing-set.csv.xz"]
)
@pytest.mark.parametrize("contender", ["cython", "pandas"])
def test_reading(race, name, contender):
    path = Path(os.environ["SCIFOREST_DATA"], "intrusion", name)
    read = datasets.read_intrusion if contender == "cython" else pd.read_csv
    race("read an intrusion file", contender, name, lambda: read(path), rounds=3)
