"""Live pipes, signals and checkpoints of `sciforest stream`."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import sciforest
from sciforest.files import lines
from sciforest.jobs import stream

SMALL = ("--warm-up", "40", "--window", "100")
KEPT = ("-o", "out.csv", "--checkpoint", "state.npz")
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals or named pipes")


def numbers(n_rows):
    rows = np.random.default_rng(0).normal(size=(n_rows, 2)).round(3).tolist()
    return ["a,b\n", *(f"{a},{b}\n" for a, b in rows)]


@pytest.fixture
def start():
    """The command as a process of its own, which is killed if it outlasts the test or hangs."""
    started = []

    def start(*arguments, **pipes):
        home = str(Path(sciforest.__file__).parent.parent)
        command = [sys.executable, "-m", "sciforest", "stream", *arguments]
        process = subprocess.Popen(command, env=os.environ | {"PYTHONPATH": home}, **pipes)
        started.append((process, timer := threading.Timer(120, process.kill)))
        timer.start()
        return process

    yield start
    for process, timer in started:
        timer.cancel()
        with process:
            process.kill()


@posix_only
def test_a_pipe_is_answered_row_by_row_and_resumes_after_sigterm(start, run):
    rows = numbers(150)
    expected = run("stream", *SMALL, stdin="".join(rows)).stdout.splitlines(keepends=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    process = start(*SMALL, "--checkpoint", "state.npz", **pipes)
    process.stdin.write(rows[0] + rows[1])
    assert [process.stdout.readline(), process.stdout.readline()] == expected[:2]
    for row, result in zip(rows[2:91], expected[2:91], strict=True):
        process.stdin.write(row)
        assert process.stdout.readline() == result
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM
    resumed = run("stream", *SMALL, "--checkpoint", "state.npz", stdin="".join(rows[91:]))
    assert resumed.stdout == "".join(expected[:1] + expected[91:])


@posix_only
def test_a_file_survives_kill_and_sigterm(start, run):
    # Long lines make for many reads, and so for many checkpoints.
    Path("in.csv").write_text("".join(numbers(60_000)).replace("\n", " " * 100 + "\n"))
    run("stream", "in.csv", "-o", "unbroken.csv")
    output, state = Path("out.csv"), Path("state.npz")
    for stop in (signal.SIGKILL, signal.SIGTERM):
        size = output.stat().st_size if output.exists() else 0
        process = start("in.csv", *KEPT, "--checkpoint-every", "0")
        while not (state.exists() and output.stat().st_size > size):
            assert process.poll() is None
            time.sleep(0.002)
        process.send_signal(stop)
        assert process.wait() in (-signal.SIGKILL, 128 + signal.SIGTERM)
    assert 0 < sciforest.load(state).n_rows_seen_ < 60_000
    run("stream", "in.csv", *KEPT)
    assert output.read_bytes() == Path("unbroken.csv").read_bytes()


def awkward(form, log):
    if form == "csv":
        log[70][2], log[120][2], log[130][3] = '"two\r\nlines"', '"open', "é"
        return "\ufeffTitle\r\n" + "".join(",".join(row) + "\r\n" for row in log)
    rng = np.random.default_rng(0)
    rows = [{"a": rng.normal()} | ({"b": rng.normal()} if i > 230 else {}) for i in range(400)]
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_a_growing_file_resumes_from_any_byte(run, log, form):
    content = awkward(form, log).encode()
    Path("in").write_bytes(content)
    run("stream", "in", *SMALL, "-o", f"unbroken.{form}")
    cuts = [20, *(len(content) * k // 7 for k in range(1, 8))]
    cuts += [content.find(b"\nlines"), content.find(b"lines"), content.find(b"\xc3") + 1]
    for cut in [*sorted(cut for cut in cuts if cut > 0), len(content)]:
        Path("in").write_bytes(content[:cut])
        run("stream", "in", *SMALL, "-o", f"out.{form}", "--checkpoint", "state.npz")
    assert Path(f"out.{form}").read_bytes() == Path(f"unbroken.{form}").read_bytes()


def crash_at_save(monkeypatch, number):
    """As after kill -9: results are written, but the checkpoint that would count them is not."""
    save, calls = stream.save_checkpoint, []

    def save_or_crash(*arguments):
        calls.append(1)
        if len(calls) == number:
            raise OSError("crash")
        save(*arguments)

    monkeypatch.setattr(stream, "save_checkpoint", save_or_crash)


def test_results_after_the_checkpoint_of_a_file_are_not_repeated(run, monkeypatch):
    Path("in.csv").write_text("".join(numbers(600)))
    expected = run("stream", "in.csv", *SMALL).stdout
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 1000)
    crash_at_save(monkeypatch, 3)
    run("stream", "in.csv", *SMALL, *KEPT, "--checkpoint-every", "0", fails=True)
    assert Path("out.csv").read_text().count("\n") > sciforest.load("state.npz").n_rows_seen_ + 1
    run("stream", "in.csv", *SMALL, *KEPT, "--jobs", "1")
    assert Path("out.csv").read_text() == expected


def test_standard_output_of_a_file_carries_on_without_a_second_header(run):
    rows, parts = numbers(120), []
    for n_lines in (20, 90, 121):
        Path("in.csv").write_text("".join(rows[:n_lines]))
        parts.append(run("stream", "in.csv", *SMALL, "--checkpoint", "state.npz").stdout)
    assert "".join(parts) == run("stream", "in.csv", *SMALL).stdout


def test_pipes_add_up_to_one_stream_with_or_without_their_header(run):
    rows = numbers(150)
    for part in (rows[:15], rows[:1] + rows[15:30], [], rows[30:99], rows[:1] + rows[99:]):
        run("stream", *SMALL, *KEPT, stdin="".join(part))
    assert Path("out.csv").read_text() == run("stream", *SMALL, stdin="".join(rows)).stdout


def test_a_checkpoint_of_format_1_resumes(run):
    """Version 0.1.0 made it from the first 60 of these rows."""
    Path("state.npz").write_bytes(Path(__file__).with_name("format-1-checkpoint.npz").read_bytes())
    rows = numbers(75)
    resumed = run("stream", *SMALL, "--checkpoint", "state.npz", stdin="".join(rows[61:]))
    assert "Resuming from state.npz after 60 rows" in resumed.stderr
    header, *results = resumed.stdout.splitlines()
    assert header.startswith("a,b,anomaly_score")
    assert [result.split(",")[:2] for result in results] == [
        r.strip().split(",") for r in rows[61:]
    ]
    assert all(0 < float(result.split(",")[2]) < 1 for result in results)


def test_a_killed_pipe_keeps_its_results_and_forgets_the_unsaved_rows(run, monkeypatch):
    rows = numbers(150)
    run("stream", *SMALL, *KEPT, stdin="".join(rows[:61]))
    crash_at_save(monkeypatch, 2)
    run("stream", *SMALL, *KEPT, stdin="".join(rows[61:101]), fails=True)
    written = Path("out.csv").read_text()
    assert written.count("\n") == 101
    Path("out.csv").write_text(written + "0.1,0")
    run("stream", *SMALL, *KEPT, stdin="".join(rows[101:]))
    without = run("stream", *SMALL, stdin="".join(rows[:61] + rows[101:])).stdout
    assert Path("out.csv").read_text() == written + "".join(without.splitlines(True)[61:])


def edit(path, change):
    Path(path).write_bytes(change(Path(path).read_bytes()))


@pytest.mark.parametrize(
    ("damage", "arguments", "message"),
    [
        (("in.csv", lambda text: text.replace(b"7", b"8", 1)), [], "the same 61 lines"),
        (("in.csv", lambda text: text[:200]), [], "the same 61 lines"),
        (("out.csv", lambda text: text[:-1]), [], "out.csv does not hold its results"),
        (("out.csv", lambda text: b"x" + text), [], "out.csv does not hold its results"),
        (("state.npz", lambda text: text[:-9]), [], "cut off"),
        (None, ["-o", "other.csv"], "other.csv does not hold its results"),
        (None, ["-o", "-"], "this run has no --output"),
        (None, ["--seed", "1"], "made with --seed 0, and this run has --seed 1"),
        (None, ["--ignore", "b"], "made with no --ignore, and this run has --ignore b"),
    ],
)
def test_a_checkpoint_that_does_not_fit_is_refused(run, damage, arguments, message):
    Path("in.csv").write_text("".join(numbers(60)))
    run("stream", "in.csv", *SMALL, *KEPT)
    if damage:
        edit(*damage)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run("stream", "in.csv", *SMALL, *KEPT, *arguments, fails=True).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_pipe_refuses_other_columns_a_file_and_a_plain_model(run):
    text = "".join(numbers(60))
    Path("in.csv").write_text(text)
    run("stream", *KEPT, stdin=text)
    swapped = run("stream", *KEPT, stdin=text.replace("a,b", "b,a"), fails=True)
    assert "its rows were 'a,b', and these are 'b,a'" in swapped.stderr
    assert "belongs to a pipe" in run("stream", "in.csv", *KEPT, fails=True).stderr
    Path("out.csv").write_text("mine\n")
    assert "does not hold its results" in run("stream", *KEPT, stdin=text, fails=True).stderr
    run("fit", "in.csv", "--model", "state.npz", "--method", "iforest")
    assert "not a checkpoint" in run("stream", *KEPT, stdin=text, fails=True).stderr


@posix_only
def test_a_layout_that_was_guessed_wrongly_is_an_error(run):
    os.mkfifo("pipe")

    def feed():
        with open("pipe", "w") as pipe:
            print("site;line\nnorth;4", file=pipe, flush=True)
            deadline = time.monotonic() + 60
            while not Path("out.csv").exists() and time.monotonic() < deadline:
                time.sleep(0.01)
            pipe.write("".join(numbers(60)))

    threading.Thread(target=feed, daemon=True).start()
    assert "Settle it with --skip" in run("stream", "pipe", "-o", "out.csv", fails=True).stderr


def test_results_are_never_appended_to_the_input(start):
    Path("in.csv").write_text(text := "".join(numbers(5)))
    with open("in.csv", "a") as output:
        process = start("in.csv", stdout=output, stderr=subprocess.PIPE)
    assert b"it is the input" in process.communicate()[1]
    assert Path("in.csv").read_text() == text
