"""Decide which columns a detector sees, and say why the others are left out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from sciforest.data.reading import Reading
from sciforest.files.dates import in_unknown_zone
from sciforest.files.features import Feature
from sciforest.files.file_table import FileColumn, FileTable
from sciforest.files.options import ColumnOptions
from sciforest.files.profiles import Profile, counted_unit, profile_columns

TIMESTAMP = "the row's timestamp"
IDENTIFIER = "an ID"
SERIES = "tells the series apart"
_LABEL = "looks like a label; see --label"

_ID_NAME = re.compile(r"(.* )?(id|uid|uuid|guid)|id .*|(serial|row|record|line) (no|nr|num|number)")
_CODE_NAME = re.compile(
    r"(.* )?(code|zip|zipcode|postcode|status|(s|d|ds|src|dst)?port)|.+ (no|nr)"
)
_ROW_NAME = re.compile(r"|index|idx|row|no|nr|unnamed 0|index level 0")
_TIME_NAME = re.compile(r"(.* )?(timestamp|datetime|date|ts|epoch|unixtime|s?time|at|when)( \w+)?")
_DAY_NAME = re.compile(r"date|^(timestamp|when)$| at$")
_CLOCK_NAME = re.compile(r"(t|time|timestamp|ts|elapsed)( (s|ms|sec|seconds))?")
_VERDICT = "anomal(y|ous)|abnormal|outlier|attack|intrusion|malicious|fraud|fraudulent|changepoint"
_LABEL_NAME = re.compile(
    rf"(.* )?labels?|ground ?truth|y true|(is ?)?({_VERDICT})( (flag|type|cat|category|class))?"
)
_CLASS_NAME = re.compile(r"class|classification|target|y|outcome|verdict")
_NORMAL_WORD = re.compile(r"(normal|benign|inlier)\.?", re.I)
_VERDICT_WORD = re.compile(rf"(?!abnormal)({_VERDICT}|malignant)\.?", re.I)
_RESULT_NAME = re.compile(
    r"(is_anomaly|incident|anomaly_(score|reason_\d|reasons|p_value|group))(_\d+)?"
)
_STAMP_NAMES = ("timestamp", "ts", "date", "datetime", "time", "epoch")
_SENTINEL = re.compile(r"-(1|\d00+|3276[78])|-?9{2,}|65535")
_FEWEST_TO_JUDGE = 10


@dataclass
class Choice:
    """The features, in the detector's order, and the reason each other column is left out."""

    features: list[Feature] = field(default_factory=list)
    left_out: dict[FileColumn, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    timeline: list[Feature] = field(default_factory=list)  # of a series: its time, and any key


def choose_columns(table: FileTable, options: ColumnOptions) -> Choice:
    """Choose the features for a new model."""
    choice = judge_columns(table, options)
    if not choice.features:
        reasons = "; ".join(f"{column.name}: {why}" for column, why in choice.left_out.items())
        raise ValueError(
            f"{table.name} has no column left to learn from ({reasons[:300]}). "
            "Name some with --columns"
        )
    return choice


def judge_columns(table: FileTable, options: ColumnOptions) -> Choice:
    """Use or leave out each column, even if none is left."""
    wanted, ignored, categorical = (
        named_columns(table, names)
        for names in (options.columns, options.ignore, options.categorical)
    )
    label = table.column(options.label) if options.label else None
    key = table.column(options.by) if options.by else None
    profiles = profile_columns(
        table, ignored | categorical | (wanted and {*table.columns} - wanted)
    )
    n_dates = sum(map(_holds_times, profiles))
    choice = Choice()
    for profile in profiles:
        column = profile.column
        if column == label:
            reason = "the label"
        elif column.storage == "file":
            reason = IDENTIFIER
        elif column == key:
            reason = SERIES
        elif column in ignored:
            reason = "--ignore"
        elif wanted and column not in wanted:
            reason = "not in --columns"
        elif column in wanted or column in categorical:
            reason = None
        else:
            reason = _reason_to_leave_out(table, profile, n_dates)
        if reason:
            choice.left_out[column] = reason
            continue
        is_code = column in categorical or _is_code(profile)
        kind = (
            "category"
            if is_code
            else "datetime"
            if _holds_times(profile) and not wanted
            else profile.kind
        )
        choice.features.append(Feature(column, profile.reading(column.name, kind)))
        if not is_code:
            choice.notes += _caveats(profile)
        if not (wanted or column in categorical) and _may_be_label(profile):
            choice.notes.append(
                f"{column.name} is used as a feature. If it is a label, give --label or --ignore"
            )
    return choice


def match_columns(
    table: FileTable, names: Sequence[str], kinds: Sequence[str], saved: Sequence[Reading] = ()
) -> Choice:
    """Read a fitted model's columns as the kinds it learned, whatever they look like here."""
    columns = [table.column(name) for name in names]
    uses = Counter(columns)
    for name, column in zip(names, columns, strict=True):
        if uses[column] > 1 and column.name != name:
            raise ValueError(f"{table.name} has no column {name!r}, only {column.name!r}")
    profiles, readings = (
        profile_columns(table, {*table.columns} - uses.keys()),
        {r.name: r for r in saved},
    )
    choice = Choice()
    for name, kind, column in zip(names, kinds, columns, strict=True):
        reading = profiles[column.index].reading(name, kind, readings.get(name))
        choice.features.append(Feature(column, reading))
    for profile in profiles:
        if profile.column not in uses:
            reason = _reason_to_leave_out(table, profile, n_dates=1)
            is_context = reason in (TIMESTAMP, IDENTIFIER)
            choice.left_out[profile.column] = (
                reason if reason and is_context else "not in the model"
            )
    return choice


def named_columns(table: FileTable, lists: Sequence[str]) -> set[FileColumn]:
    """Each entry is one column's name or a comma-separated list of names."""
    return {
        table.column(name)
        for entry in lists
        for name in ([entry] if table.find(entry) else map(str.strip, entry.split(",")))
    }


def _words(column: FileColumn) -> str:
    return _as_words(column.heading)


@lru_cache(4096)
def _as_words(heading: str) -> str:
    """A heading as lower-case words: "userID" and "user_id" give "user id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def _reason_to_leave_out(table: FileTable, profile: Profile, n_dates: int) -> str | None:
    column, name = profile.column, _words(profile.column)
    if not profile.n_cells:
        return "empty"
    if column.storage == "file":
        return IDENTIFIER
    if column.storage == "nested":
        return "nested values"
    if _RESULT_NAME.fullmatch(column.name) and table.find("anomaly_score"):
        return "an earlier result"
    if _is_label(table, profile, name):
        return _LABEL
    if _holds_times(profile):
        is_stamp = n_dates == 1 or (profile.kind == "number" and name in _STAMP_NAMES)
        return TIMESTAMP if is_stamp or _dates_are_in_order(profile) else None
    if profile.kind == "number":
        return _reason_for_numbers(profile, name)
    if len(profile.cells) >= _FEWEST_TO_JUDGE and _distinct_share(profile) > 0.5:
        spaces = sum(cell.count(" ") for cell in profile.cells)
        if spaces >= len(profile.cells):
            return "free text"
        if _distinct_share(profile) > 0.9 or len(profile.counts) > 50:
            return IDENTIFIER
    return None


def _holds_times(profile: Profile) -> bool:
    name = _words(profile.column)
    if not profile.n_cells or profile.kind != "number":
        return bool(profile.n_cells) and profile.kind == "datetime"
    if not _TIME_NAME.fullmatch(name) or len(values := profile.values) < 3:
        return False
    unit, is_day = counted_unit(values.min()), _DAY_NAME.search(name)
    if not unit or unit != counted_unit(values.max()) or (unit == "days" and not is_day):
        return False
    return bool(is_day or "timestamp" in name or name in _STAMP_NAMES or _is_in_order(values))


def _is_label(table: FileTable, profile: Profile, name: str) -> bool:
    """A "temperature anomaly" or a "y" coordinate has many values; a label has two."""
    is_named, is_class = _LABEL_NAME.fullmatch(name), _CLASS_NAME.fullmatch(name)
    if profile.kind != "category":
        is_named = is_named or is_class
        return bool(is_named and len(profile.values) and np.isin(profile.values, (-1, 0, 1)).all())
    # An "axis label" may be any text, but a "true label" is a verdict.
    is_verdict = {cell.lower() for cell in profile.counts} <= {"true", "false", "yes", "no"}
    if (is_named and not re.fullmatch(r".* labels?", name)) or (
        is_verdict and (is_named or is_class)
    ):
        return True
    if not any(map(_NORMAL_WORD.fullmatch, profile.counts)):
        return False
    # Files without a header, such as KDD's, keep their label at or next to the end.
    is_last = name == f"column{profile.column.index + 1}" and profile.column in table.columns[-2:]
    return bool(
        is_named or is_class or is_last or any(map(_VERDICT_WORD.fullmatch, profile.counts))
    )


def _may_be_label(profile: Profile) -> bool:
    """Too weak a sign to leave a column out, but a list of many names would hide it."""
    name = _words(profile.column)
    if _LABEL_NAME.fullmatch(name) or _CLASS_NAME.fullmatch(name):
        return len(profile.counts) <= min(50, len(profile.cells) / 2)
    return profile.kind == "category" and any(map(_NORMAL_WORD.fullmatch, profile.counts))


def _reason_for_numbers(profile: Profile, name: str) -> str | None:
    """Values alone never rule a measurement out, unless they just number the rows."""
    values = profile.values
    if len(values) < 3 or not (profile.is_plain or np.isfinite(values).all()):
        return None
    if _FEWEST_TO_JUDGE <= len(values) == len(profile.rows):
        offset = values[0] - profile.rows[0]
        counts_rows = offset in (0, 1) and (values - profile.rows == offset).all()
        if counts_rows and not _CLOCK_NAME.fullmatch(name):
            return "a row number"
    is_name_of_id = _ID_NAME.fullmatch(name) or _ROW_NAME.fullmatch(name)
    # A few IDs that repeat are categories, and a short name such as "no" could be anything.
    enough = 0.5 if _ID_NAME.fullmatch(name) else 0.999
    if is_name_of_id and _is_whole(profile) and _distinct_share(profile) > enough:
        return IDENTIFIER
    if _CLOCK_NAME.fullmatch(name) and _is_evenly_spaced(values, np.asarray(profile.rows)):
        return TIMESTAMP
    return None


def _distinct_share(profile: Profile) -> float:
    return len(profile.counts) / len(profile.cells)


def _is_whole(profile: Profile) -> bool:
    return bool((np.floor(profile.values) == profile.values).all())


def _is_code(profile: Profile) -> bool:
    """Whole numbers that name things, such as sensor_id or status_code, have no order."""
    name = _words(profile.column)
    is_named = _ID_NAME.fullmatch(name) or _CODE_NAME.fullmatch(name)
    if not is_named or profile.kind != "number" or not profile.n_cells:
        return False
    return (
        _is_whole(profile) and _distinct_share(profile) <= 0.5 and not re.search(" (of|per) ", name)
    )


def _is_in_order(values: np.ndarray) -> bool:
    """Rising or falling, but for the few late arrivals that logs have."""
    rises, falls = (values[1:] > values[:-1]).sum(), (values[1:] < values[:-1]).sum()
    return bool(min(rises, falls) <= 0.05 * (rises + falls))


def _is_evenly_spaced(values: np.ndarray, rows: np.ndarray) -> bool:
    if len(values) != len(rows):
        return False
    steps = np.diff(values) / np.diff(rows)
    usual = np.median(steps)
    return bool(usual > 0 and np.mean(np.abs(steps - usual) <= 0.05 * usual) >= 0.9)


def _dates_are_in_order(profile: Profile) -> bool:
    if profile.kind == "number":
        return _is_in_order(profile.values)
    readings = profile.time_readings().values()
    if any(in_unknown_zone(times).any() for times in readings):  # any zone keeps the order
        return _is_in_order(np.array([cell[:64] for cell in profile.cells]))
    return any(_is_in_order(times[~np.isnat(times)]) for times in readings)


def _sentinel(values: np.ndarray) -> float | None:
    """A value such as -999 that many rows hold, far from all the others."""
    for end in (values.min(), values.max()) if len(values) >= 50 else ():
        if end % 1 == 0 and _SENTINEL.fullmatch(f"{end:.0f}") and np.sum(values == end) >= 3:
            rest = values[values != end]
            if len(set(rest[:200])) > 10 and abs(end - rest).min() > np.ptp(rest):
                return float(end)
    return None


def _caveats(profile: Profile) -> list[str]:
    if profile.kind == "number" and (sentinel := _sentinel(profile.values)):
        share = np.mean(profile.values == sentinel)
        return [
            f"{profile.column.name} is {sentinel:.0f} in {share:.1%} of the rows, far from other "
            f"values. If that means a gap, give --missing {sentinel:.0f}"
        ]
    if profile.kind == "number" and (abs(profile.values) < 2**53).all():
        return []
    name, values = profile.column.name, profile.numbers
    if profile.kind == "category" and values and not profile.unit:
        if profile.column.storage == "category":
            return []
        word = next(cell for cell in profile.cells if cell not in values)
        return [
            f"{name} mixes numbers with text such as {word[:30]!r}, so it is read as categories"
        ]
    huge = {cell: value for cell, value in values.items() if len(cell) > 15 and cell.isdigit()}
    if len(set(huge.values())) < len({cell.lstrip("0") for cell in huge}):
        return [f"{name} has integers too long for 64-bit floats, so close ones count as equal"]
    return []
