"""The columns that `--output` adds to a table."""

from typing import Any

import numpy as np

from sciforest.cli.scoring import N_REASONS, ScoredBatch, can_explain
from sciforest.files.choice import Choice
from sciforest.files.file_table import FileTable, literal
from sciforest.files.writing import AddedColumn, Destination, write_table


class ResultColumns:
    """Gathers results beside the table's cells, where they can spill to disk, then writes both."""

    def __init__(
        self, table: FileTable, choice: Choice, detector: Any, destination: Destination
    ) -> None:
        self._table = table
        self._destination = destination
        self._features = choice.features
        self._names = [feature.column.name for feature in choice.features]
        self._n_reasons = min(N_REASONS, len(self._names)) if can_explain(detector) else 0

    def add(self, batch: ScoredBatch) -> None:
        results = {"score": batch.scores, "flagged": batch.flagged}
        for rank in range(self._n_reasons):
            # SQL lists count from 1, and give NULL at 0.
            positions = np.zeros(len(batch.rows), np.int32)
            positions[batch.flagged] = batch.reasons.features[:, rank] + 1
            results[f"reason{rank}"] = positions
        self._table.db.register("batch", results)
        start = "CREATE TABLE results AS" if batch.rows.start == 0 else "INSERT INTO results"
        self._table.db.execute(f"{start} FROM batch")

    def finish(self) -> list[str]:
        added = {"anomaly_score": AddedColumn("score"), "is_anomaly": AddedColumn("flagged")}
        names = f"[{', '.join(map(literal, self._names))}]"
        for rank in range(self._n_reasons):
            added[f"anomaly_reason_{rank + 1}"] = AddedColumn(
                f"{names}[reason{rank}]", is_text=True
            )
        plain = {feature.column for feature in self._features if feature.is_plain}
        write_table(self._table, added, self._destination, plain)
        return []
