"""Score a table batch by batch, in memory that does not grow with it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from sciforest.backends import Backend
from sciforest.core.model import Model
from sciforest.files.choice import IDENTIFIER, TIMESTAMP, Choice
from sciforest.files.features import batches, read_features, take
from sciforest.files.file_table import FileColumn, FileTable, RowIds, literal
from sciforest.files.writing import N_REASONS, RESULT_NAMES, AddedColumn, Destination, write_table
from sciforest.jobs.models import FittedRows
from sciforest.jobs.reasons import Leading, leading_reasons
from sciforest.report.findings import Reason, Summary, TopRow

# Hands the batches back one by one, and so learns how far the work has come.
Progress = Callable[[list[range]], Iterable[range]]


@dataclass
class Scoring:
    """A model at work on an open table.

    `run` fills the SQL table `results`, which lies beside the cells and can spill to disk.
    """

    table: FileTable
    choice: Choice
    label: FileColumn | None
    model: Model
    backend: Backend

    def run(self, training: FittedRows | None, with_reasons: bool, progress: Progress) -> None:
        """Explaining a row costs more than scoring it, so only flagged rows get reasons."""
        n_reasons = min(N_REASONS, len(self.choice.features))
        self._n_reasons = n_reasons if with_reasons and self.model.explains else 0
        for rows in progress(list(batches(self.table, self.choice.features))):
            X, scores = self._score(rows, training)
            flagged = scores > self.model.threshold
            results = {"score": scores, "flagged": flagged}
            if self._n_reasons:
                # SQL lists count from 1, and give NULL at 0.
                positions = np.zeros((n_reasons, len(rows)), np.int32)
                positions[:, flagged] = self.reasons(take(X, flagged)).features.T + 1
                results |= {f"reason{rank}": column for rank, column in enumerate(positions)}
            self.table.db.register("batch", results)
            start = "INSERT INTO results" if rows.start else "CREATE TABLE results AS"
            self.table.db.execute(f"{start} FROM batch")

    def _score(
        self, rows: range, training: FittedRows | None
    ) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Fitted rows keep their training scores: scored as new, each is its own neighbour."""
        if training and len(training.rows) == self.table.n_rows:
            span = slice(rows.start, rows.stop)
            return take(training.X, span), training.scores[span]
        X = self.read(rows)
        if not training:
            return X, self.model.score(X, self.backend)
        span = slice(*np.searchsorted(training.rows, [rows.start, rows.stop]))
        is_new = np.ones(len(rows), bool)
        is_new[np.asarray(training.rows[span]) - rows.start] = False
        scores = np.empty(len(rows))
        scores[~is_new] = training.scores[span]
        if is_new.any():
            scores[is_new] = self.model.score(take(X, is_new), self.backend)
        return X, scores

    def read(self, rows: RowIds) -> dict[str, np.ndarray]:
        return read_features(self.table, self.choice.features, rows)

    def reasons(self, X: dict[str, np.ndarray]) -> Leading:
        n_rows = len(next(iter(X.values())))
        shares = self.model.blame(X, self.backend) if n_rows else np.empty((0, len(X)))
        return leading_reasons(shares)

    def fetch(self, query: str) -> list[np.ndarray]:
        return list(self.table.db.execute(query).fetchnumpy().values())

    def pick(self, where: str, order: str, limit: int) -> list[np.ndarray]:
        """The first rows in some order, and their scores, put back in the table's order."""
        return self.fetch(
            f"FROM (SELECT rowid AS position, score FROM results WHERE {where} "
            f"ORDER BY {order}, rowid LIMIT {min(limit, self.table.n_rows)}) ORDER BY position"
        )

    def left_out_as(self, reason: str) -> list[FileColumn]:
        """The first column that was left out for this reason, if there is one."""
        return [column for column, why in self.choice.left_out.items() if why == reason][:1]

    def summary(
        self,
        top: int,
        explain: Callable[[dict[str, np.ndarray]], Leading] | None,
        also_shown: Iterable[FileColumn] = (),
    ) -> Summary:
        """The counts and the `top` rows. Of equal scores, the earlier row comes first."""
        table, model = self.table, self.model
        context = [self.label] if self.label else []
        context += [*self.left_out_as(TIMESTAMP), *self.left_out_as(IDENTIFIER), *also_shown]
        top_rows = []
        if top:
            rows, scores = self.pick("true", "score DESC", top)
            known_by = table.texts(context, rows)
            reasons = self._spelled(explain(self.read(rows)), rows) if explain else [[]] * len(rows)
            top_rows = [
                TopRow(int(rows[k]), float(scores[k]), [texts[k] for texts in known_by], reasons[k])
                for k in np.argsort(-scores, kind="stable")
            ]
        (n_flagged,) = table.one("SELECT count(*) FROM results WHERE flagged")
        names = [column.name for column in context]
        return Summary(
            model.title, model.explains, model.threshold, table.n_rows, n_flagged, names, top_rows
        )

    def _spelled(self, leading: Leading, rows: np.ndarray) -> list[list[Reason]]:
        """Each row's reasons, with its cells as the file has them."""
        blamed = {i: self.choice.features[i].column for i in np.unique(leading.features) if i >= 0}
        cells = dict(zip(blamed, self.table.texts(list(blamed.values()), rows), strict=True))
        return [
            [
                Reason(blamed[i].name, cells[i][k], float(share) if self.model.explains else None)
                for i, share in zip(leading.features[k], leading.shares[k], strict=True)
                if i >= 0
            ]
            for k in range(len(rows))
        ]

    def write(self, destination: Destination) -> None:
        """Every row as it came, with its results."""
        features = self.choice.features
        names = ", ".join(literal(feature.column.name) for feature in features)
        columns = [AddedColumn("score"), AddedColumn("flagged")]
        columns += [AddedColumn(f"[{names}][reason{k}]", True) for k in range(self._n_reasons)]
        plain = {feature.column for feature in features if feature.is_plain}
        write_table(self.table, dict(zip(RESULT_NAMES, columns, strict=False)), destination, plain)
