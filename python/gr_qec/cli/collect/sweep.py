"""Schedules batches of shots until every task has reached its limit of shots or of errors."""

import math
import time
from collections import Counter
from collections.abc import Callable
from concurrent import futures
from dataclasses import dataclass, field

import sinter

from ..._experiment import derived_seed, next_batch
from ..messages import warn
from .pools import TICK_SECONDS, Batch, DaskPool, LocalPool, ShotRange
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
        seed: The seed of the sequence from which this run takes the task's shots.
        next_shot: The number, in that sequence, of the first shot that is in no batch yet.
        batch: The number of shots that should take about `Limits.batch_seconds`.
        in_flight: The number of shots that are in a batch, but not yet recorded.
        to_repeat: The batches that failed. Taking other shots in their place would bias the result.
        failures: For each worker, the number of the task's batches that have failed there in a row.
        failures_since_success: The number of its batches that have failed in a row on any worker.
        last_error: What to raise if no worker can run the task.
    """

    task: Task
    seed: int
    next_shot: int = 0
    batch: int = FIRST_BATCH
    in_flight: int = 0
    to_repeat: list[ShotRange] = field(default_factory=list)
    failures: Counter[str] = field(default_factory=Counter)
    failures_since_success: int = 0
    last_error: Exception | None = None


class Sweep:
    """Runs tasks in batches, and records each batch in a statistics file.

    Attributes:
        limits: When a task is finished.
        latest: The task whose batch was submitted last.
    """

    def __init__(self, tasks: list[Task], limits: Limits, stats_file: StatsFile, seed: int) -> None:
        self.limits = limits
        self._stats_file = stats_file
        for row in list(stats_file.totals.values()):
            for task in tasks:
                if task.has_row_with_threads(row):
                    stats_file.count_towards(row.strong_id, task.identity)
        # A run that recorded any shots leaves the next one another sequence. That one cannot simply
        # go on in the same sequence, because a cluster's batches are recorded out of order.
        self._tasks = [
            TaskProgress(task, derived_seed(seed, task.identity.strong_id, self.total(task).shots))
            for task in tasks
        ]
        self._running: dict[Batch, tuple[TaskProgress, ShotRange, str]] = {}
        self.latest = tasks[0]

    def total(self, task: Task) -> sinter.TaskStats:
        """Returns a task's recorded counts, with those of earlier runs."""
        return self._stats_file.totals.get(task.identity.strong_id, task.identity)

    def run(self, pool: LocalPool | DaskPool, tick: Callable[[], None]) -> None:
        """Runs all tasks to their limits, and calls `tick` between waits."""
        while self._running or any(map(self._needs_batch, self._tasks)):
            self._submit_batches(pool)
            if not self._running:
                time.sleep(TICK_SECONDS)
            done, _ = futures.wait(self._running, TICK_SECONDS, futures.FIRST_COMPLETED)
            for batch in done:
                self._finish(batch, pool)
            tick()

    def _next_batch_size(self, progress: TaskProgress) -> int:
        """Returns the size of a task's next batch, or 0 if it needs none for now."""
        unassigned = self.limits.shots_remaining(self.total(progress.task)) - progress.in_flight
        return math.ceil(max(0, min(unassigned, progress.batch)))

    def _needs_batch(self, progress: TaskProgress) -> bool:
        return bool(progress.to_repeat or self._next_batch_size(progress))

    def _take_batch(self, progress: TaskProgress) -> ShotRange:
        """Returns the shots of a task's next batch, which are those of a failed one if any."""
        if progress.to_repeat:
            return progress.to_repeat.pop()
        shots = ShotRange(progress.seed, progress.next_shot, self._next_batch_size(progress))
        progress.next_shot += shots.count
        progress.in_flight += shots.count
        return shots

    def _submit_batches(self, pool: LocalPool | DaskPool) -> None:
        """Gives each idle worker a batch, or raises the error of a task that no worker can run.

        Tasks are taken in order, so that a worker seldom has to plan another decoder.
        """
        workers = pool.workers()
        busy = {worker for _, _, worker in self._running.values()}
        for progress in filter(self._needs_batch, self._tasks):
            usable = [worker for worker in workers if progress.failures[worker] < pool.max_failures]
            # A worker that a task brings down comes back under a new address, with no failures.
            is_hopeless = progress.failures_since_success > pool.max_failures * len(workers)
            if progress.last_error and workers and (is_hopeless or not usable):
                if any(other is progress for other, _, _ in self._running.values()):
                    continue
                raise progress.last_error
            for worker in sorted(usable, key=progress.failures.__getitem__):
                if worker not in busy and self._needs_batch(progress):
                    busy.add(worker)
                    self.latest = progress.task
                    shots = self._take_batch(progress)
                    batch = pool.submit(worker, progress.task.spec, shots)
                    self._running[batch] = progress, shots, worker

    def _finish(self, batch: Batch, pool: LocalPool | DaskPool) -> None:
        """Records a batch that has ended, or puts it up to be repeated if it failed."""
        progress, shots, worker = self._running.pop(batch)
        source = progress.task.source
        try:
            stats = batch.result()
        except futures.CancelledError:
            raise RuntimeError("the Dask scheduler is gone, or has cancelled a batch") from None
        except Exception as error:
            progress.last_error = (
                ValueError(f"'{source}': {error}")
                if isinstance(error, ValueError)
                else RuntimeError(f"a batch of '{source}' failed: {error!r}")
            )
            progress.to_repeat.append(shots)
            progress.failures[worker] += 1
            progress.failures_since_success += 1
            if progress.failures[worker] < pool.max_failures:
                warn(f"a batch of '{source}' failed on {worker}, and will run again: {error!r}")
            return
        del progress.failures[worker]
        progress.failures_since_success = 0
        self._record(progress, stats)

    def _record(self, progress: TaskProgress, stats: sinter.AnonTaskStats) -> None:
        """Writes a finished batch's row, and adapts the batch size."""
        progress.in_flight -= stats.shots
        self._stats_file.add(
            progress.task.identity.with_edits(
                shots=stats.shots,
                errors=stats.errors,
                discards=stats.discards,
                seconds=stats.seconds,
                custom_counts=stats.custom_counts,
            )
        )
        if stats.shots >= progress.batch:
            progress.batch = next_batch(stats.shots, stats.seconds, self.limits.batch_seconds)
