"""Turns the post-selection flags into masks of detectors and observables, and a least gap."""

import argparse
from collections.abc import Iterable
from typing import Any

import numpy as np
import stim

from ..._postselection import Postselection


def packed_mask(flags: Iterable[Any]) -> bytes | None:
    """Packs the flags into a bit for each, or returns None if none is true."""
    bits = np.array([bool(flag) for flag in flags], bool)
    return np.packbits(bits, bitorder="little").tobytes() if bits.any() else None


def predicate_mask(flag: str, expression: str, cases: Iterable[dict[str, Any]]) -> bytes | None:
    """Evaluates the user's Python expression with each set of variables."""
    try:
        code = compile(expression.strip(), flag, "eval")
        return packed_mask(eval(code, variables) for variables in cases)
    except Exception as error:
        raise ValueError(f"{flag} fails: {error!r}") from None


def postselection_of(
    args: argparse.Namespace, dem: stim.DetectorErrorModel, metadata: Any
) -> Postselection:
    """Returns what the flags select in one model, or raises a ValueError."""
    detectors = observables = None
    if args.postselect_detectors_with_non_zero_4th_coord:
        coordinates = sorted(dem.get_detector_coordinates().items())
        detectors = packed_mask(len(coords) > 3 and coords[3] for _, coords in coordinates)
    elif args.postselected_detectors_predicate is not None:
        detectors = predicate_mask(
            "--postselected_detectors_predicate",
            args.postselected_detectors_predicate,
            (
                {"index": index, "coords": tuple(coords), "metadata": metadata}
                for index, coords in sorted(dem.get_detector_coordinates().items())
            ),
        )
    if args.postselected_observables_predicate is not None:
        observables = predicate_mask(
            "--postselected_observables_predicate",
            args.postselected_observables_predicate,
            ({"index": index, "metadata": metadata} for index in range(dem.num_observables)),
        )
    return Postselection(detectors, observables, args.min_gap, args.gap_histogram)
