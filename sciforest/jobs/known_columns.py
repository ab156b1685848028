"""Name the columns of a public data set whose files have no header."""

from dataclasses import replace

from sciforest.files.file_table import FileTable
from sciforest.files.options import ColumnOptions

_KDD_WIDTH = 41
_KDD_ANSWERS = ("label", "difficulty")


def name_known_columns(table: FileTable, choosing: ColumnOptions) -> ColumnOptions:
    """Name those of KDD Cup 99 and NSL-KDD, and leave out the two that give the answer away."""
    width = sum(column.heading == f"column{column.index + 1}" for column in table.columns)
    if not _KDD_WIDTH <= width <= _KDD_WIDTH + len(_KDD_ANSWERS):
        return choosing
    from sciforest.datasets import kdd

    if not kdd.is_kdd(table.texts(table.columns[:4], table.sample(100))):
        return choosing
    answers = _KDD_ANSWERS[: width - _KDD_WIDTH]
    table.rename([*kdd.FEATURES, *answers])
    table.notes[:] = [note for note in table.notes if not note.startswith("Found no header")]
    source = kdd.NSL_KDD if answers == _KDD_ANSWERS else kdd.KDD_99
    table.notes.append(f"Found no header, so the columns have their names in {source}")
    label = table.find(choosing.label or "")
    unwanted = () if choosing.columns else [name for name in answers if table.find(name) != label]
    return replace(choosing, ignore=(*choosing.ignore, *unwanted))
