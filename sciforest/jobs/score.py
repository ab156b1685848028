"""Rank a file's rows."""

from pathlib import Path

from sciforest import backends
from sciforest.files.labels import Labels
from sciforest.files.writing import Destination
from sciforest.jobs.accuracy import Accuracy, accuracy_of
from sciforest.jobs.inputs import open_input
from sciforest.jobs.models import learn, load_model
from sciforest.jobs.options import (
    DEFAULT_DETECTOR,
    DetectorOptions,
    Input,
    OptionError,
    check_writable,
    is_same_path,
)
from sciforest.jobs.scoring import Progress, Scoring
from sciforest.jobs.wording import Say, silent
from sciforest.report.findings import Summary

_TOP_ROWS, _REPORTED_ROWS = 10, 25
_PLAIN_COLUMNS = 4  # shown in place of reasons


def score(
    source: Input,
    *,
    model: str | None = None,
    output: str | None = None,
    report: str | None = None,
    top: int | None = None,
    detecting: DetectorOptions = DEFAULT_DETECTOR,
    say: Say = silent,
    progress: Progress = iter,
) -> tuple[Summary, Accuracy | str | None]:
    """Score with a saved `model`, or one fitted to the rows. Only labels give an accuracy."""
    destination = Destination.from_name(output) if output else None
    check_writable(output if output != "-" else None, source.file, model)
    check_writable(report, source.file, model)
    if is_same_path(report, output):
        raise OptionError("--report and --output name the same file")
    # In `sciforest score --report a.csv b.csv`, the first name is surely another table.
    if report and Path(report).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"--report writes a web page: end its name with .html, not {report}")

    with open_input(source, detecting.jobs, say) as (table, choosing):
        label = table.column(choosing.label) if choosing.label else None
        labels = Labels(table, label, choosing.normal_label) if label else None
        if model:
            fitted, choice = load_model(model, table, label, say)
            training = None
        else:
            fitted, choice, training = learn(table, choosing, detecting, say, every_row=True)
        scoring = Scoring(table, choice, label, fitted, backends.named("cython", detecting.jobs))
        scoring.run(training, bool(output), progress)

        accuracy = None
        if labels:
            (scores,) = scoring.fetch("SELECT score FROM results")
            accuracy = accuracy_of(labels.read(range(table.n_rows)), scores)
        n_top = top if top is not None else 0 if output else _TOP_ROWS
        if fitted.explains:
            summary = scoring.summary(n_top, scoring.reasons)
        else:
            plain = [feature.column for feature in choice.features[:_PLAIN_COLUMNS]]
            summary = scoring.summary(n_top, None, plain)
        if destination:
            scoring.write(destination)
        if report:
            from sciforest.jobs.report import write_report  # needs SciPy, which is slow to import

            write_report(scoring, top or _REPORTED_ROWS, report)
    return summary, accuracy
