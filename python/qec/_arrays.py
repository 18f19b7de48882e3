"""Presents a Python block's items as arrays: NumPy's on the host, and CuPy's on a GPU."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np

from gr_qec._shot_arrays import gpu_index

_MAX_CACHED_ARRAYS = 256

# The newest CuPy would bring a NumPy with which GNU Radio does not import.
CUPY_ADVICE = (
    f"run python3 -m pip install cupy-cuda12x 'numpy=={np.__version__.partition('.')[0]}.*' "
    "(cupy-cuda13x for CUDA 13)"
)


def cupy_for(purpose: str, device: str) -> ModuleType:
    """Imports CuPy, or raises a RuntimeError which says that `purpose` needs it on `device`."""
    try:
        return importlib.import_module("cupy")
    except ImportError as error:
        raise RuntimeError(
            f"{purpose} on {device} needs CuPy ({error}): {CUPY_ADVICE}, or use device='host'"
        ) from error


class HostArrays:
    """Makes NumPy arrays for a block on the host back end. It has the interface of CudaArrays."""

    module: ModuleType = np
    stream: Any = None

    def begin(self, gateway: Any) -> None:
        pass

    def wrap(self, views: list[Any], dtypes: list[np.dtype[Any]]) -> list[Any]:
        """Returns an array over each port's memoryview, without copying."""
        return [np.frombuffer(view, dtype) for view, dtype in zip(views, dtypes, strict=True)]


class CudaArrays:
    """Makes CuPy arrays for a block on a GPU, and makes the block's stream CuPy's current one."""

    def __init__(self, device: str) -> None:
        self.module = cupy_for("a Python block", device)
        self.stream: Any = None
        self._gpu_index = gpu_index(device)
        # The cached arrays by view and type. Each has the shape that it was made with, because a
        # block may have reshaped it in place since.
        self._cache: dict[tuple[Any, np.dtype[Any]], tuple[Any, tuple[int, ...]]] = {}

    def begin(self, gateway: Any) -> None:
        """Selects the block's GPU and stream. It runs on the block's thread, at every start."""
        cuda = self.module.cuda
        cuda.Device(self._gpu_index).use()
        self.stream = cuda.ExternalStream(gateway._stream_address(), self._gpu_index)
        # A block's constructor fills its arrays on the default stream, which the block's own stream
        # does not wait for by itself.
        self.stream.wait_event(cuda.Stream.null.record())
        self.stream.use()
        self._cache.clear()

    def wrap(self, views: list[Any], dtypes: list[np.dtype[Any]]) -> list[Any]:
        """Returns an array over each port's (address, number of items), without copying."""
        return [self._array(*port) for port in zip(views, dtypes, strict=True)]

    def _array(self, view: tuple[int, int], dtype: np.dtype[Any]) -> Any:
        """Returns one port's array, from the cache if possible.

        Making a CuPy array is slow, and calls of a regular size keep returning to the same
        addresses in the circular buffer.
        """
        array, shape = self._cache.get((view, dtype), (None, ()))
        if array is None or array.shape != shape:
            if len(self._cache) == _MAX_CACHED_ARRAYS:
                self._cache.clear()
            (address, count), cuda = view, self.module.cuda
            memory = cuda.UnownedMemory(address, count * dtype.itemsize, None, self._gpu_index)
            shape = (count, *dtype.shape)
            array = self.module.ndarray(shape, dtype.base, cuda.MemoryPointer(memory, 0))
            self._cache[view, dtype] = array, shape
        return array


def stream_address(stream: Any) -> int:
    """Returns the address of a CUDA stream.

    `stream` may be CuPy's or PyTorch's, any object that follows CUDA's stream protocol, or the
    address itself. Anything else raises a TypeError.
    """
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    address = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(address, int):
        raise TypeError(f"{stream!r} is not a CUDA stream")
    return address
