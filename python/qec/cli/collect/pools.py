"""Where batches run: in this process, or on the workers of a Dask cluster."""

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
from .tasks import Recipe

Tick = Callable[[int], None]
Batch = futures.Future[sinter.AnonTaskStats]

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
TICK_SECONDS = 0.1

# A process has one GPU, and a decoder block serves one flowgraph at a time.
_turn = threading.Lock()


@lru_cache(maxsize=2)
def _experiment(recipe: Recipe) -> Experiment:
    return Experiment(recipe.model(), recipe.name, recipe.device, dict(recipe.parameters))


def run_batch(recipe: Recipe, num_shots: int, tick: Tick = lambda _: None) -> sinter.AnonTaskStats:
    with _turn:
        return _experiment(recipe).run(num_shots, tick)


class OwnProcess:
    def __init__(self, tick: Tick) -> None:
        self._tick = tick

    def num_workers(self) -> int:
        return 1

    def submit(self, recipe: Recipe, num_shots: int) -> Batch:
        batch: Batch = futures.Future()
        try:
            batch.set_result(run_batch(recipe, num_shots, self._tick))
        except ValueError as error:
            batch.set_exception(error)
        return batch

    def close(self) -> None:
        pass


class Cluster:
    """Dask runs a lost worker's batch again elsewhere, and each result arrives once."""

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise ValueError("--scheduler needs Dask: pip install 'dask[distributed]'") from None
        # Its errors reach us as exceptions.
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
        self._count = 0
        self._asked_at = -1.0
        self._empty_since: float | None = None

    def num_workers(self) -> int:
        if (now := time.monotonic()) < self._asked_at + 1:
            return self._count
        try:
            if self._client.status != "running":
                raise OSError
            workers = self._client.sync(
                self._client.scheduler.ncores, callback_timeout=WORKER_SECONDS
            )
            self._count, self._asked_at = len(workers), now
        except (OSError, asyncio.TimeoutError):
            raise RuntimeError(f"the Dask scheduler at '{self._address}' is gone") from None
        if self._count > 0:
            self._empty_since = None
        elif self._empty_since is None:
            print(f"gr-qec: waiting for a worker at '{self._address}'", file=sys.stderr)
            self._empty_since = now
        elif now > self._empty_since + WORKER_SECONDS:
            raise RuntimeError(f"'{self._address}' has had no worker for {WORKER_SECONDS} seconds")
        return self._count

    def submit(self, recipe: Recipe, num_shots: int) -> Batch:
        batch: Batch = self._executor.submit(run_batch, recipe, num_shots)
        return batch

    def close(self) -> None:
        self._client.close(timeout=CONNECT_SECONDS)
