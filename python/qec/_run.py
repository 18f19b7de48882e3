"""Runs a flowgraph so that its errors and Ctrl-C reach the caller, which GNU Radio's run() does
not.
"""

import gc
import os
import threading
from collections.abc import Callable

from gnuradio import gr

from gr_qec._threaded import in_background, is_done_within, leak

from . import qec_python as native

_TICK_SECONDS = 0.1
# A start is given up after this many ticks with a stock block's error. An error from the first call
# of work() can also come before start() returns, but only just.
_MAX_TICKS_WITH_ERROR = 10
# After Ctrl-C, a start gets this long to return, so that the flowgraph can be stopped.
_INTERRUPTED_START_SECONDS = 2.0


def run(flowgraph: gr.top_block) -> None:
    """Starts a flowgraph, waits for it to end, and raises the first error of its blocks.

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
    start(flowgraph)
    wait(flowgraph)


def start(flowgraph: gr.top_block) -> None:
    """Starts a flowgraph.

    GNU Radio's start() never returns if a stock block's start() raises. So it runs on another
    thread, which is then left behind with the flowgraph.
    """
    top_block, num_ticks = flowgraph.to_top_block(), 0
    native.prepare_to_start(top_block)
    started = in_background(flowgraph.start)
    try:
        while not is_done_within(started, _TICK_SECONDS):
            num_ticks += native.has_stock_error(top_block)
            if num_ticks == _MAX_TICKS_WITH_ERROR:
                native.rethrow_failure(top_block)
    except KeyboardInterrupt:
        if is_done_within(started, _INTERRUPTED_START_SECONDS):
            flowgraph.stop()
            flowgraph.wait()
        raise
    started.result()


def wait(flowgraph: gr.top_block) -> None:
    """Waits for a flowgraph to end, and raises the first error of its blocks.

    If any block fails, the flowgraph's other blocks are stopped too.

    Args:
        flowgraph: A gr.top_block that has been started.

    Raises:
        ValueError: A block met bad input.
        RuntimeError: A block failed for another reason, or one that is not a qec block raised
            anything.
        KeyboardInterrupt: Ctrl-C was pressed. The flowgraph has then been stopped.
    """
    wait_and_tick(flowgraph, lambda: None)


def wait_and_tick(flowgraph: gr.top_block, tick: Callable[[], None]) -> None:
    """Does what `wait` does, and calls `tick` ten times a second meanwhile."""
    top_block, ended = flowgraph.to_top_block(), threading.Event()
    native.check_not_inherited(top_block)

    def wait_for_end() -> None:
        flowgraph.wait()
        ended.set()

    # Only the main thread sees Ctrl-C, and GNU Radio's wait would swallow it there.
    threading.Thread(target=wait_for_end, daemon=True).start()
    try:
        while not ended.wait(_TICK_SECONDS):
            native.supervise(top_block)
            tick()
    except BaseException:
        flowgraph.stop()
        while not ended.wait(_TICK_SECONDS):
            native.supervise(top_block)
        raise
    native.rethrow_failure(top_block)


def _leak_running_flowgraphs() -> None:
    """Keeps a forked child from destroying a flowgraph, which would wait for the parent's threads.

    A block cannot reach its top block, so this looks through all objects.
    """
    if native.is_any_flowgraph_running():
        for candidate in gc.get_objects():
            if issubclass(type(candidate), gr.top_block):
                leak(vars(candidate).get("_impl"))


os.register_at_fork(after_in_child=_leak_running_flowgraphs)
