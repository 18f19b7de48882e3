"""Stress-tests a user's flowgraph for races, by comparing disturbed runs with a serialised one.

lib/stress/flowgraph_soak.cc disturbs and records one run. This file decides how long each run
lasts, and _soak_records.py finds the block at fault. An edge is the stream from one output port,
and a ring is the circular buffer that holds its items.
"""

import gc
import math
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any

from gnuradio import gr

from . import qec_python as native
from ._run import start, wait_and_tick
from ._soak_records import Edge, Run, describe_difference

# A run lasts at most this share of the soak, within the limits below.
_RUN_SHARE = 0.1
_MIN_RUN_SECONDS = 0.3
_MAX_RUN_SECONDS = 10.0
# A run may take this many times as long while an edge has not yet carried an item.
_EMPTY_EDGE_PATIENCE = 5
# Once a record is full, a run ends when no item has moved for this long.
_DRAINED_SECONDS = 0.3
# If no item moves for this long in a run whose rings were made smaller, they are too small.
_STARVED_SECONDS = 2.0
# The limits on a ring's size that are tried in turn, while the flowgraph needs larger rings. The
# last leaves the flowgraph its own sizes.
_RING_LIMITS = (1, 1 << 15, 1 << 18, 1 << 21, 0)
_CAUSES = (
    "read past its input, keep a view or a pointer past its call, leave output unwritten, "
    "or use a stream of its own without wait_for_work() and mark_work_done()"
)
# The library has one observer of runs, so one soak runs at a time.
_one_soak = threading.Lock()


def _inputs_in(flowgraph: gr.top_block) -> dict[str, list[tuple[str, int]]]:
    """Returns `Run.inputs` for a flowgraph that has started, and has not been stopped."""
    inputs: dict[str, list[tuple[str, int]]] = {}
    for line in flowgraph.edge_list().splitlines():
        (writer, port), (reader, _) = (end.rsplit(":", 1) for end in line.split("->"))
        inputs.setdefault(reader, []).append((writer, int(port)))
    return inputs


class _Watcher:
    """Looks at a run ten times a second, and ends it when it has shown enough.

    Attributes:
        edges: The records, once the recording has ended.
        is_starved: Whether the run stalled because its rings were made too small.
    """

    def __init__(
        self,
        flowgraph: gr.top_block,
        observer: native.soak_run,
        seconds: float,
        stall_seconds: float,
        reference: Run | None,
    ) -> None:
        self.edges: list[Edge] | None = None
        self.is_starved = False
        self._flowgraph, self._observer, self._reference = flowgraph, observer, reference
        self._seconds, self._stall_seconds = seconds, stall_seconds
        self._began = self._last_move = time.monotonic()
        self._counts: list[int] = []

    def finish(self) -> list[Edge]:
        """Ends the recording if it still goes on, and returns the records."""
        if self.edges is None:
            self.edges = [Edge(*edge) for edge in self._observer.finish()]
        return self.edges

    def tick(self) -> None:
        """Stops the flowgraph if a block has broken a rule, or the run has shown enough."""
        if self.edges is None and (self._observer.first_broken_rule() or self._is_over()):
            self.finish()
            self._flowgraph.stop()

    def _is_over(self) -> bool:
        """Returns whether the run has shown enough. Raises a RuntimeError if it has stalled."""
        now, counts = time.monotonic(), self._observer.item_counts()
        if not counts:
            return True
        if counts != self._counts:
            self._counts, self._last_move = counts, now
        elapsed, quiet = now - self._began, now - self._last_move
        if self._reference and all(
            count >= edge.num_items
            for count, edge in zip(counts, self._reference.edges, strict=False)
        ):
            return True
        has_waited = all(counts) or elapsed >= _EMPTY_EDGE_PATIENCE * self._seconds
        if self._observer.is_full() and quiet >= _DRAINED_SECONDS:
            return has_waited
        if quiet >= _STARVED_SECONDS and self._observer.has_shrunk_rings():
            self.is_starved = True
            return True
        if quiet >= self._stall_seconds:
            raise RuntimeError(f"the flowgraph has stalled: no item has moved for {quiet:.3g} s")
        return has_waited and quiet == 0 and elapsed >= self._seconds


class _Soak:
    """Makes the runs of one soak, and counts what they compared."""

    def __init__(
        self, build: Callable[[], gr.top_block], seconds: float, stall_seconds: float
    ) -> None:
        self._build, self._stall_seconds = build, stall_seconds
        self._run_seconds = min(max(_RUN_SHARE * seconds, _MIN_RUN_SECONDS), _MAX_RUN_SECONDS)
        self._ring_limits = list(_RING_LIMITS)
        self._num_runs = 0
        self._reference = self._run(None, 0, None)
        self._items_compared = dict.fromkeys(range(len(self._reference.edges)), 0)
        if not self._reference.edges:
            raise ValueError("the flowgraph has no stream of a qec block to soak")
        second = self._run(None, 0, self._reference)
        if where := describe_difference(self._reference, second):
            raise RuntimeError(
                f"the flowgraph is not repeatable: two serialised runs first differ at {where}. "
                "If that block draws random numbers, give it a seed. Otherwise it depends on time, "
                f"on messages or on the sizes of its calls, or it may {_CAUSES}"
            )
        # In one run, a block that ends early may by chance have read all that was written.
        self._compares_lengths = self._reference.has_fixed_lengths and all(
            one.num_items == other.num_items
            for one, other in zip(self._reference.edges, second.edges, strict=True)
        )

    def _run(self, seed: int | None, max_ring_bytes: int, reference: Run | None) -> Run:
        """Builds the flowgraph and runs it, as a reference if there is no seed."""
        # The last run's blocks must be gone, because GNU Radio refuses an alias that is in use.
        gc.collect()
        flowgraph = self._build()
        if not isinstance(flowgraph, gr.top_block):
            raise ValueError(f"build() must return a gr.top_block, not {flowgraph!r}")
        labels = {
            block.alias(): name
            for name, block in vars(flowgraph).items()
            if hasattr(block, "to_basic_block") and not isinstance(block, type)
        }
        expected = [edge.items for edge in reference.edges] if reference else []
        observer = native.soak_run(seed, max_ring_bytes, expected)
        native.set_soak_run(observer)
        try:
            start(flowgraph)
            inputs = _inputs_in(flowgraph)
            watcher = _Watcher(
                flowgraph, observer, self._run_seconds, self._stall_seconds, reference
            )
            wait_and_tick(flowgraph, watcher.tick)
        finally:
            native.set_soak_run(None)
        has_ended = watcher.edges is None
        unread = {alias for alias in inputs if has_ended and native.has_unread_input(alias)}
        run = Run(watcher.finish(), inputs, labels, watcher.is_starved, has_ended, unread)
        if broken := observer.first_broken_rule():
            raise RuntimeError(f"{run.label(broken[0])} {broken[1]}")
        return run

    def disturb(self, seed: int) -> None:
        """Makes one disturbed run. If its rings prove too small, the next has larger ones."""
        try:
            run = self._run(seed, self._ring_limits[0], self._reference)
        except (ValueError, RuntimeError) as error:
            if "raise ring_bytes" not in str(error) or len(self._ring_limits) == 1:
                raise RuntimeError(f"seed {seed} failed: {error}") from error
            del self._ring_limits[0]
            return
        if where := describe_difference(self._reference, run, self._compares_lengths):
            raise RuntimeError(
                f"seed {seed} failed: {where} differs from the serialised run, although no edge "
                f"before it does. That block may depend on the sizes of its calls, or {_CAUSES}"
            )
        for index in self._reference.comparable_edges():
            self._items_compared[index] += min(
                each.edges[index].num_items for each in (self._reference, run)
            )
        if run.is_starved:
            del self._ring_limits[0]
        else:
            self._num_runs += 1

    def report(self) -> dict[str, Any]:
        """Returns the report that `soak` describes, without its `seed` and `seconds`."""
        edges, counts = self._reference.edges, self._items_compared
        return {
            "runs": self._num_runs,
            "edges": sum(count > 0 for count in counts.values()),
            "items": sum(counts.values()),
            "not_compared": [
                f"{self._reference.label(edge.alias)}:{edge.port}"
                for index, edge in enumerate(edges)
                if counts[index] == 0
            ],
            "max_ring_bytes": self._ring_limits[0],
        }


def soak_with_progress(
    build: Callable[[], gr.top_block],
    seconds: float,
    seed: int,
    stall_seconds: float,
    on_progress: Callable[[dict[str, Any]], None],
) -> dict[str, Any]:
    """Does what `soak` does, and passes the report so far to `on_progress` after each run."""
    with _one_soak:
        began = time.monotonic()
        soaked = _Soak(build, seconds, stall_seconds)
        run_seed = seed
        while True:
            soaked.disturb(run_seed)
            run_seed = (run_seed + 1) % 2**64
            report = {"seed": seed, "seconds": time.monotonic() - began} | soaked.report()
            if report["runs"] > 0 and report["seconds"] >= seconds:
                break
            on_progress(report)
    if report["items"] == 0:
        raise RuntimeError("the soak compared nothing, because no item flowed")
    return report


def soak(
    build: Callable[[], gr.top_block],
    *,
    seconds: float = 20.0,
    seed: int | None = None,
    stall_seconds: float = 60.0,
) -> dict[str, Any]:
    """Stress-tests a flowgraph for races, and for GPU blocks that break the rules of a call.

    It runs the flowgraph with one call at a time, as the reference. Then it runs it again and again
    with the smallest stream buffers, random call sizes, pauses and poisoned memory, and compares
    every stream of a GPU block with the reference. Start no other flowgraph meanwhile.

    Args:
        build: A function that returns a new gr.top_block each time, with new blocks. Sources of
            random numbers need seeds. The flowgraph may be endless.
        seconds: How long to go on. The last run is finished, and there is at least one.
        seed: The seed of the first run's disturbances. None draws a fresh one.
        stall_seconds: The soak fails if no item moves for this long.

    Returns:
        A report, with the `seed`, the `seconds`, the numbers of `runs` and of the `edges` and
        `items` that were compared, the outputs that were `not_compared`, and `max_ring_bytes`, the
        smallest limit on the stream buffers that the flowgraph could run with, or 0 for none.

    Raises:
        RuntimeError: An item differed, a block broke a rule, or the flowgraph is not repeatable.
            The message names the block and the item, and a disturbed run's seed.

    Examples:
        >>> from gnuradio import gr, qec
        >>> def build():
        ...     flowgraph = gr.top_block()
        ...     source = qec.vector_source("int32", range(1000))
        ...     flowgraph.connect(source, qec.repeat(4, 3), qec.null_sink(4))
        ...     return flowgraph
        >>> qec.soak(build, seconds=0.1)["edges"]
        2
    """
    for name, value in (("seconds", seconds), ("stall_seconds", stall_seconds)):
        if not 0 < value < math.inf:
            raise ValueError(f"{name} must be above 0, not {value}")
    seed = secrets.randbits(32) if seed is None else seed
    if not 0 <= seed < 2**64:
        raise ValueError(f"seed must be from 0 to 2^64 - 1, not {seed}")
    return soak_with_progress(build, seconds, seed, stall_seconds, lambda _: None)
