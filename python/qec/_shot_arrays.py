"""Arrays of shots, NumPy's or CuPy's: checking, packing and unpacking."""

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

# Python sees Ctrl-C only between calls, so large arrays go in pieces.
_PIECE_BITS = 1 << 24


def module_of(array: Any) -> Any:
    return importlib.import_module("cupy") if hasattr(array, "__cuda_array_interface__") else np


def as_array(given: Any) -> Any:
    if hasattr(given, "tocsr"):
        raise TypeError("shots must be a dense array, not a sparse matrix")
    array = module_of(given).asarray(given)
    if array.dtype.kind not in "biu" and array.size > 0:
        raise TypeError(f"shots must be booleans or integers, not {array.dtype}")
    return array


def _pieces(num_rows: int, width: int) -> Iterator[slice]:
    step = 1 + _PIECE_BITS // (width + 1)
    return (slice(first, first + step) for first in range(0, num_rows, step))


def checked_packed(shots: Any, width: int) -> Any:
    size = (width + 7) // 8
    if shots.dtype != np.uint8:
        raise TypeError(f"bit-packed shots must be uint8, not {shots.dtype}")
    if shots.shape[1] != size:
        hint = ": these are not packed" if shots.shape[1] == width else ""
        raise ValueError(
            f"a bit-packed shot of {width} detectors has {size} bytes, not {shots.shape[1]}{hint}"
        )
    if width % 8 and len(shots) and int(shots[:, -1].max()) >> width % 8:
        raise ValueError(
            f"a bit-packed shot has bits beyond its {width} detectors: are observables appended, "
            "or is the bit order not 'little'?"
        )
    xp = module_of(shots)
    return xp.ascontiguousarray(shots) if size else xp.zeros((len(shots), 1), np.uint8)


def pack(shots: Any, width: int) -> Any:
    """A row of no bits takes a byte."""
    xp, size = module_of(shots), (width + 7) // 8
    if shots.shape[1] != width:
        hint = ": if they are packed, give bit_packed_shots=True" if shots.shape[1] == size else ""
        raise ValueError(f"a shot has {width} detectors, not {shots.shape[1]}{hint}")
    packed = xp.zeros((len(shots), max(size, 1)), np.uint8)
    for rows in _pieces(len(shots) if width else 0, width):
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
    xp, size = module_of(packed), packed.shape[1]
    bits = xp.empty((len(packed), width), np.uint8)
    for rows in _pieces(len(packed), width):
        whole = xp.unpackbits(packed[rows].ravel(), bitorder="little")
        bits[rows] = whole.reshape(-1, 8 * size)[:, :width]
    return bits
