"""The `blend-table` and `detector-table` directives, which sum up the files in measurements/."""

import csv
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from sphinx.util.docutils import SphinxDirective

MEASUREMENTS = Path(__file__).parents[1] / "measurements"


class AccuracyTable(SphinxDirective):
    file: str

    def run(self):
        self.env.note_dependency(MEASUREMENTS / self.file)
        results = defaultdict(dict)  # detector -> set -> row
        for row in csv.DictReader((MEASUREMENTS / self.file).read_text().splitlines()):
            results[row["detector"]][row["set"]] = row
        ranked = sorted(results.items(), key=lambda item: -mean(item[1].values(), "auc"))
        lines = (f"| {' | '.join(cells)} |" for cells in self.rows(dict(ranked)))
        return self.parse_text_to_nodes("\n".join(lines))


def mean(rows, column):
    return fmean(float(row[column]) for row in rows)


class BlendTable(AccuracyTable):
    file = "blend.csv"

    def rows(self, results):
        yield "AUC / average precision", "15 design sets", "10 other sets", "All 25"
        yield "---", "--:", "--:", "--:"
        for detector, sets in results.items():
            parts = (
                [row for row in sets.values() if row["held_out"] in wanted]
                for wanted in ({"False"}, {"True"}, {"False", "True"})
            )
            cells = (f"{mean(part, 'auc'):.3f} / {mean(part, 'ap'):.3f}" for part in parts)
            yield detector, *cells


class DetectorTable(AccuracyTable):
    file = "all.csv"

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


def setup(app):
    app.add_directive("blend-table", BlendTable)
    app.add_directive("detector-table", DetectorTable)
    return {"parallel_read_safe": True}
