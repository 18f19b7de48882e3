"""A Python block's arrays: NumPy's on the host back end, and CuPy's on a GPU."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np


class HostArrays:
    module: ModuleType = np
    stream: Any = None

    def begin(self, gateway: Any) -> None:
        pass

    def wrap(self, views: list[Any], dtypes: list[np.dtype[Any]]) -> list[Any]:
        return [np.frombuffer(view, dtype) for view, dtype in zip(views, dtypes, strict=True)]


class CudaArrays:
    def __init__(self, device: str) -> None:
        try:
            self.module = importlib.import_module("cupy")
        except ImportError as error:
            raise RuntimeError(
                f"a Python block on {device} needs CuPy ({error}): install cupy-cuda12x or "
                "cupy-cuda13x, or give the block device='host'"
            ) from error
        self.stream: Any = None
        self._index = int(device.partition(":")[2])

    def begin(self, gateway: Any) -> None:
        cuda = self.module.cuda
        cuda.Device(self._index).use()
        self.stream = cuda.ExternalStream(gateway._stream_address(), self._index)
        # A constructor fills its arrays on the default stream, which ours does not follow.
        self.stream.wait_event(cuda.Stream.null.record())
        self.stream.use()

    def wrap(self, views: list[Any], dtypes: list[np.dtype[Any]]) -> list[Any]:
        ndarray, cuda = self.module.ndarray, self.module.cuda
        arrays = []
        for (address, count), dtype in zip(views, dtypes, strict=True):
            memory = cuda.UnownedMemory(address, count * dtype.itemsize, None, self._index)
            arrays.append(ndarray((count, *dtype.shape), dtype.base, cuda.MemoryPointer(memory, 0)))
        return arrays


def stream_address(stream: Any) -> int:
    """Of CuPy's or PyTorch's stream, one that follows CUDA's stream protocol, or an address."""
    if hasattr(stream, "__cuda_stream__"):
        return int(stream.__cuda_stream__()[1])
    address = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(address, int):
        raise TypeError(f"{stream!r} is not a CUDA stream")
    return address
