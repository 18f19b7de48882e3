"""Shows the progress of a slow load, and of a running job, on standard error."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from .messages import pass_on_logged_warnings

if TYPE_CHECKING:
    from rich.console import Console

# A load shows nothing for this long.
QUIET_LOAD_SECONDS = 2.0
# After that, a terminal's line is redrawn this often, and a log gets a new line this often.
TERMINAL_SECONDS = 1.0
LOG_SECONDS = 30.0


def plain_console(**options: Any) -> "Console":
    """Returns a console of rich that reads no markup or emoji codes in what it prints."""
    from rich.console import Console

    return Console(markup=False, emoji=False, **options)


@contextmanager
def loading(what: str, *, quiet: bool, delay: float = QUIET_LOAD_SECONDS) -> Iterator[None]:
    """Shows how long the body has been loading `what`, once that is over `delay` seconds.

    The body's slow calls must release the GIL. On a terminal, the line is erased at the end.
    """
    began, has_ended, is_terminal = time.monotonic(), threading.Event(), sys.stderr.isatty()

    def show() -> None:
        if has_ended.wait(delay):
            return
        while True:
            line = f"loading {what} ... {time.monotonic() - began:.0f} s"
            print(line, end="\r" if is_terminal else "\n", file=sys.stderr, flush=True)
            if has_ended.wait(TERMINAL_SECONDS if is_terminal else LOG_SECONDS):
                break
        if is_terminal:
            print(" " * len(line), end="\r", file=sys.stderr, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    if not quiet:
        thread.start()
    try:
        yield
    finally:
        has_ended.set()
        if not quiet:
            thread.join()
    pass_on_logged_warnings()


def run_with_progress(
    job: Callable[[Callable[[], None]], None],
    shots_done: Callable[[], int],
    total: int | None,
    *,
    quiet: bool,
    check: Callable[[], None] = lambda: None,
) -> float:
    """Runs the job, and returns the seconds that it took.

    The job must call the function that it is given about ten times a second.
    Unless `quiet` is set, a terminal shows a bar of `shots_done()` out of `total`, which is None if
    it is unknown. `check` is called as often, and may warn.
    """

    def run(redraw: Callable[[], None]) -> float:
        def tick() -> None:
            check()
            pass_on_logged_warnings()
            redraw()

        began = time.perf_counter()
        job(tick)
        return time.perf_counter() - began

    if quiet or not sys.stderr.isatty():
        return run(lambda: None)

    # Importing rich takes longer than decoding a small file.
    from rich import progress

    columns = (
        progress.BarColumn(),
        progress.TextColumn("{task.completed:,} shots"),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=plain_console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        task = bar.add_task("", total=total)
        return run(lambda: bar.update(task, completed=shots_done()))
