"""Decide which columns a detector sees, and say why the others are left out."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sciforest.files.dates import date_readings
from sciforest.files.features import FEATURE_TYPES, Feature
from sciforest.files.file_table import FileColumn, FileTable
from sciforest.files.options import ColumnOptions
from sciforest.files.profiles import Profile, profile_columns

TIMESTAMP = "the row's timestamp"
IDENTIFIER = "an ID"
_LABEL = "looks like a label; see --label"

_ID_NAME = re.compile(r"(.* )?(id|uid|uuid|guid)|id .*|(serial|row|record|line) (no|nr|num|number)")
_CODE_NAME = re.compile(r"(.* )?(code|zip|zipcode|postcode|status|(s|d|ds|src|dst)?port)")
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
_RESULT_NAME = re.compile(r"(is_anomaly|anomaly_(score|reason_\d|reasons|p_value|group))(_\d+)?")
# 1990 to 2100 as a spreadsheet's days, and as seconds, milli-, micro- and nanoseconds since 1970.
_TIME_RANGES = [(32_874, 73_051), *((6.3e8 * 1000**k, 4.1e9 * 1000**k) for k in range(4))]
_FEWEST_TO_JUDGE = 10


@dataclass
class Choice:
    """The features, in the detector's order, and the reason each other column is left out."""

    features: list[Feature] = field(default_factory=list)
    left_out: dict[FileColumn, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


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
    profiles = profile_columns(table, table.columns)
    n_dates = sum(_holds_times(profile) for profile in profiles if profile.cells)
    choice = Choice()
    for profile in profiles:
        column = profile.column
        if column == label:
            reason = "the label"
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
        kind = "category" if is_code else profile.kind
        choice.features.append(FEATURE_TYPES[kind](table, profile, column.name))
        if not is_code:
            choice.notes += _caveats(profile)
        if not (wanted or column in categorical) and _may_be_label(profile):
            choice.notes.append(
                f"{column.name} is used as a feature. If it is a label, give --label or --ignore"
            )
    return choice


def match_columns(table: FileTable, names: Sequence[str], kinds: Sequence[str]) -> Choice:
    """Read a fitted model's columns as the kinds it learned, whatever they look like here."""
    columns = [table.column(name) for name in names]
    uses = Counter(columns)
    for name, column in zip(names, columns, strict=True):
        if uses[column] > 1 and column.name != name:
            raise ValueError(f"{table.name} has no column {name!r}, only {column.name!r}")
    profiles = profile_columns(table, table.columns)
    choice = Choice()
    for name, kind, column in zip(names, kinds, columns, strict=True):
        choice.features.append(FEATURE_TYPES[kind](table, profiles[column.index], name))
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
    """A heading as lower-case words: "userID" and "user_id" give "user id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.heading)
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def _reason_to_leave_out(table: FileTable, profile: Profile, n_dates: int) -> str | None:
    column, name = profile.column, _words(profile.column)
    if not profile.cells:
        return "empty"
    if column.storage == "nested":
        return "nested values"
    if _RESULT_NAME.fullmatch(column.name) and table.find("anomaly_score"):
        return "an earlier result"
    if _is_label(table, profile, name):
        return _LABEL
    if profile.kind == "datetime":
        return TIMESTAMP if n_dates == 1 or _dates_are_in_order(table, profile) else None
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
    if profile.kind == "number" and _TIME_NAME.fullmatch(name):
        return _reason_for_numbers(profile, name) == TIMESTAMP
    return profile.kind == "datetime"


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
    if len(values) < 3 or not np.isfinite(values).all():
        return None
    if len(values) == len(profile.rows) and np.ptp(offsets := values - profile.rows) == 0:
        counts_rows = offsets[0] in (0, 1) and len(values) >= _FEWEST_TO_JUDGE
        if counts_rows and not _CLOCK_NAME.fullmatch(name):
            return "a row number"
    is_name_of_id = _ID_NAME.fullmatch(name) or _ROW_NAME.fullmatch(name)
    # A few IDs that repeat are categories, and a short name such as "no" could be anything.
    enough = 0.5 if _ID_NAME.fullmatch(name) else 0.999
    if is_name_of_id and _is_whole(profile) and _distinct_share(profile) > enough:
        return IDENTIFIER
    if _TIME_NAME.fullmatch(name) and any(
        low <= values.min() and values.max() <= high
        for low, high in _TIME_RANGES[0 if _DAY_NAME.search(name) else 1 :]
    ):
        is_plainly_time = "timestamp" in name or name in ("ts", "date", "datetime", "time", "epoch")
        if is_plainly_time or _is_in_order(values):
            return TIMESTAMP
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
    if not is_named or profile.kind != "number" or not profile.cells:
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


def _dates_are_in_order(table: FileTable, profile: Profile) -> bool:
    readings = table.fetch(date_readings(table, profile.column, profile.rows), profile.rows)
    return any(_is_in_order(np.ma.compressed(dates)) for dates in readings)


def _caveats(profile: Profile) -> list[str]:
    if profile.kind == "number" and (abs(profile.values) < 2**53).all():
        return []
    name, values = profile.column.name, profile.numbers
    if profile.kind == "category" and values and not profile.unit:
        word = next(cell for cell in profile.cells if cell not in values)
        return [
            f"{name} mixes numbers with text such as {word[:30]!r}, so it is read as categories"
        ]
    huge = {cell: value for cell, value in values.items() if len(cell) > 15 and cell.isdigit()}
    if len(set(huge.values())) < len({cell.lstrip("0") for cell in huge}):
        return [f"{name} has integers too long for 64-bit floats, so close ones count as equal"]
    return []
