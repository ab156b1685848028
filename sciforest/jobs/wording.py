"""The remarks that a job makes as it goes."""

from collections.abc import Callable

Say = Callable[[str], None]


def silent(_remark: str) -> None:
    """Drop the remark."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a cell cannot steer a terminal."""
    return "".join(c if c.isprintable() or c == "\xa0" else repr(c)[1:-1] for c in text)


def shorten(text: str, width: int) -> str:
    text = printable(text.strip())
    return text if len(text) <= width else text[: width - 3] + "..."
