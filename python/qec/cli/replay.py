"""Play a recording, saved syndromes or a circuit against a server, and time its answers."""

# This is `gr-qec replay`. It prepares all shots in memory, has playback.py send them, and
# summarises the answers. The docstring above is its help text.

import argparse
import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from gnuradio import gr, qec

from gr_qec.cli.arguments import above_zero, load_circuit, seconds, utf8_text, whole_number
from gr_qec.cli.messages import json_report, warn
from gr_qec.cli.progress import loading

from .. import qec_python as native
from . import mid_shot, recordings, saved_syndromes
from .playback import MAX_SHM_CLIENTS, Answers, Bytes, Script, group_into_turns, play
from .recordings import PERCENTILES

DEFAULT_SHOTS = 10_000
# The flags that apply to --recording. All others describe shots.
RECORDING_FLAGS = ("recording", "endpoint", "flat_out", "timeout", "json")


def parse_widths(text: str) -> list[int]:
    """Parses --round_bits, a list of numbers with commas."""
    return [whole_number(1, bits=27)(word) for word in text.split(",")]


def parse_rate(text: str) -> float:
    """Parses a rate, which must be above zero."""
    return above_zero(text, "rate")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    source = parser.add_mutually_exclusive_group(required=True).add_argument
    source("--syndromes", metavar="FILE", help="what CUDA-Q's --save_syndrome wrote")
    source("--circuit", metavar="FILE|CODE", help="send this circuit's measurements")
    source("--dem", metavar="FILE", help="send this model's detectors")
    source("--recording", metavar="FILE", nargs="+", help=recordings.HELP)
    add = parser.add_argument
    add(
        "--endpoint",
        type=utf8_text,
        action="append",
        default=[],
        help="a port, HOST:PORT or 'transport=shm name=N'; again for each further decoder "
        "(default: $QEC_DECODING_SERVER_PORT_<id>, or $QEC_DECODING_SERVER_PORT)",
    )
    add("--decoder_id", type=whole_number(0, bits=32), default=0, help="the first (default: 0)")
    add("--shots", type=whole_number(1, bits=31), help="(default: a file's all, or 10000)")
    add("--seed", type=whole_number(0), help="of the samples (default: a fresh one)")
    add(
        "--round_bits",
        type=parse_widths,
        metavar="N[,N...]",
        help="the bits of one round, or of each",
    )
    add(
        "--round_rate",
        type=parse_rate,
        help="rounds a second (default: each once the last is answered)",
    )
    add("--flat_out", action="store_true", help="with --recording, ignore its times")
    add("--observables", type=whole_number(1, bits=17), help="with --syndromes (default: 1)")
    mid_shot.add_arguments(parser)
    add("--timeout", type=seconds, default=10.0, help="for a reply (default: 10 s)")
    add("--out", metavar="FILE", help="write the corrections, a line a shot; - is standard output")
    add("--json", action="store_true", help="write JSON")


def pack(bits: Bytes) -> Bytes:
    """Packs each row of 0s and 1s as Stim's b8."""
    return np.packbits(bits, axis=1, bitorder="little")


def recorded_script(args: argparse.Namespace) -> Script:
    """Reads the shots, and any recorded corrections, of --syndromes."""
    if args.seed is not None:
        raise ValueError("--seed is for --circuit and --dem")
    try:
        is_piped = args.syndromes == "-"
        data = sys.stdin.buffer.read() if is_piped else Path(args.syndromes).read_bytes()
    except OSError as error:
        raise ValueError(f"cannot read '{args.syndromes}': {error.strerror}") from None
    saved = saved_syndromes.parse(data, args.syndromes, args.round_bits)
    if args.shots and args.shots > len(saved.bits):
        raise ValueError(f"'{args.syndromes}' has {len(saved.bits)} shots, not {args.shots}")
    shots = [pack(bits) for bits in saved.bits[: args.shots].swapaxes(0, 1)]
    recorded = None if saved.corrections is None else saved.corrections[: args.shots]
    return Script(shots, saved.round_bits, args.observables or 1, recorded=recorded)


def sampled_script(args: argparse.Namespace, folder: Path) -> Script:
    """Samples the shots of --circuit or --dem, through temporary files in `folder`.

    All shots are made before any is sent, so that no round waits for the sampler.
    """
    if args.observables:
        raise ValueError("--observables is for --syndromes: a circuit or a model gives them")
    count, flowgraph = args.shots or DEFAULT_SHOTS, gr.top_block()
    source = load_circuit(args.circuit) if args.circuit else qec.model.from_dem_file(args.dem)
    num_bits = source.num_measurements if isinstance(source, qec.circuit) else source.num_detectors
    if not num_bits or not source.num_observables:
        raise ValueError("there is nothing to ask a server: a shot needs a bit and an observable")
    # The sampling runs on the host, because a second process on the server's GPU would delay it.
    if isinstance(source, qec.circuit):
        sampler = qec.circuit_sampler(source, num_shots=count, seed=args.seed, measurements=True)
        truth = qec.detection_events(source, device="host")
        flowgraph.connect(
            sampler, truth, qec.null_sink(max(1, -(-source.num_detectors // 8)), device="host")
        )
        if source.num_sweep_bits:
            zeros = qec.null_source(-(-source.num_sweep_bits // 8), device="host")
            flowgraph.connect(zeros, (truth, 1))
    else:
        truth = sampler = qec.model_sampler(source, num_shots=count, seed=args.seed, device="host")
    flowgraph.connect(sampler, qec.shot_file_sink(folder / "shots", num_bits, format="b8"))
    sink = qec.shot_file_sink(folder / "truth", source.num_observables, format="b8")
    flowgraph.connect((truth, 1), sink)
    qec.run(flowgraph)
    shots, flips = (
        np.fromfile(folder / n, np.uint8).reshape(count, -1) for n in ("shots", "truth")
    )
    by_circuit = args.circuit and not args.round_bits
    rounds = (
        source.round_sizes()
        if by_circuit
        else saved_syndromes.split_into_rounds(num_bits, args.round_bits)
    )
    return Script([shots], rounds, source.num_observables, flips, seed=sampler.seed())


def endpoints_of(args: argparse.Namespace, ids: Sequence[int]) -> dict[int, str]:
    """Returns the endpoint of each of those decoders, from the flags or else the environment."""
    count = len(ids)
    if len(args.endpoint) not in (0, 1, count):
        raise ValueError(f"give --endpoint once, or for each of the {count} decoders")
    if args.endpoint:
        return dict(zip(ids, args.endpoint * (count // len(args.endpoint)), strict=True))
    name = "QEC_DECODING_SERVER_PORT"
    ports = [
        os.environ.get(f"{name}_{decoder_id}") or os.environ.get(name, "") for decoder_id in ids
    ]
    if not all(ports):
        raise ValueError(f"give the server's port with --endpoint, or in ${name}")
    return dict(zip(ids, ports, strict=True))


def summarise(script: Script, answers: list[Answers], elapsed: float) -> dict[str, Any]:
    """Returns the summary that --json prints.

    Only shots that every decoder answered with status 0 count towards the mistakes and the latency.
    """
    status = np.stack([answer.status for answer in answers])
    is_answered = (status == 0).all(axis=0)
    is_wrong = None
    if script.truth is not None:
        is_wrong = (answers[0].corrections != script.truth).any(axis=1)
    elif script.recorded is not None:
        is_wrong = (
            np.hstack([answer.corrections for answer in answers]).any(axis=1) != script.recorded
        )
    micros = 1e6 * np.concatenate([answer.seconds[is_answered] for answer in answers])
    latency = None
    if is_answered.any():
        latency = {key: float(np.percentile(micros, at)) for key, at in PERCENTILES.items()}
    codes, counts = np.unique(status[status != 0], return_counts=True)
    return {
        "shots": len(is_answered),
        "rounds": len(script.round_bits),
        "seed": script.seed,
        "seconds": elapsed,
        "mistakes": None if is_wrong is None else int((is_wrong & is_answered).sum()),
        "failed": int((~is_answered).sum()),
        "statuses": dict(zip(map(str, codes), counts.tolist(), strict=True)),
        "latency_us": latency,
        "mid_shot": mid_shot.summarise(script, answers),
    }


def describe(summary: dict[str, Any], script: Script) -> str:
    """Formats the summary for people to read."""
    lines = ["{shots:,} shots of {rounds:,} rounds in {seconds:.2f} s".format(**summary)]
    if script.seed is not None:
        lines[0] += f", sampled with seed {script.seed}"
    if summary["failed"]:
        lines.append(f"{summary['shots'] - summary['failed']:,} of them were answered")
    if summary["latency_us"] is None:
        return "\n".join(lines)
    if summary["mistakes"] is not None:
        against = "" if script.truth is not None else " against the recorded corrections"
        lines.append(f"{summary['mistakes']:,} mistakes{against}")
    lines += map(mid_shot.describe, summary["mid_shot"])
    times = ", ".join(f"{key} {value:,.1f}" for key, value in summary["latency_us"].items())
    return "\n".join([*lines, f"last round to answer, in µs: {times}"])


@contextlib.contextmanager
def open_output(args: argparse.Namespace) -> Iterator[BinaryIO | None]:
    """Opens --out, or yields None without that flag.

    A file keeps its old contents until it is written, so a run that fails early destroys nothing.
    """
    if args.out in (None, "-"):
        yield args.out and sys.stdout.buffer
        return
    for path in (args.syndromes, args.circuit, args.dem):
        exist = path and os.path.exists(path) and os.path.exists(args.out)
        if exist and os.path.samefile(path, args.out):
            raise ValueError(f"--out would overwrite '{path}'")
    inherited = native.inherited_output(args.out)
    try:
        flags = os.O_WRONLY | os.O_CREAT
        descriptor = os.open(args.out, flags, 0o666) if inherited is None else os.dup(inherited)
    except OSError as error:
        raise ValueError(f"cannot write '{args.out}': {error.strerror}") from None
    with open(descriptor, "wb") as out:
        yield out
        if inherited is None and os.path.isfile(args.out):
            out.truncate()


def correction_lines(script: Script, answers: list[Answers]) -> bytes:
    """Formats a line for each shot, with every decoder's bits. A failed shot's bits are "?"."""
    columns = []
    for answer in answers:
        bits = np.unpackbits(
            answer.corrections, axis=1, count=script.num_observables, bitorder="little"
        )
        columns.append(np.where(answer.status[:, None] == 0, bits + ord("0"), ord("?")))
    ends = np.full((len(columns[0]), 1), ord("\n"), np.uint8)
    return np.hstack([*columns, ends]).astype(np.uint8).tobytes()


def replay_recording(args: argparse.Namespace) -> None:
    """Plays --recording against the server, and reports how the answers compare."""
    add_arguments(parser := argparse.ArgumentParser())
    for flag, default in vars(parser.parse_args(["--recording", ""])).items():
        if flag not in RECORDING_FLAGS and getattr(args, flag) != default:
            raise ValueError(f"--{flag} does not go with --recording")
    recording = recordings.load(args.recording)
    ids = recordings.called_decoders(recording)
    summary = recordings.replay(recording, endpoints_of(args, ids), args)
    print(json_report(summary) if args.json else recordings.describe_replay(summary))
    if summary["different"]:
        raise RuntimeError(f"{summary['different']:,} answers differ from the recorded ones")


def run(args: argparse.Namespace) -> None:
    """Plays the shots against the server, and reports its answers and their timing."""
    if args.recording:
        replay_recording(args)
        return
    if args.flat_out:
        raise ValueError("--flat_out is for --recording")
    with open_output(args) as out:
        with loading("the shots", quiet=args.json), tempfile.TemporaryDirectory() as name:
            script = recorded_script(args) if args.syndromes else sampled_script(args, Path(name))
            script = mid_shot.with_flags(script, args)
        endpoints = endpoints_of(args, range(args.decoder_id, args.decoder_id + len(script.shots)))
        if (count := len(group_into_turns(endpoints))) > 1:
            warn(f"an shm ring takes {MAX_SHM_CLIENTS} clients, so decoders play in {count} turns")
        answers, elapsed = play(
            script, endpoints, round_rate=args.round_rate, timeout=args.timeout, quiet=args.json
        )
        if out:
            out.write(correction_lines(script, answers))
    summary = summarise(script, answers, elapsed)
    report = json_report(summary) if args.json else describe(summary, script)
    print(report, file=sys.stderr if args.out == "-" else sys.stdout)
    if summary["failed"]:
        causes = (native.status_meaning(int(code)) for code in summary["statuses"])
        raise RuntimeError(f"{summary['failed']:,} shots got no answer: " + "; ".join(causes))
