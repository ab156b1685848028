"""The detectors that isolation forests are compared with, each by its original definition."""

from sciforest.detectors.abod import ABOD, FastABOD
from sciforest.detectors.clusters import LDCOF, KMeansOutlier
from sciforest.detectors.cof import COF
from sciforest.detectors.hbos import HBOS
from sciforest.detectors.knn import KNN
from sciforest.detectors.lof import LOF
from sciforest.detectors.odin import ODIN
from sciforest.detectors.orca import ORCA
from sciforest.detectors.rpca import RPCA
from sciforest.detectors.sharing import SharedNeighbors
from sciforest.detectors.svm import OneClassSVM

__all__ = [
    "ABOD",
    "COF",
    "HBOS",
    "KNN",
    "LDCOF",
    "LOF",
    "ODIN",
    "ORCA",
    "RPCA",
    "FastABOD",
    "KMeansOutlier",
    "OneClassSVM",
    "SharedNeighbors",
]
