"""Open a file, standard input or arrays as a `FileTable`. Contents decide the format."""

import bz2
import codecs
import gzip
import lzma
import re
import shutil
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

import duckdb
import numpy as np

from sciforest.files.arrays import stage_columns, stage_numpy
from sciforest.files.delimited import stage_delimited
from sciforest.files.file_table import FileTable, literal, path_sql
from sciforest.files.json_rows import stage_json
from sciforest.files.options import ReadOptions

_HEAD_CHARACTERS = 2**21
DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\0": lzma.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
}
ENCODING_ADVICE = "Name its encoding, as in --encoding cp1252 or --encoding utf-16"


@contextmanager
def open_table(
    source: str | Mapping[str, np.ndarray],
    options: ReadOptions | None = None,
    jobs: int = 1,
    name: str | None = None,
) -> Iterator[FileTable]:
    """Stage a path, "-" for standard input, or named columns, for the length of the block."""
    if name is None:
        name = "the table" if not isinstance(source, str) else source
        name = "standard input" if name == "-" else name
    with TemporaryDirectory(prefix="sciforest-") as scratch:
        table = FileTable(name, Path(scratch), options or ReadOptions(), jobs)
        with closing(table.db):
            try:
                if isinstance(source, str):
                    _stage_file(table, _unpack(table, _on_disk(table, source)))
                else:
                    stage_columns(table, source)
            except UnicodeError as error:
                raise ValueError(
                    f"{name} is not {table.options.encoding} text, Parquet or NumPy. "
                    f"{ENCODING_ADVICE}"
                ) from error
            except duckdb.Error as error:
                raise ValueError(f"cannot read {name}: {_cause(error)}") from error
            except (
                EOFError,
                gzip.BadGzipFile,
                lzma.LZMAError,
                zipfile.BadZipFile,
                zlib.error,
            ) as error:
                raise ValueError(f"{name} is damaged or cut off: {error}") from error
            if table.n_rows == 0:
                raise ValueError(f"{name} has no data rows")
            try:
                yield table
            except (duckdb.IOException, duckdb.OutOfMemoryException) as error:
                raise OSError(
                    f"ran out of room while working on {name}: {_cause(error)}"
                ) from error


def _cause(error: duckdb.Error) -> str:
    """DuckDB's message without its advice on settings that users cannot reach."""
    message = re.split(r"\n\n|Possible |Try ", str(error))[0].split("Error: ", 1)[-1]
    if "utf-8" in message.lower():
        return f"it is not UTF-8 text throughout. {ENCODING_ADVICE}"
    return " ".join(message.split())[:400]


def _spool(stream: IO[bytes], copy: Path) -> Path:
    with copy.open("wb") as sink:
        shutil.copyfileobj(stream, sink)
    return copy


def _on_disk(table: FileTable, source: str) -> Path:
    """A file that can be read more than once, which a pipe cannot."""
    if source == "-":
        return _spool(sys.stdin.buffer, table.scratch / "piped")
    if Path(source).is_file():
        return Path(source)
    with open(source, "rb") as pipe:
        return _spool(pipe, table.scratch / "piped")


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _unpack(table: FileTable, path: Path) -> Path:
    magic, plain = _magic(path), table.scratch / "unpacked"
    for signature, decompress in DECOMPRESSORS.items():
        if magic.startswith(signature):
            with decompress(path) as stream:
                return _spool(stream, plain)
    if magic.startswith(b"\x28\xb5\x2f\xfd"):
        # Python reads Zstandard only from 3.14, so DuckDB copies the text line by line.
        lines = "delim = '\x1e', quote = '', escape = '', header = false"
        table.db.execute(
            f"COPY (FROM read_csv({path_sql(path)}, {lines}, columns = {{line: 'VARCHAR'}}, "
            "compression = 'zstd', auto_detect = false, strict_mode = false, "
            f"hive_partitioning = false)) TO {literal(str(plain))} "
            f"(FORMAT csv, {lines.replace(' =', '')})"
        )
        return plain
    if magic.startswith(b"PK\3\4"):
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not re.search(r"/$|^__MACOSX/", n)]
            if all(name.endswith(".npy") for name in names):
                return path
            if "[Content_Types].xml" in names or "mimetype" in names:
                raise ValueError(f"{table.name} is a workbook or document; save it as CSV first")
            if len(names) > 1:
                raise ValueError(f"{table.name} holds {len(names)} files; unpack the one to read")
            with archive.open(names[0]) as stream:
                return _spool(stream, plain)
    return path


def _stage_file(table: FileTable, path: Path) -> None:
    magic = _magic(path)
    if magic.startswith(b"PAR1\x15"):
        _stage_parquet(table, path)
    elif magic.startswith((b"\x93NUMPY", b"PK\3\4")):
        stage_numpy(table, path)
    else:
        _stage_text(table, path)


def _stage_parquet(table: FileTable, path: Path) -> None:
    source = f"read_parquet({path_sql(path)}, hive_partitioning = false)"
    headings = table.db.sql(f"FROM {source}").columns
    aliases = ", ".join(f"c{i}" for i in range(len(headings)))
    table.stage(f"FROM {source} AS file({aliases})", headings)


def _stage_text(table: FileTable, path: Path) -> None:
    encoding = codecs.lookup(table.options.encoding).name
    with path.open(encoding=encoding, newline="") as text:
        head = text.read(_HEAD_CHARACTERS) + text.readline(_HEAD_CHARACTERS)
        has_mark = head.startswith("\ufeff")
        head = head.removeprefix("\ufeff")
        json_start = re.match(r'\s*(\[\s*)?\{\s*["}]', head)
        # DuckDB reads UTF-8 only, and JSON only without a byte-order mark.
        if encoding != "utf-8" or (json_start and has_mark):
            path = table.scratch / "recoded"
            with path.open("w", encoding="utf-8", newline="") as recoded:
                recoded.write(head)
                shutil.copyfileobj(text, recoded)
    if head.count("\0") > len(head) / 10:
        raise UnicodeError
    if json_start:
        stage_json(table, path, is_array=bool(json_start[1]))
    elif late := re.match(r'((?:.*\n){1,3}?)\s*\{\s*"[^"]', head):
        raise ValueError(f"{table.name} holds JSON, but starts with {late[1].strip()[:40]!r}")
    else:
        stage_delimited(table, path, head)
