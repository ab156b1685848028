"""Model files: a NumPy .npz archive with a JSON header, sealed by a checksum."""

import hashlib
import io
import json
import math
import os
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from sciforest.core.atomic import atomic_path
from sciforest.core.storage import flatten, rebuild, require

FORMAT = 1
_SEAL_LENGTH = 64  # the archive's comment: the SHA-256, in hex, of every byte before it
_DTYPES = {"<f8", "<i8", "<i4", "<u8", "|u1", "|b1"}


class ModelFileError(ValueError):
    """The file is not a model that this version can open."""


def write(model: Any, path: str | os.PathLike[str]) -> None:
    arrays: list[np.ndarray] = []
    content = pack({"format": FORMAT, "model": flatten(model, arrays)}, arrays)
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def pack(header: dict[str, Any], arrays: list[np.ndarray]) -> bytes:
    """The file's bytes. They hold no date, so equal models give equal files."""
    members = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
    members |= {str(number): array for number, array in enumerate(arrays)}
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(_SEAL_LENGTH)
        for name, array in members.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)
    body = buffer.getbuffer()
    body[-_SEAL_LENGTH:] = _seal(body)
    return bytes(body)


def is_model(path: str | os.PathLike[str]) -> bool:
    """Whether the file was written as a model, of any format. Nothing in it is checked."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return len(archive.comment) == _SEAL_LENGTH and "header.npy" in archive.namelist()


def read(path: str | os.PathLike[str], run_time: dict[str, Any]) -> Any:
    with Path(path).open("rb") as file:
        if (magic := file.read(4)) != b"PK\3\4":
            raise ModelFileError(f"{path} is not a sciforest model file")
        content = magic + file.read()
    try:
        return _unpack(content, run_time)
    except Exception as error:  # whichever parser trips, the cause is the file
        raise ModelFileError(f"cannot load {path}: {error}") from error


def _unpack(content: bytes, run_time: dict[str, Any]) -> Any:
    if content[-_SEAL_LENGTH:] != _seal(memoryview(content)):
        raise ValueError("it is cut off, edited or not a sciforest model (the checksum is wrong)")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        stored = all(member.compress_type == zipfile.ZIP_STORED for member in members)
        require(
            stored and sum(member.compress_size for member in members) < len(content), "archive"
        )
        arrays = {m.filename.removesuffix(".npy"): _array(archive.read(m)) for m in members}
    header = json.loads(arrays.pop("header").tobytes())
    if header["format"] != FORMAT:
        raise ValueError(
            f"it has format {header['format']}, and this sciforest reads format {FORMAT}; "
            "upgrade sciforest"
        )
    require(header["model"].get("state") and "parameters" in header["model"], "model")
    return rebuild(header["model"], {int(name): a for name, a in arrays.items()}, run_time)


def _seal(content: memoryview) -> bytes:
    return hashlib.sha256(content[:-_SEAL_LENGTH]).hexdigest().encode()


def _array(content: bytes) -> np.ndarray:
    """Like `np.load`, but the declared shape never decides how much is allocated."""
    stream = io.BytesIO(content)
    require(np.lib.format.read_magic(stream) == (1, 0), "array version")
    shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    require(dtype.str in _DTYPES and not fortran, "array type")
    values = np.frombuffer(content, dtype, offset=stream.tell())
    require(len(values) == math.prod(shape), "array size")
    return values.reshape(shape).copy()
