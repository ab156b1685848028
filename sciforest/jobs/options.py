"""What a job is asked for, and the checks that come before any work."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from sciforest.files.options import ColumnOptions, Part, ReadOptions


class OptionError(ValueError):
    """Options that cannot be right, whatever the files hold."""


@dataclass(frozen=True)
class Input:
    """Files or folders ("-" is standard input) or a public data set, and how to take them."""

    file: str | tuple[str, ...] | None = None
    dataset: str | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    choosing: ColumnOptions = field(default_factory=ColumnOptions)
    part: Part = field(default_factory=Part)

    def __post_init__(self) -> None:
        if self.part.table is not None and self.part.query is not None:
            raise OptionError("give either --table or --query")
        if self.dataset and self.part != Part():
            raise OptionError("--sheet, --table and --query do not apply to --dataset")

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.file,) if isinstance(self.file, str) else self.file or ()

    @property
    def is_labelled(self) -> bool:
        return bool(self.choosing.label or self.dataset)


@dataclass(frozen=True)
class DetectorOptions:
    method: str = "blend"
    contamination: float | str = "auto"
    seed: int = 0
    jobs: int = 1
    novelty: bool = False

    def __post_init__(self) -> None:
        if self.novelty and self.method != "blend":
            raise OptionError(f"--novelty is an option of --method blend, not of {self.method}")


@dataclass(frozen=True)
class StreamOptions:
    window: int = 4096
    warm_up: int = 256
    trees: str = "iforest"
    contamination: float | str = "auto"
    seed: int = 0
    jobs: int = 1


DEFAULT_DETECTOR = DetectorOptions()


def check_writable(path: str | None, *inputs: str | None) -> None:
    """Refuse to write over an input or where no file can go."""
    if not path:
        return
    target = Path(path)
    if not target.resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: its folder does not exist")
    for source in filter(None, inputs if target.exists() else ()):
        # Descriptor 0 is the input file itself under `< data.csv`.
        if os.path.samestat(target.stat(), os.stat(0 if source == "-" else source)):
            raise ValueError(f"will not write to {path}: it is an input of this command")


def is_same_path(one: str | None, other: str | None) -> bool:
    return bool(one and other and Path(one).resolve() == Path(other).resolve())
