"""Spread pieces of work over threads. Kernels release the GIL, so threads are enough."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

Part = TypeVar("Part")
Result = TypeVar("Result")
FEWEST_SHARED_ROWS = 1024  # for fewer, a thread costs more time than it saves


def pieces(length: int, size: int) -> list[slice]:
    """Cut range(length) into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def run(work: Callable[[Part], Result], parts: Sequence[Part], n_jobs: int | None) -> list[Result]:
    """`work` on each part, in order. Ctrl-C gets through between parts."""
    return list(each(work, parts, n_jobs, len(parts)))


def each(
    work: Callable[[Part], Result], parts: Sequence[Part], n_jobs: int | None, ahead: int = 4
) -> Iterator[Result]:
    """As `run`, for results too large to hold at once: it works only so many parts `ahead`.

    The pool lives for one call only, so a forked child never inherits a dead one.
    """
    if len(parts) <= 1 or (n_threads := min(_count(n_jobs), len(parts), ahead)) == 1:
        yield from map(work, parts)
        return
    pool, waiting = ThreadPoolExecutor(n_threads), deque[Future[Result]]()
    try:
        for part in parts:
            if len(waiting) == ahead:
                yield waiting.popleft().result()
            waiting.append(pool.submit(work, part))
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def fair_share(n_rows: int, n_jobs: int | None) -> int:
    """Rows per part, so that every thread gets some."""
    n_threads = _count(n_jobs) if n_rows > FEWEST_SHARED_ROWS else 1  # counting is not free
    return max(FEWEST_SHARED_ROWS, -(-n_rows // n_threads))


def _count(n_jobs: int | None) -> int:
    """As joblib counts, which is slow to import and can set no default until it is."""
    if (n_jobs or 0) > 0 or (n_jobs is None and "joblib" not in sys.modules):
        return n_jobs or 1
    from joblib import effective_n_jobs

    return effective_n_jobs(n_jobs)


def single_threaded_blas() -> Any:
    """A context that holds BLAS and OpenMP to one thread, so that `n_jobs` alone decides."""
    return _libraries().limit(limits=1)


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
