"""Result tables as CSV files."""

import csv
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).parent


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Floats keep six digits. A key that a row lacks, or None, is an empty cell."""
    cells = [
        {key: f"{v:.6g}" if isinstance(v, float | np.floating) else v for key, v in row.items()}
        for row in rows
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        names = list({key: None for row in cells for key in row})
        writer = csv.DictWriter(file, names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(cells)


def read_table(paper: str, name: str) -> list[dict[str, str]]:
    """The rows of a committed result table."""
    with (ROOT / paper / "results" / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
