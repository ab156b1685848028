"""Rank a file's rows."""

from pathlib import Path

from sciforest import backends
from sciforest.files.labels import read_labels
from sciforest.files.sources import files_in
from sciforest.files.writing import Destination
from sciforest.jobs.accuracy import Accuracy, accuracy_of, hits_of
from sciforest.jobs.inputs import open_input
from sciforest.jobs.models import at_share, learn, load_model
from sciforest.jobs.options import DEFAULT_DETECTOR, DetectorOptions, Input, OptionError
from sciforest.jobs.outputs import claim_outputs
from sciforest.jobs.report import write_report
from sciforest.jobs.scoring import Progress, Scoring
from sciforest.jobs.series import SeriesRows
from sciforest.jobs.wording import Say, silent
from sciforest.report.findings import Summary

_SHOWN, _REPORTED_ROWS = 10, 25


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
    # In `sciforest score --report a.csv b.csv`, the first name is surely another table.
    if report and Path(report).suffix.lower() not in (".html", ".htm"):
        raise OptionError(f"--report writes a web page: end its name with .html, not {report}")

    with (
        claim_outputs([*files_in(source.paths), model], report=report, output=output),
        open_input(source, detecting.jobs, say) as (table, choosing),
    ):
        label = table.column(choosing.label) if choosing.label else None
        truth = read_labels(table, label, choosing.normal_label) if label else None
        if model:
            fitted, choice = load_model(model, table, label, say)
            fitted, training = at_share(fitted, detecting.contamination, model), None
            series = SeriesRows.continued(table, choice, fitted, choosing, say)
        else:
            fitted, choice, training = learn(table, choosing, detecting, say, every_row=True)
            series = SeriesRows.new(table, choice)
        backend = backends.named("cython", detecting.jobs)
        scoring = Scoring(table, choice, label, fitted, backend, series)
        scoring.run(training, detecting.contamination, progress, say)

        accuracy = hits = None
        if truth is not None:
            scores, groups = scoring.scores, scoring.groups
            accuracy = accuracy_of(truth, scores)
            hits = hits_of(
                truth, scores, groups, *([min(top, table.n_rows)] if top else [_SHOWN, 100])
            )
        if top is not None or output:
            summary = scoring.summary(top or 0, 0, hits)
        else:
            summary = scoring.summary(_SHOWN, _SHOWN, hits)
        if destination:
            scoring.write(destination)
        if report:
            write_report(scoring, top or _REPORTED_ROWS, report)
    return summary, accuracy
