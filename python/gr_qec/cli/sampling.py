"""The flag --sampler, and the choice between Stim's sampler and our own."""

import argparse
import secrets

from .. import _native as native
from .shot_input import ShotSource


def add_sampler(parser: argparse.ArgumentParser) -> None:
    """Declares --sampler. Its value is None if it is not given, since --seed then decides."""
    parser.add_argument(
        "--sampler",
        choices=("auto", "stim", "native"),
        help="for circuits: native samples on --device, stim on the CPU, and auto is native "
        "wherever that is exact (default: auto, but --seed can make it stim)",
    )


def sampled_shots(
    args: argparse.Namespace, model: native.model, circuit: native.circuit | None
) -> ShotSource:
    """Makes the sampler of `gr-qec decode`, for the circuit if there is one."""
    if circuit is None:
        if args.sampler == "stim":
            raise ValueError("--sampler stim needs --circuit")
        return _shots_of(args, native.native_sampler(model), "native")
    # A seed by itself stands for Stim's shots of a circuit.
    choice = args.sampler or ("auto" if args.seed is None else "stim")
    if choice != "stim":
        try:
            own_model = model if args.dem is None else native.model.from_circuit(circuit)
            return _shots_of(args, native.native_sampler(own_model), "native")
        except ValueError:
            # Stim can also sample a circuit that has no error model, and that --dem describes.
            if choice == "native" or args.dem is None:
                raise
    return _shots_of(args, native.stim_sampler(circuit), "stim")


def _shots_of(args: argparse.Namespace, sampler: native.sampler, name: str) -> ShotSource:
    """Returns a source of --shots shots from the sampler, with --seed or a fresh seed."""
    seed = secrets.randbits(63) if args.seed is None else args.seed
    sampler.select_shots(seed, 0, args.shots)
    return ShotSource(sampler, args.shots, seed=seed, sampler=name)
