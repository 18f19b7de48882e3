"""Learn a model's probabilities from detection events or raw measurements."""

# This is `gr-qec learn`. It streams the shots into the library's learner, and writes the model.
# report.py shows where the shots and the given model differ. The docstring above is its help text.

import argparse
import importlib.util
import os
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from ... import _native as native
from ..._threaded import interruptibly
from ..arguments import (
    PLOT_SUFFIXES,
    add_device,
    check_plot_path,
    check_writable,
    load_circuit,
    whole_number,
)
from ..input_checks import check_same_length
from ..messages import json_report
from ..progress import loading, run_with_progress
from ..shot_input import add_input_arguments, check_files, file_shots, load_model, shot_paths
from . import report

# Shots are read in batches of about this size.
BATCH_BYTES = 8 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    add_input_arguments(parser)
    add = parser.add_argument
    add("--shots", type=whole_number(1), help="read at most this many")
    add("--out", metavar="FILE", default="-", help="the learned model (default: standard output)")
    add("--plot", metavar="FILE", help="draw where the shots and the model differ: SVG, PNG or PDF")
    add_device(parser)
    add("--json", action="store_true", help="write the report and warnings as JSON")


def count_shots(
    source: native.shot_source,
    shot_bytes: int,
    device: str,
    learner: native.batch_learner,
    tick: Callable[[], None],
) -> None:
    """Gives all shots to the learner, which counts each batch while the next one is read."""
    rows = np.empty((1 + BATCH_BYTES // shot_bytes, shot_bytes), np.uint8)
    reader = native.host_reader(source, device, len(rows))
    while num_shots := reader.read_detectors(rows):
        learner.add(rows[:num_shots])
        tick()


def check_arguments(args: argparse.Namespace) -> None:
    """Raises a ValueError for flags that are missing or contradict each other."""
    if args.dem is None and args.circuit is None:
        raise ValueError("give the model with --dem or --circuit")
    if not importlib.util.find_spec("sinter"):
        raise ValueError("learn needs sinter: pip install sinter")
    inputs = {"--dem": args.dem, "--circuit": args.circuit} | shot_paths(args)
    check_files(inputs, {"--out": args.out, "--plot": args.plot})
    if args.out != "-":
        check_writable(args.out)
    if args.plot is not None:
        check_plot_path(args.plot, PLOT_SUFFIXES)
        if os.path.realpath(args.plot) == os.path.realpath(args.out):
            raise ValueError(f"--out and --plot are the same file: '{args.out}'")


def declarations(
    args: argparse.Namespace, model: native.model, circuit: native.circuit | None
) -> str:
    """Returns the lines that declare the model's detectors, with their coordinates, and its size.

    Where the source gives no coordinates, or cannot be read again, each detector gets its round.
    """
    import stim

    coordinates: dict[int, list[float]] = {}
    if args.dem is None and circuit is not None:
        coordinates = stim.Circuit(circuit.text()).get_detector_coordinates()
    elif args.dem != "-" and os.path.isfile(args.dem):
        coordinates = stim.DetectorErrorModel(native.read_text(args.dem)).get_detector_coordinates()
    if not any(coordinates.values()):
        rounds = (index for index, size in enumerate(model.round_sizes()) for _ in range(size))
        coordinates = {detector: [index] for detector, index in enumerate(rounds)}
    lines = []
    for detector in range(model.num_detectors):
        listed = ", ".join(repr(x).removesuffix(".0") for x in coordinates.get(detector, []))
        lines.append(f"detector({listed}) D{detector}\n" if listed else f"detector D{detector}\n")
    return "".join(lines + [f"logical_observable L{k}\n" for k in range(model.num_observables)])


def run(args: argparse.Namespace) -> None:
    """Counts the shots, writes the learned model, and prints a report."""
    check_arguments(args)
    native.device_name(args.device)
    with loading("the model", quiet=args.json):
        circuit = load_circuit(args.circuit) if args.circuit is not None else None
        model = load_model(args, circuit)
        shots = file_shots(args, model, circuit)
        learner = interruptibly(lambda: native.batch_learner(model, args.device))
        ending = declarations(args, model, circuit)
    job = partial(count_shots, shots.source, model.detector_bytes, args.device, learner)
    seconds = run_with_progress(job, learner.num_shots, shots.expected, quiet=args.json)
    if learner.num_shots() != args.shots:
        check_same_length(shots.files)

    text = interruptibly(learner.learned_error_lines) + ending
    if args.out == "-":
        sys.stdout.write(text)
    else:
        # A stream that the shell opened, such as /dev/stdout, must not be emptied.
        with open(args.out, "a" if native.inherited_output(args.out) is not None else "w") as out:
            out.write(text)
    summary = report.summarise(learner, seconds)
    print(json_report(summary) if args.json else report.describe(summary), file=sys.stderr)
    if args.plot is not None:
        report.draw_plot(args.plot, learner, summary)
