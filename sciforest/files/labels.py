"""Read a column that says which rows are anomalies."""

import numpy as np

from sciforest.files.file_table import FileColumn, FileTable
from sciforest.files.numbers import MISSING_WORDS, parse_number

_NORMAL = {"false", "f", "no", "n", "normal", "benign", "inlier", "nominal", "ok", "good", "legit"}
_ANOMALOUS = {"true", "t", "yes", "y", "anomaly", "anomalous", "outlier", "attack", "fraud"}
_MAX_LABELS = 1000


def read_labels(
    table: FileTable, column: FileColumn, normal: str | None = None, is_strict: bool = False
) -> np.ndarray:
    """For each row, 1 for an anomaly, 0 for normal or -1 for unknown."""
    places: dict[str, int] = {}
    parts = []
    for rows in table.spans():
        codes, texts = table.cells(rows).coded(column.index)
        parts.append(np.array([places.setdefault(t, len(places)) for t in texts], np.int32)[codes])
        if len(places) > _MAX_LABELS:
            break
    known = _NORMAL | _ANOMALOUS | MISSING_WORDS | {"0", "1"}
    if is_strict and not normal and (odd := [t for t in places if _meaning(t) not in known]):
        raise ValueError(
            f"{table.name}: {odd[0][:40]!r} in {column.name!r} is no verdict. Write yes or no, "
            "leave the cell empty, or name the word for a normal row with --normal-label"
        )
    where = f"{table.name}: cannot tell which rows the column {column.name!r}"
    return np.array(meanings_of(list(places), normal, where), np.int8)[np.concatenate(parts)]


def meanings_of(texts: list[str], normal: str | None, where: str) -> list[int]:
    keys, given = list(map(_meaning, texts)), {_meaning(normal)} if normal else set()
    values = {key for key in keys if key not in MISSING_WORDS - given}
    normals = given or _normal_values(values)
    if normals is None or len(texts) > _MAX_LABELS or (given and not given & values):
        known = sorted(text for text, key in zip(texts, keys, strict=True) if key in values)
        raise ValueError(
            f"{where} marks as normal. It holds {', '.join(map(repr, known[:6])) or 'nothing'}"
            f"{', ...' if len(known) > 6 else ''}. Name the normal value with --normal-label"
        )
    return [int(key not in normals) if key in values else -1 for key in keys]


def _meaning(text: str) -> str:
    """One spelling for "1", "1.0" and "1,0", and for "Normal" and "normal."."""
    number = parse_number(text, ".") or parse_number(text, ",")
    return f"{number[0]:g}" if number and not number[1] else text.strip().lower().rstrip(".")


def _normal_values(values: set[str]) -> set[str] | None:
    """None if unclear: 1 is an anomaly beside 0, but scikit-learn calls it normal beside -1."""
    if values and values <= {"0", "1"}:
        return {"0"}
    return _NORMAL if values & _NORMAL or (values and values <= _ANOMALOUS) else None
