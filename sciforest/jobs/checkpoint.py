"""A stream's checkpoint: the saved estimator, whose bookmark says where the command stood."""

import json
import zlib
from dataclasses import dataclass, field
from typing import Any

import sciforest
from sciforest.files.live_columns import Evidence
from sciforest.files.opening import Opening


@dataclass
class Extent:
    """How far a file has been read or written, and a checksum of all up to there."""

    size: int = 0
    checksum: int = 0

    def add(self, size: int, content: bytes) -> None:
        self.size += size
        self.checksum = zlib.crc32(content, self.checksum)

    def add_lines(self, lines: list[str]) -> None:
        self.add(len(lines), "".join(lines).encode(errors="surrogatepass"))


@dataclass
class Bookmark:
    settings: dict[str, str]  # each option that shapes the results, as a user would type it
    source: str
    is_file: bool
    opening: Opening | None = None
    read: Extent = field(default_factory=Extent)  # in lines
    written: Extent = field(default_factory=Extent)  # in bytes
    evidence: Evidence = field(default_factory=Evidence)
    # Warm-up rows, which wait here with their line numbers until the columns are chosen.
    held_lines: list[int] = field(default_factory=list)
    held_rows: list[dict[str, str]] = field(default_factory=list)


def mismatch(path: str, problem: str) -> ValueError:
    return ValueError(
        f"cannot resume from {path}: {problem}. To start afresh, delete it or name another "
        "--checkpoint"
    )


def save_checkpoint(path: str, detector: Any, bookmark: Bookmark) -> None:
    detector.bookmark_ = json.dumps(bookmark, default=vars)
    detector.save(path)


def load_checkpoint(path: str, fresh: Bookmark, jobs: int) -> tuple[Any, Bookmark]:
    """The estimator and its bookmark, if they suit the run that `fresh` describes."""
    detector = sciforest.load(path, n_jobs=jobs)
    try:
        saved = json.loads(detector.bookmark_)
        parts = {"opening": Opening, "read": Extent, "written": Extent, "evidence": Evidence}
        bookmark = Bookmark(**saved | {name: part(**saved[name]) for name, part in parts.items()})
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is a model, but not a checkpoint of `sciforest stream`; name another file"
        ) from error
    for name, given in fresh.settings.items():
        if (earlier := bookmark.settings.get(name)) != given:
            raise mismatch(path, f"it was made with {earlier}, and this run has {given}")
    if bookmark.is_file != fresh.is_file:
        kinds = {True: "a file", False: "a pipe"}
        raise mismatch(
            path,
            f"it belongs to {kinds[bookmark.is_file]}, {bookmark.source}, "
            f"and this run reads {kinds[fresh.is_file]}",
        )
    return detector, bookmark
