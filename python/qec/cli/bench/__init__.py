"""Measure our decoders, streams and rings beside a peer or a floor, in the same run."""

# This is `gr-qec bench`. A case is a function that measures one table. A peer is another project's
# decoder, and a floor is the same work done with none of our layers around it. The docstring above
# is its help text.

import argparse
import sys
from collections.abc import Callable
from typing import Any

from gnuradio import qec

from gr_qec.cli.arguments import above_zero, add_device, decoder_parameters, seconds, whole_number
from gr_qec.cli.messages import json_report, printable
from gr_qec.cli.progress import plain_console

from ... import qec_python as native
from . import (
    accuracy,
    decoders,
    endless,
    gap,
    learning,
    matchers,
    meshes,
    operations,
    osd,
    plot,
    priors,
    rings,
    server,
    signals,
    soft_readout,
    staging,
    streams,
    table,
    windows,
)
from .case import Result, Settings

DEFAULT_SECONDS = 5.0
Cases = dict[str, Callable[[Settings], Result]]
DECODER_CASES: Cases = {
    "relay_bp": decoders.relay_bp,
    "pymatching": matchers.pymatching,
    "matching": matchers.matching,
    "correlated": matchers.correlated,
    "belief_matching": matchers.belief_matching,
    "gap": gap.gap,
    "bp_osd": osd.bp_osd,
    "accuracy": accuracy.accuracy,
}
CASES: Cases = DECODER_CASES | {
    "priors": priors.priors,
    "staging": staging.staging,
    "transfer": streams.transfer,
    "chain": streams.chain,
    "cupy": streams.cupy,
    "latency": streams.latency,
    "start": streams.start,
    "demodulator": signals.demodulator,
    "device_loop": rings.device_loop,
    "host_loop": rings.host_loop,
    "workers": rings.workers,
    "messages": rings.messages,
    "server": server.server,
    "operations": operations.operations,
    "windows": windows.accuracy,
    "patches": windows.patches,
    "endless": endless.endless,
    "mesh": meshes.sharded,
    "isolation": meshes.isolation,
    "learn": learning.learn,
    "learned": learning.learned,
    "soft_readout": soft_readout.soft_readout,
    "table": table.rerun,
}
# These cases accept a mesh as their device.
MESH_CASES = [*DECODER_CASES, "mesh", "table"]
# For each flag, the cases that use it.
CASES_OF_FLAG = {
    "dem": [
        *DECODER_CASES,
        "server",
        "windows",
        "mesh",
        "isolation",
        "learn",
        "learned",
        "operations",
        "staging",
    ],
    "circuit": [
        *DECODER_CASES,
        "windows",
        "patches",
        "priors",
        "learn",
        "learned",
        "soft_readout",
        "staging",
    ],
    "decoder_arg": [
        "relay_bp",
        "bp_osd",
        "accuracy",
        "windows",
        "patches",
        "endless",
        "server",
        "table",
        "learned",
    ],
    "rows": ["relay_bp", "accuracy", "endless", "table"],
    "in": ["pymatching", "matching", "correlated", "belief_matching", "gap", "priors"],
    "shots": [
        "correlated",
        "belief_matching",
        "gap",
        "bp_osd",
        "accuracy",
        "windows",
        "priors",
        "learn",
        "learned",
        "soft_readout",
    ],
    "iq": ["soft_readout"],
    "table": ["table"],
    "published": ["accuracy"],
    "fraction": ["table"],
    "decoder": ["table", "learned"],
}
# Cases pass decoder parameters as keywords to qec.window_decoder and measure.Decoder, so no
# parameter may have the name of one of their own keywords.
RESERVED_KEYWORDS = (
    "num_patches",
    "repeats",
    "endless",
    "round_sizes",
    "max_backlog",
    "weighs",
    "finds_gap",
)


def fraction(text: str) -> float:
    """Parses the value of --fraction."""
    return above_zero(text, "fraction")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"{', '.join(CASES)} (default: all that apply)")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add("--dem", metavar="FILE", help="a model, in place of the built-in one; repeats", **repeated)
    add("--circuit", metavar="FILE", help="likewise, as `gr-qec decode` takes it", **repeated)
    add("--in", metavar="FILE", help="b8 shots for the matching cases, in place of sampled ones")
    add("--obs_in", metavar="FILE", help="their true observables, as 01")
    add(
        "--decoder_arg", metavar="KEY=VALUE", help="a parameter of the decoder; repeats", **repeated
    )
    add(
        "--rows",
        type=lambda text: text.split(","),
        metavar="NAME,...",
        help="measure only these rows of relay_bp, accuracy, endless or table, such as ours,ibm",
    )
    add("--iq", metavar="FILE", help="labelled IQ points for soft_readout, as a .npy array")
    add("--table", metavar="FILE", help="the CSV of published failure counts that `table` reruns")
    add("--fraction", type=fraction, help="of each circuit's shots in that table (default: 1)")
    add("--decoder", metavar="NAME", help="for that table (default: ensemble), or learned (auto)")
    add("--published", metavar="FILE", help="a CSV file like --table's, to add to accuracy")
    add("--shots", type=whole_number(1, 31), help="for each row that counts failures")
    add(
        "--seconds",
        type=seconds,
        default=DEFAULT_SECONDS,
        help="the least time for each row (default: 5; shorter runs vary more)",
    )
    add("--seed", type=whole_number(0), default=1, help="of the shots (default: 1)")
    add_device(parser)
    add("--json", action="store_true", help="write JSON")
    add("--plot", metavar="FILE", help="draw the accuracy case as SVG; needs matplotlib")
    add("--results", metavar="FILE", help="plot what --json wrote; repeats", **repeated)


def print_tables(hardware: list[dict[str, Any]], results: list[tuple[str, Result]]) -> None:
    """Prints the hardware, and a table for each named result."""
    from rich import box
    from rich.table import Column, Table

    console = plain_console(width=None if sys.stdout.isatty() else 160)
    console.print(", ".join(device["description"] for device in hardware))
    for name, result in results:
        grid = Table(
            Column("", no_wrap=True),
            *(Column(heading, justify="right") for heading, _ in result.columns.values()),
            title=f"{name}: {printable(result.subject)}",
            caption="\n".join(map(printable, result.notes)) or None,
            box=box.SIMPLE_HEAD,
        )
        for row in result.rows:
            cells = (
                "" if row[key] is None else form.format(row[key])
                for key, (_, form) in result.columns.items()
            )
            grid.add_row(row["what"], *cells)
        console.print(grid)


def selected_cases(args: argparse.Namespace) -> list[str]:
    """Returns the cases that were named, or else those that all the given flags apply to.

    Raises a ValueError for an unknown case, or a flag that none of the named cases uses.
    """
    cases_by_flag = {flag: cases for flag, cases in CASES_OF_FLAG.items() if getattr(args, flag)}
    if "," in args.device:
        cases_by_flag["device with a mesh"] = MESH_CASES
    implied = {"accuracy": args.plot, "table": args.table, "soft_readout": args.iq}
    names: list[str] = args.cases or [name for name, value in implied.items() if value]
    for name in names:
        if name not in CASES:
            raise ValueError(f"unknown case '{name}': use {', '.join(CASES)}")
    for flag, cases in cases_by_flag.items():
        if names and not set(names) & set(cases):
            raise ValueError(f"--{flag} is for {', '.join(cases)}, not for {', '.join(names)}")
    if args.plot and "accuracy" not in names:
        raise ValueError("--plot draws the case accuracy, so name that too")
    if not args.table and ("table" in names or args.fraction or (args.decoder and not names)):
        raise ValueError("the case table needs --table, a CSV file of published failure counts")
    return names or [
        name
        for name in (DECODER_CASES if cases_by_flag else CASES)
        if name != "table" and all(name in cases for cases in cases_by_flag.values())
    ]


def settings_for(name: str, args: argparse.Namespace) -> list[Settings]:
    """Returns a case's settings: one for each model on the command line, or one for its default."""
    parameters = decoder_parameters(args.decoder_arg, also_reserved=RESERVED_KEYWORDS)
    models = [(path, None) for path in args.dem if name in CASES_OF_FLAG["dem"]]
    models += [(None, spec) for spec in args.circuit if name in CASES_OF_FLAG["circuit"]]
    if bool(getattr(args, "in")) != bool(args.obs_in):
        raise ValueError("--in and --obs_in go together")
    files = (getattr(args, "in"), args.obs_in) if args.obs_in else None
    common = native.device_name(args.device), args.seconds, args.seed
    of_tables = {
        "table": args.table,
        "fraction": args.fraction or 1.0,
        "decoder": args.decoder,
        "published": args.published,
    }
    return [
        Settings(
            *common, dem, circuit, parameters, args.rows, args.shots, files, iq=args.iq, **of_tables
        )
        for dem, circuit in models or [(None, None)]
    ]


def measure_cases(args: argparse.Namespace) -> list[tuple[str, Result]]:
    """Runs the selected cases.

    One that was not named and refuses its settings only leaves a note on the result before it.
    """
    results: list[tuple[str, Result]] = []
    for name in selected_cases(args):
        if not args.json:
            print(f"measuring {name} ...", file=sys.stderr)
        for settings in settings_for(name, args):
            try:
                results.append((name, CASES[name](settings)))
            except ValueError as refusal:
                if args.cases or args.plot or not results:
                    raise
                results[-1][1].notes.append(f"{name} was not run: {refusal}")
    return results


def run(args: argparse.Namespace) -> None:
    """Runs the selected cases and reports them, or only plots the results of earlier runs."""
    if args.results and (args.cases or not args.plot):
        raise ValueError("--results measures nothing: give it with --plot, and with no case")
    if args.plot:
        plot.check(args.plot)
    if args.results:
        plot.draw([plot.load(path) for path in args.results], args.plot)
        return
    results = measure_cases(args)
    device = native.device_name(args.device)
    hardware = native.devices(",".join(dict.fromkeys([*device.split(","), "host"])))
    cases = [
        {"name": name, "subject": result.subject, "rows": result.rows, "notes": result.notes}
        for name, result in results
    ]
    report = {"version": qec.__version__, "hardware": hardware, "cases": cases}
    if args.json:
        print(json_report(report, indent=2))
    else:
        print_tables(hardware, results)
    if args.plot:
        plot.draw([report], args.plot)
