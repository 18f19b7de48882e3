"""Running a flowgraph so that its errors reach the caller."""

import threading
from collections.abc import Callable

from gnuradio import gr

from .qec_python import rethrow_failure, stop_if_failed

_TICK_SECONDS = 0.1


def run(flowgraph: gr.top_block) -> None:
    """Starts the flowgraph, then calls `wait`."""
    flowgraph.start()
    wait(flowgraph)


def wait(flowgraph: gr.top_block) -> None:
    """Waits for the flowgraph to end, and raises the first error of its qec blocks.

    Bad input is a ValueError. Ctrl-C stops the flowgraph and raises KeyboardInterrupt.
    """
    wait_and_tick(flowgraph, lambda: None)


def wait_and_tick(flowgraph: gr.top_block, tick: Callable[[], None]) -> None:
    """As `wait`, calling `tick` ten times a second."""
    ended = threading.Event()

    def wait_for_end() -> None:
        flowgraph.wait()
        ended.set()

    # Only the main thread sees Ctrl-C, and GNU Radio's wait would swallow it there.
    threading.Thread(target=wait_for_end, daemon=True).start()
    try:
        while not ended.wait(_TICK_SECONDS):
            stop_if_failed(flowgraph.to_top_block())
            tick()
    except BaseException:
        flowgraph.stop()
        ended.wait()
        raise
    rethrow_failure(flowgraph.to_top_block())
