"""Numbers and gaps as people spell them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np

MISSING_WORDS = frozenset(
    {"", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "nil"}
    | {"none", "null", "\\n", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.I | re.A)
_DRESSED = re.compile(
    r"(?P<sign>[+-]?)(?P<currency>[$€£¥₹]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?)(?P<exponent>[eE][+-]?\d+)?"
    r"(?P<last_sign>-?) ?(?P<unit>[%$€£¥₹]|°?[^\W\d_]{1,5}(?:/[^\W\d_]{1,3})?)?"
)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d+)?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d+)?"),
}
_LOOKALIKES = str.maketrans("−–’", "--'")


def parse_number(text: str, decimal: str) -> tuple[float, str] | None:
    """The value and unit of a cell such as "1,234.5", "(12)" or "7 kg", or None for a word."""
    if _PLAIN.fullmatch(text) and (decimal == "." or "." not in text):
        return float(text), ""
    text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).strip()
    bracketed = text.startswith("(") and text.endswith(")")
    match = _DRESSED.fullmatch(text[1:-1] if bracketed else text)
    if not match or not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    minuses = bracketed + (match["sign"] + match["late_sign"] + match["last_sign"]).count("-")
    if minuses > 1:
        return None
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    value = float(digits + (match["exponent"] or ""))
    return -value if minuses else value, match["currency"] + (match["unit"] or "")


def plain_numbers(cells: Sequence[str]) -> np.ndarray | None:
    """Every cell's value if all are like -1.5e3: many times faster than `parse_number` on each."""
    if not cells or "".join(cells).encode(errors="replace").translate(None, b"0123456789.+-eE"):
        return None
    try:
        return np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None


def is_number(text: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(parse_number(text, ".") or parse_number(text, ","))


def shows_decimal_point(plain: Sequence[str]) -> bool:
    """Whether any of these plain numbers could not have a point between its thousands."""
    return "." in "".join(plain) and any("." in c and not parse_number(c, ",") for c in plain)


def proven_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that more cells need, if any does: "1,5" proves a comma, "1,500" nothing."""
    balance = 0
    for text in cells:
        if "." in text or "," in text:
            balance += bool(parse_number(text, ".")) - bool(parse_number(text, ","))
            if abs(balance) > 50:
                break
    return None if balance == 0 else "." if balance > 0 else ","


def plain_number_sql(text_sql: str, decimal: str) -> str:
    """SQL for the cells that need no `parse_number`; it gives NULL for the rest."""
    if decimal == ".":
        return f"TRY_CAST({text_sql} AS DOUBLE)"
    swapped = f"TRY_CAST(replace({text_sql}, ',', '.') AS DOUBLE)"
    return f"CASE WHEN NOT contains({text_sql}, '.') THEN {swapped} END"
