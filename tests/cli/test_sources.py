"""Packed files, typed files, workbooks, databases and folders."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sciforest
from sciforest.files import unpacking
from sciforest.files.options import Part, ReadOptions
from sciforest.files.sources import open_table

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

TEXT = b"a,b\n" + b"".join(b"%d,%d\n" % (i, i * i % 977) for i in range(20_000))


def cells(source, part=None, **options):
    if isinstance(source, bytes):
        Path("input").write_bytes(source)
        source = "input"
    with open_table(source, ReadOptions(**options), part=part or Part()) as table:
        texts = table.texts(table.columns, range(table.n_rows))
        return {column.name: text for column, text in zip(table.columns, texts, strict=True)}


def written(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def zipped(content, others=("__MACOSX/d/._t.csv", "d/.DS_Store", "d/")):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("d/t.csv", content)
        for name in others:
            archive.writestr(name, "")
    return buffer.getvalue()


def pzstd(content):
    frames = [zstd.compress(half) for half in (content[:9], content[9:])]
    return b"".join(b"P*M\x18\4\0\0\0" + len(f).to_bytes(4, "little") + f for f in frames)


packers = pytest.mark.parametrize(
    "pack", [gzip.compress, bz2.compress, lzma.compress, zstd.compress, pzstd, zipped]
)


@packers
@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (b'[{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]', "utf-8"),
        (b'a,b\r\n1,"caf\xe9\r\nnoir"\r\n2,th\xe9\r\n', "cp1252"),
    ],
)
def test_a_packed_file_reads_as_the_plain_one(pack, content, encoding):
    assert cells(pack(content), encoding=encoding) == cells(content, encoding=encoding)


@packers
@pytest.mark.parametrize("lost", [1, 5, 4000])
def test_a_cut_file_is_an_error(pack, lost):
    with pytest.raises(ValueError, match="input is damaged or cut off"):
        cells(pack(TEXT)[:-lost])


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("whole_parts", [0, 1])
def test_damage_in_any_part_is_an_error(pack, whole_parts):
    good = pack(TEXT)
    with pytest.raises(ValueError, match=r"damaged or cut off: \w"):
        cells(good * whole_parts + good[:20] + b"\xff" * 40 + good[60:])


def test_zips_that_cannot_be_read_say_why():
    locked = bytearray(zipped(TEXT, ()))
    locked[locked.rindex(b"PK\1\2") + 8] |= 1
    with pytest.raises(ValueError, match="is encrypted"):
        cells(bytes(locked))
    with pytest.raises(ValueError, match="holds 2 files"):
        cells(zipped(TEXT, ["more.csv"]))


@packers
def test_expansion_is_limited(pack, monkeypatch):
    monkeypatch.setattr(unpacking, "FREE_BYTES", 1000)
    assert len(cells(pack(TEXT))["a"]) == 20_000
    with pytest.raises(ValueError, match="over 500 times"):
        cells(pack(b"1,1\n" * 2_000_000))


def test_a_live_pipe_is_unpacked_as_it_comes():
    reader, writer = os.pipe()
    with open(reader, "rb") as pipe, open(writer, "wb") as sink, gzip.open(sink, "wb") as live:
        live.write(b"a,b\n")
        live.flush()
        with unpacking.unpacked(pipe, "the pipe") as stream:
            assert stream.read1(2**19) == b"a,b\n"


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
def test_parquet_comes_packed_or_through_a_pipe(run, log, save, pack):
    pd.read_csv(save(log)).to_parquet("log.parquet")
    run("score", "-", "-o", "out.parquet", stdin=pack(Path("log.parquet").read_bytes()))
    assert pd.read_parquet("out.parquet")["anomaly_score"].argmax() == 57


def test_typed_cells_as_text():
    noon = datetime.datetime(2024, 7, 1, 12, tzinfo=datetime.UTC)
    columns = {
        "a": (pa.array([0.1, np.nan], "float32"), "0.10000000149011612"),
        "A": (pa.array([2**63 + 1, None], "uint64"), "9223372036854775809"),
        "price": (pa.array([Decimal("1.50"), None]), "1.50"),
        "took": (pa.array([1500, None], pa.duration("ms")), "1.5"),
        "clock": (pa.array([datetime.time(1), None], pa.time32("s")), "3600"),
        "at": (pa.array([noon, None], pa.timestamp("ns", "Europe/London")), "2024-07-01 12:00:00Z"),
        "day": (pa.array([noon.date(), None]), "2024-07-01"),
        "code": (pa.array(["7", None]).dictionary_encode(), "7"),
        "flag": (pa.array([True, None]), "true"),
        "tags": (pa.array([["x"], None]), '["x"]'),
        "raw": (pa.array([b"\xff", None]), r"b'\xff'"),
    }
    pq.write_table(pa.table({name: array for name, (array, _) in columns.items()}), "t.parquet")
    assert cells("t.parquet") == {name: [text, ""] for name, (_, text) in columns.items()}
    with pytest.raises(ValueError, match="damaged or cut off"):
        cells(Path("t.parquet").read_bytes()[:-20])


def test_python_and_the_command_agree_on_typed_columns(run):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=300).astype("f4"),
            "A": np.where(rng.random(300) < 0.1, np.nan, rng.normal(size=300)),
            "took": pd.to_timedelta(rng.integers(10**9, size=300), "us"),
            "opens": [datetime.time(9, k % 60, 0, k) for k in rng.integers(999, size=300)],
            "line": pd.Categorical(rng.choice(np.array(["1", "2", None]), 300)),
            "gear": pd.Categorical(rng.choice([3, 4, 9], 300)),
            "secure": rng.random(300) < 0.3,
        }
    )
    frame.to_parquet("t.parquet")
    model = sciforest.Blend(random_state=0).fit(frame)
    model.save("m.npz")
    run("score", "t.parquet", "--model", "m.npz", "-o", "out.parquet")
    out = pq.read_table("out.parquet")
    assert out.select(list(frame)).equals(pq.read_table("t.parquet"))
    np.testing.assert_allclose(out["anomaly_score"], model.anomaly_score(frame), atol=1e-6)
    assert "categories: line, gear, secure" in run("score", "t.parquet").output


def test_text_becomes_numbers_only_if_it_reads_back_the_same(run, save):
    last = {"n": "", "x": "1e-07", "w": "2.0", "code": "007", "price": "1.50", "big": "9" * 20}
    rows = [[i * 37 % 101] * len(last) for i in range(200)]
    run("score", save([list(last), *rows, last.values()]), "--columns", "x", "-o", "out.parquet")
    out = pq.read_table("out.parquet", columns=list(last)).to_pylist()[-1]
    assert out == last | {"n": None, "x": 1e-7, "w": 2.0}


@pytest.mark.parametrize("name", ["book.xlsx", "book.ods"])
def test_workbooks(run, log, save, name):
    frame = pd.read_csv(save(log), parse_dates=["when"])
    with pd.ExcelWriter(name) as book:
        pd.DataFrame([["Loads, by hour"]]).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Log", index=False, startrow=2, startcol=1)
    assert "--sheet: Notes, Log" in run("score", name, fails=True).output
    assert "no sheet 'x'" in run("score", name, "--sheet", "x", fails=True).output
    run("score", name, "--sheet", "log", "-o", "out.csv")
    run("score", "log.csv", "-o", "plain.csv")
    out, plain = ([row["anomaly_score"] for row in written(p)] for p in ("out.csv", "plain.csv"))
    assert out == plain
    assert "--sheet does not apply" in run("score", "log.csv", "--sheet", "x", fails=True).output


def test_compare_takes_a_query(run, log):
    with closing(sqlite3.connect("log.db")) as db:
        db.execute("CREATE TABLE log (load DOUBLE, drift DOUBLE)")
        db.executemany("INSERT INTO log VALUES (?, ?)", [row[3:5] for row in log[1:]])
        db.commit()
    query = "SELECT *, load > 9000 AS bad FROM log"
    result = run("compare", "log.db", "--query", query, "--label", "bad", "--method", "hbos")
    assert "200 rows and 3 columns" in result.stderr and "HBOS" in result.stdout


def test_a_table_wrapped_in_one_json_object_is_explained(run):
    pd.DataFrame({"x": range(50)}).to_json("wrapped.json", orient="table")
    assert "One JSON object is one row" in run("score", "wrapped.json", fails=True).stderr


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_databases_are_read_and_never_written(run, log, connect):
    with closing(connect("my #1.db")) as db:
        db.execute('CREATE TABLE "the log" (protocol TEXT, load DOUBLE, drift DOUBLE)')
        db.executemany('INSERT INTO "the log" VALUES (?, ?, ?)', [row[2:5] for row in log[1:]])
        db.commit()
    run("score", "my #1.db", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet")["anomaly_score"].argmax() == 57
    with closing(connect("my #1.db")) as db:
        db.execute('CREATE VIEW big AS SELECT load, NULL AS gap FROM "the log" WHERE load > 9000')
        db.commit()
    before = Path("my #1.db").read_bytes()
    assert "--table: " in run("fit", "my #1.db", "--model", "m.npz", fails=True).output
    for part in Part(table="BIG"), Part(query="SELECT * FROM big;"):
        assert cells("my #1.db", part) == {"load": ["9000.5"], "gap": [""]}
    for query in 'DELETE FROM "the log"', "VACUUM INTO 'copy'", "COPY big TO 'copy'", "SELECT no":
        assert "cannot be read" in run("score", "my #1.db", "--query", query, fails=True).output
    assert Path("my #1.db").read_bytes() == before and not Path("copy").exists()


def test_duckdb_types(run):
    with duckdb.connect("t.db") as db:
        db.execute("CREATE TABLE t AS SELECT to_seconds(range % 7) AS took, uuid() FROM range(50)")
    run("score", "t.db", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["took"].to_pylist() == [k % 7 for k in range(50)]


def test_an_absent_extra_is_named(run, monkeypatch):
    duckdb.connect("t.db").close()
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "sciforest[duckdb]" in run("score", "t.db", fails=True).output


def test_several_files_score_as_one(run, log, save):
    save(log[:51], "a.csv")
    save([row[::-1] for row in log[:1] + log[51:]], "b.tsv", delimiter="\t")
    run("score", "a.csv", "b.tsv", "-o", "out.csv")
    run("score", save(log), "-o", "whole.csv")
    out = written("out.csv")
    assert [row.pop("file") for row in out] == ["a.csv"] * 50 + ["b.tsv"] * 150
    assert out == written("whole.csv")
    assert "is an input" in run("score", "a.csv", "b.tsv", "-o", "b.tsv", fails=True).output


def test_columns_are_matched_by_name(save):
    save([["x", "file"], [1, "p"]], "a.csv")
    save([["y", "x"], [2, 3]], "b.csv")
    assert cells(["a.csv", "b.csv"]) == {
        "file_2": ["a.csv", "b.csv"],
        "x": ["1", "3"],
        "file": ["p", ""],
        "y": ["", "2"],
    }
    with pytest.raises(ValueError, match=r"c\.csv has no column in common"):
        cells(["a.csv", save([["u", "v"], [1, 2]], "c.csv")])


def test_a_folder_of_parts(run, log, save):
    frame = pd.read_csv(save(log), parse_dates=["when"])
    Path("parts/.cache").mkdir(parents=True)
    Path("parts/more").mkdir()
    for name in "_SUCCESS", ".part-2.crc", ".cache/x":
        Path("parts", name).write_text("not,data\n")
    frame[:0].to_parquet("parts/part-1.parquet")
    frame[:50].to_parquet("parts/part-2.parquet")
    frame[50:].to_parquet("parts/part-10.parquet")
    run("score", "parts", "-o", "out.parquet")
    out = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(out[list(frame)], frame)
    assert out["file"][out["anomaly_score"].argmax()] == "part-10.parquet"
    assert "is an input" in run("score", "parts", "-o", "parts/part-2.parquet", fails=True).output
    assert "holds no files" in run("score", "parts/more", fails=True).output
    Path("parts/more/back").symlink_to("..")
    assert "loop" in run("score", "parts", fails=True).output


@pytest.mark.parametrize(("name", "absent"), [("log.csv", "pyarrow"), ("log.parquet", "pandas")])
def test_heavy_libraries_are_imported_only_on_need(log, save, name, absent):
    pd.read_csv(save(log), parse_dates=["when"]).to_parquet("log.parquet")
    code = (
        "import sys; from sciforest.files.sources import open_table\n"
        f"with open_table({os.path.abspath(name)!r}): assert {absent!r} not in sys.modules"
    )
    subprocess.run(
        [sys.executable, "-c", code], check=True, cwd=Path(sciforest.__file__).parents[1]
    )
