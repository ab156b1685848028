"""ADFA-LD: traces of Linux system calls, as a table of n-gram shares."""

import codecs
import re
import zipfile
from collections.abc import Iterator
from numbers import Integral
from pathlib import Path

import numpy as np

from sciforest.datasets.traffic import NORMAL, FilePath, Traffic
from sciforest.files.unpacking import reading

ADFA_LD = "ADFA-LD"
TRACE_PATH = re.compile(
    r"(?:^|/)(?:(?:training|validation)_data_master|attack_data_master/([^/]+?)(?:_\d+)?)"
    r"/[^/.][^/]*\.txt$",
    re.I,
)
_BASE = 10_000  # Call numbers have at most four digits, so an n-gram is one integer.


def read_adfa_ld(path: FilePath, *, n: int = 2, n_features: int = 100) -> Traffic:
    """Read ``ADFA-LD.zip`` or the folder it unpacks to, with one row per trace.

    Parameters
    ----------
    path : path
        The archive or the folder.
    n : int
        Calls in an n-gram, from 1 to 4.
    n_features : int
        How many of the most frequent n-grams get a column, which holds their share of the trace's
        n-grams. A last column, ``other``, holds the share of the rest. Labels play no part.
    """
    if not isinstance(n, Integral) or not 1 <= n <= 4:
        raise ValueError(f"n must be 1, 2, 3 or 4, not {n!r}")
    if not isinstance(n_features, Integral) or n_features < 1:
        raise ValueError(f"n_features must be a positive integer, not {n_features!r}")
    labels, traces = [], []
    for name, content in _trace_files(Path(path)):
        labels.append(TRACE_PATH.findall(name)[0].lower() or NORMAL)
        traces.append(_n_grams(content, n, f"{path}: {name}"))
    if not traces:
        raise ValueError(
            f"{path} is not ADFA-LD: it has no trace in Training_Data_Master, "
            "Validation_Data_Master or Attack_Data_Master"
        )
    distinct, counts = np.unique(np.concatenate(traces), return_counts=True)
    kept = np.sort(distinct[np.argsort(-counts, kind="stable")[:n_features]])
    shares = np.empty((len(kept) + 1, len(traces)))
    for row, grams in enumerate(traces):
        places = np.searchsorted(kept, grams)
        places[kept.take(places, mode="clip") != grams] = len(kept)
        shares[:, row] = np.bincount(places, minlength=len(shares)) / len(grams)
    calls = np.transpose(np.unravel_index(kept, (_BASE,) * n))
    names = ["calls " + " ".join(map(str, gram)) for gram in calls]
    X = dict(zip([*names, "other"], shares, strict=True))
    return Traffic(ADFA_LD, X, np.array(labels, object))


def _trace_files(path: Path) -> Iterator[tuple[str, bytes]]:
    """In name order, so that the archive and its folder give the same table."""
    if path.is_dir():
        names = (file.relative_to(path).as_posix() for file in path.rglob("*"))
        for name in sorted(filter(TRACE_PATH.search, names)):
            yield name, (path / name).read_bytes()
        return
    with path.open("rb") as file, reading(str(path), "is not a whole zip archive"):
        archive = zipfile.ZipFile(file)
        for name in sorted(filter(TRACE_PATH.search, archive.namelist())):
            yield name, archive.read(name)


def _n_grams(content: bytes, n: int, where: str) -> np.ndarray:
    content = content.removeprefix(codecs.BOM_UTF8).strip()
    is_digits = not content.translate(None, b"0123456789 \t\r\n")
    calls = np.fromstring(content if is_digits else b"", np.int64, sep=" ")
    if not is_digits or calls.max(initial=0) >= _BASE:
        stray = re.findall(r"[^0-9 \t\r\n]\S{0,20}|[0-9]{5}", content.decode(errors="replace"))[0]
        raise ValueError(f"{where} holds {stray!r}, which is not a system-call number")
    if len(calls) < n:
        raise ValueError(f"{where} has {len(calls)} call(s), too few for an n-gram of {n}")
    length = len(calls) - n + 1
    return np.ravel_multi_index([calls[i : i + length] for i in range(n)], (_BASE,) * n)
