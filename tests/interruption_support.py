"""Helpers for the tests that a signal ends a call, and that a call ends by itself."""

import contextlib
import signal


class AlarmError(Exception):
    """Python raises this from a signal handler, as it raises KeyboardInterrupt for Ctrl-C."""


@contextlib.contextmanager
def alarm_after(seconds):
    """Raises AlarmError in the `with` statement, if that is still running after so many seconds."""

    def ring(*_):
        raise AlarmError

    previous = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def star(num_leaves):
    """Returns a model whose last detector joins all others, and alone reaches the boundary.

    If all the others fire, sparse blossom takes minutes for 100,000 of them.
    """
    lines = [f"error({0.1 + 0.1 * n / num_leaves}) D{n} D{num_leaves}" for n in range(num_leaves)]
    return "\n".join([*lines, f"error(0.001) D{num_leaves} L0"])
