"""What `sciforest stream` reads and writes. Pipes and checkpoints are in test_stream_resume.py."""

import csv
import gzip
import io
import json
import os
import random
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import sciforest
from sciforest.files import lines

SMALL = ("--warm-up", "40", "--window", "100")
ADDED = [
    "anomaly_score",
    "is_anomaly",
    *(f"anomaly_reason_{rank}" for rank in (1, 2, 3)),
    "incident",
]


def rows_in(text, **dialect):
    return list(csv.reader(io.StringIO(text, newline=""), **dialect))


def text_of(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def json_lines(objects):
    return "".join(json.dumps(row) + "\n" for row in objects)


def objects_of(log):
    rows = [dict(zip(log[0], row, strict=True)) for row in log[1:]]
    return [row | {name: float(row[name]) for name in ("load", "drift")} for row in rows]


@pytest.fixture
def stream(run):
    """Stream this content from a file."""

    def stream(content, *arguments, **how):
        Path("in").write_bytes(content if isinstance(content, bytes) else content.encode())
        return run("stream", "in", *SMALL, *arguments, **how)

    return stream


@pytest.fixture
def scores(stream):
    def scores(content, *arguments):
        stream(content, "-o", "out.jsonl", *arguments)
        with open("out.jsonl", encoding="utf-8") as file:
            return [json.loads(line)["anomaly_score"] for line in file]

    return scores


def test_results_are_those_of_the_estimator_row_by_row(stream):
    X = np.random.default_rng(0).normal(size=(260, 3))
    X[[79, 99, 149, 170], [0, 1, 2, 0]] = 9, -9, 9, -30  # the first three end with a refresh
    header, *rows = rows_in(stream(text_of([list("abc"), *X.tolist()]), "--seed", "5").stdout)
    assert header == ["a", "b", "c", *ADDED]
    assert [row[3:] for row in rows[:40]] == [[""] * 6] * 40
    detector = sciforest.StreamingAMCIForest(window_size=100, warm_up=40, random_state=5)
    detector.process(X[:40])
    for x, row in zip(X[40:, None], rows[40:], strict=True):
        shares = detector.explain(x)[0]
        (score,), (alarm,) = detector.process(x, return_alarms=True)
        assert (float(row[3]), row[4]) == (score, str(alarm).lower())
        blamed = [j for rank, j in enumerate(np.argsort(-shares)) if not rank or shares[j] >= 0.05]
        assert list(filter(None, row[5:8])) == ["abc"[j] for j in blamed if alarm]
    assert [rows[i][5] for i in (79, 99, 149, 170)] == list("abca")


def test_cells_and_column_choice_are_those_of_score(stream, run, log):
    notes = ["=1+1", "-2+3", "@x y", "-5", 'say "hi", twice', "two\nlines", " +cmd z"]
    log = [
        [*row, f"{notes[i % 7]} no. {i} here" if i % 3 else notes[i % 7]]
        for i, row in enumerate(log)
    ]
    streamed, scored = stream(text_of(log)), run("score", "in", "-o", "-")
    ours, theirs = rows_in(streamed.stdout), rows_in(scored.stdout)
    assert ours[0][:-1] == theirs[0][:-3]
    assert [row[:7] for row in ours] == [row[:7] for row in theirs]
    assert ours[0][6] == "'=1+1"
    remarks = [line for line in scored.stderr.splitlines() if line.startswith(("Using", "Left"))]
    assert len(remarks) == 6
    assert set(remarks) <= set(streamed.stderr.splitlines())
    assert ours[58][8:10] == ["true", "load"]


def with_commas(log):
    return text_of([[cell.replace(".", ",") for cell in row] for row in log], delimiter=";")


SPELLINGS = {
    "tabs": lambda log: text_of(log, delimiter="\t"),
    "decimal commas": with_commas,
    "mark and CRLF": lambda log: "\ufeff" + text_of(log, lineterminator="\r\n"),
    "CR": lambda log: text_of(log, lineterminator="\r"),
    "blank rows": lambda log: text_of(log, lineterminator="\n\n,,,,,\n"),
    "title": lambda log: "Load report\nDate,2024-03-01\n\n" + text_of(log),
    "padded quotes": lambda log: text_of(log, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "last separator": lambda log: text_of(log, lineterminator=",\n"),
    "no last line end": lambda log: text_of(log)[:-1],
    "gzip": lambda log: gzip.compress(text_of(log).encode()),
    "json": lambda log: json_lines(objects_of(log)),
    "reordered json": lambda log: json_lines(
        dict(reversed(row.items())) if i % 2 else row for i, row in enumerate(objects_of(log))
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_same_scores(scores, log, spelling):
    log = log[:91]
    assert scores(SPELLINGS[spelling](log)) == scores(text_of(log))


def test_no_header_and_another_encoding(scores, log):
    log = [row[1:] for row in log[:91]]
    expected = scores(text_of(log))
    assert scores(text_of(log[1:])) == expected
    assert scores(text_of(log).encode("utf-16"), "--encoding", "utf-16") == expected


def test_semicolons_and_decimal_commas_carry_over(stream, log):
    plain = rows_in(stream(text_of(log)).stdout)
    assert stream(with_commas(log)).stdout == with_commas(plain)


BAD_LINES = {
    b"1,2\n": "has 2 cell(s), not 6",
    b"1,2,3,4,5,6,7\n": "has 7 cell(s), not 6",
    b'1,2,"tcp,4,5\n': "quote that does not close",
    b"1,2,t\xe9p,4,5,6\n": "--encoding",
    b"id,when,protocol,load,drift,renewed\n": "repeats the header",
    b"7" * (2**24 + 5) + b"\n": "is longer than",
}
BAD_JSON = {
    b'{"load": 20\n': "is not JSON",
    b"[1, 2]\n": "is not one JSON object",
    b'{"a": 1}{"a": 2}\n': "is not one JSON object",
    b'{"protocol": "\\ud800"}\n': "half a character",
    b'{"a":' * 5000 + b"\n": "nested too deeply",
}


@pytest.mark.parametrize("form", ["csv", "json"])
def test_malformed_lines_are_named_and_cost_nothing_else(stream, log, form):
    clean = text_of(log) if form == "csv" else json_lines(objects_of(log))
    bad = BAD_LINES if form == "csv" else BAD_JSON
    content, expected = clean.encode().splitlines(keepends=True), {}
    for i, (line, problem) in enumerate([*bad.items()] * 2):
        content.insert(2 + 13 * i, line)
        expected[3 + 13 * i] = problem
    content.append(b'9,"cut off')
    result = stream(b"".join(content))
    assert result.stdout == stream(clean).stdout
    reports = [line for line in result.stderr.splitlines() if line.startswith("in, line")]
    for report, (number, problem) in zip(
        reports, [*expected.items(), (len(content), "")], strict=True
    ):
        assert report.startswith(f"in, line {number}: ") and problem in report
    assert f"Skipped {len(expected) + 1} malformed lines" in result.stderr


def test_a_stray_cell_is_flagged_and_named_by_its_line(stream, log):
    log[3][0] = "two\nlines"
    places = {(10, 3): "broken", (70, 3): "ERR", (80, 4): "inf", (90, 5): "soon"}
    results = []
    for is_blank in (True, False):
        for (row, column), word in places.items():
            log[row][column] = "" if is_blank else word
        result = stream(text_of(log))
        results.append([row[6:] for row in rows_in(result.stdout)])
    assert [row[0] for row in results[0]] == [row[0] for row in results[1]]  # scored as a gap
    for (row, column), word in places.items():
        assert f"line {row + 2}: {log[0][column]} = {word!r}, which is not a" in result.stderr
        assert row <= 40 or results[1][row][1:3] == ["true", log[0][column]]
    assert "'ERR'" not in stream(text_of(log), "--missing", "ERR").stderr


def test_totals_are_kept_but_not_scored(scores, log):
    expected = scores(text_of(log))
    log.insert(101, ["Total", "", "", "200000", "3", ""])
    assert scores(text_of(log)) == [*expected[:100], None, *expected[100:]]


def changing_objects():
    """`b` vanishes at row 150; `late.x`, `secret` and an ID appear at row 200."""
    rng = np.random.default_rng(0)
    objects = [{"a": rng.normal(), "ok": True, "b": rng.normal()} for _ in range(500)]
    for i, row in enumerate(objects):
        if i >= 150:
            del row["b"]
        if i >= 200:
            row |= {"late": {"x": rng.normal()}, "secret": rng.normal(), "uuid": f"u{i}"}
    objects[450]["late"]["x"] = 40
    objects[460] = {}
    return objects


def test_json_keys_come_and_go(stream):
    objects = changing_objects()
    objects[470]["is_anomaly"] = "mine"
    result = stream(json_lines(objects), "--ignore", "secret")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert [dict(list(row.items())[:-6]) for row in rows] == objects
    assert [row["anomaly_score"] is None for row in rows] == [True] * 40 + [False] * 460
    assert (rows[450]["is_anomaly"], rows[450]["anomaly_reason_1"]) == (True, "late.x")
    assert isinstance(rows[470]["is_anomaly_2"], bool)
    for remark in ("Using as numbers: late.x\n", "uuid (an ID)", "secret (--ignore)"):
        assert remark in result.stderr


def test_keys_that_never_repeat_do_not_pile_up(stream):
    objects = [{"a": i % 7} | {f"k{i}-{j}": 1 for j in range(5)} for i in range(1024)]
    stream(json_lines(objects), "--checkpoint", "state.npz")
    state = sciforest.load("state.npz")
    assert len(state.state_.position["evidence"]["waiting"]) == 1000
    assert list(state.feature_names_in_) == ["a"]


@pytest.mark.parametrize("form", ["csv", "json"])
def test_nothing_depends_on_how_the_bytes_arrive(stream, log, monkeypatch, form):
    rng = random.Random(0)
    odd = ['"a\r\nb"', '"x', '"é, ""y"""', ' "pad" ', "TCP", "a,b", "", 'in"ch', '"\n\n"']
    for row in rng.sample(log[5:], 40):
        row[2] = rng.choice(odd)
    content = "".join(",".join(row) + "\r\n" for row in log)
    content = content if form == "csv" else json_lines(changing_objects())
    whole = stream(content)
    for size in (37, 1001):
        monkeypatch.setattr(lines, "_BLOCK_BYTES", size)
        cut = stream(content)
        assert cut.stdout == whole.stdout
        assert sorted(cut.stderr.splitlines()) == sorted(whole.stderr.splitlines())


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize("options", [[], ["--checkpoint", "state.npz", "--checkpoint-every", 0.05]])
def test_lines_that_come_one_by_one_get_the_same_answers(stream, monkeypatch, form, options):
    rng = random.Random(0)
    objects = [
        {
            "kind": rng.choice("aab" if i < 700 else "abc"),
            "x": rng.gauss(9 * (i > 400), 1),
            "y": i % 7,
        }
        for i in range(1500)
    ]
    objects[900]["x"], objects[950]["y"] = "broken", 99
    for row in objects[1000:] if form == "json" else ():
        row["z"] = rng.random()
    rows = [list(objects[0]), *(row.values() for row in objects)]
    content = text_of(rows) if form == "csv" else json_lines(objects)
    whole, waiting, read = stream(content), [], lines.LineSource.read

    def one_line(source):
        waiting.extend([] if waiting else read(source))
        return [waiting.pop(0)] if waiting else []

    monkeypatch.setattr(lines.LineSource, "read", one_line)
    single = stream(content, *options)
    assert single.stdout == whole.stdout
    assert sorted(single.stderr.splitlines()) == sorted(whole.stderr.splitlines())


def test_labels_give_the_auc_and_are_not_learned(stream, log):
    truth = [i % 10 == 7 for i in range(200)]
    labels = ["state", *("bad" if is_bad else "fine" for is_bad in truth)]
    content = text_of([*row, label] for row, label in zip(log, labels, strict=True))
    result = stream(content, "--label", "State", "--normal-label", "fine")
    scores = [row[7] for row in rows_in(result.stdout)[41:]]
    assert scores == [row[6] for row in rows_in(stream(text_of(log)).stdout)[41:]]
    auc = float(result.stderr.split("AUC ")[1].split(",")[0])
    assert auc == pytest.approx(roc_auc_score(truth[40:], np.array(scores, float)), abs=1e-3)
    assert "16 of 160 labelled rows" in result.stderr
    assert "--normal-label" in stream(content, "--label", "state").stderr


def test_a_stream_that_ends_within_warm_up_says_so(stream, log):
    assert "Warm-up needs 30 more rows" in stream(text_of(log[:11])).stderr
    assert rows_in(stream(text_of(log[:1])).stdout) == [log[0] + ADDED]


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        ("", [], "it has no rows"),
        ('[{"a": 1}]', [], "not one object to a line"),
        ('{"a": 1}\n', [], "end --output with .jsonl"),
        (b"PAR1\x15\0", [], "cannot be read line by line"),
        (gzip.compress(b"a\n1\n" * 50, mtime=0)[:-9], [], "damaged or cut off"),
        ("a,b\n1,2\n".encode("utf-16"), [], "--encoding"),
        ("a,b\n1,2\n", ["--ignore", "c"], "has no column 'c'"),
        ("a\n" + "1.5\n" * 50, ["--ignore", "a"], "no column left to learn from"),
        ("a\n1\n", ["-o", "out.parquet"], "row by row"),
        ("a\n1\n", ["--checkpoint", "in"], "is an input"),
        ("a\n1\n", ["-o", "link.csv"], "is an input"),
        ("a\n1\n", ["--checkpoint", "out.csv"], "the same file"),
    ],
)
def test_a_refusal_names_its_cause_and_touches_nothing(stream, content, arguments, message):
    Path("out.csv").write_text("earlier")
    Path("in").touch()
    os.link("in", "link.csv")
    assert message in stream(content, "-o", "out.csv", *arguments, fails=True).stderr
    assert Path("out.csv").read_text() == "earlier"
    assert Path("in").read_bytes() == (content if isinstance(content, bytes) else content.encode())


def test_score_takes_a_checkpoint_as_its_model(stream, run, save, log):
    expected = rows_in(stream(text_of(log[:121])).stdout)[101:]
    stream(text_of(log[:101]), "--checkpoint", "state.npz")
    scored = run("score", save(log[:1] + log[101:121]), "--model", "state.npz", "-o", "-")
    assert [row[:-3] for row in rows_in(scored.stdout)[1:]] == [row[:-1] for row in expected]
    stream(text_of(log[:9]), "--checkpoint", "young.npz")
    assert "warming up" in run("score", "log.csv", "--model", "young.npz", fails=True).stderr


@pytest.mark.parametrize(
    ("method", "name"), [("amiforest", "AMIForest"), ("amciforest", "AMCIForest")]
)
def test_the_attention_forests_are_methods_of_every_command(run, save, log, method, name):
    scored = run("score", save(log), "--method", method, "--top", "1").stdout.splitlines()
    assert scored[0].startswith(f"{name} flagged")
    assert scored[-1].split()[0] == "58" and "load = 9000.5," in scored[-1]
    run("fit", "log.csv", "--method", method, "--model", "model.npz")
    assert (
        run("score", "log.csv", "--model", "model.npz", "--top", "1").stdout.splitlines() == scored
    )
    save([[*row[3:5], int(i == 58) if i else "label"] for i, row in enumerate(log)])
    options = ["--label", "label", "--method", method, "--grid", "max_samples=128"]
    ranked = run("compare", "log.csv", *options).stdout.splitlines()[1].split()
    assert ranked[:2] == [name, "1"] and float(ranked[2]) > 0.98


def test_a_stream_of_mostly_malformed_lines_fails(stream):
    result = stream("a,b\n" + "1,2\n3,4\n" * 100 + "5\n" * 201, fails=True)
    assert "most lines of in were malformed (201)" in result.stderr
    assert result.stdout.count("\n") == 201
