"""Score rows as they arrive: from lines to written results, with checkpoints between."""

import json
import os
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from sciforest.core.incidents import Incident
from sciforest.files.layout import Layout, lines_to_judge
from sciforest.files.lines import LineSource
from sciforest.files.live_columns import LiveColumns
from sciforest.files.live_rows import LiveRows
from sciforest.files.opening import early_opening, find_opening
from sciforest.files.options import ColumnOptions, ReadOptions
from sciforest.files.writing import Destination
from sciforest.jobs.accuracy import Accuracy, LiveAccuracy
from sciforest.jobs.checkpoint import Bookmark, Extent, load_checkpoint, mismatch, save_checkpoint
from sciforest.jobs.inputs import describe_choice
from sciforest.jobs.live_scoring import COLUMNS, ORDINARY, ordinary_score, score_chunk
from sciforest.jobs.options import StreamOptions
from sciforest.jobs.outputs import claim_outputs
from sciforest.jobs.sink import Sink, check_standard_output
from sciforest.jobs.wording import Say, count, silent
from sciforest.streaming.algorithm import Stream

_FEW = 20  # malformed lines
_PATIENCE_SECONDS = 0.05  # for more of a pipe's first lines, before guessing its layout


@dataclass(frozen=True)
class StreamPlan:
    """A path of "-" is standard input or output."""

    file: str = "-"
    output: str = "-"
    checkpoint: str | None = None
    checkpoint_every: float = 5.0
    incidents: bool = False  # write them in place of the rows
    streaming: StreamOptions = field(default_factory=StreamOptions)
    choosing: ColumnOptions = field(default_factory=ColumnOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)


@dataclass
class Tally:
    """What one run did."""

    rows: int = 0
    scored: int = 0
    flagged: int = 0
    incidents: int = 0
    skipped: int = 0  # malformed lines
    warm_up_left: int = 0  # rows
    accuracy: Accuracy | str | None = None
    ended: bool = False  # the source did, so no row is left


def stream(plan: StreamPlan, say: Say = silent, is_stopped: Callable[[], bool] = bool) -> Tally:
    """Go on until the file ends or `is_stopped`. A checkpoint that exists is resumed."""
    form = _output_format(plan.output)
    if plan.incidents and form not in (None, "jsonl"):
        raise ValueError("--incidents writes JSON Lines, so end --output with .jsonl")
    if plan.output == "-":
        check_standard_output(plan.file)
    pipe = None if os.path.isfile(plan.output) or not os.path.exists(plan.output) else plan.output
    with (
        claim_outputs([plan.file], shared=pipe, checkpoint=plan.checkpoint, output=plan.output),
        closing(LineSource(plan.file, plan.reading.encoding)) as source,
    ):
        return _Run(source, plan, form, say).run(is_stopped)


def _output_format(output: str) -> str | None:
    """None follows the input."""
    if output == "-":
        return None
    with suppress(ValueError):
        destination = Destination.from_name(output)
        if destination.format != "parquet" and destination.compression == "none":
            return destination.format
    raise ValueError(f"cannot write {output} row by row: end the name with .csv, .tsv or .jsonl")


def _settings(plan: StreamPlan, form: str | None) -> dict[str, str]:
    """What a resumed run must share with the first one."""
    settings = {"output": f"--output to a .{form} file" if form else "no --output"}
    given = asdict(plan.streaming) | asdict(plan.choosing) | asdict(plan.reading)
    given |= {"incidents": plan.incidents}
    for name, value in given.items():
        option = f"--{name.replace('_', '-')}"
        text = ",".join(value) if isinstance(value, tuple) else value
        settings[name] = f"no {option}" if value in (None, ()) else f"{option} {text}"
        if name in ("incidents", "no_context"):
            settings[name] = option if value else f"no {option}"
    del settings["jobs"], settings["normal_label"]
    return settings


def _new_detector(streaming: StreamOptions) -> Stream:
    detector = Stream(
        window_size=streaming.window,
        warm_up=streaming.warm_up,
        changing_columns=True,
        trees=streaming.trees,
        contamination=streaming.contamination,
        random_state=streaming.seed,
        n_jobs=streaming.jobs,
    )
    return detector.partial_fit({})  # started, so that it can be saved during warm-up


def _spelled(events: list[Incident]) -> bytes:
    """Rows count from 1, as in every message."""
    rows = ({k: v + 1 if k.endswith("_row") else v for k, v in vars(e).items()} for e in events)
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


class _Run:
    """A bookmark that has an opening comes from a checkpoint, and is resumed."""

    def __init__(self, source: LineSource, plan: StreamPlan, form: str | None, say: Say) -> None:
        self._source, self._plan, self._form, self._say = source, plan, form, say
        fresh = Bookmark(_settings(plan, form), source.name, source.is_file, added=COLUMNS)
        if plan.checkpoint and Path(plan.checkpoint).exists():
            self._detector, self._bookmark = load_checkpoint(
                plan.checkpoint, fresh, plan.streaming.jobs
            )
        else:
            self._detector, self._bookmark = _new_detector(plan.streaming), fresh
        self._lines: list[str] = []  # read, but not yet used
        self._n_answered = 0  # the first of those, which wait only to be learned
        self._first_lines: list[str] = []
        self._guess: Layout | None = None  # from too few lines to be sure
        self._saved_at, self._is_saved = time.monotonic(), True
        self._tally = Tally()
        label, normal = plan.choosing.label, plan.choosing.normal_label
        self._accuracy = LiveAccuracy(source.name, label, normal) if label else None

    def run(self, is_stopped: Callable[[], bool]) -> Tally:
        if found := self._await_opening(is_stopped):
            self._begin(found)
            with closing(self._sink):
                if not self._source.is_file:
                    self._save()  # or a restart would write over results that cannot be made again
                while True:
                    self._check_guess()
                    waited = time.monotonic() - self._saved_at
                    is_due = self._plan.checkpoint and waited >= self._plan.checkpoint_every
                    if self._source.ended or is_stopped():
                        self._use_lines(final=False)
                        break
                    if is_due:
                        self._use_lines(final=False)
                        self._save()
                    else:
                        self._answer()
                    self._read()
                self._end()
        if held := len(self._bookmark.held_rows):
            self._tally.warm_up_left = self._detector.rows_until_refresh_ - held
        accuracy = self._accuracy.finish() if self._accuracy else None
        return replace(self._tally, accuracy=accuracy, ended=self._source.ended)

    def _read(self) -> None:
        if lines := self._source.read():
            self._lines += lines
            room = lines_to_judge(self._plan.reading) - len(self._first_lines)
            self._first_lines += lines[:room]

    def _sure_opening(self) -> Layout | None:
        source, reading = self._source, self._plan.reading
        if source.ended or len(self._first_lines) == lines_to_judge(reading):
            return find_opening([*self._first_lines, source.tail], reading, source.name)
        return None

    def _await_opening(self, is_stopped: Callable[[], bool]) -> Layout | None:
        source, n_tried, started = self._source, 0, 0.0
        while not is_stopped():
            self._read()
            is_empty = source.ended and not self._lines and not source.tail
            if is_empty and self._bookmark.opening and not source.is_file:
                return None
            if opening := self._sure_opening():
                return opening
            if source.is_file or len(self._lines) == n_tried:
                continue
            started = started or time.monotonic()
            if time.monotonic() - started >= _PATIENCE_SECONDS:
                n_tried = len(self._lines)
                self._guess = early_opening(self._lines, self._plan.reading, source.name)
                if self._guess:
                    return self._guess
        return None

    def _check_guess(self) -> None:
        if self._guess and (opening := self._sure_opening()):
            if opening != self._guess:
                raise ValueError(
                    f"the first lines of {self._source.name} suggested another layout than the "
                    "later ones show. Settle it with --skip, --separator, --header or --no-header"
                )
            self._guess = None

    def _begin(self, found: Layout) -> None:
        plan, bookmark, source = self._plan, self._bookmark, self._source
        is_resumed = bookmark.opening is not None
        self._opening = opening = bookmark.opening = bookmark.opening or found
        if is_resumed and source.is_file:
            self._pass_over_read_lines()
            if found != opening:
                raise self._mismatch(f"{source.name} has grown, and now shows another layout")
        else:
            self._check_same_columns(found)
            bookmark.read = Extent()
            self._advance(found.n_lines)
        form = self._form or ("csv" if opening.separator and not plan.incidents else "jsonl")
        if form != "jsonl" and not opening.separator:
            raise ValueError(
                f"{source.name} is JSON Lines, whose keys may change, so end --output with .jsonl"
            )
        self._rows = LiveRows(opening, plan.reading.quotes, form, bookmark.added)
        self._sink = sink = Sink(plan.output, self._rows.header, bookmark.written)
        if is_resumed:
            if not (sink.rewind() if source.is_file else sink.extend()):
                raise self._mismatch(f"{plan.output} does not hold its results so far")
            seen = count(self._detector.n_rows_seen_ + len(bookmark.held_rows), "row")
            self._say(f"Resuming from {plan.checkpoint} after {seen}")
        else:
            for note in found.notes:
                self._say(note)
            self._say(
                f"The first {self._detector.rows_until_refresh_:,} rows are warm-up: no score"
            )
        announce = partial(describe_choice, say=self._say)
        self._columns = LiveColumns(
            source.name, opening, plan.reading, plan.choosing, bookmark.evidence, announce
        )

    def _mismatch(self, problem: str) -> ValueError:
        return mismatch(str(self._plan.checkpoint), problem)

    def _check_same_columns(self, found: Layout) -> None:
        """A pipe may start again with its header, or carry on without one."""
        known = self._opening
        if not found.has_header and len(found.headings) == len(known.headings):
            found = replace(found, headings=known.headings)
        if (found.separator, found.headings) != (known.separator, known.headings):
            earlier, now = (
                repr(o.separator.join(o.headings)[:200]) if o.separator else "JSON Lines"
                for o in (known, found)
            )
            raise self._mismatch(f"its rows were {earlier}, and these are {now}")

    def _pass_over_read_lines(self) -> None:
        bookmark = self._bookmark
        expected, bookmark.read = bookmark.read, Extent()
        while True:
            self._advance(expected.size - bookmark.read.size)
            if bookmark.read.size == expected.size or self._source.ended:
                break
            self._read()
        if bookmark.read != expected:
            raise self._mismatch(
                f"it was made from {bookmark.source}, and now {self._source.name} does not "
                f"start with the same {count(expected.size, 'line')}"
            )

    def _advance(self, n_lines: int) -> None:
        self._bookmark.read.add_lines(self._lines[:n_lines])
        del self._lines[:n_lines]
        self._is_saved = False

    def _answer(self) -> None:
        """A lone ordinary line is only scored. Learning it with later ones costs far less."""
        score = None
        if len(self._lines) == self._n_answered + 1 and not self._plan.incidents:
            chunk, _, skipped, remarks = self._rows.parse(self._lines[-1:], 0, final=False)
            if chunk.lines and not (skipped or remarks):
                score = ordinary_score(self._detector, self._columns, chunk, self._n_answered)
        if score is None:
            return self._use_lines(final=False)
        results = ORDINARY | {"anomaly_score": [score]}
        self._sink.write(self._rows.spell(chunk, results, self._bookmark.evidence.decimal))
        self._n_answered += 1

    def _use_lines(self, final: bool) -> None:
        if not self._lines:
            return
        first = self._bookmark.read.size + 1
        chunk, n_used, skipped, remarks = self._rows.parse(self._lines, first, final)
        results = score_chunk(self._detector, self._columns, self._bookmark, chunk)
        if self._plan.incidents:
            self._sink.write(_spelled(results.events))
        else:
            decimal, done, self._n_answered = self._bookmark.evidence.decimal, self._n_answered, 0
            rest = chunk[done:] if done else chunk
            self._sink.write(self._rows.spell(rest, results.columns(done), decimal))
        for number, problem in sorted(skipped + remarks + results.remarks):
            self._say(f"{self._source.name}, line {number}: {problem}")
        self._advance(n_used)
        self._tally.rows += len(results.scores)
        self._tally.scored += sum(score == score for score in results.scores)
        self._tally.flagged += len(results.flagged)
        self._tally.incidents += sum(event.event == "open" for event in results.events)
        self._tally.skipped += len(skipped)
        if self._accuracy:
            self._accuracy.add(chunk, results.scores)

    def _end(self) -> None:
        source = self._source
        # A file's unfinished last row may yet grow, so the checkpoint stays in front of it.
        if source.is_file and (self._detector.n_rows_seen_ or self._bookmark.held_rows):
            self._save()
        if source.ended:
            self._lines += filter(None, [source.tail])
            self._use_lines(final=True)
        if not source.is_file:
            self._save()
        # With a checkpoint the input may go on, and only an output file can take a line back.
        is_final = not self._plan.checkpoint or (source.is_file and self._plan.output != "-")
        if source.ended and self._plan.incidents and is_final:
            self._sink.write(_spelled(self._detector.state_.incidents.close_all()))
        self._sink.write(b"")  # the header, if no row came
        if source.ended and (skipped := self._tally.skipped) > max(self._tally.rows, _FEW):
            raise ValueError(
                f"most lines of {source.name} were malformed ({skipped:,}). If the table was "
                "misread, give --skip, --separator or --encoding"
            )

    def _save(self) -> None:
        if self._plan.checkpoint and not self._is_saved:
            self._sink.sync()
            save_checkpoint(self._plan.checkpoint, self._detector, self._bookmark)
            self._saved_at, self._is_saved = time.monotonic(), True
