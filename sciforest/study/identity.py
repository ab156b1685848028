"""Describe a detector so fully that an equal description means an equal result."""

import hashlib
import inspect
import sys
from functools import cache
from importlib import metadata
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import numpy as np
from joblib.externals.loky.backend.reduction import dumps


def describe(value: Any) -> Any:
    """JSON-ready data: a detector's class, version and parameters, to any depth."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return {"float": str(value)}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    if isinstance(value, dict) and all(isinstance(key, str) for key in value):
        return {key: describe(item) for key, item in value.items()}
    kind = value if isinstance(value, type) or inspect.isfunction(value) else type(value)
    facts = {"class": f"{kind.__module__}.{kind.__qualname__}", "version": _version_of(kind)}
    if kind is not value and hasattr(value, "get_params"):
        return facts | {"parameters": describe(value.get_params(deep=False))}
    return facts | {"state": _digest(bytes(dumps(value)))}


@cache
def package_version(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:  # a checkout that was built in place
        return "not installed"


@cache
def package_code() -> str:
    """A digest of this package's modules, which an edit changes while the version stays."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    modules = [file for file in files if file.name.endswith((".py", *EXTENSION_SUFFIXES))]
    return _digest(b"".join(file.read_bytes() for file in modules if file.is_file()))


def _version_of(kind: Any) -> str:
    """The version of a library's class. A user's own has none, so its code stands in."""
    package = kind.__module__.partition(".")[0]
    if package == "sciforest":
        return package_version(package)
    if version := getattr(sys.modules.get(package), "__version__", None):
        return str(version)
    return _digest("".join(map(_code_of, getattr(kind, "__mro__", [kind]))).encode())


def _code_of(kind: Any) -> str:
    """A notebook's classes have no source file, so this reads the compiled functions."""
    members = vars(kind).values() if isinstance(kind, type) else [kind]
    return "".join(
        _instructions(member.__code__) if inspect.isfunction(member) else repr(member)
        for member in members
        if inspect.isfunction(member) or isinstance(member, str | int | float)
    )


def _instructions(code: Any) -> str:
    constants = [
        _instructions(c)
        if inspect.iscode(c)
        else sorted(map(repr, c))
        if type(c) is frozenset
        else c
        for c in code.co_consts
    ]
    return repr((code.co_code, code.co_names, constants))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
