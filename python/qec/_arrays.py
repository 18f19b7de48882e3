"""A Python block's arrays: NumPy's on the host back end, and CuPy's on a GPU."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np

_MOST_KEPT_ARRAYS = 256


def gpu_index(device: str) -> int | None:
    """Of the GPU that has the device, or all members of the mesh."""
    wholes = {member.partition("/")[0] for member in device.split(",")}
    return None if len(wholes) > 1 or "host" in wholes else int(wholes.pop().partition(":")[2])


def cupy_for(who: str, device: str) -> ModuleType:
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise RuntimeError(
            f"{who} on {device} needs CuPy ({error}): install cupy-cuda12x or "
            "cupy-cuda13x, or use device='host'"
        ) from error


class HostArrays:
    module: ModuleType = np
    stream: Any = None

    def begin(self, gateway: Any) -> None:
        pass

    def wrap(self, views: list[Any], dtypes: list[np.dtype[Any]]) -> list[Any]:
        return [np.frombuffer(view, dtype) for view, dtype in zip(views, dtypes, strict=True)]


class CudaArrays:
    def __init__(self, device: str) -> None:
        self.module = cupy_for("a Python block", device)
        self.stream: Any = None
        self._index = gpu_index(device)
        self._made: dict[tuple[Any, np.dtype[Any]], tuple[Any, tuple[int, ...]]] = {}

    def begin(self, gateway: Any) -> None:
        cuda = self.module.cuda
        cuda.Device(self._index).use()
        self.stream = cuda.ExternalStream(gateway._stream_address(), self._index)
        # A constructor fills its arrays on the default stream, which ours does not follow.
        self.stream.wait_event(cuda.Stream.null.record())
        self.stream.use()
        self._made.clear()

    def wrap(self, views: list[Any], dtypes: list[np.dtype[Any]]) -> list[Any]:
        return [self._array(*port) for port in zip(views, dtypes, strict=True)]

    def _array(self, view: tuple[int, int], dtype: np.dtype[Any]) -> Any:
        """Regular calls return to the same places in a ring, and making an array takes a while."""
        array, shape = self._made.get((view, dtype), (None, ()))
        if array is None or array.shape != shape:
            if len(self._made) == _MOST_KEPT_ARRAYS:
                self._made.clear()
            (address, count), cuda = view, self.module.cuda
            memory = cuda.UnownedMemory(address, count * dtype.itemsize, None, self._index)
            shape = (count, *dtype.shape)
            array = self.module.ndarray(shape, dtype.base, cuda.MemoryPointer(memory, 0))
            self._made[view, dtype] = array, shape
        return array


def stream_address(stream: Any) -> int:
    """Of CuPy's or PyTorch's stream, one that follows CUDA's stream protocol, or an address."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    address = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(address, int):
        raise TypeError(f"{stream!r} is not a CUDA stream")
    return address
