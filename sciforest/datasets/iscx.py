"""ISCX2012 flows. Written from the publisher's schema, and not tested on the published files."""

import re
import sys
from array import array
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import IO
from xml.parsers import expat

import numpy as np

from sciforest.datasets.connections import open_text, rows_of
from sciforest.datasets.traffic import NORMAL, FilePath, Traffic, plain_word
from sciforest.files.layout import find_layout
from sciforest.files.options import ReadOptions

ISCX_2012 = "ISCX2012"
_NUMBERS = (
    *("totalSourceBytes", "totalDestinationBytes", "totalSourcePackets", "totalDestinationPackets"),
    *("sourcePort", "destinationPort"),
)
_CATEGORIES = (
    *("appName", "direction", "protocolName"),
    *("sourceTCPFlagsDescription", "destinationTCPFlagsDescription"),
)
_TIMES = ("startDateTime", "stopDateTime")
_FIELDS = {name.lower(): name for name in (*_NUMBERS, *_CATEGORIES, *_TIMES, "Tag")}
_FIELDS["label"] = "Tag"
_ATTACK_ON = {13: "infiltration", 14: "http dos", 15: "ddos", 17: "ssh brute force"}
# Payloads hold control characters, bare or as references, and XML forbids both. No feature needs
# a reference, so "&" goes too, and with it every entity.
_FORBIDDEN = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff&]")
_CHUNK_CHARACTERS = 2**20
_LONGEST_FIELD = 255  # as in the schema

Flow = dict[str, str]


def read_iscx2012(path: FilePath) -> Traffic:
    """Read one ISCX2012 file of labelled flows, as XML or as a CSV copy, a piece at a time.

    A flow is tagged only as Normal or Attack, so the day of the capture names the attack.
    Addresses and clock times, which single out the attacker and the hour of the attack, are
    dropped with the payloads; ``duration`` is added, in seconds. An absent field is a gap.
    """
    numbers = {name: array("d") for name in (*_NUMBERS, "duration")}
    categories: dict[str, list[str | None]] = {name: [] for name in _CATEGORIES}
    labels: list[str] = []
    with open_text(path) as text:
        head = text.read(_CHUNK_CHARACTERS)
        is_xml = head.lstrip().startswith("<")
        flows = _xml_flows(head.lstrip(), text) if is_xml else _csv_flows(head, path)
        try:
            for flow in flows:
                start, stop = (_time(flow.get(name)) for name in _TIMES)
                duration = (stop - start).total_seconds() if start and stop else np.nan
                numbers["duration"].append(duration)
                for name in _NUMBERS:
                    numbers[name].append(_number(flow, name))
                for name in _CATEGORIES:
                    categories[name].append(sys.intern(plain_word(flow.get(name, ""))) or None)
                labels.append(_label(flow, path, start))
        except (ValueError, expat.ExpatError) as error:
            if str(error).startswith(str(path)):  # The reader has named the file and the line.
                raise
            raise ValueError(f"{path}, flow {len(labels) + 1}: {error}") from error
    if not labels:
        raise ValueError(f"{path} holds no ISCX2012 flows")
    X = {name: np.array(values) for name, values in numbers.items()}
    X |= {name: np.array(values, object) for name, values in categories.items()}
    return Traffic(ISCX_2012, X, np.array(labels, object))


class _FlowCollector:
    """Keeps the short fields of each child of the root, and lets the payloads pass."""

    def __init__(self) -> None:
        self.finished: list[Flow] = []
        self._flow: Flow = {}
        self._field: str | None = None
        self._depth = 0

    def start(self, name: str, _attributes: object) -> None:
        self._depth += 1
        if self._depth == 1 and name != "dataroot":
            raise ValueError(f"the root element is {name[:40]!r}, not 'dataroot'")
        if self._depth == 2:
            self._flow = {"element": name}
        self._field = _FIELDS.get(name.lower()) if self._depth == 3 else None

    def text(self, text: str) -> None:
        if self._field:
            value = self._flow[self._field] = self._flow.get(self._field, "") + text
            if len(value) > _LONGEST_FIELD:
                raise ValueError(f"{self._field} is over {_LONGEST_FIELD} characters long")

    def end(self, _name: str) -> None:
        self._depth -= 1
        self._field = None
        if self._depth == 1:
            self.finished.append({name: value.strip() for name, value in self._flow.items()})

    def doctype(self, *_: object) -> None:
        raise ValueError("the file declares a DOCTYPE, which ISCX2012 files do not")


def _xml_flows(head: str, text: IO[str]) -> Iterator[Flow]:
    collector, parser = _FlowCollector(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = collector.start, collector.end
    parser.CharacterDataHandler = collector.text
    parser.StartDoctypeDeclHandler = collector.doctype
    for chunk in chain([head], iter(lambda: text.read(_CHUNK_CHARACTERS), ""), [""]):
        try:
            parser.Parse(_FORBIDDEN.sub("?", chunk), not chunk)
        finally:  # The flows before a fault count towards its place.
            yield from collector.finished
            collector.finished.clear()


def _csv_flows(head: str, path: FilePath) -> Iterator[Flow]:
    for at, line in enumerate(head.split("\n")):
        if "totalsourcebytes" in line.lower():
            layout = find_layout([line], ReadOptions(max("\t;|,", key=line.count)), str(path))
            fields = {_FIELDS.get(n.strip().lower(), ""): j for j, n in enumerate(layout.headings)}
            fields.pop("", None)
            for cells, _ in rows_of(path, replace(layout, n_lines=at + 1)):
                for row in zip(*map(cells.texts, fields.values()), strict=True):
                    yield dict(zip(fields, map(str.strip, row), strict=True))
            return


def _number(flow: Flow, name: str) -> float:
    if not (text := flow.get(name)):
        return np.nan
    if not re.fullmatch(r"\d+(\.0)?|\d(\.\d+)?[eE]\+?\d\d?", text):
        raise ValueError(f"{name} is {text[:40]!r}, which is not a whole number")
    return float(text)


def _time(text: str | None) -> datetime | None:
    """ISO 8601, or a spreadsheet's spelling: all flows are from June, so either order is clear."""
    if not text:
        return None
    with suppress(ValueError):
        return datetime.fromisoformat(text).replace(tzinfo=None)
    if date := re.fullmatch(r"(?:0?6/(\d+)|(\d+)[/.]0?6)[/.]2010 (\d+):(\d+)(?::(\d+))?", text):
        clock = (int(part or 0) for part in date.groups()[2:])
        return datetime(2010, 6, int(date[1] or date[2]), *clock)  # type: ignore[arg-type]
    raise ValueError(f"{text[:40]!r} is not a date and time such as 2010-06-13T23:57:19")


def _label(flow: Flow, path: FilePath, start: datetime | None) -> str:
    tag = plain_word(flow.get("Tag", ""))
    if tag == NORMAL:
        return NORMAL
    if tag != "attack":
        raise ValueError(f"its Tag is {tag[:40]!r}, not Normal or Attack")
    # A day's capture can begin before midnight, so its name is a better guide than the clock.
    named = re.search(r"jun(\d\d)", f"{flow.get('element')} {Path(path).name}", re.I)
    return _ATTACK_ON.get(int(named[1]) if named else start.day if start else 0, "unnamed")
