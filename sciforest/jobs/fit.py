"""Learn from one file, to score others later."""

from pathlib import Path

from sciforest.core import model_file
from sciforest.core.model import Model
from sciforest.files.sources import files_in
from sciforest.jobs.inputs import open_input
from sciforest.jobs.models import learn
from sciforest.jobs.options import DEFAULT_DETECTOR, DetectorOptions, Input
from sciforest.jobs.outputs import claim_outputs
from sciforest.jobs.series import SeriesRows
from sciforest.jobs.wording import Say, silent


def fit(
    source: Input, model: str, detecting: DetectorOptions = DEFAULT_DETECTOR, say: Say = silent
) -> Model:
    """Fit a model, save it at the path `model` and return it."""
    with claim_outputs(files_in(source.paths), model=model):
        # In `sciforest fit --model a.csv b.csv`, the first name is surely another table.
        if Path(model).is_file() and Path(model).stat().st_size and not model_file.is_model(model):
            raise ValueError(f"will not write over {model}: it is not a model. Choose another name")
        with open_input(source, detecting.jobs, say) as (table, choosing):
            fitted, choice, _ = learn(table, choosing, detecting, say, every_row=False)
            if series := SeriesRows.new(table, choice):
                fitted = series.kept_by(fitted)
        model_file.write(fitted, model)
    if fitted.holds_rows:
        say(f"{model} holds training rows: share it only as you would share the data")
    return fitted
