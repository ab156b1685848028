"""What a job is asked for, and the checks that come before any work."""

from dataclasses import dataclass, field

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
