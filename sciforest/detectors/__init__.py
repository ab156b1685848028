"""The detectors that isolation forests are compared with, each by its original definition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sciforest.detectors.abod import ABOD as ABOD
    from sciforest.detectors.abod import FastABOD as FastABOD
    from sciforest.detectors.clusters import LDCOF as LDCOF
    from sciforest.detectors.clusters import KMeansOutlier as KMeansOutlier
    from sciforest.detectors.cof import COF as COF
    from sciforest.detectors.hbos import HBOS as HBOS
    from sciforest.detectors.knn import KNN as KNN
    from sciforest.detectors.lof import LOF as LOF
    from sciforest.detectors.odin import ODIN as ODIN
    from sciforest.detectors.orca import ORCA as ORCA
    from sciforest.detectors.rpca import RPCA as RPCA
    from sciforest.detectors.sharing import SharedNeighbors as SharedNeighbors
    from sciforest.detectors.svm import OneClassSVM as OneClassSVM

# The name in `--method` and in model files -> the module and the class, imported on first use.
DETECTORS = {
    "kmeans": ("clusters", "KMeansOutlier"),
    "ldcof": ("clusters", "LDCOF"),
    "knn": ("knn", "KNN"),
    "odin": ("odin", "ODIN"),
    "lof": ("lof", "LOF"),
    "cof": ("cof", "COF"),
    "hbos": ("hbos", "HBOS"),
    "rpca": ("rpca", "RPCA"),
    "abod": ("abod", "ABOD"),
    "fastabod": ("abod", "FastABOD"),
    "svm": ("svm", "OneClassSVM"),
    "orca": ("orca", "ORCA"),
}
_HOMES = {name: module for module, name in DETECTORS.values()} | {"SharedNeighbors": "sharing"}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
