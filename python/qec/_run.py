"""Runs a flowgraph so that its errors and Ctrl-C reach the caller, which GNU Radio's run() does
not.
"""

import threading
from collections.abc import Callable

from gnuradio import gr

from .qec_python import rethrow_failure, stop_if_failed

_TICK_SECONDS = 0.1


def run(flowgraph: gr.top_block) -> None:
    """Starts a flowgraph, waits for it to end, and raises the first error of its qec blocks.

    Use it in place of `flowgraph.run()`. It raises what `qec.wait` does.

    Args:
        flowgraph: A gr.top_block that is not running.

    Examples:
        >>> from gnuradio import gr, qec
        >>> probe, flowgraph = qec.rate_probe(4), gr.top_block()
        >>> flowgraph.connect(qec.null_source(4), qec.head(4, 1000), probe)
        >>> qec.run(flowgraph)
        >>> probe.num_items()
        1000
    """
    flowgraph.start()
    wait(flowgraph)


def wait(flowgraph: gr.top_block) -> None:
    """Waits for a flowgraph to end, and raises the first error of its qec blocks.

    If a qec block fails, the flowgraph's other blocks are stopped too.

    Args:
        flowgraph: A gr.top_block that has been started.

    Raises:
        ValueError: A block met bad input.
        RuntimeError: A block failed for another reason.
        KeyboardInterrupt: Ctrl-C was pressed. The flowgraph has then been stopped.
    """
    wait_and_tick(flowgraph, lambda: None)


def wait_and_tick(flowgraph: gr.top_block, tick: Callable[[], None]) -> None:
    """Does what `wait` does, and calls `tick` ten times a second meanwhile."""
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
