"""The container: a NumPy .npz archive with a JSON header, sealed by a checksum."""

import hashlib
import io
import json
import math
import os
import zipfile
from typing import Any

import numpy as np

from sciforest.storage.tags import require

MAGIC = b"PK\3\4"
_SEAL_LENGTH = 64  # the archive's comment: the SHA-256, in hex, of every byte before it
_DTYPES = {"<f4", "<f8", "<i8", "<i4", "<u8", "|u1", "|b1"}


def pack(header: dict[str, Any]) -> bytes:
    """The bytes for a tree of JSON values and arrays. Equal trees give equal bytes."""
    members: dict[str, np.ndarray] = {}

    def refer_to(array: np.ndarray) -> dict[str, int]:
        members[str(len(members))] = array
        return {"array": len(members) - 1}

    text = np.frombuffer(json.dumps(header, default=refer_to).encode(), np.uint8)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = bytes(_SEAL_LENGTH)
        for name, array in ({"header": text} | members).items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)
    body = buffer.getbuffer()
    body[-_SEAL_LENGTH:] = _seal(body)
    return bytes(body)


def unpack(content: bytes) -> dict[str, Any]:
    """The inverse of `pack`. Each array can be used once, so nothing multiplies in memory."""
    if content[-_SEAL_LENGTH:] != _seal(memoryview(content)):
        raise ValueError("it is cut off, edited or not a sciforest model (the checksum is wrong)")
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        members = archive.infolist()
        plain = all(member.compress_type == zipfile.ZIP_STORED for member in members)
        require(plain and sum(member.compress_size for member in members) < len(content), "archive")
        arrays = {m.filename.removesuffix(".npy"): _array(archive.read(m)) for m in members}

    def resolve(node: dict[str, Any]) -> Any:
        return arrays.pop(str(node["array"])) if "array" in node else node

    return json.loads(arrays.pop("header").tobytes(), object_hook=resolve)


def is_sealed(path: str | os.PathLike[str]) -> bool:
    """Whether the file was written as a model, of any format. Nothing in it is checked."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return len(archive.comment) == _SEAL_LENGTH and "header.npy" in archive.namelist()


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
