"""What a user can say about a file to settle what its contents leave open."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReadOptions:
    """None means that the file decides."""

    separator: str | None = None
    header: bool | None = None
    skip: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    missing: tuple[str, ...] = ()
    encoding: str = "utf-8"
    quotes: bool | None = None


@dataclass(frozen=True)
class Part:
    """Which table to take from a workbook or a database. None means its only one."""

    sheet: str | None = None
    table: str | None = None
    query: str | None = None


@dataclass(frozen=True)
class ColumnOptions:
    """Column names as the user typed them."""

    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    label: str | None = None
    normal_label: str | None = None
    by: str | None = None
    no_context: bool = False
