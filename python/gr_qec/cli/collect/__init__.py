"""Sample and decode circuits up to a number of shots or errors, into sinter's CSV."""

# This is `gr-qec collect`. tasks.py lists what to sample, sweep.py schedules the batches, pools.py
# runs them, stats_file.py records them and report.py shows them. The docstring above is its help
# text.

import argparse
import importlib.util
import math
import secrets
import sys
from contextlib import closing

from ..._native import device_name
from ..arguments import (
    PLOT_SUFFIXES,
    above_zero,
    add_device,
    check_plot_path,
    seconds,
    utf8_text,
    whole_number,
)
from ..progress import QUIET_LOAD_SECONDS, loading
from ..sampling import add_sampler


def gap(text: str) -> float:
    """Parses the value of --min_gap."""
    return above_zero(text, "gap")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    add = parser.add_argument
    add(
        "--circuits",
        nargs="+",
        action="extend",
        default=[],
        metavar="FILE",
        help="Stim circuits, or built-in ones such as surface:distance=7,p=0.002",
    )
    add("--dems", nargs="+", action="extend", default=[], metavar="FILE", help="error models")
    add(
        "--decoders",
        nargs="+",
        type=utf8_text,
        default=["auto"],
        metavar="NAME",
        help="default: auto",
    )
    add(
        "--decoder_arg",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="a parameter of every decoder; `gr-qec info` lists them",
    )
    add("--enable_correlations", action="store_true", help="correlated matching")
    add("--seed", type=whole_number(0), help="for sampling (default: a fresh one)")
    add_sampler(parser)
    add("--max_shots", type=whole_number(1), metavar="N", help="for each circuit and decoder")
    add("--max_errors", type=whole_number(1), metavar="N", help="likewise; the first limit ends it")
    add(
        "--save_resume_filepath",
        metavar="FILE",
        help="add to this CSV, and count what it has (default: write to standard output)",
    )
    add(
        "--metadata_func",
        metavar="EXPRESSION",
        help="as sinter's: auto, or Python in `path` and `circuit` (default: auto where it works)",
    )
    detector_flags = parser.add_mutually_exclusive_group()
    detector_flags.add_argument(
        "--postselect_detectors_with_non_zero_4th_coord",
        action="store_true",
        help="discard a shot in which such a detector fires",
    )
    detector_flags.add_argument(
        "--postselected_detectors_predicate",
        metavar="EXPRESSION",
        help="Python in `index`, `coords` and `metadata`: discard a shot in which such a detector "
        "fires",
    )
    add(
        "--postselected_observables_predicate",
        metavar="EXPRESSION",
        help="Python in `index` and `metadata`: discard a shot in which such an observable is "
        "mispredicted",
    )
    add(
        "--min_gap",
        type=gap,
        metavar="NATS",
        help="discard a shot whose complementary gap is less than this",
    )
    add(
        "--gap_histogram",
        action="store_true",
        help="count right and wrong shots by their gaps, in the column custom_counts",
    )
    add(
        "--max_batch_seconds",
        type=seconds,
        default=5.0,
        metavar="S",
        help="the time to aim for in a batch, which is what a kill loses (default: 5)",
    )
    add(
        "--plot",
        metavar="FILE",
        help="draw failure rates against p, or with --gap_histogram against the share of shots "
        "discarded, as SVG, PNG or PDF",
    )
    add("--plot_per_round", action="store_true", help="draw them per round, and not per shot")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, not in this process")
    add_device(parser)
    add("--quiet", action="store_true", help="no progress and no summary")


def run(args: argparse.Namespace) -> None:
    """Checks the arguments, and samples and decodes every task up to its limits."""
    if not args.circuits and not args.dems:
        raise ValueError("give what to sample with --circuits or --dems")
    if args.max_shots is None and args.max_errors is None:
        raise ValueError("say when to stop with --max_shots, --max_errors or both")
    if args.plot_per_round and not args.plot:
        raise ValueError("--plot_per_round needs --plot FILE")
    if args.plot_per_round and args.gap_histogram:
        raise ValueError("--plot_per_round does not go with --gap_histogram, whose plot is by shot")
    if not importlib.util.find_spec("sinter"):
        raise ValueError("collect needs sinter: pip install sinter")
    if args.scheduler is None:
        device_name(args.device)

    # These import sinter, which the other commands do without.
    from . import gap_plot, report
    from .pools import DaskPool, LocalPool
    from .stats_file import StatsFile
    from .sweep import Limits, Sweep
    from .tasks import tasks_of, with_decoders_of_rows

    # Stim holds the GIL while it analyses a circuit, so a terminal is told before that starts.
    delay = 0 if sys.stderr.isatty() else QUIET_LOAD_SECONDS
    with loading("the circuits and models", quiet=args.quiet, delay=delay):
        tasks = tasks_of(args)
    if args.plot and args.gap_histogram:
        check_plot_path(args.plot, PLOT_SUFFIXES)
    elif args.plot:
        report.check_plot(args.plot, tasks, args.plot_per_round)
    limits = Limits(args.max_shots or math.inf, args.max_errors or math.inf, args.max_batch_seconds)
    seed = secrets.randbits(64) if args.seed is None else args.seed
    stats_file = StatsFile(args.save_resume_filepath)
    tasks = with_decoders_of_rows(tasks, stats_file.totals.values())
    sweep = Sweep(tasks, limits, stats_file, seed)
    with report.progress_bar(sweep, tasks, args.quiet) as update:
        pool = LocalPool(update) if args.scheduler is None else DaskPool(args.scheduler)
        with closing(pool):
            sweep.run(pool, update)
    if not args.quiet:
        report.print_summary(sweep, tasks)
    if args.plot and args.gap_histogram:
        gap_plot.draw_plot(args.plot, sweep, tasks)
    elif args.plot:
        report.draw_plot(args.plot, sweep, tasks, args.plot_per_round)
