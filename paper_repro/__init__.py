"""Reproductions of the papers, one folder each. See README.md."""

from paper_repro.context import Context, MissingData
from paper_repro.tables import read_table

__all__ = ["Context", "MissingData", "read_table"]
