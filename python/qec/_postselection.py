"""Discards shots from the streams of a flowgraph, by sinter's rules of post-selection."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

Rows = NDArray[np.uint8]

# Each output of a filter holds about this much, so that the decoder still gets large batches.
_BUFFER_BYTES = 1 << 22


@dataclass(frozen=True)
class Postselection:
    """Which shots are discarded. Each mask is packed as a shot is, and is None if it is all 0.

    Attributes:
        detectors: A shot in which one of these fires is discarded, and is not decoded.
        observables: A shot in which one of these is mispredicted is discarded, and is no error.
    """

    detectors: bytes | None = None
    observables: bytes | None = None


def mask_array(mask: bytes | None) -> Rows | None:
    """Returns a mask in the form that sinter takes."""
    return None if mask is None else np.frombuffer(mask, np.uint8)


def has_any(rows: Rows, mask: bytes) -> NDArray[np.bool_]:
    """Returns for each packed row whether it has one of the mask's bits."""
    bits = np.frombuffer(mask, np.uint8)
    columns = np.flatnonzero(bits)
    return np.asarray((rows[:, columns] & bits[columns]).any(axis=1))


class ShotFilter(gr.basic_block):  # type: ignore[misc]
    """A CPU block that passes several streams of the same shots on, without the discarded ones.

    Args:
        item_sizes: The bytes in an item of each stream.
        is_discarded: Takes an array of rows for each stream, and gives a boolean for each shot.

    Attributes:
        num_discarded: The number of shots that have been discarded so far.
    """

    def __init__(
        self, item_sizes: list[int], is_discarded: Callable[..., NDArray[np.bool_]]
    ) -> None:
        signature = [(np.uint8, (size,)) for size in item_sizes]
        super().__init__("postselection", signature, signature)
        self.set_min_output_buffer(1 + _BUFFER_BYTES // max(item_sizes))
        self._is_discarded = is_discarded
        self.num_discarded = 0

    def forecast(self, noutput_items: int, ninputs: int) -> list[int]:
        return [1] * ninputs

    def general_work(self, input_items: list[Any], output_items: list[Any]) -> int:
        count = min(map(len, [*input_items, *output_items]))
        streams = [items[:count].reshape(count, -1) for items in input_items]
        kept = np.flatnonzero(~self._is_discarded(*streams))
        for items, output in zip(input_items, output_items, strict=True):
            output[: len(kept)] = items[kept]
        self.num_discarded += count - len(kept)
        self.consume_each(count)
        return len(kept)
