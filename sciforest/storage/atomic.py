"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_path(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `destination` once the block ends without an error."""
    target = Path(os.path.realpath(destination))
    if target.is_symlink():
        raise OSError(f"cannot write {destination}: it is a loop of symbolic links")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {destination}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {destination}: it is not a regular file")
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial")
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    except OSError as error:
        if scratch.name in str(error):
            cause = os.strerror(error.errno) if error.errno else str(error)
            cause = cause.replace(str(scratch), str(destination))
            raise type(error)(f"cannot write {destination}: {cause}") from error
        raise
    finally:
        with suppress(OSError):
            scratch.unlink()
