"""Spread pieces of work over threads. Kernels release the GIL, so threads are enough."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from joblib import effective_n_jobs

Result = TypeVar("Result")
FEWEST_SHARED_ROWS = 1024  # for fewer, a thread costs more time than it saves


def pieces(length: int, size: int) -> list[slice]:
    """Cut range(length) into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def run(
    work: Callable[[slice], Result], parts: Sequence[slice], n_jobs: int | None
) -> list[Result]:
    """`work` on each part, in order. Ctrl-C gets through between parts.

    The pool lives for one call only, so a forked child never inherits a dead one.
    """
    n_threads = min(effective_n_jobs(n_jobs), len(parts)) if len(parts) > 1 else 1
    if n_threads == 1:
        return [work(part) for part in parts]
    pool = ThreadPoolExecutor(n_threads)
    try:
        return list(pool.map(work, parts))
    finally:
        pool.shutdown(cancel_futures=True)


def fair_share(n_rows: int, n_jobs: int | None) -> int:
    """Rows per part, so that every thread gets some."""
    return max(FEWEST_SHARED_ROWS, -(-n_rows // effective_n_jobs(n_jobs)))
