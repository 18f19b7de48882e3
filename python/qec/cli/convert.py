"""Describe a decoding server's recording, or write its shots in one of Stim's formats."""

# This is `gr-qec convert`. The docstring above is its help text.

import argparse
import sys
from datetime import datetime, timezone
from typing import Any

from gr_qec.cli.arguments import whole_number
from gr_qec.cli.messages import json_report, printable, warn
from gr_qec.cli.shot_input import FORMATS, check_files

from .. import qec_python as native
from . import recordings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    add = parser.add_argument
    add("--recording", metavar="FILE", nargs="+", required=True, help=recordings.HELP)
    add("--out", metavar="FILE", help="write one decoder's shots; - is standard output")
    add("--out_format", choices=FORMATS, default="b8", help="default: b8")
    add("--decoder_id", type=whole_number(0, bits=32), help="(default: the only one with calls)")
    add("--measurements", action="store_true", help="write those, and not the detection events")
    add("--bits", type=whole_number(1), help="of endless shots, keep those of this length")
    add("--json", action="store_true", help="write the summary as JSON")


def summarise(recording: native.recording) -> dict[str, Any]:
    """Returns what a recording holds, as --json prints it."""
    columns: dict[str, Any] = recording.columns()
    times = columns["time"]
    decoders = [
        {"id": number, "calls": count} | recording.decoder(number)
        for number, count in recording.calls_by_decoder().items()
    ]
    start = datetime.fromtimestamp(times.min() / 1e9, timezone.utc) if len(times) else None
    return {
        "calls": len(times),
        "start": start and start.isoformat(timespec="milliseconds"),
        "seconds": (int(times.max()) - int(times.min())) / 1e9 if len(times) else 0.0,
        "dropped": recording.num_dropped,
        "reloads": recording.num_reloads(),
        "decoders": decoders,
    }


def describe(summary: dict[str, Any]) -> str:
    """Formats the summary for people to read."""
    lines = [f"{summary['calls']:,} calls"]
    if summary["calls"]:
        lines[0] += " in {seconds:.2f} s from {start}, with {reloads:,} reloads".format(**summary)
    lines += [f"{printable(d['description'])}: {d['calls']:,} calls" for d in summary["decoders"]]
    if "shots" in summary:
        lines.append("wrote {shots:,} shots of {bits:,} {written}".format(**summary))
    return "\n".join(lines)


def chosen_decoder(recording: native.recording, wanted: int | None) -> int:
    """Returns the id of the decoder whose shots are to be written."""
    called = recordings.called_decoders(recording)
    if wanted in called or (wanted is None and len(called) == 1):
        return called[0] if wanted is None else wanted
    listed = ", ".join(map(str, called))
    raise ValueError(f"give --decoder_id one of the decoders that have calls: {listed}")


def chosen_length(counts: dict[int, int], wanted: int | None) -> int:
    """Returns the length of the shots to write, given how many there are of each length."""
    if not counts:
        raise ValueError("the recording has no whole shot of that decoder")
    if wanted in counts or (wanted is None and len(counts) == 1):
        return next(iter(counts)) if wanted is None else wanted
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:10]
    listed = ", ".join(f"{length} ({counts[length]:,} shots)" for length in commonest)
    raise ValueError(f"a file holds shots of one length, so give --bits one of {listed}")


def write_shots(recording: native.recording, args: argparse.Namespace) -> dict[str, Any]:
    """Writes --out, and returns what the summary says about it."""
    number = chosen_decoder(recording, args.decoder_id)
    decoder: dict[str, Any] = recording.decoder(number)
    if args.measurements and decoder["input"] == "detectors":
        raise ValueError(f"decoder {number} was sent detection events, and no measurements")
    if not args.measurements and decoder["input"] == "measurements":
        raise ValueError(
            f"decoder {number} made its detectors round by round, so the recording cannot: give "
            "--measurements, and give decode or learn the file as --measurements with --circuit"
        )
    shots = recording.shots(number)
    counts = shots.counts_by_length()
    length = chosen_length(counts, args.bits)
    recording.write_shots(number, shots, length, not args.measurements, args.out, args.out_format)
    if shots.num_unused_enqueues:
        warn(f"{shots.num_unused_enqueues:,} enqueues belong to no whole shot, and were left out")
    return {
        "shots": counts[length],
        "bits": length if args.measurements else decoder["detectors"],
        "written": "measurements" if args.measurements else "detectors",
    }


def run(args: argparse.Namespace) -> None:
    """Reads the recording, writes any shots, and prints the summary."""
    if args.out is None and (args.measurements or args.bits or args.decoder_id is not None):
        raise ValueError("--decoder_id, --measurements and --bits go with --out")
    for path in args.recording:
        check_files({"--recording": path}, {"--out": args.out})
    recording = recordings.load(args.recording)
    summary = summarise(recording)
    if args.out is not None:
        summary |= write_shots(recording, args)
    report = json_report(summary) if args.json else describe(summary)
    print(report, file=sys.stderr if args.out == "-" else sys.stdout)
