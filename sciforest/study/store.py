"""The SQLite file that holds a study's results. docs/comparing.md describes its format."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"SCiF")
_COLUMNS = {
    "key": "TEXT PRIMARY KEY",
    **dict.fromkeys(["dataset", "attack", "category", "algorithm", "family", "setting"], "TEXT"),
    **dict.fromkeys(["seed", "rows", "total_rows", "tp", "fp", "fn", "tn"], "INTEGER"),
    **dict.fromkeys(["threshold", "auc", "average_precision", "seconds", "cpu_seconds"], "REAL"),
    **dict.fromkeys(["error", "detector", "data_sha256", "version", "finished"], "TEXT"),
}

Row = dict[str, Any]


class Store:
    """Each `add` is a transaction of its own, so a killed study keeps every finished run."""

    def __init__(self, path: str | os.PathLike[str] | None, create: bool = True) -> None:
        self._path = path
        self._lock = threading.Lock()
        if path is not None and not (create or Path(path).is_file()):
            raise FileNotFoundError(f"there is no result store at {path}")
        target = ":memory:" if path is None else Path(path).absolute()
        with self._errors():
            self._db = sqlite3.connect(target, timeout=60, check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def _prepare(self, create: bool) -> None:
        with self._transaction() as db:
            db.execute("BEGIN IMMEDIATE" if create else "BEGIN")
            if create and not db.execute("SELECT 1 FROM sqlite_master").fetchall():
                columns = ", ".join(f'"{name}" {kind}' for name, kind in _COLUMNS.items())
                db.execute(f"CREATE TABLE runs ({columns})")
                db.execute('CREATE TABLE latest (position INTEGER PRIMARY KEY, "key" TEXT)')
                db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {FORMAT}")
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise ValueError(f"{self._path} is not a sciforest result store")
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise ValueError(
                    f"{self._path} has format {found}, and this release reads up to {FORMAT}; "
                    "upgrade sciforest"
                )

    def begin_study(self, keys: Sequence[str]) -> None:
        """Record which runs make up the latest study."""
        with self._transaction() as db:
            db.execute("DELETE FROM latest")
            db.executemany("INSERT INTO latest VALUES (?, ?)", enumerate(keys))

    def add(self, row: Mapping[str, Any]) -> None:
        with self._transaction() as db:
            marks = ", ".join("?" * len(_COLUMNS))
            db.execute(f"REPLACE INTO runs VALUES ({marks})", [row.get(name) for name in _COLUMNS])

    def rows(self, latest_only: bool = False) -> list[Row]:
        join = 'JOIN latest USING ("key") ORDER BY position' if latest_only else "ORDER BY rowid"
        with self._transaction() as db:
            return [dict(row) for row in db.execute(f"SELECT runs.* FROM runs {join}")]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._errors(), self._db:
            yield self._db

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise OSError(f"cannot use the result store {self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            raise ValueError(f"{self._path} is not a sciforest result store: {error}") from error
