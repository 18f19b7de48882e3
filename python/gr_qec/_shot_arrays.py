"""Checks, packs and unpacks NumPy or CuPy arrays that have a row for each shot.

Packed rows are as in Stim's b8 format: eight bits to a byte, with the first bit lowest.
"""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

# Python handles Ctrl-C only between calls, so a large array is processed in chunks of this size.
_CHUNK_BITS = 1 << 24


def gpu_index(device: str) -> int | None:
    """Returns the index of the GPU that holds a device, or all members of a mesh.

    The result is None for the host, and for a mesh that spans several GPUs or includes the host.
    `device` must be a resolved name, such as "cuda:0/0-7".
    """
    gpus = {member.partition("/")[0] for member in device.split(",")}
    return None if len(gpus) > 1 or "host" in gpus else int(gpus.pop().partition(":")[2])


def module_of(array: Any) -> Any:
    """Returns cupy for an array in GPU memory, and numpy for anything else."""
    return importlib.import_module("cupy") if hasattr(array, "__cuda_array_interface__") else np


def as_array(shots: Any) -> Any:
    """Converts shots to a dense array of booleans or integers, or raises a TypeError."""
    if hasattr(shots, "tocsr"):
        raise TypeError("shots must be a dense array, not a sparse matrix")
    array = module_of(shots).asarray(shots)
    if array.dtype.kind not in "biu" and array.size > 0:
        raise TypeError(f"shots must be booleans or integers, not {array.dtype}")
    return array


def _row_chunks(num_rows: int, width: int) -> Iterator[slice]:
    """Splits rows of `width` bits into slices of about _CHUNK_BITS bits."""
    step = 1 + _CHUNK_BITS // (width + 1)
    return (slice(first, first + step) for first in range(0, num_rows, step))


def checked_packed(shots: Any, width: int, *, checks_padding: bool = True) -> Any:
    """Checks shots that the user has packed, and returns them as a contiguous array.

    `width` is the number of detectors. If it is 0, each row of the result is one zero byte. The
    bits beyond it must be 0, which `checks_padding=False` leaves to the caller.
    """
    size = (width + 7) // 8
    if shots.dtype != np.uint8:
        raise TypeError(f"bit-packed shots must be uint8, not {shots.dtype}")
    if shots.shape[1] != size:
        hint = ": these are not packed" if shots.shape[1] == width else ""
        raise ValueError(
            f"a bit-packed shot of {width} detectors has {size} bytes, not {shots.shape[1]}{hint}"
        )
    if checks_padding and width % 8 and len(shots) and int(shots[:, -1].max()) >> width % 8:
        raise ValueError(
            f"a bit-packed shot has bits beyond its {width} detectors: are observables appended, "
            "or is the bit order not 'little'?"
        )
    xp = module_of(shots)
    return xp.ascontiguousarray(shots) if size else xp.zeros((len(shots), 1), np.uint8)


def is_byte_for_each_detector(shots: Any, width: int) -> bool:
    """Returns whether the library can pack these unpacked shots itself, as it decodes them."""
    is_in_place = module_of(shots) is np and shots.flags.c_contiguous
    return bool(is_in_place and shots.itemsize == 1 and shots.shape[1] == width > 0)


def pack(shots: Any, width: int) -> Any:
    """Packs rows of `width` 0s and 1s, or raises a ValueError. A row of no bits takes one byte."""
    xp, size = module_of(shots), (width + 7) // 8
    if shots.shape[1] != width:
        hint = ": if they are packed, give bit_packed_shots=True" if shots.shape[1] == size else ""
        raise ValueError(f"a shot has {width} detectors, not {shots.shape[1]}{hint}")
    packed = xp.zeros((len(shots), max(size, 1)), np.uint8)
    for rows in _row_chunks(len(shots) if width else 0, width):
        bits = shots[rows]
        is_signed = bits.dtype.kind == "i"
        if bits.dtype != bool and (bits.max() > 1 or (is_signed and bits.min() < 0)):
            raise ValueError("shots may hold only 0 and 1, unless they are said to be bit-packed")
        if xp is np:
            packed[rows] = np.packbits(bits, axis=1, bitorder="little")
        else:
            padded = xp.zeros((len(bits), 8 * size), np.uint8)
            padded[:, :width] = bits
            packed[rows] = xp.packbits(padded.ravel(), bitorder="little").reshape(-1, size)
    return packed


def unpack(packed: Any, width: int) -> Any:
    """Unpacks the first `width` bits of each row into a byte each."""
    if width == 1:
        # Most experiments have one observable, and this is many times quicker.
        return packed[:, :1] & 1
    xp, size = module_of(packed), packed.shape[1]
    bits = xp.empty((len(packed), width), np.uint8)
    for rows in _row_chunks(len(packed), width):
        padded = xp.unpackbits(packed[rows].ravel(), bitorder="little")
        bits[rows] = padded.reshape(-1, 8 * size)[:, :width]
    return bits
