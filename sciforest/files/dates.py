"""Dates and times as people spell them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_MONTH = f"(?P<month>{'|'.join(_MONTHS)})[a-z]*\\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d\d(?:\d\d)?)"
_DAYS = [
    re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?" + form, re.I)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2{_YEAR}",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}\.?[-/ ]{_MONTH}[-/ ,]+{_YEAR}",
        rf"{_MONTH} +{_DAY}(?:,? +{_YEAR})?",
    )
]
_MOMENT = re.compile(
    r"(?P<day>.*?)(?:(?:^|[ T_:,]+?)(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
    r"(?: ?(?P<zone>(?:utc|gmt)?[+-]\d\d?(?::?\d\d)?|[a-z]{1,5}|[a-z]+/[\w/+-]+))?"
    r"(?P<year> \d{4})?)?",
    re.I,
)
# Only names that mean one thing: BST, CST and IST each mean several.
_ZONES = {"z": 0, "ut": 0, "utc": 0, "gmt": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2}
_ZONES |= {"eest": 3, "msk": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}
_ZONES |= {"edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "hst": -10}
_EPOCH, _TICK = datetime(1970, 1, 1), timedelta(microseconds=1)
_UTC_EPOCH = _EPOCH.replace(tzinfo=UTC)
_NO_YEAR = 1904  # for stamps without one: a leap year
NOT_A_TIME = np.iinfo(np.int64).min
UNKNOWN_ZONE = NOT_A_TIME + 1  # in place of a time
ZONE_PROBLEM = "has a time zone that is unknown, or stands for several"
# Numbers that count time, by unit: its length in microseconds, and the count at the start of 1970.
COUNTS = {"days": (86_400e6, 25_569), "s": (1e6, 0), "ms": (1e3, 0), "us": (1, 0), "ns": (1e-3, 0)}


def looks_like_date(text: str) -> bool:
    """Whether a cell is a date or a time of day, with the day or the month first."""
    return any(microseconds(text, order) != NOT_A_TIME for order in ("dmy", "mdy"))


def times_of(cells: Sequence[str], order: str) -> np.ndarray:
    """In UTC, with NaT for any other text, and for 01/02/2024 if the order is empty."""
    return np.array([microseconds(cell.strip(), order) for cell in cells], np.int64).view("M8[us]")


def in_unknown_zone(times: np.ndarray) -> np.ndarray:
    return times.view(np.int64) == UNKNOWN_ZONE


def microseconds(text: str, order: str) -> int:
    if text[4:5] == "-" == text[7:8]:
        try:
            moment = datetime.fromisoformat(text)
            return (moment - (_UTC_EPOCH if moment.tzinfo else _EPOCH)) // _TICK
        except ValueError:
            pass
    if not 4 <= len(text) <= 64 or not (match := _MOMENT.fullmatch(text)):
        return NOT_A_TIME
    day, h, m, s, half, zone, year = match.groups()
    if (days := _days(day + (year or ""), order, h is not None)) is None:
        return NOT_A_TIME
    hours, minutes, seconds = int(h or 0), int(m or 0), float((s or "0").replace(",", "."))
    if hours > (12 if half else 24) or minutes > 59 or seconds >= 61:
        return NOT_A_TIME
    if half:
        hours = hours % 12 + 12 * (half in "pP")
    local = (days * 86_400 + hours * 3600 + minutes * 60) * 10**6 + round(seconds * 1e6)
    if zone and not day and zone.lower() not in _ZONES and zone.isalpha():
        return NOT_A_TIME  # such as "10:30 min"
    offset = _offset(zone, local) if zone else 0
    return UNKNOWN_ZONE if offset is None else local - offset


@lru_cache(4096)
def _days(text: str, order: str, has_time: bool) -> int | None:
    """Since 1970. A time alone lies on one fixed day."""
    if not text:
        return (date(1900, 1, 1) - _EPOCH.date()).days
    for form in _DAYS:
        if (match := form.fullmatch(text)) and (match["year"] or has_time):
            parts = match.groupdict()
            if "first" in parts:
                if not order and int(parts["first"]) != int(parts["second"]):
                    return None
                names = ("month", "day") if order == "mdy" else ("day", "month")
                parts |= zip(names, (parts["first"], parts["second"]), strict=True)
            year, month = int(parts["year"] or _NO_YEAR), parts["month"].lower()
            year += 0 if year > 99 else 2000 if year < 69 else 1900
            number = int(month) if month.isdigit() else _MONTHS.index(month) + 1
            with suppress(ValueError):
                return (date(year, number, int(parts["day"])) - _EPOCH.date()).days
    return None


def _offset(zone: str, local: int) -> int | None:
    if match := re.fullmatch(r"(?:utc|gmt)?([+-])(\d\d?):?(\d\d)?", zone, re.I):
        return int(match[1] + "1") * (int(match[2]) * 60 + int(match[3] or 0)) * 60 * 10**6
    if zone.lower() in _ZONES:
        return _ZONES[zone.lower()] * 3600 * 10**6
    if "/" in zone:
        with suppress(KeyError, ValueError, OSError, OverflowError):
            return (ZoneInfo(zone).utcoffset(_EPOCH + local * _TICK) or timedelta()) // _TICK
    return None
