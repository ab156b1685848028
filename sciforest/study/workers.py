"""The three places where runs happen: this process, a child process and a Dask cluster."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from joblib.externals.loky.backend import get_context

# Unlike pickle's own, this carries lambdas and the classes of a script or a notebook.
from joblib.externals.loky.backend.reduction import dumps

from sciforest.study.plan import Batch
from sciforest.study.store import Row
from sciforest.study.workspace import Outcome, Workspace

_ATTEMPTS = 3
_WAIT_SECONDS = 60


class WorkerLost(Exception):
    """The process died, and its workspace with it."""


class Worker:
    """Carries out runs in this process. Its subclasses send them elsewhere."""

    _is_closed = False

    def outcomes(self, batch: Batch) -> Iterator[tuple[Row, Outcome]]:
        """Each run's facts and outcome as it ends. The rows are loaded once, and after a loss."""
        is_loaded = False
        for run in batch.runs:
            for _ in range(_ATTEMPTS):
                try:
                    if not is_loaded:
                        self._load(batch.workspace())
                        is_loaded = True
                    outcome = self._run(run.detector)
                    break
                except WorkerLost as loss:
                    self._check_open()
                    is_loaded = False
                    outcome = {"error": f"its worker died {_ATTEMPTS} times ({loss})"}
            yield run.facts, outcome

    def close(self) -> None:
        """Stop for good, even while another thread waits for a run."""
        self._is_closed = True

    def _check_open(self) -> None:
        if self._is_closed:
            raise CancelledError("the study was stopped")

    def _load(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _run(self, detector: Any) -> Outcome:
        return self._workspace.run(detector)


class ProcessWorker(Worker):
    """A process of its own for each worker, so that a crash is pinned on the one run it hit."""

    def __init__(self) -> None:
        self._process: Any = None
        self._lock = threading.Lock()

    def _load(self, workspace: Workspace) -> None:
        with self._lock:
            self._check_open()
            if self._process is None:
                # Unlike multiprocessing's own, these processes do not run the user's script again.
                context = get_context("loky")
                self._pipe, pipe = context.Pipe()
                self._lifeline, lifeline = context.Pipe()
                self._process = context.Process(target=_serve, args=(pipe, lifeline))
                with pipe, lifeline:
                    self._process.start()
        self._ask(workspace)

    def _run(self, detector: Any) -> Outcome:
        return self._ask(bytes(dumps(detector)))

    def _ask(self, request: Workspace | bytes) -> Outcome:
        try:
            self._pipe.send(request)
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            raise WorkerLost(f"exit status {self._end()}") from error

    def close(self) -> None:
        super().close()
        self._end()

    def _end(self) -> int | None:
        with self._lock:
            process, self._process = self._process, None
            if process is None:
                return None
            if process.is_alive():
                os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            process.join()
            return process.exitcode


def _serve(pipe: Any, lifeline: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            request = pipe.recv()
            if isinstance(request, Workspace):
                workspace = request
                pipe.send({})
            else:
                pipe.send(_run_pickled(workspace, request))


def _exit_with_parent(lifeline: Any) -> None:
    """Nothing is ever sent, so the wait ends when the system closes a dead parent's end."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)


def _run_pickled(workspace: Workspace, detector: bytes) -> Outcome:
    try:
        return workspace.run(pickle.loads(detector))
    except Exception as error:
        return {"error": f"the worker cannot load this detector: {error}"}


class DaskWorker(Worker):
    """One of a cluster's threads. Its runs go to wherever its workspace is held."""

    def __init__(self, client: Any, place: int) -> None:
        self._client, self._place = client, place
        self._futures: list[Any] = []

    def _load(self, workspace: Workspace) -> None:
        self._check_open()
        threads = _threads_of(self._client)
        home = threads[self._place % len(threads)]
        with _losses():
            self._futures = self._client.scatter(
                [workspace], [home], hash=False, timeout=_WAIT_SECONDS
            )

    def _run(self, detector: Any) -> Outcome:
        with _losses():
            arguments = self._futures[0], bytes(dumps(detector))
            self._futures[1:] = [self._client.submit(_run_pickled, *arguments, pure=False)]
            return self._futures[1].result()

    def close(self) -> None:
        super().close()
        if self._client.status == "running":
            self._client.cancel(self._futures)


@contextmanager
def _losses() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except (CancelledError, KilledWorker, OSError) as error:
        raise WorkerLost(type(error).__name__) from error


def _threads_of(client: Any) -> list[str]:
    """A worker's address for each thread of the cluster, waiting for a first worker if need be."""
    deadline = time.monotonic() + _WAIT_SECONDS
    while client.status == "running" and time.monotonic() < deadline:
        if threads := [at for at, count in sorted(client.nthreads().items()) for _ in range(count)]:
            return threads
        time.sleep(0.1)
    raise ConnectionError("the Dask cluster has no workers left; finished runs are in the store")


def feed_workers(feed: Callable[[Worker], None], n_local: int, scheduler: Any) -> None:
    """Call `feed` with each worker, side by side: the Dask scheduler's if any, else local ones."""
    with ExitStack() as stack:
        workers: list[Worker]
        if scheduler is None:
            workers = [ProcessWorker() for _ in range(n_local)] if n_local > 1 else [Worker()]
        else:
            client = scheduler
            if isinstance(scheduler, str):
                client = stack.enter_context(_connect(scheduler))
            workers = [DaskWorker(client, place) for place in range(len(_threads_of(client)))]
        # The workers close first, which frees the threads that wait for them.
        threads = stack.enter_context(ThreadPoolExecutor(len(workers)))
        for worker in workers:
            stack.callback(worker.close)
        if len(workers) == 1:
            return feed(workers[0])
        for feeding in as_completed([threads.submit(feed, worker) for worker in workers]):
            feeding.result()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("a scheduler needs Dask: pip install 'sciforest[dask]'") from error
    try:
        return Client(address, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from error
