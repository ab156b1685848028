"""What is known about each published file without opening it."""

import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files


@dataclass(frozen=True)
class Entry:
    """One published file. `rows`, `columns` and `anomalies` describe the set as it is loaded."""

    url: str
    sha256: str
    rows: int
    columns: int
    anomalies: int
    credit: str
    features: tuple[str, ...] = ()
    dropped: tuple[int, ...] = ()

    @property
    def file(self) -> str:
        return self.url.rpartition("/")[2]


@cache
def entries() -> dict[str, Entry]:
    """Return the catalogue, by data set name."""
    facts = tomllib.loads((files(__package__) / "catalogue.toml").read_text(encoding="utf-8"))
    return {
        name: Entry(
            url=facts["hosts"][fields.pop("host")] + fields.pop("file"),
            features=tuple(fields.pop("features", "").split()),
            dropped=tuple(fields.pop("dropped", ())),
            **fields,
        )
        for name, fields in facts["sets"].items()
    }
