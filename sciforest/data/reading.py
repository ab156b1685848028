"""The one description of how a file's column is read. A model keeps those of its columns."""

from sciforest.storage.tags import require, stored


@stored("reading", eq=True)
class Reading:
    name: str
    kind: str  # "number", "category" or "datetime"
    decimal: str = "."
    unit: str = ""  # that numbers carry; for date-times written as numbers, what they count
    date_order: str = ""  # "dmy" or "mdy", where the cells or the user have shown it
    gaps: tuple[str, ...] = ()  # the user's further words for a gap

    def check(self) -> None:
        require(self.decimal in (".", ",") and self.date_order in ("", "dmy", "mdy"), "reading")
