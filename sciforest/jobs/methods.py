"""The detectors that `--method` can name."""

from importlib import import_module
from typing import Any

METHODS = {
    "blend": ("sciforest", "Blend"),
    "sciforest": ("sciforest", "SCiForest"),
    "iforest": ("sciforest", "IForest"),
    "amiforest": ("sciforest", "AMIForest"),
    "amciforest": ("sciforest", "AMCIForest"),
    "faircut": ("sciforest", "FairCutForest"),
    "kmeans": ("sciforest.detectors", "KMeansOutlier"),
    "ldcof": ("sciforest.detectors", "LDCOF"),
    "knn": ("sciforest.detectors", "KNN"),
    "odin": ("sciforest.detectors", "ODIN"),
    "lof": ("sciforest.detectors", "LOF"),
    "cof": ("sciforest.detectors", "COF"),
    "hbos": ("sciforest.detectors", "HBOS"),
    "rpca": ("sciforest.detectors", "RPCA"),
    "abod": ("sciforest.detectors", "ABOD"),
    "fastabod": ("sciforest.detectors", "FastABOD"),
    "svm": ("sciforest.detectors", "OneClassSVM"),
    "orca": ("sciforest.detectors", "ORCA"),
}


def make_detector(method: str, **settings: Any) -> Any:
    """A new detector, given those of the settings that it has."""
    module, name = METHODS[method]
    return configure(getattr(import_module(module), name)(), **settings)


def configure(detector: Any, **settings: Any) -> Any:
    """Apply the settings that this detector has: not all of them take a seed or threads."""
    known = detector.get_params()
    return detector.set_params(**{key: settings[key] for key in settings.keys() & known})
