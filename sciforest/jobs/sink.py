"""Where a stream's results go, and how a resumed run finds its place there."""

import io
import mmap
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

from sciforest.files.writing import standard_output
from sciforest.jobs.checkpoint import Extent

_BLOCK_BYTES = 2**20


def check_standard_output(file: str) -> None:
    """Under `>> FILE`, a stream would read its own results without end."""
    with suppress(io.UnsupportedOperation):
        target = os.fstat(sys.stdout.fileno())
        source = os.stat(sys.stdin.fileno() if file == "-" else file)
        if stat.S_ISREG(target.st_mode) and os.path.samestat(target, source):
            raise ValueError("will not write to standard output: it is the input of this command")


class Sink:
    """A file, or "-" for standard output. A file is left alone until the first write."""

    def __init__(self, path: str, header: bytes, written: Extent) -> None:
        self._path, self._header, self._written = path, header, written
        self._file: IO[bytes] | None = None
        self._mode = "wb"

    def rewind(self) -> bool:
        """Drop what was written after the checkpoint, if all before it is still there."""
        if self._path != "-":
            found = Extent()
            with suppress(FileNotFoundError), open(self._path, "rb") as file:
                while block := file.read(min(_BLOCK_BYTES, self._written.size - found.size)):
                    found.add(len(block), block)
            if found != self._written:
                return False
            with suppress(FileNotFoundError):
                os.truncate(self._path, found.size)
        self._mode, self._header = "ab", b""
        return True

    def extend(self) -> bool:
        """Keep every whole line that is there, if it is output with the same columns."""
        self._mode = "ab"
        if self._path == "-":
            with suppress(io.UnsupportedOperation):
                if sys.stdout.seekable() and os.fstat(sys.stdout.fileno()).st_size:
                    self._header = b""
        elif Path(self._path).is_file() and Path(self._path).stat().st_size:
            with open(self._path, "rb") as file:
                if not file.read(len(self._header) + 1).startswith(self._header or b"{"):
                    return False
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    whole = content.rfind(b"\n") + 1
            os.truncate(self._path, whole)
            self._header = b""
        return True

    def write(self, content: bytes) -> None:
        if self._file is None:
            is_file = self._path != "-"
            self._file = Path(self._path).open(self._mode) if is_file else standard_output()  # noqa: SIM115
        content, self._header = self._header + content, b""
        self._file.write(content)
        self._file.flush()
        self._written.add(len(content), content)

    def sync(self) -> None:
        """A checkpoint must never reach the disk before the results that it counts."""
        self.write(b"")
        if self._file and self._path != "-":
            os.fsync(self._file.fileno())

    def close(self) -> None:
        if self._file and self._path != "-":
            self._file.close()
