"""Write a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(destination: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path that replaces `destination` once the block ends without an error."""
    target = Path(destination).resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {destination}: its folder does not exist")
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {destination}: it is not a regular file")
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial")
    scratch.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
