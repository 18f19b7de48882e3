"""Runs a flowgraph with a progress bar on standard error."""

import sys
import time
from collections.abc import Callable

from gnuradio import gr

from .._run import wait, wait_and_tick


def run_with_progress(
    flowgraph: gr.top_block, shots_done: Callable[[], int], total: int | None, *, quiet: bool
) -> float:
    """Runs the flowgraph, and returns the seconds that it took.

    Unless `quiet` is set, a terminal shows a bar of `shots_done()` out of `total`, which is None if
    it is unknown.
    """
    began = time.perf_counter()
    if quiet or not sys.stderr.isatty():
        flowgraph.start()
        wait(flowgraph)
        return time.perf_counter() - began

    # Importing rich takes longer than decoding a small file.
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} shots"),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total)
        began = time.perf_counter()
        flowgraph.start()
        wait_and_tick(flowgraph, lambda: bar.update(task, completed=shots_done()))
        return time.perf_counter() - began
