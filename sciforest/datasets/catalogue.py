"""The published files: what is known of each, and how to get it."""

import hashlib
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path

from sciforest.storage.atomic import atomic_path

TIMEOUT_SECONDS = 30
# Every catalogued file is under 3 MB, so a longer reply is not the file.
MAX_DOWNLOAD_BYTES = 32 << 20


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


def fetch(entry: Entry) -> bytes:
    """Return the file's verified bytes from $SCIFOREST_DATA, the user's cache or its URL."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "sciforest"
    roots = [Path(root).expanduser() for root in (os.environ.get("SCIFOREST_DATA"), cache) if root]
    places = [root / "tabular" / entry.file for root in roots]
    for place in places:
        if place.is_file():
            return _verified(place.read_bytes(), entry, place, f"Replace it with {entry.url}")

    advice = f"Get {entry.url} another way and save it as {places[0]}"
    content = _verified(_download(entry, advice), entry, "the download", advice)
    places[-1].parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(places[-1]) as scratch:
        scratch.write_bytes(content)
    return content


def _download(entry: Entry, advice: str) -> bytes:
    from http.client import HTTPException
    from urllib.request import urlopen

    try:
        with urlopen(entry.url, timeout=TIMEOUT_SECONDS) as reply:
            return reply.read(MAX_DOWNLOAD_BYTES)
    except (OSError, HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise OSError(f"cannot download {entry.file} ({cause}). {advice}") from error


def _verified(content: bytes, entry: Entry, origin: Path | str, advice: str) -> bytes:
    found = hashlib.sha256(content).hexdigest()
    if found != entry.sha256:
        raise OSError(
            f"{origin} is not the published {entry.file}: "
            f"its SHA-256 is {found}, not {entry.sha256}. {advice}"
        )
    return content
