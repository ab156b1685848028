"""Open files, standard input or arrays as a `FileTable`. Contents decide the format."""

import io
import os
import pickle
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile, mkdtemp

import numpy as np

from sciforest.files import containers
from sciforest.files.cells import Cells, pack
from sciforest.files.file_table import FileTable, unused_name
from sciforest.files.options import Part, ReadOptions
from sciforest.files.text import stage_text
from sciforest.files.unpacking import unpacked

_FORMATS = {
    "parquet": rb"PAR1\x15",
    "numpy": rb"\x93NUMPY|PK\x03\x04.{26}[^\0]{1,200}?\.npy",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "sqlite": rb"SQLite format 3\0",
    "duckdb": rb".{8}DUCK..\0\0",
}
_PARTS = {"sheet": ["workbook"], "table": ["sqlite", "duckdb"], "query": ["sqlite", "duckdb"]}


@contextmanager
def open_table(
    source: str | Sequence[str] | Mapping[str, np.ndarray],
    options: ReadOptions | None = None,
    name: str = "the table",
    part: Part | None = None,
    n_jobs: int = 1,
) -> Iterator[FileTable]:
    """Stage files, folders, "-" for standard input, or named columns, for the block's length."""
    with (
        TemporaryDirectory(prefix="sciforest-") as scratch,
        closing(FileTable(name, options or ReadOptions(), n_jobs)) as table,
    ):
        if isinstance(source, Mapping):
            from sciforest.files.typed import stage_columns

            stage_columns(table, source)
        elif (files := files_in(paths := [source] if isinstance(source, str) else source)) == [
            paths[0]
        ]:
            _stage_file(table, files[0], part or Part(), scratch)
        else:
            table.name = paths[0] if len(paths) == 1 else f"{len(files)} files"
            _stage_files(table, files, part or Part(), scratch)
        if table.n_rows == 0:
            raise ValueError(f"{table.name} has no data rows")
        yield table


def files_in(paths: Sequence[str], above: tuple[str, ...] = ()) -> list[str]:
    """Each folder is replaced by its files, with part-2 before part-10."""
    files = []
    for path in paths:
        if path == "-" or not os.path.isdir(path):
            files.append(path)
        elif (real := os.path.realpath(path)) in above:
            raise ValueError(f"{path} is a loop of symbolic links")
        else:
            names = [
                n
                for n in os.listdir(path)
                if not re.match(r"\.|~\$|_SUCCESS$|_(common_)?metadata$", n)
            ]
            names.sort(key=lambda name: (re.sub(r"\d+", lambda n: n[0].zfill(20), name), name))
            files += files_in([os.path.join(path, name) for name in names], (*above, real))
    if paths and not files and not above:
        raise ValueError(f"{paths[0]} holds no files")
    return files


def _stage_file(table: FileTable, source: str, part: Part, scratch: str) -> None:
    table.name = "standard input" if source == "-" else source
    with ExitStack() as stack:
        file = sys.stdin.buffer if source == "-" else stack.enter_context(open(source, "rb"))
        file = file if hasattr(file, "peek") else io.BufferedReader(file)
        stream = stack.enter_context(unpacked(file, table.name))
        head = stream.peek(256)
        form = next((f for f, start in _FORMATS.items() if re.match(start, head, re.S)), None)
        for option, forms in _PARTS.items():
            if getattr(part, option) is not None and form not in forms:
                raise ValueError(f"--{option} does not apply to {table.name}")
        if not form:
            return stage_text(table, stream)
        path, own = Path(source), Path(mkdtemp(dir=scratch))
        if stream is not file or source == "-" or not path.is_file():
            with (path := own / "copy").open("wb") as copy:
                shutil.copyfileobj(stream, copy)
    if form == "workbook":
        containers.stage_workbook(table, path, part)
    elif form == "sqlite":
        containers.stage_sqlite(table, path, part)
    elif form == "duckdb":
        containers.stage_duckdb(table, path, part, own)
    else:
        from sciforest.files import typed

        (typed.stage_parquet if form == "parquet" else typed.stage_numpy)(table, path)


def _stage_files(table: FileTable, files: list[str], part: Part, scratch: str) -> None:
    """The rows wait on disk until every file has named its columns."""
    storages: dict[str, str] = {}
    headings: dict[str, str] = {}
    batches, n_spans = [], 0
    folder = os.path.commonpath([Path(file).absolute().parent for file in files])
    with TemporaryFile(dir=scratch) as waiting:
        for file in files:
            with closing(FileTable(file, table.options, table.n_jobs)) as one:
                _stage_file(one, file, part, scratch)
                table.notes += [n if one.name in n else f"{one.name}: {n}" for n in one.notes]
                if not one.n_rows:
                    table.notes.append(f"{one.name} has no data rows")
                    continue
                names = [column.name for column in one.columns]
                if storages and storages.keys().isdisjoint(names):
                    raise ValueError(f"{one.name} has no column in common with the files before it")
                if storages and (odd := sorted(storages.keys() ^ names)):
                    table.notes.append(f"{one.name} differs in the columns {', '.join(odd[:12])}")
                for c in one.columns:
                    headings.setdefault(c.name, c.heading)
                    if storages.setdefault(c.name, c.storage) != c.storage:
                        storages[c.name] = "text"
                shown = os.fsencode(os.path.relpath(file, folder)).decode(errors="replace")
                for rows in one.spans():
                    pickle.dump((shown, names, one.cells(rows).data), waiting)
                    n_spans += 1
                table.separator = table.separator or one.separator
                batches.append((shown, one.batches))
        waiting.seek(0)
        for shown, names, data in (pickle.load(waiting) for _ in range(n_spans)):
            if names != list(storages):
                cells, place = Cells(data, len(names)), {name: j for j, name in enumerate(names)}
                columns = [
                    cells.texts(place[n]) if n in place else [""] * len(cells) for n in storages
                ]
                data = pack(zip(*columns, strict=True))
            first = shown.encode() + b"\xff"
            table.append(first + data[:-1].replace(b"\xfe", b"\xfe" + first) + b"\xfe")
    first_name = unused_name("file", set(storages))
    table.name_columns(
        [first_name, *headings.values()], ["file", *storages.values()], [first_name, *storages]
    )
    if batches and all(own for _, own in batches):
        from sciforest.files.typed import joined

        table.batches = joined(batches)
