"""What Python needs of native objects that have threads, or take long to make."""

import ctypes
import os
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, Generic, TypeVar

T = TypeVar("T")
_TICK_SECONDS = 0.1


def interruptibly(call: Callable[[], T]) -> T:
    """For a call that releases the GIL. After Ctrl-C it runs on, and its result is dropped."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    while not wait([outcome], _TICK_SECONDS).done:
        pass
    return outcome.result()


class PerProcess(Generic[T]):
    """A fork leaves an object's threads behind, so that using or freeing it would hang."""

    def __init__(self, held: T, after_fork: Callable[[], T]) -> None:
        self._held: T | None = held
        self._after_fork = after_fork
        _alive.add(self)

    def get(self) -> T:
        if self._held is None:
            self._held = self._after_fork()
        return self._held

    def abandon(self) -> None:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._held))
        self._held = None


def _abandon_all() -> None:
    for each in _alive:
        each.abandon()


_alive: weakref.WeakSet[PerProcess[Any]] = weakref.WeakSet()
os.register_at_fork(after_in_child=_abandon_all)
