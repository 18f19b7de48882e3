"""Makes C++ objects that own threads, or take long to build, safe under Ctrl-C and fork()."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_POLL_SECONDS = 0.1


def in_background(call: Callable[[], T]) -> Future[T]:
    """Runs `call` on a new thread, for which the process does not wait when it exits."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def is_done_within(outcome: Future[Any], seconds: float) -> bool:
    """Waits up to that long for a call to return or raise, and returns whether it has."""
    return bool(wait([outcome], seconds).done)


def interruptibly(call: Callable[[], T]) -> T:
    """Returns `call()`, which runs on another thread so that Ctrl-C can end the wait.

    The call must release the GIL. After Ctrl-C it keeps running, and its result is dropped.
    """
    outcome = in_background(call)
    while not is_done_within(outcome, _POLL_SECONDS):
        pass
    return outcome.result()


def leak(value: object) -> None:
    """Makes sure that an object's destructor never runs."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


class PerProcess(Generic[T]):
    """Holds an object that owns threads, and replaces it in a forked child.

    A fork does not copy the object's threads, so using or freeing it in the child would hang. The
    child leaks it instead, and calls `after_fork` for a new one when it first needs it.
    """

    def __init__(self, value: T, after_fork: Callable[[], T]) -> None:
        self._value: T | None = value
        self._after_fork = after_fork
        _instances.add(self)

    def get(self) -> T:
        """Returns this process's object."""
        if self._value is None:
            self._value = self._after_fork()
        return self._value

    def abandon(self) -> None:
        """Forgets the object without ever running its destructor."""
        leak(self._value)
        self._value = None


def _abandon_all() -> None:
    """Makes a forked child abandon every object that it inherited from its parent."""
    for instance in _instances:
        instance.abandon()


_instances: weakref.WeakSet[PerProcess[Any]] = weakref.WeakSet()
os.register_at_fork(after_in_child=_abandon_all)
