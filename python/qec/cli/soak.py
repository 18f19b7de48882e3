"""Stress the stream layer for races, and check every item."""

import argparse
import json
import os
import secrets
import sys
from typing import Any

from .. import qec_python as native
from .arguments import add_device, seconds, whole_number

PROGRESS_SECONDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    # argparse parses a default that is text, so it checks these too.
    add(
        "--seconds",
        type=seconds,
        default=os.environ.get("GR_CUDA_STRESS_SECONDS", "3600"),
        help="how long to run (default: $GR_CUDA_STRESS_SECONDS, or 3600)",
    )
    add(
        "--chain",
        type=whole_number(1, bits=12),
        default=os.environ.get("GR_CUDA_STRESS_CHAIN", "64"),
        help="the blocks in each branch of the long graph (default: $GR_CUDA_STRESS_CHAIN, or 64)",
    )
    add("--branches", type=whole_number(1, bits=8), default=10, help="(default: 10)")
    add("--seed", type=whole_number(0), help="of the data and the graphs (default: a fresh one)")
    add(
        "--ring_bytes",
        type=whole_number(1, bits=31),
        default=2 << 20,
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


def describe(report: dict[str, Any]) -> str:
    return (
        f"{report['seconds']:.0f} s: {report['long_graph_items']:,} items right in the long graph, "
        f"and {report['short_graph_items']:,} in {report['short_graphs']:,} short graphs"
    )


def run(args: argparse.Namespace) -> None:
    device = native.device_name(args.device)
    seed = secrets.randbits(32) if args.seed is None else args.seed
    print(
        f"soaking {args.branches} branches of {args.chain} blocks on {device} "
        f"for {args.seconds:g} s, with seed {seed}",
        file=sys.stderr,
    )
    next_line: float = PROGRESS_SECONDS

    def tick(so_far: dict[str, Any]) -> None:
        nonlocal next_line
        if so_far["seconds"] >= next_line:
            next_line = so_far["seconds"] + min(next_line, 6 * PROGRESS_SECONDS)
            print(describe(so_far), file=sys.stderr)

    shape = (args.seconds, args.chain, args.branches, seed, args.stall_seconds)
    report = native.soak(*shape, device, args.ring_bytes, tick)
    if args.json:
        settings = {"device": device, "seed": seed, "chain": args.chain, "branches": args.branches}
        print(json.dumps(settings | report, indent=2))
        return
    print(f"passed after {describe(report)}")
    for key, name in [("host_bytes", "host"), ("device_bytes", device)][: 1 + (device != "host")]:
        early, late = (report[when][key] / 2**20 for when in ("early_memory", "late_memory"))
        print(f"memory on {name}: {early:,.1f} MiB early, {late:,.1f} MiB at the end")
