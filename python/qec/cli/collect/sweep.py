"""Schedules batches of shots until every task has reached its limit of shots or of errors."""

import math
import time
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass

import sinter

from ..._experiment import next_batch
from .pools import TICK_SECONDS, Batch, DaskPool, LocalPool
from .stats_file import StatsFile
from .tasks import Task

# The number of shots in a task's first batch, before its speed is known.
FIRST_BATCH = 1024


@dataclass
class Limits:
    """When a task is finished, and how long a batch should take.

    Attributes:
        shots: The value of --max_shots, or infinity.
        errors: The value of --max_errors, or infinity.
        batch_seconds: The time to aim for in a batch.
    """

    shots: float
    errors: float
    batch_seconds: float

    def shots_remaining(self, total: sinter.TaskStats) -> float:
        """Estimates how many more shots a task needs, from its error rate so far."""
        if total.errors >= self.errors:
            return 0
        expected = total.shots * self.errors / total.errors if total.errors else math.inf
        return max(0, min(self.shots - total.shots, max(expected - total.shots, FIRST_BATCH)))

    def fraction_done(self, total: sinter.TaskStats, unrecorded: int) -> float:
        """Returns a task's progress from 0 to 1, with `unrecorded` shots of a running batch."""
        return min(1, max((total.shots + unrecorded) / self.shots, total.errors / self.errors))


@dataclass
class TaskProgress:
    """The scheduling state of one task.

    Attributes:
        task: The task.
        batch: The number of shots that should take about `Limits.batch_seconds`.
        in_flight: The number of shots that have been submitted, but not yet recorded.
    """

    task: Task
    batch: int = FIRST_BATCH
    in_flight: int = 0


class Sweep:
    """Runs tasks in batches, and records each batch in a statistics file.

    Attributes:
        limits: When a task is finished.
        latest: The task whose batch was submitted last.
    """

    def __init__(self, tasks: list[Task], limits: Limits, stats_file: StatsFile) -> None:
        self.limits = limits
        self._stats_file = stats_file
        self._tasks = [TaskProgress(task) for task in tasks]
        self._running: dict[Batch, tuple[TaskProgress, int]] = {}
        self.latest = tasks[0]

    def total(self, task: Task) -> sinter.TaskStats:
        """Returns a task's recorded counts, with those of earlier runs."""
        return self._stats_file.totals.get(task.identity.strong_id, task.identity)

    def run(self, pool: LocalPool | DaskPool, tick: Callable[[], None]) -> None:
        """Runs all tasks to their limits, and calls `tick` between waits."""
        while self._running or any(map(self._next_batch_size, self._tasks)):
            self._submit_batches(pool)
            if not self._running:
                time.sleep(TICK_SECONDS)
            done, _ = futures.wait(self._running, TICK_SECONDS, futures.FIRST_COMPLETED)
            for batch in done:
                self._record(batch)
            tick()

    def _next_batch_size(self, progress: TaskProgress) -> int:
        """Returns the size of a task's next batch, or 0 if it needs none for now."""
        unassigned = self.limits.shots_remaining(self.total(progress.task)) - progress.in_flight
        return math.ceil(max(0, min(unassigned, progress.batch)))

    def _submit_batches(self, pool: LocalPool | DaskPool) -> None:
        """Gives each idle worker a batch.

        Tasks are taken in order, so that a worker seldom has to plan another decoder.
        """
        num_workers = pool.num_workers()
        for progress in self._tasks:
            while len(self._running) < num_workers and (count := self._next_batch_size(progress)):
                self.latest = progress.task
                progress.in_flight += count
                self._running[pool.submit(progress.task.spec, count)] = progress, count

    def _record(self, batch: Batch) -> None:
        """Writes a finished batch's row and adapts the batch size, or raises the batch's error."""
        progress, count = self._running.pop(batch)
        progress.in_flight -= count
        try:
            stats = batch.result()
        except ValueError as error:
            raise ValueError(f"'{progress.task.source}': {error}") from None
        except futures.CancelledError:
            raise RuntimeError("the Dask scheduler is gone, or has cancelled a batch") from None
        except Exception as error:
            raise RuntimeError(f"a batch of '{progress.task.source}' failed: {error!r}") from None
        self._stats_file.add(
            progress.task.identity.with_edits(
                shots=stats.shots,
                errors=stats.errors,
                seconds=stats.seconds,
                custom_counts=stats.custom_counts,
            )
        )
        if count >= progress.batch:
            progress.batch = next_batch(count, stats.seconds, self.limits.batch_seconds)
