"""Stress your flowgraph, the stream layer, a shared ring or the server, and check every item."""

# This is `gr-qec soak`. This file passes the flags on to the stress tests, and prints their
# reports. The docstring above is its help text.

import argparse
import contextlib
import math
import os
import secrets
import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

from gr_qec.cli.arguments import add_device, parsed, seconds, whole_number
from gr_qec.cli.messages import json_report, printable

from .. import qec_python as native
from .._soak import soak_with_progress
from . import server_soak
from .flowgraph_file import builder_in

PROGRESS_SECONDS = 10
FILE_SECONDS = 20
RING_CALLS = 20_000_000
STREAM_DEFAULTS = {"branches": 10, "ring_bytes": 2 << 20}
Report = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="a .grc file, or a Python file whose build() returns a top block "
        "(default: the built-in flowgraphs)",
    )
    add(
        "--seconds",
        type=seconds,
        help="how long to run (default: 20 for a FILE, "
        "and otherwise $GR_CUDA_STRESS_SECONDS, or 3600)",
    )
    subject = parser.add_mutually_exclusive_group().add_argument
    subject("--ring", action="store_true", help="soak a ring that two dispatchers share")
    subject("--server", action="store_true", help="soak decoding servers that record and reload")
    add(
        "--calls",
        type=whole_number(1, bits=60),
        help="with --ring, how many to make (default: 20 million, unless --seconds is given)",
    )
    add(
        "--chain",
        type=whole_number(1, bits=12),
        help="the blocks in each branch of the long graph (default: $GR_CUDA_STRESS_CHAIN, or 64)",
    )
    add("--branches", type=whole_number(1, bits=8), help="(default: 10)")
    add("--seed", type=whole_number(0), help="of the data and the graphs (default: a fresh one)")
    add(
        "--ring_bytes",
        type=whole_number(1, bits=31),
        help="of the long graph's rings (default: 2 MiB)",
    )
    add(
        "--stall_seconds",
        type=seconds,
        default=60.0,
        help="fail if a checker gets no item for this long (default: 60)",
    )
    add_device(parser)
    add("--json", action="store_true", help="write JSON")


def from_environment(name: str, default: str, parse: Callable[[str], Any]) -> Any:
    """Parses an environment variable, or `default` if it is not set."""
    return parsed(parse, os.environ.get(name, default), f"${name}")


def show_progress(args: argparse.Namespace, line: str) -> None:
    """Prints a line to standard error, unless --json was given."""
    if not args.json:
        print(line, file=sys.stderr)


def progress_printer(
    args: argparse.Namespace, describe: Callable[[Report], str]
) -> Callable[[Report], None]:
    """Returns a callback that prints the report so far.

    The gap between lines starts at PROGRESS_SECONDS, and grows to six times that.
    """
    next_line: float = PROGRESS_SECONDS

    def tick(so_far: Report) -> None:
        nonlocal next_line
        if so_far["seconds"] >= next_line:
            next_line = so_far["seconds"] + min(next_line, 6 * PROGRESS_SECONDS)
            show_progress(args, describe(so_far))

    return tick


def describe_streams(report: Report) -> str:
    """Returns one line that sums up a soak of the stream layer."""
    return (
        f"{report['seconds']:.0f} s: {report['long_graph_items']:,} items right in the long graph, "
        f"and {report['short_graph_items']:,} in {report['short_graphs']:,} short graphs"
    )


def soak_streams(args: argparse.Namespace, device: str, seed: int) -> tuple[Report, list[str]]:
    """Soaks the stream path, and returns the report both for JSON and as lines of text."""
    if args.calls:
        raise ValueError("--calls needs --ring")
    duration = args.seconds or from_environment("GR_CUDA_STRESS_SECONDS", "3600", seconds)
    chain = args.chain or from_environment("GR_CUDA_STRESS_CHAIN", "64", whole_number(1, bits=12))
    branches, ring_bytes = (getattr(args, key) or value for key, value in STREAM_DEFAULTS.items())
    show_progress(
        args,
        f"soaking {branches} branches of {chain} blocks on {device} "
        f"for {duration:g} s, with seed {seed}",
    )
    shape = (duration, chain, branches, seed, args.stall_seconds)
    report = native.soak(*shape, device, ring_bytes, progress_printer(args, describe_streams))
    lines = [f"passed after {describe_streams(report)}"]
    memories = {"host_bytes": "host"}
    if device.startswith("cuda"):
        memories["device_bytes"] = device
    for key, name in memories.items():
        early, late = (report[when][key] / 2**20 for when in ("early_memory", "late_memory"))
        lines.append(f"memory on {name}: {early:,.1f} MiB early, {late:,.1f} MiB at the end")
    return {"chain": chain, "branches": branches} | report, lines


def describe_ring(report: Report) -> str:
    """Returns one line that sums up a soak of a shared ring."""
    return "{seconds:.0f} s: {calls:,} calls right, among {bad_frames:,} bad frames".format(
        **report
    )


def soak_ring(args: argparse.Namespace, device: str, seed: int) -> tuple[Report, list[str]]:
    """Soaks a shared ring, and returns the report both for JSON and as lines of text."""
    for key in ("chain", *STREAM_DEFAULTS):
        if getattr(args, key):
            raise ValueError(f"--{key} does not go with --ring")
    show_progress(args, f"soaking a shared ring on {device}, with seed {seed}")
    limits = (args.calls or (2**60 if args.seconds else RING_CALLS), args.seconds or math.inf)
    report = native.soak_ring(
        *limits, seed, args.stall_seconds, device, progress_printer(args, describe_ring)
    )
    counts = "{host_calls:,} by the host loop and {device_calls:,} by the device loop".format(
        **report
    )
    return report, [f"passed after {describe_ring(report)}", f"counted exactly: {counts}"]


def soak_servers(args: argparse.Namespace, device: str, seed: int) -> tuple[Report, list[str]]:
    """Soaks decoding servers, and returns the report both for JSON and as lines of text."""
    for key in ("calls", "chain", *STREAM_DEFAULTS):
        if getattr(args, key):
            raise ValueError(f"--{key} does not go with --server")
    duration = args.seconds or from_environment("GR_CUDA_STRESS_SECONDS", "3600", seconds)
    show_progress(args, f"soaking two servers on {device} for {duration:g} s, with seed {seed}")
    describe = "{seconds:.0f} s: {shots:,} shots right".format_map
    report = server_soak.soak(duration, seed, device, progress_printer(args, describe))
    lines = [f"passed after {describe(report)}"]
    for provider, counts in report["servers"].items():
        early, late = (size / 2**20 for size in counts["memory_bytes"])
        lines += [
            f"over {provider}: "
            + "{bad_frames:,} bad frames, {killed_clients:,} killed clients, {reloads:,} reloads "
            "and {refused_reloads:,} refused; {recorded_calls:,} calls recorded, and "
            "{dropped_records:,} dropped by {full_disks:,} full disks".format_map(Counter(counts)),
            f"  {early:,.1f} MiB and {counts['descriptors'][0]} descriptors early, "
            f"{late:,.1f} MiB and {counts['descriptors'][1]} at the end",
        ]
    return report, lines


def describe_flowgraph(report: Report) -> str:
    """Returns one line that sums up a soak of a user's flowgraph."""
    return "{seconds:.0f} s: {items:,} items right on {edges} edges, in {runs:,} runs".format(
        **report
    )


def soak_file(args: argparse.Namespace, seed: int) -> tuple[Report, list[str]]:
    """Soaks a user's flowgraph, and returns the report both for JSON and as lines of text."""
    for key in ("ring", "server", "calls", "chain", *STREAM_DEFAULTS):
        if getattr(args, key):
            raise ValueError(f"--{key} does not go with a FILE")
    if args.device != "auto":
        raise ValueError("--device does not go with a FILE, whose blocks name their own devices")
    duration = args.seconds or FILE_SECONDS
    # What the flowgraph prints must not mix with the report.
    with contextlib.redirect_stdout(sys.stderr), builder_in(args.file) as build:
        show_progress(args, f"soaking {printable(args.file)} for {duration:g} s, with seed {seed}")
        on_progress = progress_printer(args, describe_flowgraph)
        report = soak_with_progress(build, duration, seed, args.stall_seconds, on_progress)
    lines = [f"passed after {describe_flowgraph(report)}"]
    if report["max_ring_bytes"] != 1:
        limit = report["max_ring_bytes"]
        sizes = f"a limit of {limit:,} bytes" if limit else "its own sizes"
        lines.append(f"the flowgraph needs more than the smallest stream buffers, and had {sizes}")
    if report["not_compared"]:
        outputs = ", ".join(report["not_compared"])
        lines.append(f"not compared, because they depend on time or stayed empty: {outputs}")
    return report, lines


def run(args: argparse.Namespace) -> None:
    """Soaks a user's flowgraph, the stream layer, a ring or the server, and prints the report."""
    seed = secrets.randbits(32) if args.seed is None else args.seed
    if args.file is not None:
        report, lines = soak_file(args, seed)
    else:
        device = native.device_name(args.device)
        soak = soak_servers if args.server else soak_ring if args.ring else soak_streams
        report, lines = soak(args, device, seed)
        report = {"device": device, "seed": seed} | report
    print(json_report(report, indent=2) if args.json else "\n".join(lines))
