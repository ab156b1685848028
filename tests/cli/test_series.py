import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "make_metrics.py"
AFTERNOON = [f"2024-03-15T15:{minutes}0" for minutes in range(6)]


@pytest.fixture(scope="module")
def lines():
    return subprocess.check_output([sys.executable, EXAMPLE], text=True).splitlines(keepends=True)


def write(name, lines):
    Path(name).write_text("".join(lines))
    return name


def incidents(text, since="2024-03-07"):
    rows = [row for row in csv.DictReader(text.splitlines()) if row["time"] > since]
    assert all((row["is_anomaly"] == "true") == bool(row["incident"]) for row in rows)
    return [(row["time"], row["host"]) for row in rows if row["incident"]]


@pytest.mark.parametrize("command", ["score", "stream"])
def test_only_the_odd_afternoon_alarms(run, lines, command):
    result = run(command, write("m.csv", lines), "--by", "host", "-o", "-")
    assert incidents(result.stdout) == [(time, "web-2") for time in AFTERNOON]


def test_incidents_in_place_of_rows(run, lines):
    result = run("stream", write("m.csv", lines), "--by", "host", "--incidents")
    opened, closed = map(json.loads, result.stdout.splitlines()[-2:])
    assert (opened["event"], opened["start"]) == ("open", "2024-03-15 15:00:00")
    assert (closed["event"], closed["end"], closed["alarms"]) == ("close", "2024-03-15 15:50:00", 6)
    assert lines[closed["start_row"]].startswith("2024-03-15T15:00,web-2")


@pytest.mark.parametrize("options", [[], ["--incidents"]])
def test_a_stream_resumes_within_an_incident(run, lines, options):
    command = "stream", "m.csv", "--by", "host", *options
    write("m.csv", lines[: lines.index(next(x for x in lines if AFTERNOON[3] in x))])
    run(*command, "-o", "out.jsonl", "--checkpoint", "state.npz")
    write("m.csv", lines)
    run(*command, "-o", "out.jsonl", "--checkpoint", "state.npz")
    run(*command, "-o", "whole.jsonl")
    assert Path("out.jsonl").read_bytes() == Path("whole.jsonl").read_bytes()


def test_a_model_scores_the_next_file_from_its_first_row(run, lines):
    cut = lines.index(next(line for line in lines if AFTERNOON[0] in line))
    run("fit", write("past.csv", lines[:cut]), "--by", "host", "--model", "m.npz")
    result = run("score", write("next.csv", lines[:1] + lines[cut:]), "--model", "m.npz", "-o", "-")
    assert incidents(result.stdout) == [(time, "web-2") for time in AFTERNOON]


def test_mixed_series_get_a_hint_and_the_context_can_be_turned_off(run, lines):
    assert "give --by" in run("score", write("m.csv", lines)).stderr
    one = write("one.csv", lines[::2])
    assert "incident" in run("score", one, "-o", "-").stdout
    assert "incident" not in run("score", one, "-o", "-", "--no-context").stdout


def test_the_report_draws_the_series(run, lines):
    run("score", write("m.csv", lines), "--by", "host", "--report", "r.html")
    page = Path("r.html").read_text()
    assert "cpu of web-2" in page and '<circle class="flagged"' in page and len(page) < 100_000
