"""Open a text file that may be compressed."""

import bz2
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

FilePath = str | os.PathLike[str]

_OPENERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7": lzma.open, b"BZ": bz2.open}
DAMAGE = (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error)


def members(archive: zipfile.ZipFile) -> list[str]:
    """The files in a zip, without the hidden ones that macOS adds."""
    names = (name for name in archive.namelist() if not name.endswith("/"))
    return [name for name in names if not name.rpartition("/")[2].startswith(".")]


@contextmanager
def open_text(path: FilePath) -> Iterator[IO[str]]:
    """UTF-8 text from a plain, gzip, xz or bzip2 file, or a zip of one file.

    The formats are ASCII but for titles and payloads, so other bytes are replaced, not refused.
    """
    try:
        with ExitStack() as stack:
            file = stack.enter_context(open(path, "rb"))
            stream: Any = file
            magic = file.peek(2)[:2]
            if magic == b"PK":
                archive = stack.enter_context(zipfile.ZipFile(file))
                if len(names := members(archive)) != 1:
                    raise ValueError(f"{path} holds {len(names)} files; unpack the one to read")
                stream = archive.open(names[0])
            elif magic in _OPENERS:
                stream = _OPENERS[magic](file)
            yield stack.enter_context(io.TextIOWrapper(stream, "utf-8-sig", "replace"))
    except DAMAGE as error:
        raise ValueError(f"{path} is damaged or cut off: {error}") from error
