"""Read a column that says which rows are anomalies."""

import numpy as np

from sciforest.files.file_table import FileColumn, FileTable, literal
from sciforest.files.numbers import MISSING_WORDS, parse_number

_NORMAL = {"false", "f", "no", "n", "normal", "benign", "inlier", "nominal", "ok", "good", "legit"}
_ANOMALOUS = {"true", "t", "yes", "y", "anomaly", "anomalous", "outlier", "attack", "fraud"}
_MAX_LABELS = 1000


class Labels:
    """Maps each of a column's values to 1 for an anomaly, 0 for normal or -1 for unknown."""

    def __init__(self, table: FileTable, column: FileColumn, normal: str | None = None) -> None:
        self._table = table
        found = table.db.execute(
            f"SELECT DISTINCT {column.text_sql} FROM cells "
            f"WHERE rowid < {table.n_rows} AND {column.sql} IS NOT NULL LIMIT {_MAX_LABELS + 1}"
        ).fetchall()
        meanings = {text: _meaning(text) for (text,) in found}
        meanings = {text: key for text, key in meanings.items() if key not in MISSING_WORDS}
        values = set(meanings.values())
        normals = {_meaning(normal)} if normal else _normal_values(values)
        if normals is None or len(found) > _MAX_LABELS or (normal and not normals & values):
            shown = ", ".join(map(repr, sorted(meanings)[:6])) or "nothing"
            raise ValueError(
                f"{table.name}: cannot tell which rows the column {column.name!r} marks as normal. "
                f"It holds {shown}{', ...' if len(meanings) > 6 else ''}. "
                "Name the normal value with --normal-label"
            )
        cases = " ".join(
            f"WHEN {literal(text)} THEN {int(key not in normals)}" for text, key in meanings.items()
        )
        self._sql = f"CAST(CASE {column.text_sql} {cases} ELSE -1 END AS TINYINT)"

    def read(self, rows: range) -> np.ndarray:
        return self._table.fetch([self._sql], rows)[0]


def _meaning(text: str) -> str:
    """One spelling for "1", "1.0" and "1,0", and for "Normal" and "normal."."""
    number = parse_number(text, ".") or parse_number(text, ",")
    return f"{number[0]:g}" if number and not number[1] else text.strip().lower().rstrip(".")


def _normal_values(values: set[str]) -> set[str] | None:
    """None if unclear: 1 is an anomaly beside 0, but scikit-learn calls it normal beside -1."""
    if values and values <= {"0", "1"}:
        return {"0"}
    return _NORMAL if values & _NORMAL or (values and values <= _ANOMALOUS) else None
