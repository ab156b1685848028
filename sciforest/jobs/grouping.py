"""Sort a table's flagged rows into groups, and say what sets each group apart."""

from collections import Counter

import numpy as np

from sciforest.files.choice import TIMESTAMP
from sciforest.files.writing import N_REASONS
from sciforest.jobs.reasons import Leading, leading_reasons
from sciforest.jobs.scoring import Scoring
from sciforest.report.contrasts import contrast_with
from sciforest.report.findings import Group, Trait
from sciforest.report.groups import find_groups

EXAMINED_ROWS = 2_000
_MOST_GROUPS = 15
_MOST_TRAITS = 5
_NOTABLE = 1.75  # standard deviations


class Grouping:
    """Contrasts rows with a sample of those that were not flagged."""

    def __init__(self, scoring: Scoring) -> None:
        self._scoring = scoring
        normal, _ = scoring.pick("NOT flagged", "hash(rowid)", EXAMINED_ROWS)
        self._contrasts = [contrast_with(values) for values in scoring.read(normal).values()]

    def reasons(self, X: dict[str, np.ndarray]) -> Leading:
        """The model's reasons, or else the oddest values."""
        if self._scoring.model.explains:
            return self._scoring.reasons(X)
        sizes = [deviation.max(axis=1) for deviation in self._deviations(X)]
        return leading_reasons(np.column_stack(sizes), _NOTABLE)

    def groups(self, n_flagged: int) -> list[Group]:
        """The most striking group first. At most `EXAMINED_ROWS` flagged rows are examined."""
        if not n_flagged:
            return []
        table, label = self._scoring.table, self._scoring.label
        rows, scores, weights = self._flagged_sample(n_flagged)
        X = self._scoring.read(rows)
        reasons, clocks = self.reasons(X), self._scoring.left_out_as(TIMESTAMP)
        labels = np.array(table.texts([label], rows)[0] if label else [], object)
        groups = []
        for members in find_groups(self._deviations(X), weights)[:_MOST_GROUPS]:
            # Members are repeated by weight, or the top rows would speak for the whole group.
            reached = np.cumsum(weights[members])
            marks = (np.arange(len(members)) + 0.5) * reached[-1] / len(members)
            fair = members[np.searchsorted(reached, marks)]
            times = table.texts(clocks, rows[members[[0, -1]]])
            traits = self._traits([values[fair] for values in X.values()], reasons.features[fair])
            groups.append(
                Group(
                    rows=rows[members],
                    weights=weights[members],
                    scores=scores[members],
                    median_score=float(np.median(scores[fair])),
                    times=tuple(times[0]) if times else (),
                    labels=Counter(labels[fair] if label else ()),
                    traits=traits,
                )
            )
        return groups

    def _deviations(self, X: dict[str, np.ndarray]) -> list[np.ndarray]:
        return [c.deviations(v) for c, v in zip(self._contrasts, X.values(), strict=True)]

    def _flagged_sample(self, n_flagged: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, scores and how many rows each stands for.

        The highest-scoring rows are all taken, so that a small, severe burst is not missed.
        """
        top, top_scores = self._scoring.pick("flagged", "score DESC", EXAMINED_ROWS // 2)
        self._scoring.table.db.register("taken", {"position": top})
        rest, rest_scores = self._scoring.pick(
            "flagged AND rowid NOT IN (FROM taken)", "hash(rowid)", EXAMINED_ROWS // 2
        )
        weights = np.repeat([1, (n_flagged - len(top)) / max(len(rest), 1)], [len(top), len(rest)])
        rows = np.append(top, rest)
        order = np.argsort(rows)
        return rows[order], np.append(top_scores, rest_scores)[order], weights[order]

    def _traits(self, columns: list[np.ndarray], reasons: np.ndarray) -> list[Trait]:
        """The columns in which most members are unusual, or else the ones most often blamed."""
        deviations = np.array(
            [c.shared_deviation(v) for c, v in zip(self._contrasts, columns, strict=True)]
        )
        blamed = np.bincount(reasons[reasons >= 0], minlength=len(columns)) / len(reasons)
        ranked = np.argsort(-deviations * (1 + blamed), kind="stable")
        telling = [i for i in ranked if deviations[i] >= _NOTABLE]
        return [
            Trait(
                column=self._scoring.choice.features[i].column.name,
                word=self._contrasts[i].trait(columns[i]) if deviations[i] >= _NOTABLE else "",
                here=self._contrasts[i].typical(columns[i]),
                normal=self._contrasts[i].typical(),
                blamed=float(blamed[i]),
            )
            for i in telling[:_MOST_TRAITS] or np.argsort(-blamed, kind="stable")[:N_REASONS]
        ]
