"""Measure our decoders beside a peer or a floor, on the same shots."""

import argparse
import dataclasses
import json
import math
import sys
from typing import Any

from gnuradio import qec

from ... import qec_python as native
from ..arguments import add_device, whole_number
from .cases import CASES, Setting
from .measure import Measurement

LEAST_SECONDS = 5.0


def seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time above 0")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all)")
    add("--dem", metavar="FILE", help="a model, in place of each case's built-in one")
    add(
        "--seconds",
        type=seconds,
        default=LEAST_SECONDS,
        help="the least time for each row (default: 5; shorter runs are not for quoting)",
    )
    add("--seed", type=whole_number(0), default=1, help="of the shots (default: 1)")
    add_device(parser)
    add("--json", action="store_true", help="write JSON")


def row_of(measurement: Measurement, ours: Measurement) -> dict[str, Any]:
    return dataclasses.asdict(measurement) | {
        "shots_per_second": measurement.rate,
        "ours_over_this": ours.rate / measurement.rate,
    }


def print_tables(report: dict[str, Any]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    console = Console(width=None if sys.stdout.isatty() else 120, markup=False)
    console.print(", ".join(device["description"] for device in report["hardware"]))
    numbers = ("Shots a second", "Ours / this", "Seconds", "Failures", "Given up", "In shots")
    for case in report["cases"]:
        table = Table(
            "",
            *(Column(name, justify="right") for name in numbers),
            title=f"{case['name']}: {case['model']}",
            caption="\n".join(case["notes"]) or None,
            box=box.SIMPLE_HEAD,
        )
        for row in case["rows"]:
            table.add_row(
                row["what"],
                f"{row['shots_per_second']:,.0f}",
                f"{row['ours_over_this']:.2f}",
                f"{row['seconds']:.1f}",
                *(f"{row[key]:,}" for key in ("failures", "gave_up", "distinct_shots")),
            )
        console.print(table)


def run(args: argparse.Namespace) -> None:
    for name in args.cases:
        if name not in CASES:
            raise ValueError(f"unknown case '{name}': use {', '.join(CASES)}")
    setting = Setting(native.device_name(args.device), args.seconds, args.seed, args.dem)
    cases: list[dict[str, Any]] = []
    for name in args.cases or CASES:
        if not args.json:
            print(f"measuring {name} ...", file=sys.stderr)
        try:
            result = CASES[name](setting)
        except ValueError as refusal:
            if args.cases or not cases:
                raise
            cases[-1]["notes"].append(f"{name} was not run: {refusal}")
            continue
        rows = [row_of(each, result.measurements[0]) for each in result.measurements]
        cases.append({"name": name, "model": result.model, "rows": rows, "notes": result.notes})
    hardware = [each for each in native.devices() if each["name"] in (setting.device, "host")]
    report = {"version": qec.__version__, "hardware": hardware, "cases": cases}
    if args.json:
        print(json.dumps(report, indent=2))
    else:
        print_tables(report)
