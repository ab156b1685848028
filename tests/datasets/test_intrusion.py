import bz2
import gzip
import lzma
import os
import tracemalloc
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from sciforest import datasets
from sciforest.datasets import kdd, unsw


def kdd_row(i, label):
    return [str(i), "tcp", "http", "SF", *(f"{i + j}.5" for j in range(37)), label]


KDD = [kdd_row(0, "normal."), kdd_row(1, "smurf."), kdd_row(0, "normal."), kdd_row(2, "perl.")]
UNSW = [
    unsw.COLUMNS,
    ["1", "0.5", "udp", "-", "INT", *map(str, range(38)), "Normal", "0"],
    ["2", "1.5", "tcp", "dns", "FIN", *map(str, range(1, 39)), " Fuzzers ", "1"],
]


def text_of(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(content, name="data"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return datasets.read_intrusion(tmp_path / name)

    return read


def assert_same(a, b):
    assert list(a.X) == list(b.X)
    np.testing.assert_equal((a.X, a.labels), (b.X, b.labels))


def test_kdd_keeps_repeated_rows_in_order(read):
    traffic = read(text_of(KDD))
    assert (traffic.name, list(traffic.X)) == ("KDD Cup 99", kdd.FEATURES)
    assert traffic.labels.tolist() == ["normal", "smurf", "normal", "perl"]
    assert traffic.y.tolist() == [0, 1, 0, 1]
    assert traffic.X["src_bytes"].tolist() == [0.5, 1.5, 0.5, 2.5]
    assert traffic.X["flag"].tolist() == ["sf"] * 4


def test_numbers_are_read_exactly_as_python_reads_them(read):
    rng = np.random.default_rng(0)
    cells = ["-0.1", "+2", ".5", "5.", "1e-05", "007", "9" * 15, "9" * 25, "0." + "3" * 20]
    cells += [f"{10 ** rng.uniform(-3, 12):.{rng.integers(12)}f}" for _ in range(3000)]
    content = text_of([cell, *KDD[0][1:]] for cell in cells).rstrip()
    assert read(content).X["duration"].tolist() == list(map(float, cells))


def test_nsl_kdd_drops_the_difficulty_score(read):
    traffic = read(text_of([*row[:-1], row[-1][:-1], "21"] for row in KDD))
    assert traffic.name == "NSL-KDD"
    assert_same(traffic, read(text_of(KDD)))


HEADED = [[*kdd.FEATURES, "class"], *KDD]
SAVED_AS = {
    "CR": text_of(KDD, end="\r"),
    "mark and CRLF": "\ufeff" + text_of(KDD, end="\r\n"),
    "header": text_of(HEADED),
    "title and blank rows": "My copy\n\n" + text_of(HEADED, end="\n" + "," * 41 + "\n\n"),
    "reordered": text_of(row[::-1] for row in HEADED),
    "upper case": text_of(HEADED).upper(),
    "full-width letters": text_of(KDD).replace("tcp", "ｔｃｐ"),
    "tabs": text_of(KDD, "\t"),
    "padded": text_of(KDD, " , "),
    "trailing separator": text_of(KDD, end=",\n"),
    "quoted": text_of([f'"{cell}"' for cell in row] for row in HEADED),
    "decimal commas": text_of(KDD, ";").replace(".5", ",5"),
    "gzip": gzip.compress(text_of(KDD).encode()),
    "xz": lzma.compress(text_of(KDD).encode()),
    "bzip2": bz2.compress(text_of(KDD).encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_copy_reads_as_the_original(read, form):
    assert_same(read(SAVED_AS[form]), read(text_of(KDD)))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (text_of([*KDD, KDD[0][:-3]]), "line 5: it has 39 cell"),
        (text_of(KDD).replace("38.5", "many"), "line 4: dst_host_srv_rerror_rate is 'many'"),
        (text_of(KDD).replace("38.5", "nan"), "line 4: dst_host_srv_rerror_rate is 'nan'"),
        (text_of(KDD).replace("38.5", "1e999"), "line 4: dst_host_srv_rerror_rate is '1e999'"),
        (text_of(KDD).replace("38.5", "3.8.5"), "line 4: dst_host_srv_rerror_rate is '3.8.5'"),
        (text_of(KDD).replace("38.5", ""), "line 4: dst_host_srv_rerror_rate is ''"),
        (text_of([*KDD, [], [*KDD[0], "x"]]), "line 6: it has 43 cell"),
        (text_of(KDD).replace("smurf", '"smurf'), "line 2: it has a quote that does not close"),
        (text_of([*KDD, ["# a remark"]]), "line 5: it is a comment"),
        (text_of(KDD).replace("38.5", "38 kg"), "line 4: dst_host_srv_rerror_rate is '38 kg'"),
        ("Title\n" + text_of([*KDD * 2000, KDD[0][:5]]), "line 8002: it has 5 cell"),
        (text_of(row[:-1] for row in KDD), "it has 41 columns"),
        (text_of([*row[:-1], "", "21"] for row in KDD), "row 1: it has no label"),
        (text_of(HEADED[:1]), "no data rows"),
        (gzip.compress(text_of(KDD).encode())[:-20], "damaged or cut off"),
        (text_of(KDD).encode("utf-16"), "not UTF-8"),
        ("a,b\n1,2\n", "is not KDD Cup 99, NSL-KDD"),
        ("", "is not KDD Cup 99, NSL-KDD"),
        (text_of([["1"] * 49]), "raw UNSW-NB15"),
        (text_of(UNSW).replace("Normal,0", "Normal,1"), "row 1: attack_cat and label disagree"),
        (text_of(UNSW).replace("dttl", "ttl"), "column: dttl"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_a_bad_file_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_unsw_keeps_no_column_that_tells_the_label(read):
    traffic = read("\ufeff" + text_of(UNSW, end="\r\n"))
    assert len(traffic.X) == 42
    assert not {"id", "attack_cat", "label"} & set(traffic.X)
    assert traffic.labels.tolist() == ["normal", "fuzzers"]
    assert traffic.X["dur"].tolist() == [0.5, 1.5]
    assert_same(read(text_of(UNSW[1:])), traffic)


TRACES = {
    "ADFA-LD/Training_Data_Master/UTD-1.txt": "1 2 1 2 1 ",
    "ADFA-LD/Validation_Data_Master/UVD-1.txt": "1 2 3\n",
    "ADFA-LD/Attack_Data_Master/Hydra_FTP_10/UAD-1.txt": "7 8 9",
    "ADFA-LD/ADFA-LD+Syscall+List.txt": "#define",
    "__MACOSX/ADFA-LD/Training_Data_Master/._UTD-1.txt": "\0",
}


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def test_adfa_rows_are_shares_of_n_grams(tmp_path):
    archive = zipped(tmp_path / "a.zip", TRACES)
    traffic = datasets.read_adfa_ld(archive, n_features=2)
    assert traffic.labels.tolist() == ["hydra_ftp", "normal", "normal"]
    assert {name: shares.tolist() for name, shares in traffic.X.items()} == {
        "calls 1 2": [0, 0.5, 0.5],
        "calls 2 1": [0, 0.5, 0],
        "other": [1, 0, 0.5],
    }
    zipfile.ZipFile(archive).extractall(tmp_path / "folder")
    assert_same(datasets.read_intrusion(tmp_path / "folder"), datasets.read_intrusion(archive))


@pytest.mark.parametrize(
    ("trace", "message"), [("1 open 2", "'open'"), (" \n", "0 call"), ("1 " + "9" * 30, "'99999'")]
)
def test_a_bad_trace_is_named(tmp_path, trace, message):
    archive = zipped(tmp_path / "a.zip", {"Training_Data_Master/bad.txt": trace})
    with pytest.raises(ValueError, match=f"bad.txt .*{message}"):
        datasets.read_intrusion(archive)


def flows(*tags, payload="", day="SunJun13"):
    body = "".join(
        f"<Testbed{day}Flows><appName>SSH</appName><totalSourceBytes>{i}</totalSourceBytes>"
        f"<sourcePayloadAsUTF>{payload}</sourcePayloadAsUTF><source>10.0.0.{i}</source>"
        "<startDateTime>2010-06-12T23:59:00</startDateTime>"
        f"<stopDateTime>2010-06-13T00:01:00</stopDateTime><Tag>{tag}</Tag></Testbed{day}Flows>\n"
        for i, tag in enumerate(tags)
    )
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<dataroot>\n{body}</dataroot>'


def test_iscx_passes_over_payloads_and_addresses(read):
    traffic = read(
        flows("Normal", "Attack", payload="\x01\0&#x2; &x; ~").encode().replace(b"~", b"\xff")
    )
    assert traffic.labels.tolist() == ["normal", "infiltration"]
    assert traffic.X["totalSourceBytes"].tolist() == [0, 1]
    assert traffic.X["duration"].tolist() == [120, 120]
    assert np.isnan(traffic.X["sourcePort"]).all()
    assert traffic.X["direction"].tolist() == [None, None]
    assert not {"source", "Tag", "startDateTime", "sourcePayloadAsUTF"} & set(traffic.X)
    assert read(flows("Attack", day="ThuJun17-2")).labels.tolist() == ["ssh brute force"]

    copy = (
        "generated,appName,totalSourceBytes,sourcePayloadAsUTF,startDateTime,stopDateTime,Label\n"
    )
    for i, tag in enumerate(["Normal", "Attack"]):
        copy += f'3/11/2014 18:21,SSH,{i},"a,\nb",6/12/2010 23:59,6/13/2010 0:01,{tag}\n'
    assert_same(read(copy, "TestbedSunJun13Flows.csv"), traffic)


def test_iscx_memory_does_not_grow_with_payloads(tmp_path):
    (tmp_path / "big.xml").write_text(flows(*["Normal"] * 3, payload="x" * 10_000_000))
    tracemalloc.start()
    assert len(datasets.read_iscx2012(tmp_path / "big.xml").labels) == 3
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 9_000_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            flows("Normal").replace("<dataroot", '<!DOCTYPE d [<!ENTITY a "b">]><dataroot'),
            "DOCTYPE",
        ),
        (flows("Normal", "Normal")[:-40], "flow 2: "),
        (flows("Normal", "Maybe"), "flow 2: its Tag is 'maybe'"),
        (flows("Normal").replace(">0<", ">few<"), "totalSourceBytes is 'few'"),
        (flows(), "no ISCX2012 flows"),
        ("Title\ntotalSourceBytes,Tag\n1,Normal\n2\n", "data, line 4: it has 1 cell"),
        ("totalSourceBytes,Tag\n1,Normal\nfew,Normal\n", "flow 2: totalSourceBytes is 'few'"),
    ],
    ids=["doctype", "cut off", "tag", "number", "empty", "short line", "number in CSV"],
)
def test_bad_flows_name_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_kdd_subset_says_which_file_it_needs(monkeypatch, tmp_path):
    monkeypatch.setenv("SCIFOREST_DATA", str(tmp_path))
    with pytest.raises(FileNotFoundError, match=r"kddcup\.data_10_percent\.gz"):
        datasets.load_kdd_subset("SA")


@pytest.mark.parametrize("name", ["SA", "SF"])
def test_kdd_subsets_equal_scikit_learns(name, tmp_path, monkeypatch):
    from sklearn.datasets import _kddcup99, fetch_kddcup99
    from sklearn.utils import Bunch

    rows = [kdd_row(i, "smurf." if i % 3 else "normal.") for i in range(30)]
    for i, row in enumerate(rows):
        row[3], row[11] = "sf", str(i % 2)
    (tmp_path / "kdd").write_text(text_of(rows))
    cells = np.array(
        [[c.encode() if c[0].isalpha() else float(c) for c in r] for r in rows], object
    )
    whole = Bunch(data=cells[:, :-1], target=cells[:, -1], feature_names=kdd.FEATURES)
    whole.target_names = ["labels"]
    monkeypatch.setattr(_kddcup99, "_fetch_brute_kddcup99", lambda **_: whole)
    theirs = fetch_kddcup99(subset=name, random_state=3, data_home=tmp_path)

    X, y = datasets.load_kdd_subset(name, tmp_path / "kdd", random_state=3)
    assert list(X) == theirs.feature_names
    assert y.tolist() == (theirs.target != b"normal.").tolist()
    for ours, column in zip(X.values(), theirs.data.T, strict=True):
        assert ours.tolist() == [c.decode() if isinstance(c, bytes) else c for c in column]


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("file", "name", "rows", "normal", "columns"),
    [
        ("corrected.gz", "KDD Cup 99", 311_029, 60_593, 41),
        ("KDDTest+.txt.xz", "NSL-KDD", 22_544, 9_711, 41),
        ("UNSW_NB15_testing-set.csv.xz", "UNSW-NB15", 82_332, 37_000, 42),
        ("ADFA-LD.zip", "ADFA-LD", 5_951, 5_205, 101),
    ],
)
def test_published_files(file, name, rows, normal, columns):
    traffic = datasets.read_intrusion(Path(os.environ["SCIFOREST_DATA"], "intrusion", file))
    assert (traffic.name, len(traffic.X)) == (name, columns)
    assert Counter(traffic.y.tolist()) == {0: normal, 1: rows - normal}
