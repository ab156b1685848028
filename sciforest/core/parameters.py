"""Checks on constructor parameters, made at `fit` as scikit-learn asks."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, TypeVar, dataclass_transform

import numpy as np

Class = TypeVar("Class", bound=type)


@dataclass_transform(eq_default=False)
def declared(cls: Class) -> Class:
    """Make a constructor from the class's annotated parameters, as scikit-learn wants one."""
    dataclass(eq=False, repr=False)(cls)
    return cls


def integer(name: str, value: Any, at_least: int) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < at_least:
        raise ValueError(f"{name} must be an integer of at least {at_least}, got {value!r}")
    return int(value)


def number(name: str, value: Any, low: float, high: float, closed: bool = False) -> float:
    """A number in (low, high], or in [low, high] if `closed`."""
    if isinstance(value, Real) and (low < float(value) <= high or (closed and value == low)):
        return float(value)
    interval = f"{'[' if closed else '('}{low:g}, {high:g}]"
    raise ValueError(f"{name} must be a number in {interval}, got {value!r}")


def choice(name: str, value: Any, *options: Any) -> Any:
    if not any(np.ndim(value) == 0 and value == option for option in options):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, got {value!r}")
    return value


def flag(name: str, value: Any) -> bool:
    return bool(choice(name, value, True, False))


def seed(random_state: Any) -> int:
    """The 64-bit seed. An integer is used as it is, so it can be passed to the reference too."""
    if isinstance(random_state, Integral):
        return integer("random_state", random_state, 0) % 2**64
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**63))
    from sklearn.utils import check_random_state

    return int(check_random_state(random_state).randint(2**63, dtype=np.int64))
