"""Numbers and gaps as people spell them."""

import re
import unicodedata
from collections.abc import Iterable

MISSING_WORDS = frozenset(
    {"", "-", "--", "–", "—", "?", ".", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat", "nil"}
    | {"none", "null", "\\n", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!"}
)

_LONGEST = 400  # characters: any float fits, and the patterns are slow on far more
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?|[+-]?inf(inity)?", re.I | re.A)
_DRESSED = re.compile(
    r"((?P<sign>[+-]) ?)?(?P<currency>[$€£¥₹]?) ?(?P<late_sign>-?)"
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
    if len(text) > _LONGEST:
        return None
    if _PLAIN.fullmatch(text) and (decimal == "." or "." not in text):
        return float(text), ""
    text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).strip()
    bracketed = text.startswith("(") and text.endswith(")")
    match = _DRESSED.fullmatch(text[1:-1] if bracketed else text)
    if not match or not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    minuses = bracketed + match.group("sign", "late_sign", "last_sign").count("-")
    if minuses > 1:
        return None
    digits = re.sub(rf"[^\d{decimal}]", "", match["digits"]).replace(",", ".")
    value = float(digits + (match["exponent"] or ""))
    return -value if minuses else value, match["currency"] + (match["unit"] or "")


def is_number(text: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return bool(parse_number(text, ".") or parse_number(text, ","))


def proven_decimal(cells: Iterable[str]) -> str | None:
    """The decimal mark that more cells need, if any does: "1,5" proves a comma, "1,500" nothing."""
    balance, dots = 0, set()
    for text in cells:
        dots.add(text.count("."))
        # Cells that all have two dots, or all three, are codes.
        if "," in text or ("." in text and (len(dots) > 1 or 1 in dots)):
            balance += bool(parse_number(text, ".")) - bool(parse_number(text, ","))
            if abs(balance) > 20:
                break
    return None if balance == 0 else "." if balance > 0 else ","
