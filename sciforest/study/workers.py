"""The three places where runs happen: this process, a child process and a Dask cluster."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any, Protocol

from joblib.externals.loky.backend import get_context
from joblib.externals.loky.backend.reduction import dumps

from sciforest.study.workspace import Outcome, Workspace

_WAIT_SECONDS = 60


class WorkerLost(Exception):
    """The process died, and its workspace with it."""


class Worker(Protocol):
    def load(self, workspace: Workspace) -> None:
        """Take the workspace for the runs that follow."""

    def run(self, detector: Any) -> Outcome:
        """Wait for one run."""

    def close(self) -> None:
        """Stop for good, even while another thread waits for a run."""


class InlineWorker:
    def load(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def run(self, detector: Any) -> Outcome:
        return self._workspace.run(detector)

    def close(self) -> None:
        pass


class ProcessWorker:
    """A process of its own for each worker, so that a crash is pinned on the one run it hit."""

    def __init__(self) -> None:
        self._process: Any = None
        self._lock = threading.Lock()
        self._is_closed = False

    def load(self, workspace: Workspace) -> None:
        with self._lock:
            if self._is_closed:
                raise WorkerLost("the study was stopped")
            if self._process is None:
                # Unlike multiprocessing's own, these processes do not run the user's script again.
                context = get_context("loky")
                self._pipe, theirs = context.Pipe()
                self._process = context.Process(target=_serve, args=(theirs, os.getpid()))
                self._process.start()
                theirs.close()
        self._ask(workspace)

    def run(self, detector: Any) -> Outcome:
        return self._ask(_pickled(detector))

    def _ask(self, request: Workspace | bytes) -> Outcome:
        try:
            self._pipe.send(request)
            return self._pipe.recv()
        except (EOFError, OSError) as error:
            raise WorkerLost(f"exit status {self._end()}") from error

    def close(self) -> None:
        self._is_closed = True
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


def _serve(pipe: Any, parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C ends.
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, ConnectionError):
        while True:
            request = pipe.recv()
            if isinstance(request, Workspace):
                workspace = request
                pipe.send({})
            else:
                pipe.send(_run_pickled(workspace, request))


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _pickled(detector: Any) -> bytes:
    """Unlike pickle's own, this carries lambdas and the classes of a script or a notebook."""
    return bytes(dumps(detector))


def _run_pickled(workspace: Workspace, detector: bytes) -> Outcome:
    try:
        return workspace.run(pickle.loads(detector))
    except Exception as error:
        return {"error": f"the worker cannot load this detector: {error}"}


class DaskWorker:
    """One of a cluster's threads. Its runs go to wherever its workspace is held."""

    def __init__(self, client: Any, place: int) -> None:
        self._client, self._place = client, place
        self._futures: list[Any] = []
        self._is_closed = False

    def load(self, workspace: Workspace) -> None:
        if self._is_closed:
            raise WorkerLost("the study was stopped")
        threads = _threads_of(self._client)
        home = threads[self._place % len(threads)]
        with _losses():
            self._futures = self._client.scatter(
                [workspace], [home], hash=False, timeout=_WAIT_SECONDS
            )

    def run(self, detector: Any) -> Outcome:
        with _losses():
            arguments = self._futures[0], _pickled(detector)
            self._futures[1:] = [self._client.submit(_run_pickled, *arguments, pure=False)]
            return self._futures[1].result()

    def close(self) -> None:
        self._is_closed = True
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


@contextmanager
def open_workers(n_local: int, scheduler: Any) -> Iterator[list[Worker]]:
    """Workers on the Dask scheduler, an address or a client, if there is one; else local ones."""
    with ExitStack() as stack:
        workers: list[Worker]
        if scheduler is None:
            workers = [ProcessWorker() for _ in range(n_local)] if n_local > 1 else [InlineWorker()]
        else:
            client = (
                stack.enter_context(_connect(scheduler)) if type(scheduler) is str else scheduler
            )
            workers = [DaskWorker(client, place) for place in range(len(_threads_of(client)))]
        yield [stack.enter_context(closing(worker)) for worker in workers]


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError("a scheduler needs Dask: pip install 'sciforest[dask]'") from error
    try:
        return Client(address, set_as_default=False)
    except OSError as error:
        raise ConnectionError(f"no Dask scheduler answers at {address}") from error
