"""Open a file, standard input or arrays as a `FileTable`. Contents decide the format."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from sciforest.files.cells import pack
from sciforest.files.file_table import FileTable
from sciforest.files.options import ReadOptions
from sciforest.files.text import stage_text

DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}


@contextmanager
def open_table(
    source: str | Mapping[str, np.ndarray],
    options: ReadOptions | None = None,
    name: str | None = None,
) -> Iterator[FileTable]:
    """Stage a path, "-" for standard input, or named columns, for the length of the block."""
    if name is None:
        name = "the table" if not isinstance(source, str) else source
        name = "standard input" if name == "-" else name
    with closing(FileTable(name, options or ReadOptions())) as table:
        if not isinstance(source, str):
            table.name_columns(list(source))
            table.append(pack(zip(*(map(str, c.tolist()) for c in source.values()), strict=True)))
        elif source == "-":
            stage_text(table, sys.stdin.buffer)
        else:
            with open(source, "rb") as file:
                stage_text(table, file)
        if table.n_rows == 0:
            raise ValueError(f"{name} has no data rows")
        yield table
