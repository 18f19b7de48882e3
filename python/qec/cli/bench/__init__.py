"""Measure our decoders, streams and rings beside a peer or a floor, in the same run."""

import argparse
import json
import sys
from collections.abc import Callable
from typing import Any

from gnuradio import qec

from ... import qec_python as native
from ..arguments import add_device, seconds, whole_number
from . import decoders, rings, server, streams
from .case import Result, Setting

LEAST_SECONDS = 5.0
Cases = dict[str, Callable[[Setting], Result]]
DECODER_CASES: Cases = {"relay_bp": decoders.relay_bp, "pymatching": decoders.pymatching}
CASES: Cases = DECODER_CASES | {
    "transfer": streams.transfer,
    "chain": streams.chain,
    "cupy": streams.cupy,
    "latency": streams.latency,
    "device_loop": rings.device_loop,
    "host_loop": rings.host_loop,
    "workers": rings.workers,
    "messages": rings.messages,
    "server": server.server,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all that apply)")
    add("--dem", metavar="FILE", help="a model, in place of each decoder's built-in one")
    add(
        "--seconds",
        type=seconds,
        default=LEAST_SECONDS,
        help="the least time for each row (default: 5; shorter runs are not for quoting)",
    )
    add("--seed", type=whole_number(0), default=1, help="of the shots (default: 1)")
    add_device(parser)
    add("--json", action="store_true", help="write JSON")


def print_tables(hardware: list[dict[str, Any]], results: dict[str, Result]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(width=None if sys.stdout.isatty() else 120, markup=False)
    console.print(", ".join(device["description"] for device in hardware))
    for name, result in results.items():
        table = Table(
            "",
            *(Column(heading, justify="right") for heading, _ in result.columns.values()),
            title=f"{name}: {result.subject}",
            caption="\n".join(result.notes) or None,
            box=box.SIMPLE_HEAD,
        )
        for row in result.rows:
            cells = (form.format(row[key]) for key, (_, form) in result.columns.items())
            table.add_row(row["what"], *cells)
        console.print(table)


def run(args: argparse.Namespace) -> None:
    for name in args.cases:
        if name not in CASES:
            raise ValueError(f"unknown case '{name}': use {', '.join(CASES)}")
    setting = Setting(native.device_name(args.device), args.seconds, args.seed, args.dem)
    results: dict[str, Result] = {}
    for name in args.cases or (DECODER_CASES if args.dem else CASES):
        if not args.json:
            print(f"measuring {name} ...", file=sys.stderr)
        try:
            results[name] = CASES[name](setting)
        except ValueError as refusal:
            if args.cases or not results:
                raise
            [*results.values()][-1].notes.append(f"{name} was not run: {refusal}")
    hardware = [each for each in native.devices() if each["name"] in (setting.device, "host")]
    if not args.json:
        print_tables(hardware, results)
        return
    cases = [
        {"name": name, "subject": result.subject, "rows": result.rows, "notes": result.notes}
        for name, result in results.items()
    ]
    print(json.dumps({"version": qec.__version__, "hardware": hardware, "cases": cases}, indent=2))
