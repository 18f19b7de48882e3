"""Fit the logical error per round, and its suppression with distance, to sinter's CSV."""

# This is `gr-qec fit`. series.py groups the rows, estimates.py fits them and report.py shows the
# result. The docstring above is its help text.

import argparse
import importlib.util

from ..arguments import PLOT_SUFFIXES, check_plot_path, utf8_text, whole_number
from ..messages import json_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="sinter's CSV, or - for standard input")
    for name in ("distance", "rounds"):
        add(
            f"--{name}_key",
            type=utf8_text,
            metavar="KEY",
            help=f"the metadata that gives the {name} (default: {name[0]} or {name})",
        )
    add(
        "--min_rounds",
        type=whole_number(1),
        default=1,
        metavar="N",
        help="leave out experiments of fewer rounds",
    )
    add(
        "--observables",
        type=whole_number(1, bits=16),
        default=1,
        metavar="N",
        help="the number of observables in a shot (default: 1)",
    )
    add("--plot", metavar="FILE", help="draw the fits, as SVG, PNG or PDF")
    add("--json", action="store_true", help="write the result and warnings as JSON")


def run(args: argparse.Namespace) -> None:
    """Fits every series of the files, and prints the result."""
    if not importlib.util.find_spec("sinter"):
        raise ValueError("fit needs sinter: pip install sinter")
    if args.plot is not None:
        check_plot_path(args.plot, PLOT_SUFFIXES)

    # These import sinter and SciPy, which the other commands do without.
    from . import report
    from .series import fitted_series

    all_series = fitted_series(args)
    if args.json:
        print(json_report({"fits": [report.as_json(series) for series in all_series]}))
    else:
        print("\n\n".join(map(report.describe, all_series)))
    if args.plot is not None:
        report.draw_plot(args.plot, all_series)
