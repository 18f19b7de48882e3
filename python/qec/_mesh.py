"""Several devices as one, with command queues and events between them."""

import math
import operator
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt

from . import qec_python as native
from ._arrays import cupy_for, gpu_index
from ._threaded import PerProcess

Members = int | range | None
_TICK_SECONDS = 0.05


def _check_kind(what: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{what} must be a {kind.__name__}, not {value!r}")


def _refuse_after_fork() -> native.open_mesh:
    raise RuntimeError("a mesh cannot be used after a fork: make a new one")


@dataclass(frozen=True)
class queue_id:
    """Names one of a mesh's queues, from 0."""

    index: int


class mesh_event:
    """A point in one queue's work on some members. Waits raise the error of the work before it."""

    def __init__(self, point: native.mesh_event) -> None:
        self._point = point

    def query(self) -> bool:
        return self._point.wait_for(0)

    def synchronize(self, timeout: float = math.inf) -> bool:
        """Waits at most that many seconds, and says whether the point was reached."""
        if native.is_member_thread():
            raise RuntimeError("a mesh's work cannot wait for a mesh: make its queue wait")
        end = time.monotonic() + timeout
        while not self._point.wait_for(int(1e6 * max(0, min(timeout, _TICK_SECONDS)))):
            if (timeout := end - time.monotonic()) <= 0:
                return False
        return True


class mesh_buffer:
    """An array of `shard_shape` on each member."""

    def __init__(
        self,
        memory: native.mesh_buffer,
        owner: object,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> None:
        self._memory, self._owner = memory, owner
        self.shard_shape, self.dtype = shape, dtype

    def _on_host(self, member: int) -> npt.NDArray[Any]:
        return self._memory.host_view(member).view(self.dtype).reshape(self.shard_shape)

    def _on_gpu(self, cupy: Any, member: int, index: int) -> Any:
        size = math.prod(self.shard_shape) * self.dtype.itemsize
        memory = cupy.cuda.UnownedMemory(self._memory.address(member), size, self, index)
        return cupy.ndarray(self.shard_shape, self.dtype, cupy.cuda.MemoryPointer(memory, 0))


class mesh_reading:
    """Shards on their way to the host."""

    def __init__(self, reading: native.mesh_reading, source: mesh_buffer) -> None:
        self._reading, self._dtype, self._row_shape = reading, source.dtype, source.shard_shape[1:]

    def get(self) -> npt.NDArray[Any]:
        """Waits for them, and joins them along their first axis."""
        mesh_event(self._reading.landed()).synchronize()  # which Ctrl-C can end
        return self._reading.get().view(self._dtype).reshape(-1, *self._row_shape)


class mesh_queue:
    """Runs work in order on each member. `members` is one, a range of them, or None for all."""

    def __init__(self, owner: "mesh", index: int) -> None:
        self._mesh, self._index, self._names = owner._mesh, index, owner.members

    @property
    def _queue(self) -> native.mesh_queue:
        return self._mesh.get().queue(self._index)

    def write(
        self,
        to: mesh_buffer,
        data: npt.ArrayLike,
        *,
        replicated: bool = False,
        members: Members = None,
    ) -> None:
        """Cuts a copy of the data into shards along its first axis, or gives each member all."""
        self._check_buffer(to)
        array = np.ascontiguousarray(data)
        if array.dtype != to.dtype or array.shape[1:] != to.shard_shape[1:]:
            raise ValueError(
                f"the data is {array.dtype} of shape {array.shape}, "
                f"but a shard is {to.dtype} of shape {to.shard_shape}"
            )
        flat = array.reshape(-1).view(np.uint8)
        self._queue.write(to._memory, flat, not replicated, self._bounds(members))

    def read(self, source: mesh_buffer, *, members: Members = None) -> mesh_reading:
        self._check_buffer(source)
        return mesh_reading(self._queue.read(source._memory, self._bounds(members)), source)

    def run(
        self, work: Callable[..., object], *buffers: mesh_buffer, members: Members = None
    ) -> None:
        """Calls `work(member, *shards)` for each member.

        For a GPU that is at once, with CuPy arrays and the queue's stream as the current one. For
        a host member it is in the queue's turn, on its thread, with NumPy arrays.
        """
        if not callable(work):
            raise TypeError(f"work must be a function, not {work!r}")
        for buffer in buffers:
            self._check_buffer(buffer)
        for member in range(*self._bounds(members)):
            if (index := gpu_index(self._names[member])) is None:
                shards = (buffer._on_host(member) for buffer in buffers)
                self._queue.run_on_host(member, partial(work, member, *shards))
                continue
            cupy = cupy_for("a mesh's work", self._names[member])
            stream = cupy.cuda.ExternalStream(self._queue.stream_address(member), index)
            with cupy.cuda.Device(index), stream:
                work(member, *(buffer._on_gpu(cupy, member, index) for buffer in buffers))

    def record(self, *, host: bool = False, members: Members = None) -> mesh_event:
        """An event for other queues, and with `host` for query() and synchronize() too."""
        return mesh_event(self._queue.record(host, self._bounds(members)))

    def wait(self, event: mesh_event, *, members: Members = None) -> None:
        """Holds the later work of these members back, until all of the event's have reached it."""
        _check_kind("the event", event, mesh_event)
        self._queue.wait(event._point, self._bounds(members))

    def finish(self) -> None:
        self.record(host=True).synchronize()  # which Ctrl-C can end
        self._queue.finish()

    def _check_buffer(self, buffer: mesh_buffer) -> None:
        _check_kind("a buffer", buffer, mesh_buffer)
        if buffer._owner is not self._names:
            raise ValueError("the buffer belongs to another mesh")

    def _bounds(self, members: Members) -> tuple[int, int]:
        size = len(self._names)
        if members is None:
            return 0, size
        span = members if isinstance(members, range) else range(members, members + 1)
        if span.step != 1 or not 0 <= span.start < span.stop <= size:
            raise ValueError(
                f"members must be one of 0 to {size - 1} or an unbroken range of them, "
                f"not {members!r}"
            )
        return span.start, span.stop


class mesh(str):
    """Whole GPUs, partitions of one, or host workers.

    It is also the text that lists them, so it serves wherever a `device` is asked for.
    """

    members: tuple[str, ...]
    num_queues: int
    _mesh: PerProcess[native.open_mesh]

    def __new__(cls, members: str | Iterable[str], num_queues: int = 2) -> "mesh":
        if not 0 < operator.index(num_queues) < 2**32:
            raise ValueError(f"a mesh cannot have {num_queues} queues")
        opened = native.open_mesh(
            members if isinstance(members, str) else ",".join(members), num_queues
        )
        made = super().__new__(cls, opened.name())
        made._mesh = PerProcess(opened, _refuse_after_fork)
        made.members, made.num_queues = tuple(made.split(",")), num_queues
        return made

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...], int]]:
        return mesh, (self.members, self.num_queues)

    def queue(self, name: queue_id) -> mesh_queue:
        _check_kind("a queue's name", name, queue_id)
        if name.index not in range(self.num_queues):
            raise ValueError(
                f"there is no queue {name.index!r}: the mesh has 0 to {self.num_queues - 1}"
            )
        return mesh_queue(self, name.index)

    def allocate(
        self, shard_shape: int | Iterable[int], dtype: npt.DTypeLike = np.uint8
    ) -> mesh_buffer:
        """Zeros of that shape on each member."""
        sizes = shard_shape if isinstance(shard_shape, Iterable) else [shard_shape]
        shape, kind = tuple(map(operator.index, sizes)), np.dtype(dtype)
        size = math.prod(shape) * kind.itemsize
        if not shape or min(shape) < 1 or not 0 < size < 2**63 or kind.hasobject or kind.shape:
            raise ValueError(f"a shard cannot be {kind} of shape {shape}")
        return mesh_buffer(self._mesh.get().allocate(size), self.members, shape, kind)
