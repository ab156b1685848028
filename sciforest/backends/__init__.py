"""The two ways to do each piece of work: the readable reference, and its compiled twin."""

from functools import cache

from sciforest._kernels import load
from sciforest.backends.compiled import Compiled
from sciforest.backends.readable import Backend

__all__ = ["COMPILED", "Backend", "named"]


@cache
def named(name: str, n_jobs: int | None = None) -> Backend:
    if name not in ("cython", "python"):
        raise ValueError(f"backend must be one of 'cython', 'python', got {name!r}")
    return Compiled(n_jobs) if name == "cython" else Backend(n_jobs)


COMPILED = named("cython")


def for_input() -> Backend:
    """What checks the cells. The readable backend must also run where nothing is compiled."""
    try:
        load()
    except ImportError:
        return Backend()
    return COMPILED
