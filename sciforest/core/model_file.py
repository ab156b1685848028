"""Write and read model files, of this format or any earlier one."""

import os
from pathlib import Path
from typing import Any

from sciforest.core.model import Saved
from sciforest.methods import method_class
from sciforest.storage import archive, tags
from sciforest.storage.archive import is_sealed as is_model
from sciforest.storage.atomic import atomic_path
from sciforest.storage.migrations import FORMAT, upgraded

__all__ = ["ModelFileError", "is_model", "read", "write"]


class ModelFileError(ValueError):
    """The file is not a model that this version can open."""


def write(saved: Saved, path: str | os.PathLike[str]) -> None:
    content = archive.pack({"format": FORMAT, "model": tags.flatten(saved)})
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def read(path: str | os.PathLike[str]) -> Any:
    """A `Model`, or a `SavedStream`."""
    with Path(path).open("rb") as file:
        if (magic := file.read(4)) != archive.MAGIC:
            raise ModelFileError(f"{path} is not a sciforest model file")
        content = magic + file.read()
    try:
        node = upgraded(archive.unpack(content))
        method_class(node["settings"]["method"])  # its module brings the types that it stores
        saved = tags.rebuild(node)
        tags.require(isinstance(saved, Saved), "model")
    except Exception as error:  # whichever parser trips, the cause is the file
        raise ModelFileError(f"cannot load {path}: {error}") from error
    return saved
