"""Scores, verdicts and reasons as one frame, of the kind that the caller passed."""

import sys
from typing import Any

import numpy as np

from sciforest.backends import Backend
from sciforest.backends.threads import pieces
from sciforest.core.model import Model
from sciforest.core.reasons import Reasons
from sciforest.data.frames import as_table
from sciforest.data.table import Table

_BATCH_CELLS = 2**21


def findings(model: Model, X: Any, backend: Backend, table: Table | None = None) -> Any:
    """A row for each of X's. Only flagged rows have reasons, and expected values for the first."""
    table = table or as_table(X)
    scores = model.score(table, backend)
    flagged = np.flatnonzero(is_anomaly := scores > model.threshold)
    texts, columns, categories = np.full((3, len(scores)), None)
    numbers = np.full((3, len(scores)), np.nan)
    for batch in pieces(len(flagged), 1 + _BATCH_CELLS // table.n_columns):
        reasons = Reasons(model, table.rows(flagged[batch]), backend)
        for i, row in enumerate(flagged[batch].tolist()):
            texts[row] = "; ".join(reasons.texts(i))
            if (j := reasons.leading[i, 0]) >= 0:
                columns[row] = reasons.names[j]
                if reasons.ways[i, j]:
                    value, *numbers[1:, row] = reasons.expected(i, j)
                    (categories if isinstance(value, str) else numbers[0])[row] = value
    found = {"anomaly_score": scores, "is_anomaly": is_anomaly, "p_value": model.p_value(scores)}
    found |= {"reasons": texts, "column": columns, "expected_category": categories}
    return _like(X, found | dict(zip(("expected", "low", "high"), numbers, strict=True)))


def _like(X: Any, columns: dict[str, np.ndarray]) -> Any:
    """The caller has imported its own library. Text is typed as such even if there is none."""
    packages = {cls.__module__.partition(".")[0] for cls in type(X).__mro__}
    texts = {name: values.tolist() for name, values in columns.items() if values.dtype == object}
    if "pandas" in packages:
        return sys.modules["pandas"].DataFrame(columns, index=X.index)
    if "polars" in packages:
        pl = sys.modules["polars"]
        typed = {name: pl.Series(values, dtype=pl.String) for name, values in texts.items()}
        return pl.DataFrame(columns | typed, nan_to_null=True)
    if "pyarrow" in packages:
        pa = sys.modules["pyarrow"]
        types = dict.fromkeys(texts, pa.string())
        arrays = {k: pa.array(v, types.get(k), from_pandas=True) for k, v in columns.items()}
        return type(X).from_pydict(arrays)
    return columns
