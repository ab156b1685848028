"""Untidy text: no line vanishes, a bad cell is a finding, and a model keeps how to read."""

import csv
import datetime
import io
import json
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sciforest
from sciforest.files import dates, file_table, text
from sciforest.files.cells import of_columns
from sciforest.files.options import ReadOptions
from sciforest.files.sources import open_table

COMMANDS = {"score": ["--method", "iforest"], "stream": ["--warm-up", "30", "--window", "100"]}
X = np.random.default_rng(0).normal(5, 1, 80).round(3).tolist()


def staged(content, **options):
    """The rows, with the columns' names first, and the remarks."""
    Path("in").write_bytes(content.encode())
    with open_table("in", ReadOptions(**options)) as table:
        rows = zip(*table.texts(table.columns, range(table.n_rows)), strict=True)
        return [[c.name for c in table.columns], *map(list, rows)], "\n".join(table.notes)


def lines(*items):
    return "".join(f"{item}\n" for item in items)


@pytest.fixture
def scored(run):
    """The output's rows, and the remarks."""

    def scored(content, *options, command="score", fails=False):
        Path("in").write_bytes(content.encode())
        more = ["-o", "-"] if command == "score" else COMMANDS[command]
        result = run(command, "in", *more, *options, fails=fails)
        mark = ";" if ";" in content.partition("\n")[0] else ","
        rows = csv.DictReader(io.StringIO(result.stdout, newline=""), delimiter=mark)
        return list(rows), result.stderr

    return scored


def named_lines(remarks):
    spans = re.findall(r"line(?:\(s\))? (\d+(?:-\d+)?(?:, \d+(?:-\d+)?)*)", remarks)
    ends = [span.split("-") for span in ", ".join(spans).split(", ") if span]
    return {n for end in ends for n in range(int(end[0]), int(end[-1]) + 1)}


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("seed", range(25))
def test_every_line_is_a_row_or_is_named(run, monkeypatch, command, seed):
    rng = random.Random(seed)
    size = rng.choice([97, 2**22])
    for name in "_FIRST_BYTES", "_BLOCK_BYTES":
        monkeypatch.setattr(text, name, size)
    mark, end = rng.choice(",;\t|"), rng.choice(["\n", "\r\n", "\r"])
    odd = ['"open', 'shut"', '"a" b', '"', '""', r'"a \"b\""', "#tag", "@me", "%", "é" * 70_000]
    odd = rng.sample([*odd, f'"a{mark}b"', f"a{mark}b", ' "pad" ', "", f'"two{end}lines"'], 4)
    place, content, starts = rng.randrange(3), "", {}
    for i in range(-1, 70):
        cells = ["key", "x"] if i < 0 else [f"k{i}k", f"{rng.gauss(0, 1):.4f}"]
        cells.insert(place, "note" if i < 0 else rng.choice(odd if rng.random() < 0.2 else "ab"))
        if rng.random() < 0.05:
            content += rng.choice(["# a remark", '# a 19" rack', "", "% so"]) + end
        starts[f"k{i}k"] = content.count(end) + 1
        content += mark.join(cells[: 2 if i > 0 and rng.random() < 0.03 else 3]) + end
    del starts["k-1k"]
    Path("in").write_bytes(content.encode())
    arguments = [command, "in", "-o", "out.jsonl", *COMMANDS[command]]
    try:
        result = run(*arguments)
    except AssertionError as error:
        assert "Give --quotes or --no-quotes" in str(error)
        result = run(*arguments, "--no-quotes")
    rows = list(map(json.loads, Path("out.jsonl").read_bytes().splitlines()))
    keys = {cell for row in rows for cell in row.values()} & starts.keys()
    named = named_lines(result.stderr)
    assert [key for key, line in starts.items() if key not in keys and line not in named] == []
    assert len(keys) > 50


@pytest.mark.parametrize("seed", range(60))
def test_a_well_formed_file_keeps_every_cell(seed):
    rng = random.Random(seed)
    parts = ["Dear Sir", ", thanks", "\n", "\r\n", '"', "; ", "\t", "é", "\\", "yes, no\n"]
    rows = [["x", "y"], *([str(x), str(i)] for i, x in enumerate(X))]
    place, buffer = seed % 3, io.StringIO()
    for i, row in enumerate(rows):
        row.insert(place, "".join(["a", *rng.choices(parts, k=rng.randrange(7))]) if i else "note")
    csv.writer(buffer, delimiter=rng.choice(",;\t")).writerows(rows)
    assert staged(buffer.getvalue())[0] == rows


def test_the_kernels_numbers_are_pythons():
    rng = random.Random(0)
    cells = ["", "-0", ".5", "5.", " 1 ", "1e", "1e+", ".", "-", "1e99999", "1_0", "0x1", "1 2"]
    for _ in range(30_000):
        x = rng.gauss(0, 1) * 10.0 ** rng.randint(-25, 25)
        digits = str(rng.getrandbits(rng.randint(1, 70)))
        halfway = str((2 * rng.randrange(2**52, 2**53) + 1) * 5 ** (k := rng.randrange(4)))
        at = rng.randrange(len(digits) + 1)
        cells += [repr(x), f"{x:.{rng.randrange(20)}E}", f"{digits[:at]}.{digits[at:]}"]
        cells.append(f"{halfway}e-{k}")
    for mark in ".,":
        column = of_columns([[cell.replace(".", mark) for cell in cells]])
        found = column.numbers(np.zeros(1, np.int64), mark.encode())[0][:, 0].tolist()
        read = [(x, cell) for x, cell in zip(found, cells, strict=True) if x != np.inf]
        assert len(read) > len(cells) / 2
        assert [repr(x) for x, _ in read] == [repr(float(cell or "nan")) for _, cell in read]


@pytest.mark.parametrize(
    ("above", "names"),
    [
        ("#separator \\x09\n#fields,a,b\n#types,count,string\n", ["a", "b"]),
        ("% made up\n@relation r\n@attribute 'a z' real\n@ATTRIBUTE b {x}\n@data\n", ["a z", "b"]),
        ("% made up\n" * 300 + "\na,b\n", ["a", "b"]),
        ("# a,b\n", ["a", "b"]),
        ("# made by me, today\na,b\n", ["a", "b"]),
        ("@timestamp,b\n", ["@timestamp", "b"]),
        ("% full,b\n", ["% full", "b"]),
        ("#,b\n", ["#", "b"]),
        ('"TOA5","Site","CR6"\n"a","b"\n"Deg C",""\n"Avg","Smp"\n', ["a", "b"]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_names_are_found_among_comments(above, names):
    rows = [[str(x), "x"] for x in X]
    assert staged(above + lines(*map(",".join, rows)))[0] == [names, *rows]


def test_a_stream_says_when_it_sees_only_comments(scored):
    content = "# so\n" * 300 + lines("x", *X)
    assert "--skip" in scored(content, command="stream", fails=True)[1]
    assert len(scored(content, "--skip", "300", command="stream")[0]) == len(X)


@pytest.mark.parametrize(
    ("line", "row", "remark"),
    [
        ("cut", None, r"'cut' has 1 cell\(s\), not 2; skipped"),
        ("a,1,,,5", None, "has 5 cell"),
        ("kind, x", None, "repeats the header"),
        ('\ufeff"kind",x', None, "repeats the header"),
        ("# paused, for lunch", None, "comments"),
        ("# paused,", None, "comments"),
        ("@end", None, "comments"),
        ('"6 inch,1', ['"6 inch', "1"], "does not close"),
        ('"big" one,1', ['"big" one', "1"], None),
        (r'"a \"b\" c",1', ['a "b" c', "1"], None),
        ("@alice,", ["@alice", ""], None),
        ("#N/A,#N/A", ["#N/A", "#N/A"], None),
        ('"so, then\nwell, no\nand, yes\nbut, why\nok",1', ["so, then", "1"], "are one row"),
    ],
)
@pytest.mark.parametrize("place", [3, 300])
def test_an_odd_line_costs_only_itself(line, row, remark, place):
    plain = [["a", str(i / 8)] for i in range(300)]
    body = list(map(",".join, plain))
    rows, remarks = staged(lines("kind, x", *body[:place], line, *body[place:]))
    if row:
        found = rows.pop(place + 1)
        assert [found[0].splitlines()[0], found[1]] == row
    assert rows == [["kind", "x"], *plain]
    assert min(named_lines(remarks), default=None) == (remark and place + 2)
    assert re.search(remark or "^$", remarks)


def test_quotes_that_could_span_rows_are_settled():
    content = lines("a,b", "1,x", '2,"y', "3,z", '4,w"', "5,x")
    assert len(staged(content, quotes=True)[0]) == 4
    assert len(staged(content, quotes=False)[0]) == len(staged(content.replace(",", "\t"))[0]) == 6
    assert staged('a,"b\n1,x\n2,y"\n', quotes=False)[0] == [["a", '"b'], ["1", "x"], ["2", 'y"']]


def test_quotes_that_keep_reopening_take_linear_time():
    rows, _ = staged(lines("a,b", *["1,2"] * 9000, '1,"x', *['y","z'] * 8000))
    assert len(rows) > 9000


def test_long_and_blank_cells_are_read():
    for cell in "7" * 3_000_000 + "x", "\xa0":
        assert staged(lines("a", 1, 2, 3, cell))[0][-1] == [cell]
    assert len(staged(json.dumps([{"a": "x" + " " * 10**6}]))[0][1][0]) == 10**6 + 1


def test_json_objects_and_lists():
    rows, remarks = staged(
        lines(
            '{"a":null,"c":null,"d":["007",1]}',
            '{"a":{"b":1.50}}',
            '{"a":1,}',
            "[2]",
            '{"a":{"b":null}}',
        )
    )
    assert rows == [["c", "d", "a.b"], ["", '["007", 1]', ""], ["", "", "1.50"], ["", "", ""]]
    assert named_lines(remarks) == {3, 4}
    assert staged('{"a":2}\n{"a":{"b":1}}\n')[0] == [["a", "a.b"], ["2", ""], ["", "1"]]


def test_a_column_has_one_type_in_json_lines(run, monkeypatch):
    monkeypatch.setattr(file_table, "_PIECE_ROWS", 17)
    Path("in").write_text(lines("x,code", *(f"{x},7" for x in X), ",007"))
    run("score", "in", "-o", "out.jsonl")
    rows = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert [(row["x"], row["code"]) for row in rows] == [*((x, "7") for x in X), (None, "007")]


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("form", "stray"),
    [("{}", "broken"), ("{}", "-Infinity"), ("{}", "1e999"), ("{} kg", "5 g"), ("£{}", "$5")],
)
def test_a_stray_cell_is_a_finding(scored, command, form, stray):
    cells = [form.format(x) for x in X]
    cells[60] = stray
    rows, remarks = scored(lines("w", *cells), command=command)
    assert (rows[60]["is_anomaly"], rows[60]["anomaly_reason_1"]) == ("true", "w")
    assert f"w = {stray!r}, which is not a finite number" in remarks


def test_strays_in_a_series_are_flagged_beyond_the_share(scored):
    cells = ["oops" if i % 8 == 0 else x for i, x in enumerate(X * 5)]
    body = (f"2024-01-01 {i // 60:02}:{i % 60:02},{cell}" for i, cell in enumerate(cells))
    rows, _ = scored(lines("t,w", *body), "--contamination", "1%")
    assert all(row["is_anomaly"] == "true" for row in rows[::8])


def test_a_stray_that_the_sample_misses_is_flagged(scored):
    rows, remarks = scored(lines("w", *X * 200, "x"), "--method", "iforest")
    assert rows[-1]["is_anomaly"] == "true"
    assert "row 16001: w = 'x'" in remarks


@pytest.mark.parametrize("mark", [",", ";", "\t"])
@pytest.mark.parametrize("code", ["192.168.100.10{}", "10.20{}.300.400", "1.10{}.200"])
def test_dotted_codes_are_text_and_change_no_other_column(scored, mark, code):
    body = (f"{code.format(i % 4)}{mark}{x + 1:.3f}" for i, x in enumerate(X))
    rows, remarks = scored(lines(f"host{mark}s", *body, f"{code.format(1)}{mark}90.125"))
    assert "Using as categories: host" in remarks
    assert rows[-1]["anomaly_reasons"].startswith("s = 90.1")


def test_a_sentinel_is_pointed_out(scored):
    content = lines("t", *X, *[-999] * 4)
    assert "give --missing -999" in scored(content)[1]
    assert "--missing" not in scored(content, "--missing", "-999")[1]


def test_a_gap_word_may_be_the_normal_label(scored):
    content = lines("x,kind", *(f"{x},-" for x in X), "50,hot")
    assert "AUC 1.0000" in scored(content, "--label", "kind", "--normal-label", "-")[1]


def test_a_model_keeps_units_gap_words_and_marks(run, scored):
    body = (f"{x} kg;{i % 9}.{i:03}" for i, x in enumerate(X))
    Path("old").write_text(lines("w;n", *(row.replace(".", ",", 1) for row in body)))
    run("fit", "old", "--model", "m.npz", "--missing", "ERR", "--missing", "-999", "--columns", "w")
    model = ["--model", "m.npz"]
    assert "is in g, but the model was fitted to kg" in scored("w\n5 g\n", *model, fails=True)[1]
    rows, remarks = scored(lines("w;n", "ERR;1", "-999;1", ";1", "5.000 kg;1"), *model)
    assert len({row["anomaly_score"] for row in rows[:3]}) == 1
    assert "could not be read" not in remarks
    assert rows[3]["anomaly_reasons"].startswith("w = 5000")


def test_a_model_fitted_to_points_reads_decimal_commas(run, scored):
    Path("old").write_text(lines("w", *X))
    run("fit", "old", "--model", "m.npz")
    assert scored("w;n\n5,125;1\n", "--model", "m.npz")[0][0]["is_anomaly"] == "false"


def test_names_that_differ_in_case_stay_apart(scored):
    frame = pd.DataFrame({"a": X, "A": np.square(X[::-1])})
    model = sciforest.IForest(random_state=0).fit(frame)
    model.save("m.npz")
    rows, _ = scored(frame[["A", "a"]].to_csv(index=False), "--model", "m.npz")
    assert list(rows[0])[:2] == ["A", "a"]
    assert [float(row["anomaly_score"]) for row in rows] == model.anomaly_score(frame).tolist()


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("Tue Mar  5 07:08:09 2024", "2024-03-05T07:08:09"),
        ("Tue Mar 5 07:08:09 CET 2024", "2024-03-05T06:08:09"),
        ("Feb 29 10:00:20", "1904-02-29T10:00:20"),
        ("2016-12-31T23:59:60Z", "2017-01-01"),
        ("2024-07-01 12:00 Europe/London", "2024-07-01T11:00"),
        ("2024-07-01 12:00:00 PDT", "2024-07-01T19:00"),
        ("01/01/2024", "2024-01-01"),
        ("01/02/2024", "NaT"),
    ],
)
def test_date_spellings(cell, moment):
    np.testing.assert_array_equal(dates.times_of([cell], ""), np.datetime64(moment, "us"))


@pytest.mark.parametrize("command", COMMANDS)
def test_a_zone_that_means_several_is_never_guessed(scored, command):
    def content(zones):
        days = (datetime.date(2024, 1, 1) + datetime.timedelta(i * 37 % 80) for i in range(80))
        cells = zip(X, days, zones, strict=True)
        return lines("x,due", *(f"{x},{day} 10:00 {zone}" for x, day, zone in cells))

    how = {"command": command}
    assert (
        "Europe/London" in scored(content(["BST"] * 80), "--columns", "due", fails=True, **how)[1]
    )
    rows, remarks = scored(content(["GMT"] * 79 + ["BST"]), "--columns", "due", **how)
    assert rows[-1]["is_anomaly"] == "true"
    assert "BST', which has a time zone that is unknown" in remarks
    assert "due (the row's timestamp)" in scored(content(["BST"] * 80), **how)[1]


def test_spreadsheet_days_out_of_order_are_dates(scored):
    content = lines("date,x", *(f"{45300 + i * 37 % 80},{x}" for i, x in enumerate(X)))
    assert "date (the row's timestamp)" in scored(content)[1]
