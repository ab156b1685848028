"""Open a saved model."""

import os
from contextlib import suppress
from importlib import import_module
from typing import Any

import sciforest
from sciforest.core import model_file, parameters


def load(
    path: str | os.PathLike[str], *, backend: str = "cython", n_jobs: int | None = None
) -> Any:
    """Open a file written by a detector's `save`. It scores exactly as the saved model did.

    No code in the file is run, and everything in it is validated first. A damaged file raises
    `sciforest.core.model_file.ModelFileError`, a `ValueError`.
    """
    parameters.choice("backend", backend, "cython", "python")
    for name in sciforest.__all__:  # importing a class is what allows it in model files
        getattr(sciforest, name)
    run_time = {"backend": backend, "n_jobs": n_jobs}
    with suppress(model_file.ModelFileError):
        return model_file.read(path, run_time)
    import_module("sciforest.detectors")  # slow to import, so only once the forests do not fit
    return model_file.read(path, run_time)
