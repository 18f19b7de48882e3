"""Finds the complementary gap with PyMatching, as its users do.

The observable becomes one more detector, and each shot is decoded with that off and on.
"""

import functools
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .measure import Bytes

if TYPE_CHECKING:
    import stim

# One shot's result. The peer returns its bytes, in the place of a packed prediction.
RESULT = np.dtype([("prediction", np.uint8), ("gap", np.float32)])
# A component of an error: its detectors, and whether it flips the observable.
Component = tuple[list[int], bool]


def components_of(error: "stim.DemInstruction") -> list[Component]:
    """Returns an error's components, without those that flip no detector."""
    components = [
        (
            [target.val for target in group if target.is_relative_detector_id()],
            any(target.is_logical_observable_id() for target in group),
        )
        for group in error.target_groups()
    ]
    return [component for component in components if component[0]]


def detectors_to_add(components: list[Component], num_detectors: int) -> list[bool]:
    """Returns which detectors to add to the observable, so that only boundary edges flip it."""
    neighbours = defaultdict(list)
    for detectors, flips in components:
        if len(detectors) == 2:
            neighbours[detectors[0]].append((detectors[1], flips))
            neighbours[detectors[1]].append((detectors[0], flips))
    is_added: dict[int, bool] = {}
    for first in range(num_detectors):
        to_visit = [(first, False)]
        while to_visit:
            detector, value = to_visit.pop()
            if detector not in is_added:
                is_added[detector] = value
                to_visit += [(other, value ^ flips) for other, flips in neighbours[detector]]
    return [is_added[detector] for detector in range(num_detectors)]


@functools.cache
def plain_gap(dem: str, *, correlated: bool = False) -> Callable[[Bytes], Bytes]:
    """The peer for a model with one observable. It returns a RESULT for each shot."""
    import pymatching
    import stim

    model = stim.DetectorErrorModel(dem)
    count = model.num_detectors
    errors = [(e.args_copy()[0], components_of(e)) for e in model.flattened() if e.type == "error"]
    is_added = detectors_to_add([part for _, parts in errors for part in parts], count)

    def targets(detectors: list[int], flips: bool) -> str:
        flips_now = (flips + sum(is_added[detector] for detector in detectors)) % 2
        return " ".join(f"D{detector}" for detector in detectors + [count] * flips_now)

    lines = [f"error({p!r}) " + " ^ ".join(targets(*c) for c in parts) for p, parts in errors]
    matching = pymatching.Matching.from_detector_error_model(
        stim.DetectorErrorModel("\n".join([*lines, f"detector D{count}"])),
        enable_correlations=correlated,
    )
    added = np.packbits(is_added, bitorder="little")

    def decode(detectors: Bytes) -> Bytes:
        shots = np.zeros((len(detectors), count // 8 + 1), np.uint8)
        shots[:, : detectors.shape[1]] = detectors
        weights = []
        for _ in range(2):
            weights.append(
                matching.decode_batch(
                    shots,
                    bit_packed_shots=True,
                    return_weights=True,
                    enable_correlations=correlated,
                )[1]
            )
            shots[:, -1] |= 1 << count % 8
        added_bits = np.unpackbits(
            np.bitwise_xor.reduce(detectors & added, axis=1)[:, None], axis=1
        )
        results = np.empty((len(detectors), 1), RESULT)
        results["prediction"][:, 0] = (added_bits.sum(axis=1) + (weights[1] < weights[0])) % 2
        results["gap"][:, 0] = np.abs(weights[1] - weights[0])
        return results.view(np.uint8)

    return decode


def correlated_gap(dem: str) -> Callable[[Bytes], Bytes]:
    """The same, with two correlated decodes."""
    return plain_gap(dem, correlated=True)
