"""Unpack gzip, bzip2, xz, Zstandard and zip. Contents decide the format."""

import io
import re
import shutil
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from tempfile import TemporaryFile
from typing import Any

# Logs shrink 10 to 100 times; one repeated byte shrinks 1,000 times in gzip, and more in the rest.
MAX_EXPANSION, FREE_BYTES = 500, 2**26
ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
_MODULES = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9](1AY|\x17rE)": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": ZSTD,  # pzstd starts with a frame to skip.
}


class _Counted(io.RawIOBase):
    """A stream over a function that gives whatever bytes are ready."""

    def __init__(self, read1: Callable[[int], bytes]) -> None:
        self._read1, self.count = read1, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._read1(len(buffer))
        buffer[: len(block)] = block
        self.count += len(block)
        return len(block)


@contextmanager
def reading(
    name: str, problem: str = "is damaged or cut off", errors: Any = Exception
) -> Iterator[None]:
    """Turn a library's `errors` into one that names the file. Most have no common base."""
    try:
        yield
    except errors as error:
        raise ValueError(f"{name} {problem}: {str(error).strip()[:400]}") from error


@contextmanager
def unpacked(file: Any, name: str) -> Iterator[io.BufferedReader]:
    """The contents of a buffered file or pipe. Workbooks and NumPy archives stay zipped."""
    magic, packed = file.peek(8), _Counted(file.read1)
    module = next((m for start, m in _MODULES.items() if re.match(start, magic)), None)

    def read1(size: int) -> bytes:
        with reading(name):
            block = source.read1(size)
            # Python takes a damaged later part of bzip2 or xz for the end.
            if module and not block and file.read(1):
                raise EOFError("it goes on after the last part that can be unpacked")
        if module:
            _check_expansion(name, packed.count, plain.count)
        return block

    with ExitStack() as stack:
        source: Any = module and stack.enter_context(import_module(module).open(packed))
        if magic.startswith(b"PK\3\4"):
            if not file.seekable():
                pipe, file = file, stack.enter_context(TemporaryFile())
                shutil.copyfileobj(pipe, file)
            source = _only_member(file, name, stack)
        plain = _Counted(read1)
        yield io.BufferedReader(plain, 2**16) if source else file


def _only_member(file: Any, name: str, stack: ExitStack) -> Any:
    with reading(name):
        archive = stack.enter_context(zipfile.ZipFile(file))
    members = [m for m in archive.infolist() if not re.search(r"/$|^__MACOSX/", m.filename)]
    members = [m for m in members if not m.filename.endswith(".DS_Store")]
    names = {member.filename for member in members}
    _check_expansion(name, file.seek(0, io.SEEK_END), sum(m.file_size for m in members))
    if any(member.flag_bits & 1 for member in members):
        raise ValueError(f"{name} is encrypted; unpack it with its password first")
    if names & {"[Content_Types].xml", "mimetype"} or {n[-4:] for n in names} == {".npy"}:
        file.seek(0)
        return None
    if len(members) != 1:
        raise ValueError(f"{name} holds {len(members)} files; unpack it and name those to read")
    with reading(name, "cannot be unpacked"):
        return stack.enter_context(archive.open(members[0]))


def _check_expansion(name: str, packed: int, plain: int) -> None:
    if plain > max(FREE_BYTES, MAX_EXPANSION * packed):
        raise ValueError(
            f"{name} unpacks to over {MAX_EXPANSION} times its size, which is the limit past "
            f"{FREE_BYTES >> 20} MB. If it is a real table, unpack it first"
        )
