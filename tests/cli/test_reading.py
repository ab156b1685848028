"""Files as people save them give the clean file's values, or a message that names the cause."""

import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import zipfile
from pathlib import Path

import duckdb
import numpy as np
import pytest

from sciforest.data.table import Text
from sciforest.files.choice import choose_columns
from sciforest.files.features import Reader
from sciforest.files.numbers import parse_number
from sciforest.files.options import ColumnOptions, ReadOptions
from sciforest.files.sources import open_table


def read(content, path="table", **options):
    if content is not None:
        Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    with open_table(path, ReadOptions(**options)) as table:
        features = choose_columns(table, ColumnOptions()).features
        X, strays = Reader(features).read_rows(table, range(table.n_rows))
    assert not strays
    return {name: values_of(X.column(j)) for j, name in enumerate(X.names)}


def values_of(column):
    if isinstance(column, Text):
        return [column.labels[code] for code in column.codes]
    return [None if value != value else value for value in column.tolist()]


def text(rows, separator=",", end="\n", **dialect):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator=end, **dialect).writerows(rows)
    return buffer.getvalue()


def respell(rows, columns, change):
    body = [[change(c) if j in columns else c for j, c in enumerate(row)] for row in rows[1:]]
    return [rows[0], *body]


def dates(form):
    parse = datetime.datetime.fromisoformat
    return lambda rows: text(respell(rows, (1, 5), lambda cell: parse(cell).strftime(form)))


def numbers(change, separator=","):
    return lambda rows: text(respell(rows, (3, 4), change), separator)


def as_objects(rows):
    return [
        dict(zip(rows[0], [*row[:3], float(row[3]), float(row[4]), row[5]], strict=True))
        for row in rows[1:]
    ]


def zipped(rows):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("log.csv", text(rows))
    return buffer.getvalue()


def expected(log):
    _, _, protocol, load, drift, renewed = zip(*log[1:], strict=True)
    return {
        "protocol": list(protocol),
        "load": [float(cell) for cell in load],
        "drift": [float(cell) for cell in drift],
        "renewed": [datetime.datetime.fromisoformat(cell) for cell in renewed],
    }


SAME = {
    "clean": text,
    "semicolons": lambda rows: text(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "bars": lambda rows: text(rows, "|"),
    "byte-order mark": lambda rows: "\ufeff" + text(rows),
    "mark and quotes": lambda rows: "\ufeff" + text(rows, quoting=csv.QUOTE_ALL),
    "crlf": lambda rows: text(rows, end="\r\n"),
    "cr": lambda rows: text(rows, end="\r"),
    "mixed line ends": lambda rows: text(rows[:9], end="\r\n") + text(rows[9:]),
    "no last line end": lambda rows: text(rows).rstrip(),
    "blank rows": lambda rows: f"\n\n{text(rows[:5])}\n  \n,,,,,\n{text(rows[5:])}\n\n",
    "title": lambda rows: "Traffic, March\n\n" + text(rows),
    "title with crlf": lambda rows: "\r\nTraffic\r\n\r\n\r\n" + text(rows, end="\r\n"),
    "title on two lines": lambda rows: '"Traffic\nin March"\n' + text(rows),
    "title with a quote": lambda rows: 'The 19" rack\n' + text(rows),
    "padded title": lambda rows: "Traffic,,,,,\nExported,2024-05-01,,,,\n,,,,,\n" + text(rows),
    "group headings": lambda rows: "key,,,measured,measured,\n" + text(rows),
    "units": lambda rows: text([rows[0], ["", "", "", "kB", "[ms]", ""], *rows[1:]]),
    "no units": lambda rows: text([rows[0], ["", "", "", "-", "-", ""], *rows[1:]]),
    "padded with NUL": lambda rows: text(rows).replace("udp", "udp\0", 1),
    "spreadsheet days": lambda rows: text(
        [rows[0], *([row[0], 45352 + i / 5, *row[2:]] for i, row in enumerate(rows[1:]))]
    ),
    "sep line": lambda rows: "sep=;\n" + text(rows, ";"),
    "spaces": lambda rows: text(rows).replace(",", " , "),
    "trailing separators": lambda rows: text(rows, end=",\n"),
    "trailing separators below": lambda rows: text(rows[:1]) + text(rows[1:], end=",\n"),
    "totals": lambda rows: text(rows) + "Total,,,400000,3,\n",
    "letter case": lambda rows: text(rows).replace("tcp", "TCP", 2),
    "decimal commas": numbers(lambda cell: cell.replace(".", ","), ";"),
    "quoted decimal commas": numbers(lambda cell: cell.replace(".", ",")),
    "thousands commas": numbers(lambda cell: f"{float(cell):,}"),
    "thousands points": numbers(lambda c: f"{float(c):,}".translate({44: 46, 46: 44}), ";"),
    "accountants": numbers(lambda cell: f"(${cell[1:]})" if "-" in cell else f"${cell}"),
    "day first": dates("%d/%m/%Y %H:%M"),
    "month first": dates("%m/%d/%y %I:%M:%S %p"),
    "dots": dates("%d.%m.%Y %H:%M:%S"),
    "month names": dates("%d %b %Y %H:%M"),
    "web log": dates("%d/%b/%Y:%H:%M:%S +0000"),
    "offset": dates("%Y-%m-%dT05:30:00+05:30"),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "bzip2": lambda rows: bz2.compress(text(rows).encode()),
    "xz": lambda rows: lzma.compress(text(rows).encode()),
    "zip": zipped,
    "json lines": lambda rows: "\n".join(map(json.dumps, as_objects(rows))),
    "json array": lambda rows: "\ufeff" + json.dumps(as_objects(rows), indent=2),
}


@pytest.mark.parametrize("variant", SAME)
def test_variant_gives_the_clean_values(log, variant):
    assert read(SAME[variant](log)) == expected(log)


@pytest.mark.parametrize("variant", ["clean", "decimal commas", "byte-order mark", "title"])
def test_no_header(log, variant):
    content = SAME[variant](log).replace(",".join(log[0]) + "\n", "")
    found = read(content.replace(";".join(log[0]) + "\n", ""))
    assert found == {f"column{i}": v for i, v in enumerate(expected(log).values(), 3)}


@pytest.mark.parametrize("name", ["log.parquet", "log.csv.zst", "log.jsonl.zst"])
def test_formats_that_duckdb_writes(log, save, name):
    duckdb.connect().execute(f"COPY (FROM '{save(log)}') TO '{name}'")
    assert read(None, name) == expected(log)


def test_numpy_files():
    X = np.array([[0.5, 2], [np.nan, 7], [3, 1]])
    values = {"column1": [0.5, None, 3], "column2": [2, 7, 1]}
    np.save("x.npy", np.asfortranarray(X.astype(">f4")))
    np.savez_compressed("x.npz", X=X, y=[0, 0, 1])
    np.save("named.npy", np.array([(1.5, "a"), (2.5, "b")], [("size", "f8"), ("kind", "U1")]))
    np.savetxt("x.txt", X)
    assert read(None, "x.npy") == read(None, "x.npz") == read(None, "x.txt") == values
    assert read(None, "named.npy") == {"size": [1.5, 2.5], "kind": ["a", "b"]}


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("a\n1,5\n2,25\n3\n", {}, {"a": [1.5, 2.25, 3]}),
        ("1,5\n2,25\n", {}, {"column1": [1, 2], "column2": [5, 25]}),
        ("0,1\n0.5,7\n0.25,8\n", {}, {"0": [0.5, 0.25], "1": [7, 8]}),
        ("5,9\n1,7\n2,8\n", {"header": True}, {"5": [1, 2], "9": [7, 8]}),
        ("1,2\na,b\n5,6\n7,8\n", {"skip": 1}, {"a": [5, 7], "b": [6, 8]}),
        ("a\n3G\n4G\n5G\nWiFi\n", {}, {"a": ["3G", "4G", "5G", "WiFi"]}),
        ('"a\nz",b\r\n1,2\r\n3,4\r\n', {}, {"a\nz": [1, 3], "b": [2, 4]}),
        ('a,b\r\n1,"x\ny"\r\n3,"x\r\nz"\r\n', {}, {"a": [1, 3], "b": ["x\ny", "x\r\nz"]}),
        ("Title\r\n\r\na,b\n1,2\n3,4\n", {}, {"a": [1, 3], "b": [2, 4]}),
        ("Title\n\na,b\r\n1,2\r\n3,4\r\n", {}, {"a": [1, 3], "b": [2, 4]}),
        ('a, b\n1, "x,y" \n3, "z" \n', {}, {"a": [1, 3], "b": ["x,y", "z"]}),
        ('a,b\r\n1,"x,"" ,\n,"" ,y"\n3,"z" ', {}, {"a": [1, 3], "b": ['x," ,\n," ,y', "z"]}),
        ("a,a,\n1,2,3\n4,5,6\n", {}, {"a": [1, 4], "a_2": [2, 5], "column3": [3, 6]}),
        ("a,b\nNA,NA\n2,x\n#N/A,\n", {}, {"a": [None, 2, None], "b": ["NA", "x", None]}),
        ("a,b\n,\t\n?,?\n1,2\n", {}, {"a": [None, 1], "b": [None, 2]}),
        ("a\n1\n-999\nerr\n2\n", {"missing": ("-999.0", "ERR")}, {"a": [1, None, None, 2]}),
        ('a,b\n1,"x\ny"\n2,"""q"""\n', {}, {"a": [1, 2], "b": ["x\ny", '"q"']}),
        ("a;b\n1,234;1\n987;2\n", {"decimal": ","}, {"a": [1.234, 987], "b": [1, 2]}),
        ("a;b\n1.234;1,5\n987;2\n", {}, {"a": [1234, 987], "b": [1.5, 2]}),
        ("é,b\n1,2\n".encode("utf-16"), {"encoding": "utf-16"}, {"é": [1], "b": [2]}),
        (
            '{"a":1,"A":2,"":3}\n{"A":4}\n',
            {},
            {"a": [1, None], "A": [2, 4], "column3": [3, None]},
        ),
        (
            '{"é\'":true,"b":[1]}\n{"b":"x","c":2}\n',
            {},
            {"é'": ["true", None], "b": ["[1]", "x"], "c": [None, 2]},
        ),
        ('{"a":{"b/c":1}}\n{"d":2,"a":{"b/c":3}}\n', {}, {"a.b/c": [1, 3], "d": [None, 2]}),
    ],
)
def test_small_tables(content, options, values):
    assert read(content, **options) == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows"),
        ("a,b\n", "no data rows"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "most lines.*line 2.*has 4 cell"),
        ('a,b\n1,x\n2,"y\n3,z\n4,x"\n5,q\n', "line 3 opens a quote that line 5 closes"),
        ('a,"b\n1,x\n2,y"\n3,z\n4,x\n', "a quote above the data.*--no-quotes"),
        ('[{"a":1},{"a":2},', "row 2 is followed by no further object"),
        ('[{"a":1},{"a":2,}]', "row 2 is not JSON"),
        ('{"a":' * 1000 + "1" + "}" * 1000, "nested too deeply: the limit is 32"),
        (json.dumps(dict.fromkeys(range(10_001), 1)), "over 10,000 different keys"),
        ("".join(f'{{"k{i % 5000}":1}}\n' for i in range(5000)), "1 cell in 100"),
        ("1," * 20_000 + "1\n", "over 20,000 columns"),
        ("a,b\n1,2\n3," + "x" * 2**24, "longer than the limit"),
        ('// today\n{"a":1,"b":2}\n', "holds JSON, but starts with '// today'"),
        ("a;b\n1,234;1\n987;2\n", "'1,234' could mark decimals or thousands.*--decimal"),
        ("é,b\n1,2\n".encode("cp1252"), "--encoding"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-9], "cut off"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_files_name_the_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_day_or_month_first_is_asked_only_when_it_matters():
    stamps = "when,x\n01/02/2024,1\n02/02/2024,5\n"
    assert read(stamps) == {"x": [1, 5]}
    days = [3, 1, 7, 2, 9, 4]
    both = "when,due\n" + "".join(f"2024-01-0{i},0{d}/05/2024\n" for i, d in enumerate(days, 1))
    with pytest.raises(ValueError, match="--date-order"):
        read(both)
    assert read(both, date_order="dmy") == {"due": [datetime.datetime(2024, 5, d) for d in days]}
    assert read(both, date_order="mdy") == {"due": [datetime.datetime(2024, d, 5) for d in days]}


def test_a_file_name_is_not_a_pattern():
    Path("day1.csv").write_text("a\n1\n")
    assert read("a\n2\n", "day[1].csv") == read("a\n2\n", "it's.csv.gz") == {"a": [2]}


@pytest.mark.parametrize(
    ("cell", "decimal", "number"),
    [
        ("−1\xa0234,5", ",", (-1234.5, "")),
        ("12.5-", ".", (-12.5, "")),
        ("1,5E-3", ",", (0.0015, "")),
        ("１２", ".", (12, "")),
        ("7.5 %", ".", (7.5, "%")),
        ("1,23,456.5", ".", (123456.5, "")),
        ("1,5", ".", None),
        ("1.5", ",", None),
        ("10.0.0.1", ",", None),
        ("--1", ".", None),
    ],
)
def test_number_spellings(cell, decimal, number):
    assert parse_number(cell, decimal) == number


@pytest.mark.parametrize(
    "last", ['{"a": null, "b": "x\\"y"}', '{"b": "x\\"y"}', '{"b": "x\\"y", "a": null}']
)
def test_json_keys_in_one_order_or_in_many(last):
    Path("t.jsonl").write_text('{"a": 1.5, "b": true}\n{"a": -2, "b": [1]}\n' + last)
    with open_table("t.jsonl") as table:
        assert table.texts(table.columns, range(3)) == [["1.5", "-2", ""], ["true", "[1]", 'x"y']]
