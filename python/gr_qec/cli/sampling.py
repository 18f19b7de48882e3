"""The flag --sampler, and the choice between Stim's sampler and our own."""

import argparse

from gnuradio import qec

from .shot_input import ShotSource


def add_sampler(parser: argparse.ArgumentParser) -> None:
    """Declares --sampler. Its value is None if it is not given, since --seed then decides."""
    parser.add_argument(
        "--sampler",
        choices=("auto", "stim", "native"),
        help="for circuits: native samples on --device, stim on the CPU, and auto is native "
        "wherever that is exact (default: auto, unless --seed is given)",
    )


def sampled_shots(
    args: argparse.Namespace, model: qec.model, circuit: qec.circuit | None
) -> ShotSource:
    """Makes the sampler of `gr-qec decode`, for the circuit if there is one."""
    if circuit is None:
        if args.sampler == "stim":
            raise ValueError("--sampler stim needs --circuit")
        return _native_shots(args, model)
    # A seed by itself stands for Stim's shots of a circuit.
    choice = args.sampler or ("auto" if args.seed is None else "stim")
    if choice != "stim":
        try:
            own_model = model if args.dem is None else qec.model.from_circuit(circuit)
            return _native_shots(args, own_model)
        except ValueError:
            # Stim can also sample a circuit that has no error model, and that --dem describes.
            if choice == "native" or args.dem is None:
                raise
    sampler = qec.circuit_sampler(circuit, num_shots=args.shots, seed=args.seed)
    return ShotSource(sampler, (sampler, 1), args.shots, sampler.seed(), sampler="stim")


def _native_shots(args: argparse.Namespace, model: qec.model) -> ShotSource:
    sampler = qec.model_sampler(
        model, num_shots=args.shots, seed=args.seed, exact=True, device=args.device
    )
    return ShotSource(sampler, (sampler, 1), args.shots, sampler.seed(), sampler="native")
