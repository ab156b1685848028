"""Agreement with ELKI on real rows without ties. make_elki_scores.py made its scores."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sciforest import datasets
from sciforest.detectors import ABOD, COF, KNN, LOF, ODIN, ORCA, FastABOD, KMeansOutlier

ELKI = np.genfromtxt(Path(__file__).with_name("elki-wdbc.csv"), delimiter=",", names=True)
K = 10
IN_ELKIS_TERMS = [
    (KNN(K), lambda scores: scores),
    (ORCA(K, n_outliers=1.0), lambda scores: K * scores),
    (ODIN(K), np.negative),
    (LOF(K), lambda scores: scores),
    (COF(K), lambda scores: scores * (K + 1) / K),
    (ABOD(), lambda scores: np.exp(-scores)),
    (FastABOD(K), lambda scores: np.exp(-scores)),
    (KMeansOutlier(3, init=[30, 130, 230], tol=0), np.square),
]


@pytest.mark.parametrize(("detector", "convert"), IN_ELKIS_TERMS, ids=ELKI.dtype.names)
def test_scores_agree_with_elki(detector, convert):
    scores = detector.fit_score(datasets.load("wdbc")[0])
    assert_allclose(convert(scores), ELKI[type(detector).__name__], rtol=1e-9)
