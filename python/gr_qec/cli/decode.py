"""Decode detection events, raw measurements, or shots sampled from a circuit or a model."""

# This is `gr-qec decode`. It gives a file or a sampler to the library's pipeline, which decodes,
# writes and counts the shots, and then prints a summary. The docstring above is its help text.

import argparse
import importlib.util
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from .. import _native as native
from .._model_fit import ModelFit
from .arguments import (
    add_device,
    chosen_parameters,
    load_circuit,
    utf8_text,
    whole_number,
)
from .input_checks import (
    MIN_FILE_SHOTS,
    FitWatcher,
    InputFile,
    check_same_length,
    warn_of_ignored_input,
)
from .messages import json_report, warn
from .progress import loading, run_with_progress
from .sampling import add_sampler, sampled_shots
from .shot_input import (
    FORMATS,
    ShotSource,
    add_input_arguments,
    check_files,
    file_shots,
    load_model,
    measured_shots,
    shot_paths,
)
from .small_jobs import most_shots, placement_of

# This many shots at the start of --measurements are compared with the model.
FIT_SHOTS = 1024
# A pipe of unknown length gives no more than this at a time, so larger batches would waste memory.
PIPE_BATCH_BYTES = 8 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    add_input_arguments(parser)
    add = parser.add_argument
    add("--obs_in", metavar="FILE", help="the true observables, to count mistakes")
    add("--obs_in_format", choices=FORMATS, default="01", help="default: 01")
    add("--out", metavar="FILE", default="-", help="predictions (default: standard output)")
    add("--out_format", choices=FORMATS, default="01", help="default: 01")
    add(
        "--status_out",
        metavar="FILE",
        help="a digit a shot: 0 solved, 1 gave up, 2 no error explains it",
    )
    add("--gap_out", metavar="FILE", help="a number a shot: its complementary gap, in nats")
    add("--stats_out", metavar="FILE", help="append the counts to this CSV, in sinter's format")
    add(
        "--metadata",
        metavar="KEY=VALUE,...",
        help="for --stats_out, such as d=5,r=15 (default: from the name of the circuit or model)",
    )
    add(
        "--shots",
        type=whole_number(1),
        help="sample this many shots; with a file of shots, decode at most this many",
    )
    add("--seed", type=whole_number(0), help="for sampling (default: a fresh one)")
    add_sampler(parser)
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
    add("--time", action="store_true", help="end with the two lines of PyMatching's --time")
    add_device(parser)
    add(
        "--json",
        action="store_true",
        help="write the summary and warnings as JSON, and no progress",
    )


def is_sampling(args: argparse.Namespace) -> bool:
    """Returns whether the shots are sampled, and not read from a file."""
    return args.shots is not None and args.shots_in is None and args.measurements is None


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
    if args.time and args.json:
        raise ValueError("--json has the time already, as seconds: drop --time")
    if args.sampler is not None and not is_sampling(args):
        raise ValueError("--sampler is for sampling, with --shots and no --in")
    if args.obs_in is not None and args.measurements is not None:
        raise ValueError("--measurements brings its own observables: drop --obs_in")
    if args.sweep is not None and args.measurements is None:
        raise ValueError("--sweep goes with --measurements")
    inputs = {"--dem": args.dem, "--circuit": args.circuit, "--obs_in": args.obs_in}
    if not is_sampling(args):
        inputs |= shot_paths(args)
    outputs = {"--out": args.out, "--status_out": args.status_out, "--gap_out": args.gap_out}
    check_files(inputs, outputs | {"--stats_out": args.stats_out})
    check_stats_arguments(args, outputs)


def check_stats_arguments(args: argparse.Namespace, other_outputs: dict[str, str | None]) -> None:
    """Raises a ValueError if --stats_out could not get its row, or would be overwritten."""
    if args.stats_out is None:
        if args.metadata is not None:
            raise ValueError("--metadata goes with --stats_out")
        return
    truths = (args.obs_in, args.in_includes_appended_observables, args.measurements)
    if not is_sampling(args) and not any(truths):
        raise ValueError("--stats_out needs the true observables: give --obs_in")
    if not importlib.util.find_spec("sinter"):
        raise ValueError("--stats_out needs sinter: pip install sinter")
    for flag, path in other_outputs.items():
        if path and os.path.realpath(path) == os.path.realpath(args.stats_out):
            raise ValueError(f"--stats_out and {flag} are the same file: '{path}'")


def add_truth_file(args: argparse.Namespace, model: native.model, shots: ShotSource) -> None:
    """Opens --obs_in."""
    shots.truth_file = native.input_file(
        args.obs_in, model.num_observables, args.obs_in_format, "observables", 0, args.shots
    )
    shots.files.append(InputFile(args.obs_in, args.obs_in_format, shots.truth_file))


def warn_of_misfit_measurements(
    args: argparse.Namespace, model: native.model, circuit: native.circuit
) -> None:
    """Warns if the first shots of --measurements do not fit the model.

    They are read a second time for this, so a pipe is not checked.
    """
    if not all(p != "-" and os.path.isfile(p) for p in (args.measurements, args.sweep) if p):
        return
    source = measured_shots(args, circuit, min(args.shots or FIT_SHOTS, FIT_SHOTS)).source
    reader = native.host_reader(source, "host", FIT_SHOTS)
    rows, num_shots = np.empty((FIT_SHOTS, model.detector_bytes), np.uint8), 0
    # The main run reports a bad file, after it has decoded the shots before the fault.
    with suppress(ValueError):
        while num_shots < FIT_SHOTS and (count := reader.read_detectors(rows[num_shots:])):
            num_shots += count
    fit = ModelFit(model, chosen_parameters(args))
    if num_shots >= MIN_FILE_SHOTS and (misfit := fit.misfit(rows[:num_shots].tobytes())):
        warn(
            f"the measurements in '{args.measurements}' do not fit the model: {misfit}. Are they "
            "in another format, from another circuit, or paired with the wrong sweep bits?"
        )


def summarise(
    pipeline: native.pipeline, method: str, shots: ShotSource, seconds: float
) -> dict[str, Any]:
    """Returns the summary that --json prints. What needs true observables is None without them."""
    counts, has_truth = pipeline.totals().kept, shots.has_truth
    return {
        "decoder": pipeline.name,
        "device": pipeline.device,
        "method": method,
        "seed": shots.seed,
        "sampler": shots.sampler,
        "shots": counts.shots,
        "mistakes": counts.mistakes if has_truth else None,
        "gave_up": counts.gave_up,
        "unexplained": counts.unexplained,
        "sent_to_cpu": pipeline.num_sent_to_cpu,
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
        lines[0] += ", sampled with seed {seed}; repeat with --sampler {sampler} --seed {seed}"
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
    args: argparse.Namespace, pipeline: native.pipeline, model: native.model, shots: ShotSource
) -> float:
    """Runs the pipeline while checking its input, and returns the seconds that it took."""
    check: Callable[[], None]
    check_when_due: Callable[[], None]
    if is_sampling(args):
        check = check_when_due = partial(warn_of_ignored_input, args)
    elif args.measurements is not None:
        check = check_when_due = lambda: None
    else:
        watcher = FitWatcher(shots.files[0], model, chosen_parameters(args))
        check, check_when_due = watcher.check, watcher.check_when_due
    # Predictions on the same terminal would garble the progress bar.
    quiet = args.json or (args.out == "-" and sys.stdout.isatty())
    try:
        seconds = run_with_progress(
            pipeline.run,
            lambda: pipeline.totals().kept.shots,
            shots.expected,
            quiet=quiet,
            check=check_when_due,
        )
    except ValueError:
        # A file of noise usually ends inside a shot, and its misfit is the better clue.
        check()
        raise
    except KeyboardInterrupt:
        if pipeline.num_held:
            warn(f"{pipeline.num_held} shots are not written yet: ptb64 holds whole groups of 64")
        raise
    check()
    if pipeline.totals().kept.shots != args.shots:
        check_same_length(shots.files)
    return seconds


def run(args: argparse.Namespace) -> None:
    """Decodes the shots, and writes the predictions."""
    check_arguments(args)
    # Looking for a GPU starts its driver, which a small job does without.
    if args.device != "auto":
        native.device_name(args.device)
    with loading("the model and the decoder", quiet=args.json):
        circuit = load_circuit(args.circuit) if args.circuit is not None else None
        model = load_model(args, circuit)
        if model.num_detectors == model.num_observables == 0:
            warn(f"'{args.dem or args.circuit}' has no detectors and no observables: is it empty?")
        outputs = ["observables", "status"] + ["gap"] * bool(args.gap_out)
        width = circuit.num_measurements if circuit and args.measurements else model.num_detectors
        max_shots = most_shots(args, width, is_sampling(args))
        placement = placement_of(args, model, outputs, max_shots)
        if is_sampling(args):
            shots = sampled_shots(args, model, circuit)
        else:
            shots = file_shots(args, model, circuit)
        if args.obs_in:
            add_truth_file(args, model, shots)
        if circuit is not None and args.measurements is not None:
            warn_of_misfit_measurements(args, model, circuit)
        pipeline = native.pipeline(
            shots.source,
            model,
            placement.decoder,
            chosen_parameters(args),
            placement.device,
            outputs,
            truth_file=shots.truth_file,
            max_batch_shots=1 + PIPE_BATCH_BYTES // model.detector_bytes
            if max_shots is None
            else max_shots,
        )
    for warning in pipeline.warnings:
        warn(warning)
    method = pipeline.method + placement.remark
    stats_row = None
    if args.stats_out is not None:
        # This imports sinter, which decoding otherwise does without.
        from .decode_stats import StatsRow

        stats_row = StatsRow(args, model, pipeline.name, outputs)

    pipeline.write_to("observables", args.out, args.out_format)
    if args.status_out:
        pipeline.write_to("status", args.status_out, "digits")
    if args.gap_out:
        pipeline.write_to("gap", args.gap_out, "floats")

    if not args.json:
        print(f"decoding with {pipeline.name} on {pipeline.device}: {method}", file=sys.stderr)
    seconds = run_and_check(args, pipeline, model, shots)
    if stats_row is not None:
        stats_row.write(pipeline.totals().kept, seconds)
    summary = summarise(pipeline, method, shots, seconds)
    print(json_report(summary) if args.json else describe(summary), file=sys.stderr)
    if args.time:
        microseconds = round(seconds * 1e6)
        per_shot = microseconds / max(summary["shots"], 1)
        print(f"Total decoding time: {microseconds}us", file=sys.stderr)
        print(f"Decoding time per shot: {per_shot:g}us", file=sys.stderr)
