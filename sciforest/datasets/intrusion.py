"""Tell the intrusion formats apart by their contents."""

import zipfile
from pathlib import Path

from sciforest.datasets import adfa, iscx, kdd, unsw
from sciforest.datasets.connections import find_start, open_text
from sciforest.datasets.traffic import FilePath, Traffic


class UnknownFormatError(ValueError):
    """The file is none of the five intrusion data sets."""


def read_intrusion(path: FilePath) -> Traffic:
    """Read KDD Cup 99, NSL-KDD, UNSW-NB15, ADFA-LD or ISCX2012, whichever the contents show."""
    if Path(path).is_dir() or _is_archive_of_traces(path):
        return adfa.read_adfa_ld(path)
    if Path(path).exists() and not Path(path).is_file():
        raise ValueError(f"{path} is a pipe or a device; save the data to a file first")
    with open_text(path) as text:
        head = text.read(2**12).lower()
    if "<dataroot" in head or "totalsourcebytes" in head:
        return iscx.read_iscx2012(path)
    if start := find_start(path):
        header, width = set(start.headings if start.has_header else ()), len(start.headings)
        if {"attack_cat", "sttl"} & header or (not header and width in unsw.WIDTHS):
            return unsw.read_unsw_nb15(path)
        if {"src_bytes", "protocol_type"} & header or (not header and width in (41, 42, 43)):
            return (kdd.read_nsl_kdd if width == 43 else kdd.read_kdd99)(path)
    raise UnknownFormatError(f"{path} is not KDD Cup 99, NSL-KDD, UNSW-NB15, ADFA-LD or ISCX2012")


def _is_archive_of_traces(path: FilePath) -> bool:
    if not Path(path).is_file() or not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(map(adfa.TRACE_PATH.search, archive.namelist()))
