"""Outputs are checked first and locked, and what reaches a terminal is safe to show."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import sciforest
from sciforest.jobs.outputs import claim_outputs
from sciforest.storage.atomic import atomic_path

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals, links or a terminal")
WRITERS = [
    "score log.csv -o {}.csv",
    "score log.csv --report {}.html",
    "fit log.csv --model {}.npz",
    "stream log.csv -o {}.csv",
    "stream log.csv --checkpoint {}.npz",
    "compare log.csv --label protocol -o {}.csv",
]


@contextmanager
def started(command, encoding="utf-8", before=(), **streams):
    root = str(Path(sciforest.__file__).parents[1])
    environment = os.environ | {"PYTHONPATH": root, "PYTHONIOENCODING": encoding}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | streams
    arguments = [*before, sys.executable, "-m", "sciforest", *command.split()]
    with subprocess.Popen(arguments, env=environment, **streams) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(pattern):
    deadline = time.monotonic() + 60
    while not any(Path().glob(pattern)):
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.parametrize("command", WRITERS)
def test_a_file_in_use_is_refused(run, save, log, command):
    save(log)
    *arguments, name = command.format("out").split()
    with claim_outputs([], output=os.path.abspath(name)):
        message = run(*arguments, name, fails=True).output
    assert message == f"Error: cannot write {name}: another run is writing it\n"
    assert os.listdir() == ["log.csv"]


@posix
@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("fault", ["loop", "folder", "under a file", "closed", "read-only"])
def test_outputs_are_checked_before_the_work(run, save, log, command, fault):
    save(log)
    Path("place").mkdir()
    stem = "log.csv/out" if fault == "under a file" else "place/out"
    *arguments, name = command.format(stem).split()
    if fault == "loop":
        Path(name).symlink_to(Path(name).name)
    elif fault == "folder":
        Path(name).mkdir()
    elif fault != "under a file" and os.geteuid() == 0:
        pytest.skip("root may write anywhere")
    elif fault == "closed":
        Path("place").chmod(0o555)
    elif fault == "read-only":
        Path(name).touch(0o444)
    message = run(*arguments, name, fails=True).output
    assert name in message
    assert not any(word in message for word in ("Read ", ".partial", ".lock"))


def test_an_error_while_writing_names_the_users_path():
    with pytest.raises(OSError, match=r"^cannot write out\.csv: No space left on device$"):  # noqa: SIM117
        with atomic_path("out.csv") as scratch:
            raise OSError(28, "No space left on device", str(scratch))
    assert not os.listdir()


@posix
def test_a_killed_run_frees_its_lock_and_a_finished_one_leaves_no_litter(run, save, log):
    rows = Path(save(log)).read_bytes()
    command = "stream --checkpoint state.npz -o out.csv"
    with started(command) as first:
        first.stdin.write(rows)
        first.stdin.flush()
        wait_for("state.npz")
        assert "state.npz: another run" in run(*command.split(), stdin=rows, fails=True).output
    run(*command.split(), stdin=rows)
    assert sorted(os.listdir()) == ["log.csv", "out.csv", "state.npz"]


@posix
@pytest.mark.parametrize("command", ["score - -o out.csv", "stream -o out.csv"])
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_stopped_run_cleans_up(command, name, monkeypatch):
    monkeypatch.setenv("TMPDIR", os.getcwd())
    with started(command) as process:
        wait_for(".*.lock")
        time.sleep(0.3)
        process.send_signal(getattr(signal, name))
        assert process.wait(30) > 0
        assert b"Traceback" not in process.stderr.read()
    assert not os.listdir()


@posix
def test_nohup_is_respected(save, log):
    with started("score - -o out.csv", before=["nohup"]) as process:
        wait_for(".*.lock")
        process.send_signal(signal.SIGHUP)
        process.communicate(Path(save(log)).read_bytes())
        assert process.returncode == 0


@posix
@pytest.mark.parametrize("command", ["stream log.csv", "score log.csv -o -"])
def test_a_cell_cannot_steer_the_terminal(save, log, command):
    log[0][2], log[5][2] = "proto\x1b[2Jcol", "é\x1b]0;title\x07\x9b31m"
    save(log)
    ours, theirs = os.openpty()
    shown = b""
    with started(command, stdout=theirs), open(ours, "rb", 0) as terminal, suppress(OSError):
        os.close(theirs)
        while block := terminal.read(2**16):
            shown += block
    assert r"é\x1b]0;title\x07\x9b31m" in shown.decode()
    assert not set("\x1b\x07\x9b") & set(shown.decode())


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    "command",
    [
        "score log.csv",
        "stream log.csv",
        "compare --help",
        "compare log.csv --label protocol --normal-label tcp --method hbos --by dataset",
    ],
)
def test_a_narrow_encoding_is_no_crash(save, log, command, encoding):
    log[0][3] = "負荷"
    save(log)
    with started(command, encoding) as process:
        _, remarks = process.communicate()
        assert process.returncode == 0, remarks


def test_compare_takes_several_data_sets(run, monkeypatch):
    from sciforest import datasets

    X, y = datasets.load("wdbc")
    names = datasets.feature_names("wdbc")
    monkeypatch.setattr(datasets, "load", lambda _: (X, y))
    monkeypatch.setattr(datasets, "feature_names", lambda _: names)
    command = "compare --dataset one --dataset two --dataset one --method hbos --by dataset"
    result = run(*command.split())
    assert "on 2 subsets" in result.stderr
    assert {"one", "two"} <= {line.partition(" ")[0] for line in result.stdout.splitlines()}


def test_a_detector_that_always_failed_shows_dashes(run):
    command = "compare --dataset wdbc --method hbos,knn --grid n_neighbors=-1"
    lines = run(*command.split()).stdout.splitlines()
    assert ["0", *"-" * 9] in [line.split()[1:] for line in lines]


@pytest.mark.parametrize("command", ["score", "stream"])
def test_json_keeps_long_ids_as_text_and_numbers_as_spelled(run, save, command):
    rows = [[10**18 + i, i % 7, (i % 9) * 1e-05, f"{i % 5}.50"] for i in range(40)]
    run(command, save([["big", "n", "small", "price"], *rows]), "-o", "out.jsonl")
    second = Path("out.jsonl").read_text().splitlines()[1]
    assert second.startswith('{"big":"1000000000000000001","n":1,"small":1e-05,"price":"1.50",')
