"""Runs batches of shots, either in this process or on the workers of a Dask cluster.

Both pools have the same members: `workers`, `submit`, which returns a future, `close` and
`max_failures`.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sinter

from ..._experiment import Experiment
from ..messages import say
from .tasks import TaskSpec

# A callback that is told how many shots of the running batch are done.
Tick = Callable[[int], None]
Batch = futures.Future[sinter.AnonTaskStats]

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
TICK_SECONDS = 0.1

# A process runs one batch at a time: it has one GPU, and a pipeline does one run at a time.
_batch_lock = threading.Lock()


@dataclass(frozen=True)
class ShotRange:
    """The shots of a batch: `count` of them, from number `first` of the seed's sequence."""

    seed: int
    first: int
    count: int


@lru_cache(maxsize=2)
def _experiment(spec: TaskSpec) -> Experiment:
    """Returns a task's pipeline. It is cached, because planning a decoder is slow."""
    return Experiment(
        spec.model(),
        spec.name,
        spec.device,
        dict(spec.parameters),
        postselection=spec.postselection,
        sampler=spec.sampler,
    )


def run_batch(
    spec: TaskSpec, shots: ShotRange, tick: Tick = lambda _: None
) -> sinter.AnonTaskStats:
    """Samples and decodes one batch in this process, and returns its counts."""
    with _batch_lock:
        try:
            return _experiment(spec).run(shots.count, tick, seed=shots.seed, first_shot=shots.first)
        except Exception:
            # The next attempt starts from a new decoder, in case this one is at fault.
            _experiment.cache_clear()
            raise


class LocalPool:
    """Runs each batch in this process, before `submit` returns."""

    # A worker that has failed this many of a task's batches in a row gets no more of them.
    max_failures = 1

    def __init__(self, tick: Tick) -> None:
        self._tick = tick

    def workers(self) -> list[str]:
        return ["this process"]

    def submit(self, worker: str, spec: TaskSpec, shots: ShotRange) -> Batch:
        batch: Batch = futures.Future()
        try:
            batch.set_result(run_batch(spec, shots, self._tick))
        except ValueError as error:
            batch.set_exception(error)
        return batch

    def close(self) -> None:
        pass


class DaskPool:
    """Runs batches on a Dask cluster.

    Dask repeats a lost worker's batch on another, and each result arrives once.
    """

    max_failures = 3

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
        self._workers: list[str] = []
        self._counted_at = -1.0
        self._empty_since: float | None = None

    def workers(self) -> list[str]:
        """Returns the workers' addresses, which it asks the scheduler for at most once a second.

        Raises a RuntimeError if the scheduler is gone, or has had no worker for WORKER_SECONDS.
        """
        if (now := time.monotonic()) < self._counted_at + 1:
            return self._workers
        try:
            if self._client.status != "running":
                raise OSError
            workers = self._client.sync(
                self._client.scheduler.ncores, callback_timeout=WORKER_SECONDS
            )
            self._workers, self._counted_at = list(workers), now
        except (OSError, asyncio.TimeoutError):
            raise RuntimeError(f"the Dask scheduler at '{self._address}' is gone") from None
        if self._workers:
            self._empty_since = None
        elif self._empty_since is None:
            say(f"waiting for a worker at '{self._address}'")
            self._empty_since = now
        elif now > self._empty_since + WORKER_SECONDS:
            raise RuntimeError(f"'{self._address}' has had no worker for {WORKER_SECONDS} seconds")
        return self._workers

    def submit(self, worker: str, spec: TaskSpec, shots: ShotRange) -> Batch:
        """Starts a batch on that worker, or on another if that one has gone."""
        executor = self._client.get_executor(pure=False, workers=[worker], allow_other_workers=True)
        batch: Batch = executor.submit(run_batch, spec, shots)
        return batch

    def close(self) -> None:
        self._client.close(timeout=CONNECT_SECONDS)
