"""Deals batches out until every task has its shots or its errors."""

import math
import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass

import sinter

from ..._experiment import next_batch
from .ledger import Ledger
from .pools import TICK_SECONDS, Batch, Cluster, OwnProcess
from .tasks import Task

FIRST_BATCH = 1024


@dataclass
class Limits:
    shots: float
    errors: float
    batch_seconds: float

    def shots_to_go(self, total: sinter.TaskStats) -> float:
        """By the error rate so far."""
        if total.errors >= self.errors:
            return 0
        expected = total.shots * self.errors / total.errors if total.errors else math.inf
        return max(0, min(self.shots - total.shots, max(expected - total.shots, FIRST_BATCH)))

    def share_done(self, total: sinter.TaskStats, unrecorded: int) -> float:
        return min(1, max((total.shots + unrecorded) / self.shots, total.errors / self.errors))


@dataclass
class Progress:
    task: Task
    batch: int = FIRST_BATCH
    in_flight: int = 0


class Sweep:
    def __init__(self, tasks: list[Task], limits: Limits, ledger: Ledger) -> None:
        self.limits = limits
        self._ledger = ledger
        self._tasks = [Progress(task) for task in tasks]
        self._running: dict[Batch, tuple[Progress, int]] = {}
        self.latest = tasks[0]

    def total(self, task: Task) -> sinter.TaskStats:
        return self._ledger.totals.get(task.identity.strong_id, task.identity)

    def run(self, pool: OwnProcess | Cluster, tick: Callable[[], None]) -> None:
        while self._running or any(map(self._shots_to_deal, self._tasks)):
            self._deal(pool)
            if not self._running:
                time.sleep(TICK_SECONDS)
            done, _ = futures.wait(self._running, TICK_SECONDS, futures.FIRST_COMPLETED)
            for batch in done:
                self._record(batch)
            tick()

    def _shots_to_deal(self, each: Progress) -> int:
        left = self.limits.shots_to_go(self.total(each.task)) - each.in_flight
        return math.ceil(max(0, min(left, each.batch)))

    def _deal(self, pool: OwnProcess | Cluster) -> None:
        """Tasks go in order, so that a worker seldom plans another decoder."""
        num_workers = pool.num_workers()
        for each in self._tasks:
            while len(self._running) < num_workers and (count := self._shots_to_deal(each)):
                self.latest = each.task
                each.in_flight += count
                self._running[pool.submit(each.task.recipe, count)] = each, count

    def _record(self, batch: Batch) -> None:
        each, count = self._running.pop(batch)
        each.in_flight -= count
        try:
            stats = batch.result()
        except ValueError as error:
            raise ValueError(f"'{each.task.source}': {error}") from None
        except futures.CancelledError:
            raise RuntimeError("the Dask scheduler is gone, or has cancelled a batch") from None
        except Exception as error:
            raise RuntimeError(f"a batch of '{each.task.source}' failed: {error!r}") from None
        self._ledger.add(
            each.task.identity.with_edits(
                shots=stats.shots,
                errors=stats.errors,
                seconds=stats.seconds,
                custom_counts=stats.custom_counts,
            )
        )
        if count >= each.batch:
            each.batch = next_batch(count, stats.seconds, self.limits.batch_seconds)
