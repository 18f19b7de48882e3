"""Keeps a small job of `gr-qec decode` on the host, which ends it before a GPU has started."""

import argparse
from dataclasses import dataclass

from .. import _native as native
from .._threaded import interruptibly
from .arguments import chosen_parameters
from .shot_input import expected_shots, regular_file


@dataclass(frozen=True)
class Placement:
    """Where a job runs, and with which decoder.

    Attributes:
        device: The device that samples and decodes.
        decoder: The decoder's name, which may be "auto".
        remark: Text to append to the decoder's method.
    """

    device: str
    decoder: str
    remark: str = ""


def most_shots(args: argparse.Namespace, width: int, is_sampling: bool) -> int | None:
    """Returns a number of shots that the job does not exceed, or None for an unbounded pipe."""
    if is_sampling:
        return int(args.shots)
    path = args.measurements or args.shots_in or "-"
    status = regular_file(path, 0)
    # In a format whose shots vary in length, each takes a byte at least.
    return expected_shots(args, path, width) or (status.st_size if status else None)


def placement_of(
    args: argparse.Namespace, model: native.model, outputs: list[str], num_shots: int | None
) -> Placement:
    """Returns the host if --device is auto and the job is small, and otherwise what was given."""
    if args.device == "auto" and num_shots is not None:
        parameters = chosen_parameters(args)
        choice = interruptibly(
            lambda: native.host_decoder_for_small_job(
                model, args.decoder, parameters, outputs, num_shots
            )
        )
        if choice is not None:
            name, reason = choice
            remark = f"; {reason}" * bool(reason) + "; on the host, as the job is small"
            return Placement("host", name, remark)
    return Placement(args.device, args.decoder)
