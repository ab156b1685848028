"""A stream's checkpoint: its saved state, with a bookmark that says where the job stood."""

import json
import zlib
from dataclasses import dataclass, field

from sciforest.core import model_file
from sciforest.files.layout import Layout
from sciforest.files.live_columns import Evidence
from sciforest.files.writing import RESULT_NAMES
from sciforest.streaming.algorithm import Stream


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
    added: list[str] = field(default_factory=RESULT_NAMES.copy)  # format 1 wrote no others
    opening: Layout | None = None
    read: Extent = field(default_factory=Extent)  # in lines
    written: Extent = field(default_factory=Extent)  # in bytes
    evidence: Evidence = field(default_factory=Evidence)
    # Warm-up rows, which wait here with their line numbers until the columns are chosen.
    held_lines: list[int] = field(default_factory=list)
    held_rows: list[dict[str, str]] = field(default_factory=list)


_PARTS = {"opening": Layout, "read": Extent, "written": Extent, "evidence": Evidence}


def mismatch(path: str, problem: str) -> ValueError:
    return ValueError(
        f"cannot resume from {path}: {problem}. To start afresh, delete it or name another "
        "--checkpoint"
    )


def save_checkpoint(path: str, detector: Stream, bookmark: Bookmark) -> None:
    parts = {name: vars(getattr(bookmark, name)) for name in _PARTS}
    detector.state_.position = vars(bookmark) | parts
    detector.save(path)


def load_checkpoint(path: str, fresh: Bookmark, jobs: int) -> tuple[Stream, Bookmark]:
    """The stream and its bookmark, if they suit the run that `fresh` describes."""
    saved = model_file.read(path)
    try:
        place = json.loads(json.dumps(saved.state.position))  # with lists again, not tuples
        bookmark = Bookmark(**place | {name: part(**place[name]) for name, part in _PARTS.items()})
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is a model, but not a checkpoint of `sciforest stream`; name another file"
        ) from error
    for name, given in fresh.settings.items():
        if (earlier := bookmark.settings.get(name, f"no --{name.replace('_', '-')}")) != given:
            raise mismatch(path, f"it was made with {earlier}, and this run has {given}")
    if bookmark.is_file != fresh.is_file:
        kinds = {True: "a file", False: "a pipe"}
        raise mismatch(
            path,
            f"it belongs to {kinds[bookmark.is_file]}, {bookmark.source}, "
            f"and this run reads {kinds[fresh.is_file]}",
        )
    return Stream.resumed(saved, n_jobs=jobs), bookmark
