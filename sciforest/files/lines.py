"""The lines of a file or a live pipe, handed over as soon as they are whole."""

import codecs
import io
import os
import stat
import sys
import threading
from contextlib import ExitStack, suppress
from queue import Empty, Queue, SimpleQueue
from select import select
from typing import Any

from sciforest.files.cells import MAX_LINE
from sciforest.files.layout import ENCODING_ADVICE
from sciforest.files.unpacking import unpacked

_BLOCK_BYTES, _PIPE_BYTES = 2**19, 2**16
_QUIET_SECONDS = 0.1
_WHOLE_FILE_FORMATS = (
    b"PAR1\x15",
    b"\x93NUMPY",
    b"PK\3\4",
    b"\xd0\xcf\x11\xe0",
    b"SQLite format 3",
)


class LineSource:
    """A path, or "-" for standard input. Once it has `ended`, `tail` is its unfinished line."""

    def __init__(self, path: str, encoding: str) -> None:
        self.name = "standard input" if path == "-" else path
        self.is_file = _is_file(path)
        self.ended = False
        self.tail = ""
        self._encoding = encoding
        if codecs.lookup(encoding).name == "utf-8":
            encoding = "utf-8-sig"
        self._decoder = io.IncrementalNewlineDecoder(
            codecs.getincrementaldecoder(encoding)("surrogateescape"), translate=False
        )
        self._is_asked = False
        self._plain: io.BufferedReader | None = None  # a pipe that `select` can wait for
        self._requests: SimpleQueue[bool] = SimpleQueue()
        # A SimpleQueue waits for ever if a signal comes just as its time is up.
        self._blocks: Queue[bytes | Exception] = Queue()
        # A thread does the waiting where no time limit can be put on it: to open, or to unpack.
        threading.Thread(target=self._serve, args=(path,), daemon=True).start()

    def read(self) -> list[str]:
        """The whole lines that are waiting, with their ends. A quiet pipe soon gives none."""
        if (block := self._next_block()) is None:
            return []
        try:
            if isinstance(block, Exception):
                raise block
            text = self._decoder.decode(block, final=not block)
        except UnicodeError as error:
            message = f"{self.name} is not {self._encoding} text. {ENCODING_ADVICE}"
            raise ValueError(message) from error
        self.ended = not block
        lines = io.StringIO(text := self.tail + text, newline="").readlines()
        is_unfinished = lines and not lines[-1].endswith(("\n", "\r"))
        self.tail = lines.pop()[: MAX_LINE + 1] if is_unfinished else ""
        if len(text) > MAX_LINE:
            return [line[: MAX_LINE + 1] + "\n" if len(line) > MAX_LINE else line for line in lines]
        return lines

    def _next_block(self) -> bytes | Exception | None:
        if self._plain and not self._is_asked:  # waking the thread costs more than scoring a row
            is_ready = select([self._plain], [], [], _QUIET_SECONDS)[0]
            return self._plain.read1(_PIPE_BYTES) if is_ready else None
        if not self._is_asked:
            self._requests.put(True)
            self._is_asked = True
        with suppress(Empty):
            block = self._blocks.get(timeout=None if self.is_file else _QUIET_SECONDS)
            self._is_asked = False
            return block
        return None

    def close(self) -> None:
        self._requests.put(False)

    def _serve(self, path: str) -> None:
        """Read only when asked: what is taken from a pipe cannot be put back."""
        try:
            # Python cannot shut down while a thread waits inside the buffer of sys.stdin.
            stdin: Any = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
            with ExitStack() as stack:
                file = stack.enter_context(
                    io.BufferedReader(stdin if path == "-" else io.FileIO(path))
                )
                stream = None
                while self._requests.get():
                    stream = stream or self._lines_only(
                        stack.enter_context(unpacked(file, self.name))
                    )
                    if stream is file and _is_selectable_pipe(file):
                        self._plain = file
                    self._blocks.put(stream.read1(_BLOCK_BYTES))
        except Exception as error:
            self._blocks.put(error)

    def _lines_only(self, stream: io.BufferedReader) -> io.BufferedReader:
        if stream.peek(16).startswith(_WHOLE_FILE_FORMATS):
            raise ValueError(
                f"{self.name} cannot be read line by line. A stream is CSV or JSON Lines, plain or "
                "compressed; `sciforest score` reads other formats"
            )
        return stream


def _is_selectable_pipe(file: io.BufferedReader) -> bool:
    with suppress(io.UnsupportedOperation):
        can_wait = sys.platform != "win32" and file.fileno() < 1024  # the limits of `select`
        return can_wait and stat.S_ISFIFO(os.fstat(file.fileno()).st_mode)
    return False


def _is_file(path: str) -> bool:
    """Whether the same lines can be read again by a later run."""
    with suppress(io.UnsupportedOperation):
        return stat.S_ISREG(os.stat(sys.stdin.fileno() if path == "-" else path).st_mode)
    return False
