"""Result tables as CSV files and as text."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parent


def _cells(rows: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [
        {key: f"{v:.6g}" if isinstance(v, float | np.floating) else v for key, v in row.items()}
        for row in rows
    ]


def quotes_the_paper(rows: Iterable[Mapping[str, Any]]) -> bool:
    """Whether a heading or a cell has the word "paper", which marks the published figures."""
    return any("paper" in f"{key} {cell}".lower() for row in rows for key, cell in row.items())


def as_text(rows: Iterable[Mapping[str, Any]]) -> str:
    """The cells of `write_csv`, in aligned columns."""
    cells = _cells(rows)
    columns = [
        [name, *("" if row.get(name) is None else str(row[name]) for row in cells)]
        for name in {key: None for row in cells for key in row}
    ]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    return "\n".join("  ".join(line).rstrip() for line in zip(*padded, strict=True))


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Floats keep six digits. A key that a row lacks, or None, is an empty cell."""
    cells = _cells(rows)
    with path.open("w", encoding="utf-8", newline="") as file:
        names = list({key: None for row in cells for key in row})
        writer = csv.DictWriter(file, names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(cells)


def read_table(paper: str, name: str) -> list[dict[str, str]]:
    """The rows of a committed result table."""
    with (ROOT / paper / "results" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
