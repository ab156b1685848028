"""Isolation forests for anomaly detection."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sciforest.blend.blend import Blend as Blend
    from sciforest.clusters.xmeans import XMeans as XMeans
    from sciforest.core.detector import load as load
    from sciforest.forests.amciforest import AMCIForest as AMCIForest
    from sciforest.forests.amiforest import AMIForest as AMIForest
    from sciforest.forests.faircut import FairCutForest as FairCutForest
    from sciforest.forests.iforest import IForest as IForest
    from sciforest.forests.sciforest import SCiForest as SCiForest
    from sciforest.streaming.stream import StreamingAMCIForest as StreamingAMCIForest

# Imported on first use: scikit-learn alone would hold every command up for a second.
_HOMES = {
    "AMCIForest": "forests.amciforest",
    "AMIForest": "forests.amiforest",
    "Blend": "blend.blend",
    "FairCutForest": "forests.faircut",
    "IForest": "forests.iforest",
    "SCiForest": "forests.sciforest",
    "StreamingAMCIForest": "streaming.stream",
    "XMeans": "clusters.xmeans",
    "load": "core.detector",
}
_SUBMODULES = {
    "dask",
    "datasets",
    "detectors",
    "export",
    "plot",
    "reference",
    "river",
    "series",
    "study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
