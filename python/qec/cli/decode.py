"""Decode a shot file, or shots sampled from a circuit or a model."""

# This is `gr-qec decode`. It connects a file source or a sampler to a decoder, file sinks and an
# error counter, runs that flowgraph, and prints a summary. The docstring above is its help text.

import argparse
import os
import stat
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from gnuradio import gr, qec

from ..qec_python import device_name
from .arguments import (
    BUILTIN_CODES,
    add_device,
    chosen_parameters,
    load_circuit,
    utf8_text,
    whole_number,
)
from .input_checks import FitWatcher, check_truth_length, warn_of_ignored_input
from .messages import json_report, pass_on_logged_warnings, warn
from .progress import loading, run_with_progress

FORMATS = ("01", "b8", "r8", "ptb64", "hits", "dets")

# A port is a block and the index of one of its outputs.
Port = tuple[Any, int]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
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
    add("--obs_in", metavar="FILE", help="the true observables, to count mistakes")
    add("--obs_in_format", choices=FORMATS, default="01", help="default: 01")
    add("--out", metavar="FILE", default="-", help="predictions (default: standard output)")
    add("--out_format", choices=FORMATS, default="01", help="default: 01")
    add(
        "--status_out",
        metavar="FILE",
        help="a digit a shot: 0 solved, 1 gave up, 2 no error explains it",
    )
    add(
        "--shots",
        type=whole_number(1),
        help="sample this many shots; with --in, decode at most this many",
    )
    add("--seed", type=whole_number(0), help="for sampling (default: a fresh one)")
    add(
        "--decoder",
        type=utf8_text,
        default="auto",
        help="auto (default), or one that `gr-qec info` lists",
    )
    add(
        "--decoder_arg",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a decoder parameter; `gr-qec info` lists them",
    )
    add("--enable_correlations", action="store_true", help="correlated matching")
    add_device(parser)
    add(
        "--json",
        action="store_true",
        help="write the summary and warnings as JSON, and no progress",
    )


@dataclass
class ShotSource:
    """Where the shots and their true observables come from.

    Attributes:
        source: The block whose first output is the detectors.
        truth: The port that gives the true observables, if they are known.
        expected: The number of shots, for the progress bar, if it is known beforehand.
        seed: The sampler's seed, if the shots are sampled.
    """

    source: Any
    truth: Port | None
    expected: int | None
    seed: int | None = None


def is_sampling(args: argparse.Namespace) -> bool:
    """Returns whether the shots are sampled, and not read from a file."""
    return args.shots is not None and args.shots_in is None


def regular_file(path: str, standard_descriptor: int) -> os.stat_result | None:
    """Returns the status of a regular file, or None for anything else.

    The path "-" stands for `standard_descriptor`.
    """
    try:
        status = os.fstat(standard_descriptor) if path == "-" else os.stat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def check_files(args: argparse.Namespace) -> None:
    """Refuses empty paths, shared standard streams, and an output that would overwrite an input."""
    inputs = {"--dem": args.dem, "--circuit": args.circuit, "--obs_in": args.obs_in}
    if not is_sampling(args):
        inputs["--in"] = args.shots_in or "-"
    outputs = {"--out": args.out, "--status_out": args.status_out}
    for flag, path in (inputs | outputs | {"--in": args.shots_in}).items():
        if path == "":
            raise ValueError(f"{flag} is empty")
    for paths, stream in ((inputs, "input"), (outputs, "output")):
        if len(flags := [flag for flag, path in paths.items() if path == "-"]) > 1:
            raise ValueError(f"{' and '.join(flags)} cannot share standard {stream}")
    if inputs.get("--in") == "-" and os.isatty(0) and args.shots_in is None:
        raise ValueError("there are no shots: give --in FILE, pipe them in, or sample with --shots")
    for out_flag, out_path in outputs.items():
        written = out_path and regular_file(out_path, 1)
        for in_flag, in_path in inputs.items():
            read = in_path and regular_file(in_path, 0)
            if written and read and os.path.samestat(written, read):
                raise ValueError(f"{out_flag} and {in_flag} are the same file: '{out_path}'")


def check_arguments(args: argparse.Namespace) -> None:
    """Raises a ValueError for flags that are missing or contradict each other."""
    if args.dem is None and args.circuit is None:
        raise ValueError("give the model with --dem or --circuit")
    if is_sampling(args) and (args.obs_in or args.in_includes_appended_observables):
        raise ValueError("sampled shots bring their own observables: give --in, or drop --shots")
    if args.obs_in and args.in_includes_appended_observables:
        raise ValueError("give --obs_in or --in_includes_appended_observables, not both")
    if args.seed is not None and not is_sampling(args):
        raise ValueError(
            "--seed is for sampling, with --shots and no --in; a decoder's is --decoder_arg seed=N"
        )
    check_files(args)


def load_model(args: argparse.Namespace, circuit: qec.circuit | None) -> qec.model:
    """Returns the model of --dem, which must match any circuit, or else the circuit's own."""
    if args.dem is None:
        return qec.model.from_circuit(circuit)
    model = qec.model.from_dem_file(args.dem)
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


def sampled_shots(
    args: argparse.Namespace, model: qec.model, circuit: qec.circuit | None
) -> ShotSource:
    """Makes a sampler: Stim's for a circuit, and otherwise the GPU's for the model."""
    if circuit is not None:
        sampler = qec.circuit_sampler(circuit, num_shots=args.shots, seed=args.seed)
    else:
        sampler = qec.model_sampler(model, num_shots=args.shots, seed=args.seed, device=args.device)
    return ShotSource(sampler, (sampler, 1), args.shots, sampler.seed())


def file_shots(args: argparse.Namespace, model: qec.model) -> ShotSource:
    """Makes the sources for --in and --obs_in, and estimates the shots from the file's size."""
    path = args.shots_in or "-"
    appended = model.num_observables if args.in_includes_appended_observables else 0
    if model.num_detectors + appended == 0:
        raise ValueError("the model has no detectors, and shots of 0 bits cannot be read")
    source = qec.shot_file_source(
        path,
        model.num_detectors,
        format=args.in_format,
        appended_observables=appended,
        num_shots=args.shots or 0,
    )
    truth: Port | None = (source, 1) if appended else None
    if args.obs_in:
        truth_file = qec.shot_file_source(
            args.obs_in,
            model.num_observables,
            format=args.obs_in_format,
            kind="observables",
            num_shots=args.shots or 0,
        )
        truth = (truth_file, 0)

    width = model.num_detectors + appended
    shot_bytes = {"b8": (width + 7) // 8, "01": width + 1, "ptb64": width / 8}.get(args.in_format)
    status = regular_file(path, 0)
    limits = [args.shots, int(status.st_size // shot_bytes) if status and shot_bytes else None]
    return ShotSource(source, truth, min(filter(None, limits), default=None))


def make_decoder(args: argparse.Namespace, model: qec.model) -> qec.decoder:
    """Makes the decoder block, with outputs for the predictions and the status."""
    parameters = chosen_parameters(args)
    return qec.decoder(
        model, args.decoder, outputs=["observables", "status"], device=args.device, **parameters
    )


def summarise(
    decoder: qec.decoder, counts: qec.error_counts, shots: ShotSource, seconds: float
) -> dict[str, Any]:
    """Returns the summary that --json prints. What needs true observables is None without them."""
    has_truth = shots.truth is not None
    return {
        "decoder": decoder.decoder_name(),
        "device": decoder.device(),
        "method": decoder.method(),
        "seed": shots.seed,
        "shots": counts.shots,
        "mistakes": counts.mistakes if has_truth else None,
        "gave_up": counts.gave_up,
        "unexplained": counts.unexplained,
        "sent_to_cpu": decoder.shots_sent_to_cpu(),
        "failures": counts.failures if has_truth else None,
        "failure_rate": counts.failure_rate if has_truth else None,
        "interval": counts.interval() if has_truth else None,
        "seconds": seconds,
        "shots_per_second": counts.shots / seconds,
    }


def describe(summary: dict[str, Any]) -> str:
    """Formats the summary for people to read."""
    lines = ["{shots:,} shots in {seconds:.2f} s ({shots_per_second:,.0f} a second)"]
    if summary["seed"] is not None:
        lines[0] += ", sampled with seed {seed}"
    lines.append("{gave_up:,} given up, {unexplained:,} that no error explains")
    if summary["sent_to_cpu"]:
        lines[1] += ", {sent_to_cpu:,} left to the CPU"
    if summary["mistakes"] is not None:
        lines[1] = "{mistakes:,} mistakes, " + lines[1]
        lines.append(
            "failure rate {failure_rate:.3g} (95% interval {interval[0]:.3g} to {interval[1]:.3g})"
        )
    return "\n".join(lines).format(**summary)


def run_and_check(
    args: argparse.Namespace,
    flowgraph: gr.top_block,
    model: qec.model,
    shots: ShotSource,
    counter: qec.error_counter,
) -> float:
    """Runs the flowgraph while checking its input, and returns the seconds that it took."""
    check: Callable[[], None]
    check_when_due: Callable[[], None]
    if is_sampling(args):
        check = check_when_due = partial(warn_of_ignored_input, args)
    else:
        watcher = FitWatcher(shots.source, args.shots_in, model, chosen_parameters(args))
        check, check_when_due = watcher.check, watcher.check_when_due
    # Predictions on the same terminal would garble the progress bar.
    quiet = args.json or (args.out == "-" and sys.stdout.isatty())
    try:
        seconds = run_with_progress(
            flowgraph,
            lambda: counter.counts().shots,
            shots.expected,
            quiet=quiet,
            check=check_when_due,
        )
    except ValueError:
        # A file of noise usually ends inside a shot, and its misfit is the better clue.
        check()
        raise
    check()
    if args.obs_in and shots.truth and counter.counts().shots != args.shots:
        check_truth_length(args, shots.source, shots.truth[0])
    return seconds


def run(args: argparse.Namespace) -> None:
    """Decodes the shots in a flowgraph, and writes the predictions."""
    check_arguments(args)
    device_name(args.device)
    with loading("the model and the decoder", quiet=args.json):
        circuit = load_circuit(args.circuit) if args.circuit is not None else None
        model = load_model(args, circuit)
        if model.num_detectors == model.num_observables == 0:
            warn(f"'{args.dem or args.circuit}' has no detectors and no observables: is it empty?")
        shots = (
            sampled_shots(args, model, circuit) if is_sampling(args) else file_shots(args, model)
        )
        decoder = make_decoder(args, model)
    counter = qec.error_counter(model.num_observables, with_truth=shots.truth is not None)

    flowgraph = gr.top_block()
    flowgraph.connect(shots.source, decoder)
    predictions = qec.shot_file_sink(args.out, model.num_observables, format=args.out_format)
    flowgraph.connect(decoder, predictions)
    if args.status_out:
        flowgraph.connect((decoder, 1), qec.shot_file_sink(args.status_out, 8, format="digits"))
    counted = [(decoder, 0), shots.truth, (decoder, 1)] if shots.truth else [(decoder, 1)]
    for port, output in enumerate(counted):
        flowgraph.connect(output, (counter, port))

    if not args.json:
        print(
            f"decoding with {decoder.decoder_name()} on {decoder.device()}: {decoder.method()}",
            file=sys.stderr,
        )
    seconds = run_and_check(args, flowgraph, model, shots, counter)
    pass_on_logged_warnings()
    summary = summarise(decoder, counter.counts(), shots, seconds)
    print(json_report(summary) if args.json else describe(summary), file=sys.stderr)
