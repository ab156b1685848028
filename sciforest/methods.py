"""Every method by name. Nothing heavy is imported until one is asked for."""

from dataclasses import fields
from importlib import import_module
from typing import Any

# name -> its estimator, and the class that it has its method from, which needs no scikit-learn
_CLASSES = {
    "blend": ("Blend", "blend.method.BlendMethod"),
    "sciforest": ("SCiForest", "forests.methods.SCiForestMethod"),
    "iforest": ("IForest", "forests.methods.IForestMethod"),
    "amiforest": ("AMIForest", "forests.attention_methods.AMIForestMethod"),
    "amciforest": ("AMCIForest", "forests.attention_methods.AMCIForestMethod"),
    "faircut": ("FairCutForest", "forests.methods.FairCutMethod"),
    "stream": ("StreamingAMCIForest", "streaming.algorithm.Stream"),
} | {
    name: (f"detectors.{title}",) * 2
    for name, (_, title) in import_module("sciforest.detectors").DETECTORS.items()
}
METHODS = tuple(name for name in _CLASSES if name != "stream")  # what `--method` can name


def title_of(name: str) -> str:
    return _CLASSES[name][0].rpartition(".")[2]


def method_class(name: str) -> Any:
    return _imported(_CLASSES[name][1])


def estimator_class(name: str) -> Any:
    return _imported(_CLASSES[name][0])


def make_method(name: str, **settings: Any) -> Any:
    """A method, given those of the settings that it has: not all take a seed or a backend."""
    return _made(method_class(name), settings)


def make_estimator(name: str, **settings: Any) -> Any:
    """The same as a scikit-learn estimator."""
    return _made(estimator_class(name), settings)


def _made(cls: Any, settings: dict[str, Any]) -> Any:
    return cls(**{f.name: settings[f.name] for f in fields(cls) if f.name in settings})


def _imported(path: str) -> Any:
    module, _, name = f"sciforest.{path}".rpartition(".")
    return getattr(import_module(module), name)
