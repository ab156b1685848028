"""Spell a stream's rows and their results as lines of CSV or JSON, as `writing` does for tables."""

import json
import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from sciforest.files.chunks import CellChunk, Chunk, ObjectChunk
from sciforest.files.file_table import column_names, unused_name
from sciforest.files.opening import Opening
from sciforest.files.writing import N_REASONS, RESULT_NAMES, inert

# In cells that each follow a NUL: the start of one that `inert` needs to see.
_SUSPECT = re.compile(r"\0(?:[\s=@]|[+-](?![0-9.,]++(?:[eE][+-]?[0-9]+)?\0))")
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@dataclass
class Verdicts:
    """A row that is not scored has None, and a flagged row has `reasons`."""

    scores: list[float | None] = field(default_factory=list)
    reasons: dict[int, list[str]] = field(default_factory=dict)  # by position in `scores`


def _added_names(own: Iterable[str]) -> list[str]:
    taken = set(map(str.lower, own))
    return [unused_name(name, taken) for name in RESULT_NAMES]


class DelimitedLines:
    """Semicolons and decimal commas carry over, so the file opens where its input did."""

    def __init__(self, opening: Opening, form: str) -> None:
        self._mark = "\t" if form == "tsv" else ";" if opening.separator == ";" else ","
        self._to_quote = f'{self._mark}"\r\n'
        headings = [*opening.headings, *_added_names(column_names(opening.headings))]
        self.header = self._mark.join(self._safe(headings)) + "\n"

    def spell(self, chunk: Chunk, results: Verdicts, decimal: str) -> str:
        assert isinstance(chunk, CellChunk)
        mark = self._mark
        scores = ["" if score is None else repr(score) for score in results.scores]
        if decimal == ",":
            scores = list(self._safe([score.replace(".", ",") for score in scores]))
        unscored, normal = f"{mark * N_REASONS}\n", f"false{mark * N_REASONS}\n"
        verdicts = [normal if score else unscored for score in scores]
        for at, names in results.reasons.items():
            reasons = [*self._safe(names), *[""] * (N_REASONS - len(names))]
            verdicts[at] = mark.join(["true", *reasons]) + "\n"
        columns = chunk.columns.values()
        if len(scores) == 1:  # as from a live pipe, where one check beats one for each column
            return mark.join([*self._safe([cell for (cell,) in columns]), *scores, *verdicts])
        rows = zip(*map(self._safe, columns), scores, verdicts, strict=True)
        return "".join(map(mark.join, rows))

    def _safe(self, cells: Sequence[str]) -> Sequence[str]:
        """Formulas made text, and quotes where they are needed. Most columns need neither."""
        joined = "\0" + "\0".join(cells) + "\0"
        if _SUSPECT.search(joined) or joined.count("\0") > len(cells) + 1:
            cells = list(map(inert, cells))
        if any(map(joined.__contains__, self._to_quote)):
            is_plain = set(self._to_quote).isdisjoint
            return [c if is_plain(c) else '"' + c.replace('"', '""') + '"' for c in cells]
        return cells


class JsonLines:
    """Each object's own text, with the new keys before its closing brace."""

    header = ""

    def spell(self, chunk: Chunk, results: Verdicts, decimal: str) -> str:
        if isinstance(chunk, ObjectChunk):
            sources = chunk.sources
        else:
            sources = [_to_json({n: _typed(c) for n, c in row.items()}) for row in chunk.records()]
        rows = chunk.records() if _added_names(chunk.names) != RESULT_NAMES else None
        lines, ending = [], _ending(RESULT_NAMES)
        for at, (source, score) in enumerate(zip(sources, results.scores, strict=True)):
            if rows:
                ending = _ending(_added_names(rows[at]))
            if score is None:
                values = _NULLS
            elif names := results.reasons.get(at):
                values = (score, "true", *map(_to_json, names), *_NULLS)[: len(RESULT_NAMES)]
            else:
                values = (score, *_NORMAL)
            own = source[:-1].rstrip()
            lines.append(own + (ending if own != "{" else ending[1:]) % values)
        return "".join(lines)


_NULLS: tuple[object, ...] = ("null",) * len(RESULT_NAMES)
_NORMAL = ("false", *_NULLS[2:])


def _ending(names: list[str]) -> str:
    return "".join(f',"{name}":%s' for name in names) + "}\n"


def _typed(cell: str) -> object:
    """A cell becomes a number only if it would read back the same: 007 and 1.50 do not."""
    with suppress(ValueError):
        number = int(cell) if cell.lstrip("-").isdigit() and len(cell) < 19 else float(cell)
        if math.isfinite(number) and repr(number) == cell:
            return number
    return cell or None
