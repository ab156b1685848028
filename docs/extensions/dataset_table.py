"""The `dataset-table` directive, which lists the catalogue as the installed package has it."""

from sphinx.util.docutils import SphinxDirective

from sciforest import datasets
from sciforest.datasets.catalogue import entries


def counts(name):
    if entry := entries().get(name):
        return entry.rows, entry.columns, entry.anomalies
    X, y = datasets.load(name)
    return *X.shape, y.sum()


class DatasetTable(SphinxDirective):
    def run(self):
        lines = ["| Name | Rows | Columns | Anomalies | Credit |", "|---|--:|--:|--:|---|"]
        for name in datasets.names():
            figures = " | ".join(f"{count:,}" for count in counts(name))
            lines.append(f"| `{name}` | {figures} | {datasets.credit(name)} |")
        return self.parse_text_to_nodes("\n".join(lines))


def setup(app):
    app.add_directive("dataset-table", DatasetTable)
    return {"parallel_read_safe": True}
