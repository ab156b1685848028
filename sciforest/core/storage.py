"""Turn a model into a JSON tree and a list of arrays, and back, trusting nothing on return."""

import dataclasses
import types
from functools import cache
from typing import Any, ClassVar, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

Class = TypeVar("Class", bound=type)

# Where a model runs is the loader's choice, not part of the model.
RUN_TIME_PARAMETERS = ("backend", "n_jobs")
_STORABLE: dict[str, Any] = {}


def storable(cls: Class) -> Class:
    """Allow a class in model files: a dataclass, or an estimator.

    A dataclass stores its fields. An estimator stores its parameters and each annotated attribute
    that ends in "_". On loading, every value must match its annotation, and then the class's
    `_validate()` must `require` whatever else its code relies on.
    """
    _STORABLE[cls.__name__] = cls
    return cls


class Cached:
    """A dataclass whose cached properties are not pickled: the next processor may differ."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


def require(condition: Any, what: str) -> None:
    if not condition:
        raise ValueError(f"invalid {what}")


def require_array(array: np.ndarray, dtype: type, shape: tuple[int, ...], what: str) -> None:
    """The array has this type and shape, and only finite values."""
    require(array.dtype == dtype and array.shape == shape and np.isfinite(array).all(), what)


@cache
def _stored_types(cls: type) -> dict[str, Any]:
    hints = get_type_hints(cls)
    if dataclasses.is_dataclass(cls):
        return {field.name: hints[field.name] for field in dataclasses.fields(cls)}
    return {name: hint for name, hint in hints.items() if name.endswith("_")}


def flatten(value: Any, arrays: list[np.ndarray]) -> Any:
    """The JSON form of `value`. Its arrays are appended to `arrays` and referred to by position."""
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple | list):
        return [flatten(item, arrays) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None  # it has done its work: the fitted state holds every draw
    cls = type(value)
    if _STORABLE.get(cls.__name__) is not cls:
        raise TypeError(f"{cls.__name__} cannot be stored in a model file")
    node: dict[str, Any] = {"type": cls.__name__}
    if not dataclasses.is_dataclass(cls):
        settings = value.get_params(deep=False).items()
        node["parameters"] = {
            name: flatten(item, arrays)
            for name, item in settings
            if name not in RUN_TIME_PARAMETERS
        }
    names = _stored_types(cls)
    if all(hasattr(value, name) for name in names):  # an estimator given as a parameter is unfitted
        node["state"] = {name: flatten(getattr(value, name), arrays) for name in names}
    return node


def rebuild(node: Any, arrays: dict[int, np.ndarray], run_time: dict[str, Any]) -> Any:
    """The inverse of `flatten`. Each array can be used once, so nothing multiplies in memory."""
    if isinstance(node, list):
        return tuple(rebuild(item, arrays, run_time) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        return arrays.pop(node["array"])
    require(node["type"] in _STORABLE, f"type {node['type']!r}")
    cls = _STORABLE[node["type"]]
    settings, state = (
        {name: rebuild(item, arrays, run_time) for name, item in node.get(part, {}).items()}
        for part in ("parameters", "state")
    )
    if dataclasses.is_dataclass(cls):
        value = cls(**state)  # type: ignore[operator]
    else:
        value = cls(**settings)
        known = value.get_params(deep=False)
        value.set_params(**{name: item for name, item in run_time.items() if name in known})
        if not state:
            return value
        vars(value).update(state)
    hints = _stored_types(cls)
    require(state.keys() == hints.keys(), f"fields of {cls.__name__}")
    for name, hint in hints.items():
        require(_matches(state[name], hint), f"{cls.__name__}.{name}")
    value._validate()  # type: ignore[union-attr]
    return value


def _matches(value: Any, hint: Any) -> bool:
    if isinstance(hint, types.UnionType):
        return any(_matches(value, option) for option in get_args(hint))
    if get_origin(hint) is tuple:
        return isinstance(value, tuple) and all(_matches(item, get_args(hint)[0]) for item in value)
    return isinstance(value, hint)
