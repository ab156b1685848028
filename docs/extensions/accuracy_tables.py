"""The `detector-table` directive, which sums up measurements/all.csv."""

import csv
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from sphinx.util.docutils import SphinxDirective

MEASUREMENTS = Path(__file__).parents[1] / "measurements"


class DetectorTable(SphinxDirective):
    file = "all.csv"

    def run(self):
        self.env.note_dependency(MEASUREMENTS / self.file)
        results = defaultdict(dict)  # detector -> set -> row
        for row in csv.DictReader((MEASUREMENTS / self.file).read_text().splitlines()):
            results[row["detector"]][row["set"]] = row
        ranked = sorted(results.items(), key=lambda item: -mean(item[1].values(), "auc"))
        lines = (f"| {' | '.join(cells)} |" for cells in self.rows(dict(ranked)))
        return self.parse_text_to_nodes("\n".join(lines))

    def rows(self, results):
        yield "Detector", "AUC", "Average precision", "Time, ms", "Loses most on"
        yield "---", "--:", "--:", "--:", "---"
        for detector, sets in results.items():
            behind = {
                name: float(row["auc"]) - median(float(r[name]["auc"]) for r in results.values())
                for name, row in sets.items()
            }
            worst = sorted(behind, key=behind.get)[:2]
            yield (
                detector if " " in detector else f"`{detector}`",
                f"{mean(sets.values(), 'auc'):.3f}",
                f"{mean(sets.values(), 'ap'):.3f}",
                f"{1000 * median(float(row['seconds']) for row in sets.values()):,.0f}",
                ", ".join(f"{name}&nbsp;−{-behind[name]:.2f}" for name in worst),
            )


def mean(rows, column):
    return fmean(float(row[column]) for row in rows)


def setup(app):
    app.add_directive("detector-table", DetectorTable)
    return {"parallel_read_safe": True}
