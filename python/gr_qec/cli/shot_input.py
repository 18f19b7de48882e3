"""The flags and checks by which a subcommand reads a model and a file of its shots.

The file holds detection events, or raw measurements that the circuit turns into them.
"""

import argparse
import os
import stat
from dataclasses import dataclass, field

from .. import _native as native
from .arguments import BUILTIN_CODES
from .input_checks import InputFile

FORMATS = ("01", "b8", "r8", "ptb64", "hits", "dets")


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares the flags that name the model and the shots."""
    add = parser.add_argument
    add("--dem", metavar="FILE", help="the detector error model")
    add(
        "--circuit",
        metavar="FILE",
        help="a Stim circuit, whose model is used unless --dem is given; or one of "
        f"{', '.join(BUILTIN_CODES)}, with options as in surface:distance=7,rounds=7,p=0.002",
    )
    add("--in", dest="shots_in", metavar="FILE", help="detection events (default: standard input)")
    add("--in_format", choices=FORMATS, default="b8", help="default: b8")
    add(
        "--in_includes_appended_observables",
        action="store_true",
        help="each shot ends with its true observables",
    )
    add(
        "--measurements",
        metavar="FILE",
        help="raw measurements of --circuit, in --in_format, in place of --in",
    )
    add("--sweep", metavar="FILE", help="the sweep bits of each shot of --measurements")
    add("--sweep_format", choices=FORMATS, default="b8", help="default: b8")


@dataclass
class ShotSource:
    """Where the shots and their true observables come from.

    Attributes:
        source: Gives the detectors, and perhaps the true observables.
        expected: The number of shots, for the progress bar, if it is known beforehand.
        seed: The sampler's seed, if the shots are sampled.
        files: The files that are read, which must have equally many shots.
        sampler: "stim" or "native", if the shots are sampled.
        truth_file: The true observables, if they are in a file of their own.
    """

    source: native.shot_source
    expected: int | None
    seed: int | None = None
    files: list[InputFile] = field(default_factory=list)
    sampler: str | None = None
    truth_file: native.input_file | None = None

    @property
    def has_truth(self) -> bool:
        return self.source.has_truth or self.truth_file is not None


def regular_file(path: str, standard_descriptor: int) -> os.stat_result | None:
    """Returns the status of a regular file, or None for anything else.

    The path "-" stands for `standard_descriptor`.
    """
    try:
        status = os.fstat(standard_descriptor) if path == "-" else os.stat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def shot_paths(args: argparse.Namespace) -> dict[str, str | None]:
    """Returns the files of shots by their flags, or raises a ValueError if those conflict."""
    if args.measurements is None:
        if args.sweep is not None:
            raise ValueError("--sweep goes with --measurements")
        if args.shots_in is None and os.isatty(0):
            raise ValueError(
                "there are no shots: give --in FILE or --measurements FILE, or pipe them in"
                + ", or sample with --shots" * (args.command == "decode")
            )
        return {"--in": "-" if args.shots_in is None else args.shots_in}
    if args.shots_in is not None:
        raise ValueError("give --in or --measurements, not both")
    if args.circuit is None:
        raise ValueError("--measurements needs --circuit, which defines the detectors")
    if args.in_includes_appended_observables:
        raise ValueError("--measurements has no appended observables: they follow from the circuit")
    return {"--measurements": args.measurements, "--sweep": args.sweep}


def check_files(inputs: dict[str, str | None], outputs: dict[str, str | None]) -> None:
    """Refuses empty paths, shared standard streams, and an output that would overwrite an input.

    Both arguments give the paths by their flags.
    """
    for flag, path in (inputs | outputs).items():
        if path == "":
            raise ValueError(f"{flag} is empty")
    for paths, stream in ((inputs, "input"), (outputs, "output")):
        if len(flags := [flag for flag, path in paths.items() if path == "-"]) > 1:
            raise ValueError(f"{' and '.join(flags)} cannot share standard {stream}")
    for out_flag, out_path in outputs.items():
        written = out_path and regular_file(out_path, 1)
        for in_flag, in_path in inputs.items():
            read = in_path and regular_file(in_path, 0)
            if written and read and os.path.samestat(written, read):
                raise ValueError(f"{out_flag} and {in_flag} are the same file: '{out_path}'")


def load_model(args: argparse.Namespace, circuit: native.circuit | None) -> native.model:
    """Returns the model of --dem, which must match any circuit, or else the circuit's own."""
    if args.dem is None:
        return native.model.from_circuit(circuit)
    model = native.model.from_dem_file(args.dem)
    if circuit is not None:
        model_sizes, circuit_sizes = (
            (x.num_detectors, x.num_observables) for x in (model, circuit)
        )
        if model_sizes != circuit_sizes:
            raise ValueError(
                f"the model has {model_sizes[0]} detectors and {model_sizes[1]} observables, "
                f"but the circuit has {circuit_sizes[0]} and {circuit_sizes[1]}"
            )
    return model


def expected_shots(args: argparse.Namespace, path: str, width: int) -> int | None:
    """Estimates the number of shots from the file's size and from --shots."""
    shot_bytes = {"b8": (width + 7) // 8, "01": width + 1, "ptb64": width / 8}.get(args.in_format)
    status = regular_file(path, 0)
    limits = [args.shots, int(status.st_size // shot_bytes) if status and shot_bytes else None]
    return min(filter(None, limits), default=None)


def event_shots(args: argparse.Namespace, model: native.model) -> ShotSource:
    """Makes the source for --in."""
    path = args.shots_in or "-"
    appended = model.num_observables if args.in_includes_appended_observables else 0
    if model.num_detectors + appended == 0:
        raise ValueError("the model has no detectors, and shots of 0 bits cannot be read")
    reader = native.input_file(
        path, model.num_detectors, args.in_format, "detectors", appended, args.shots
    )
    return ShotSource(
        native.event_source(reader),
        expected_shots(args, path, model.num_detectors + appended),
        files=[InputFile(path, args.in_format, reader)],
    )


def measured_shots(
    args: argparse.Namespace, circuit: native.circuit, max_shots: int | None
) -> ShotSource:
    """Makes the source that turns --measurements and --sweep into detectors and observables."""
    if circuit.num_measurements == 0:
        raise ValueError(f"'{args.circuit}' has no measurements")
    if circuit.num_sweep_bits and args.sweep is None:
        raise ValueError(
            f"'{args.circuit}' has {circuit.num_sweep_bits} sweep bits: give them with --sweep"
        )
    if args.sweep is not None and not circuit.num_sweep_bits:
        raise ValueError(f"--sweep is given, but '{args.circuit}' has no sweep bits")
    files: list[InputFile] = []
    for path, width, shot_format in (
        (args.measurements, circuit.num_measurements, args.in_format),
        (args.sweep, circuit.num_sweep_bits, args.sweep_format),
    ):
        if path is not None:
            reader = native.input_file(path, width, shot_format, "measurements", 0, max_shots)
            files.append(InputFile(path, shot_format, reader))
    source = native.measurement_source(circuit, *(each.reader for each in files))
    expected = expected_shots(args, args.measurements, circuit.num_measurements)
    return ShotSource(source, expected, files=files)


def file_shots(
    args: argparse.Namespace, model: native.model, circuit: native.circuit | None
) -> ShotSource:
    """Makes the source of the shots that the flags name."""
    if circuit is None or args.measurements is None:
        return event_shots(args, model)
    if args.dem is None and model.num_errors == 0:
        raise ValueError(f"'{args.circuit}' has no noise: give a noisy circuit, or add --dem")
    return measured_shots(args, circuit, args.shots)
