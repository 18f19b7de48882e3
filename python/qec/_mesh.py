"""`qec.mesh`: several devices that are used as one, with command queues, events and buffers.

These classes check arguments, add array types and make waits interruptible. The work is done by the
C++ classes of the same names.
"""

import math
import operator
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import numpy.typing as npt

from gr_qec._shot_arrays import gpu_index
from gr_qec._threaded import PerProcess

from . import qec_python as native
from ._arrays import cupy_for

Members = int | range | None
# Python handles Ctrl-C only between calls, so a wait is cut into calls of this length.
_POLL_SECONDS = 0.05


def _check_type(what: str, value: object, expected: type) -> None:
    """Raises a TypeError unless `value` has that type. `what` names it for the user."""
    if not isinstance(value, expected):
        raise TypeError(f"{what} must be a {expected.__name__}, not {value!r}")


def _refuse_on_member_thread() -> None:
    """Raises on a thread that runs a mesh's work, where waiting for a mesh could deadlock."""
    if native.is_member_thread():
        raise RuntimeError("a mesh's work cannot wait for a mesh: make its queue wait")


def _refuse_after_fork() -> native.open_mesh:
    """Raises where a forked child would otherwise open its parent's mesh again."""
    raise RuntimeError("a mesh cannot be used after a fork: make a new one")


@dataclass(frozen=True)
class queue_id:
    """The name of one of a mesh's command queues, for `mesh.queue`.

    Args:
        index: The queue's number, from 0.
    """

    index: int


class mesh_event:
    """A point in one queue's work on some members, from `mesh_queue.record`.

    The host can wait only for an event that was recorded with `host=True`. If the work before the
    event has failed, a wait raises that error.
    """

    def __init__(self, event: native.mesh_event) -> None:
        self._event = event

    def query(self) -> bool:
        """Returns whether all of the event's members have reached it, without waiting."""
        return self._event.wait_for(0)

    def synchronize(self, timeout: float = math.inf) -> bool:
        """Waits for the event, and returns whether it was reached. Ctrl-C ends the wait.

        Args:
            timeout: The maximum number of seconds to wait.
        """
        _refuse_on_member_thread()
        end = time.monotonic() + timeout
        while not self._event.wait_for(int(1e6 * max(0, min(timeout, _POLL_SECONDS)))):
            if (timeout := end - time.monotonic()) <= 0:
                return False
        return True


class mesh_buffer:
    """An array on each member of a mesh, from `mesh.allocate`. One member's array is a shard.

    Attributes:
        shard_shape: The shape of each shard.
        dtype: The NumPy type of the elements.
    """

    def __init__(
        self,
        memory: native.mesh_buffer,
        owner: object,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> None:
        # `owner` is the mesh's tuple of members, whose identity tells one mesh from another.
        self._memory, self._owner = memory, owner
        self.shard_shape, self.dtype = shape, dtype

    def _on_host(self, member: int) -> npt.NDArray[Any]:
        """Returns a host member's shard as a NumPy array, without copying."""
        return self._memory.host_view(member).view(self.dtype).reshape(self.shard_shape)

    def _on_gpu(self, cupy: Any, member: int, index: int) -> Any:
        """Returns the shard of a member on GPU number `index` as a CuPy array, without copying."""
        size = math.prod(self.shard_shape) * self.dtype.itemsize
        memory = cupy.cuda.UnownedMemory(self._memory.address(member), size, self, index)
        return cupy.ndarray(self.shard_shape, self.dtype, cupy.cuda.MemoryPointer(memory, 0))


class mesh_reading:
    """A copy of a buffer's shards that is on its way to the host, from `mesh_queue.read`."""

    def __init__(self, reading: native.mesh_reading, source: mesh_buffer) -> None:
        self._reading, self._dtype, self._row_shape = reading, source.dtype, source.shard_shape[1:]

    def get(self) -> npt.NDArray[Any]:
        """Waits for the copy, and returns the shards joined along their first axis."""
        # Ctrl-C can end this wait, but not the one in the C++ get().
        mesh_event(self._reading.landed()).synchronize()
        return self._reading.get().view(self._dtype).reshape(-1, *self._row_shape)


class mesh_queue:
    """A command queue, from `mesh.queue`.

    It runs its commands in order on each member, asynchronously to the caller and to the mesh's
    other queues. Only events order one queue against another.
    """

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
        """Enqueues a write to a buffer. The data is copied, so the caller may change it afterwards.

        Args:
            to: The buffer.
            data: An array of the buffer's dtype. It is cut along its first axis into a shard for
                each member, of which the last may be short.
            replicated: If true, each member gets all the data instead.
            members: The index of one member, a range of indices, or None for all members.
        """
        self._check_buffer(to)
        array = np.ascontiguousarray(data)
        if array.dtype != to.dtype or array.shape[1:] != to.shard_shape[1:]:
            raise ValueError(
                f"the data is {array.dtype} of shape {array.shape}, "
                f"but a shard is {to.dtype} of shape {to.shard_shape}"
            )
        flat = array.reshape(-1).view(np.uint8)
        self._queue.write(to._memory, flat, not replicated, self._member_range(members))

    def read(self, source: mesh_buffer, *, members: Members = None) -> mesh_reading:
        """Enqueues a copy of a buffer to the host. The result's `get()` waits for it.

        Args:
            source: The buffer.
            members: The index of one member, a range of indices, or None for all members.
        """
        self._check_buffer(source)
        return mesh_reading(self._queue.read(source._memory, self._member_range(members)), source)

    def run(
        self, work: Callable[..., object], *buffers: mesh_buffer, members: Members = None
    ) -> None:
        """Calls `work(member, *shards)` for each member.

        For a GPU member it is called at once, with CuPy arrays and with the queue's stream as the
        current one. For a host member it is called when the queue reaches it, on the queue's
        thread, with NumPy arrays.

        Args:
            work: The function. It gets the member's index, and its shard of each buffer.
            *buffers: The buffers whose shards it gets.
            members: The index of one member, a range of indices, or None for all members.
        """
        if not callable(work):
            raise TypeError(f"work must be a function, not {work!r}")
        for buffer in buffers:
            self._check_buffer(buffer)
        for member in range(*self._member_range(members)):
            if (index := gpu_index(self._names[member])) is None:
                shards = (buffer._on_host(member) for buffer in buffers)
                self._queue.run_on_host(member, partial(work, member, *shards))
                continue
            cupy = cupy_for("a mesh's work", self._names[member])
            stream = cupy.cuda.ExternalStream(self._queue.stream_address(member), index)
            with cupy.cuda.Device(index), stream:
                work(member, *(buffer._on_gpu(cupy, member, index) for buffer in buffers))

    def record(self, *, host: bool = False, members: Members = None) -> mesh_event:
        """Returns an event that marks the end of the commands enqueued so far.

        Args:
            host: Whether the host may wait for it too, with `query` and `synchronize`. Other queues
                always may.
            members: The index of one member, a range of indices, or None for all members.
        """
        return mesh_event(self._queue.record(host, self._member_range(members)))

    def wait(self, event: mesh_event, *, members: Members = None) -> None:
        """Holds back this queue's later commands until all of an event's members have reached it.

        Args:
            event: An event of any queue.
            members: The index of one member, a range of indices, or None for all members.
        """
        _check_type("the event", event, mesh_event)
        self._queue.wait(event._event, self._member_range(members))

    def finish(self) -> None:
        """Waits for all of this queue's commands, and raises the error of any that failed."""
        _refuse_on_member_thread()
        self._queue.finish()

    def _check_buffer(self, buffer: mesh_buffer) -> None:
        """Refuses anything but a buffer of this queue's mesh."""
        _check_type("a buffer", buffer, mesh_buffer)
        if buffer._owner is not self._names:
            raise ValueError("the buffer belongs to another mesh")

    def _member_range(self, members: Members) -> tuple[int, int]:
        """Returns the first index and the index after the last, or raises a ValueError."""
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
    """A group of devices that are used as one: whole GPUs, partitions of a GPU, or host workers.

    A mesh is also the string that lists its members, so it can be given as any `device`. A decoder
    then shares its shots among the members. A mesh cannot be used after a fork.

    Args:
        members: The devices, as a list or a string with commas, such as "cuda:0,cuda:1",
            "cuda:0/0-7,cuda:0/8-" or "host,host".
        num_queues: The number of command queues.

    Attributes:
        members: The names of the members, as a tuple.
        num_queues: The number of command queues.

    Examples:
        >>> import numpy as np
        >>> from gnuradio import qec
        >>> mesh = qec.mesh("host,host")
        >>> queue, values = mesh.queue(qec.queue_id(0)), mesh.allocate(2, np.int32)
        >>> queue.write(values, np.int32([1, 2, 3, 4]))
        >>> queue.run(lambda member, shard: np.multiply(shard, 10**member, out=shard), values)
        >>> queue.read(values).get().tolist()
        [1, 2, 30, 40]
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
        self = super().__new__(cls, opened.name())
        self._mesh = PerProcess(opened, _refuse_after_fork)
        self.members, self.num_queues = tuple(self.split(",")), num_queues
        return self

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...], int]]:
        return mesh, (self.members, self.num_queues)

    def queue(self, name: queue_id) -> mesh_queue:
        """Returns one of the mesh's command queues.

        Args:
            name: The queue, such as qec.queue_id(0).
        """
        _check_type("a queue's name", name, queue_id)
        if name.index not in range(self.num_queues):
            raise ValueError(
                f"there is no queue {name.index!r}: the mesh has 0 to {self.num_queues - 1}"
            )
        return mesh_queue(self, name.index)

    def allocate(
        self, shard_shape: int | Iterable[int], dtype: npt.DTypeLike = np.uint8
    ) -> mesh_buffer:
        """Returns a buffer that has an array of zeros on each member.

        Args:
            shard_shape: The shape of each member's array.
            dtype: The NumPy type of its elements.
        """
        sizes = shard_shape if isinstance(shard_shape, Iterable) else [shard_shape]
        shape, item_type = tuple(map(operator.index, sizes)), np.dtype(dtype)
        size = math.prod(shape) * item_type.itemsize
        if (
            not shape
            or min(shape) < 1
            or not 0 < size < 2**63
            or item_type.hasobject
            or item_type.shape
        ):
            raise ValueError(f"a shard cannot be {item_type} of shape {shape}")
        return mesh_buffer(self._mesh.get().allocate(size), self.members, shape, item_type)
