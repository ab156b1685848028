"""Turn a model into a tree of plain values and arrays, and back, trusting nothing on return."""

import dataclasses
import types
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, dataclass_transform, get_args, get_origin, get_type_hints

import numpy as np

Class = TypeVar("Class", bound=type)
TYPES: dict[str, Any] = {}


@dataclass_transform(frozen_default=True, eq_default=False)
def stored(tag: str, frozen: bool = True, eq: bool = False) -> Callable[[Class], Class]:
    """Make a dataclass that model files may hold. Files know its tag and its fields' names.

    On loading, every value must match its annotation. The class's `check()`, if it has one, must
    then `require` whatever else its code relies on.
    """

    def register(cls: Any) -> Any:
        cls.tag, cls.__getstate__ = tag, _fields
        TYPES[tag] = dataclasses.dataclass(frozen=frozen, eq=eq)(cls)
        return cls

    return register


def _fields(value: Any) -> dict[str, Any]:
    """Cached layouts are neither stored nor pickled: the next processor may differ."""
    return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid {what}")


def require_array(array: np.ndarray, dtype: type, shape: tuple[int, ...], what: str) -> None:
    """The array has this type and shape, and only finite values."""
    require(array.dtype == dtype and array.shape == shape and np.isfinite(array).all(), what)


def flatten(value: Any) -> Any:
    """`value` as JSON's types and arrays."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float | np.ndarray):
        return value
    if isinstance(value, tuple | list):
        return [flatten(item) for item in value]
    if isinstance(value, dict):
        return {"map": [[name, flatten(item)] for name, item in value.items()]}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # it has done its work: the model holds every draw
    if TYPES.get(getattr(value, "tag", "")) is not type(value):
        raise TypeError(f"{type(value).__name__} cannot be stored in a model file")
    return {"type": value.tag} | {name: flatten(item) for name, item in _fields(value).items()}


def rebuild(node: Any) -> Any:
    """The inverse of `flatten`, with tuples for lists. Fields are built in their class's order."""
    if isinstance(node, list):
        return tuple(map(rebuild, node))
    if not isinstance(node, dict):
        return node
    if "map" in node:
        return {str(name): rebuild(item) for name, item in node["map"]}
    require(node["type"] in TYPES, f"type {node['type']!r}")
    hints = _hints(cls := TYPES[node["type"]])
    require(node.keys() == {"type", *hints}, f"fields of {cls.tag}")
    fields = {name: rebuild(node[name]) for name in hints}
    for name, hint in hints.items():
        require(_matches(fields[name], hint), f"{name} of {cls.tag}")
    value = cls(**fields)
    if hasattr(value, "check"):
        value.check()
    return value


@cache
def _hints(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls)}


def _matches(value: Any, hint: Any) -> bool:
    if isinstance(hint, types.UnionType):
        return any(_matches(value, option) for option in get_args(hint))
    if get_origin(hint) is tuple:
        return isinstance(value, tuple) and all(_matches(item, get_args(hint)[0]) for item in value)
    return isinstance(value, get_origin(hint) or hint)
