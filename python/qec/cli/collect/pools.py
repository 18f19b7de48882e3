"""Runs batches of shots, either in this process or on the workers of a Dask cluster.

Both pools have the same methods: `num_workers`, `submit`, which returns a future, and `close`.
"""

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Callable
from concurrent import futures
from functools import lru_cache
from typing import Any

import sinter

from ..._experiment import Experiment
from .tasks import TaskSpec

# A callback that is told how many shots of the running batch are done.
Tick = Callable[[int], None]
Batch = futures.Future[sinter.AnonTaskStats]

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
TICK_SECONDS = 0.1

# A process runs one batch at a time: it has one GPU, and a decoder block can be in only one
# flowgraph.
_batch_lock = threading.Lock()


@lru_cache(maxsize=2)
def _experiment(spec: TaskSpec) -> Experiment:
    """Returns a task's flowgraph. It is cached, because planning a decoder is slow."""
    return Experiment(spec.model(), spec.name, spec.device, dict(spec.parameters))


def run_batch(spec: TaskSpec, num_shots: int, tick: Tick = lambda _: None) -> sinter.AnonTaskStats:
    """Samples and decodes one batch in this process, and returns its counts."""
    with _batch_lock:
        return _experiment(spec).run(num_shots, tick)


class LocalPool:
    """Runs each batch in this process, before `submit` returns."""

    def __init__(self, tick: Tick) -> None:
        self._tick = tick

    def num_workers(self) -> int:
        return 1

    def submit(self, spec: TaskSpec, num_shots: int) -> Batch:
        batch: Batch = futures.Future()
        try:
            batch.set_result(run_batch(spec, num_shots, self._tick))
        except ValueError as error:
            batch.set_exception(error)
        return batch

    def close(self) -> None:
        pass


class DaskPool:
    """Runs batches on a Dask cluster.

    Dask repeats a lost worker's batch on another, and each result arrives once.
    """

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
        # Dask's errors reach us as exceptions, so its log would only repeat them.
        for name in ("distributed", "distributed.client"):
            logging.getLogger(name).setLevel(logging.CRITICAL)
        self._address = address
        try:
            self._client: Any = distributed.Client(address, timeout=CONNECT_SECONDS)
        except ValueError as error:
            raise ValueError(f"--scheduler: '{address}' is no address: {error}") from None
        except OSError:
            raise RuntimeError(f"no Dask scheduler answers at '{address}'") from None
        self._executor = self._client.get_executor(pure=False)
        self._num_workers = 0
        self._counted_at = -1.0
        self._empty_since: float | None = None

    def num_workers(self) -> int:
        """Returns the number of workers, which it asks the scheduler for at most once a second.

        Raises a RuntimeError if the scheduler is gone, or has had no worker for WORKER_SECONDS.
        """
        if (now := time.monotonic()) < self._counted_at + 1:
            return self._num_workers
        try:
            if self._client.status != "running":
                raise OSError
            workers = self._client.sync(
                self._client.scheduler.ncores, callback_timeout=WORKER_SECONDS
            )
            self._num_workers, self._counted_at = len(workers), now
        except (OSError, asyncio.TimeoutError):
            raise RuntimeError(f"the Dask scheduler at '{self._address}' is gone") from None
        if self._num_workers > 0:
            self._empty_since = None
        elif self._empty_since is None:
            print(f"gr-qec: waiting for a worker at '{self._address}'", file=sys.stderr)
            self._empty_since = now
        elif now > self._empty_since + WORKER_SECONDS:
            raise RuntimeError(f"'{self._address}' has had no worker for {WORKER_SECONDS} seconds")
        return self._num_workers

    def submit(self, spec: TaskSpec, num_shots: int) -> Batch:
        batch: Batch = self._executor.submit(run_batch, spec, num_shots)
        return batch

    def close(self) -> None:
        self._client.close(timeout=CONNECT_SECONDS)
