"""Check the files that a job will write before its work starts, and keep other runs off them."""

import os
import stat
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from sciforest.jobs.options import OptionError

_STANDARD = ("output", "-")


@contextmanager
def claim_outputs(
    inputs: Iterable[str | None], *, shared: str | None = None, **outputs: str | None
) -> Iterator[None]:
    """Hold the `outputs`, each under its option's name, none of which may be one of the `inputs`.

    The path `shared` is checked but not locked: it is a database with its own locks, or a pipe.
    """
    paths = {name: path for name, path in outputs.items() if path and (name, path) != _STANDARD}
    sources = [0 if source == "-" else source for source in inputs if source]  # `< data.csv`
    claimed: dict[str, str] = {}
    with ExitStack() as locks:
        for name, path in paths.items():
            target = os.path.realpath(path)
            if (other := claimed.setdefault(target, name)) != name:
                raise OptionError(f"--{other} and --{name} name the same file")
            try:
                _check(path, sources, may_be_pipe=path == shared)
                if path != shared:
                    locks.enter_context(_lock(Path(target)))
            except FileNotFoundError as error:
                raise ValueError(f"cannot write {path}: its folder does not exist") from error
            except TimeoutError as error:
                raise ValueError(f"cannot write {path}: another run is writing it") from error
            except OSError as error:
                raise ValueError(f"cannot write {path}: {error.strerror or error}") from error
        yield


def _check(path: str, sources: list[str | int], may_be_pipe: bool) -> None:
    if os.path.isdir(path) or not os.path.basename(path):
        raise OSError("it names a folder")
    try:
        found = os.stat(path)
    except FileNotFoundError:
        os.stat(Path(os.path.realpath(path)).parent)
        return
    for source in sources:
        with suppress(OSError):  # The reader names an input that it cannot open.
            if os.path.samestat(found, os.stat(source)):
                raise ValueError(f"will not write to {path}: it is an input of this command")
    if not (may_be_pipe or stat.S_ISREG(found.st_mode)):
        raise OSError("it is not a regular file")
    if not os.access(path, os.W_OK):
        raise OSError("it is read-only")


@contextmanager
def _lock(target: Path) -> Iterator[None]:
    """The system frees a killed run's lock. Making it also proves that the folder takes files."""
    from filelock import FileLock

    beside = target.with_name(f".sciforest-{zlib.crc32(os.fsencode(target.name)):08x}.lock")
    with FileLock(beside, timeout=0):
        try:
            yield
        finally:
            with suppress(OSError):  # On Windows it cannot go yet, and the release removes it.
                beside.unlink()
