"""The entry point of the gr-qec command. Its flags and output are public, but this package is not.

Each subcommand is a module with `add_arguments(parser)` and `run(args)`, whose docstring is its
help text. It reports bad input as a ValueError, and other failures as a RuntimeError or an OSError.
"""

import argparse
import importlib
import os
import signal
import sys
import threading
import time
from typing import NoReturn

from .. import __version__
from .._native import built_with_gnuradio, has_background_tasks
from . import messages

COMMANDS = ("decode", "collect", "learn", "fit", "replay", "convert", "bench", "soak", "info")
# These need GNU Radio, and are in the package gnuradio.qec.cli.
FLOWGRAPH_COMMANDS = ("replay", "convert", "bench", "soak")

# These are the exit statuses other than 0.
FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
# After Ctrl-C, a command has this long to end by itself.
GRACE_SECONDS = 1.0
# On one device, these commands use no more CUDA streams than CUDA has hardware queues by default.
# The library would ask for 32, which makes starting and ending take twice as long.
FEW_STREAM_COMMANDS = ("decode", "learn")
DEFAULT_HARDWARE_QUEUES = "8"


def exit_soon_after_ctrl_c() -> None:
    """Starts a thread that ends the process GRACE_SECONDS after Ctrl-C, if it is still running.

    Python handles Ctrl-C only between calls, and a call into C++ may wait on a pipe for ever.
    """
    read_end, write_end = os.pipe()
    os.set_blocking(write_end, False)
    signal.set_wakeup_fd(write_end)

    def watch() -> None:
        while os.read(read_end, 1)[0] != signal.SIGINT:
            pass
        time.sleep(GRACE_SECONDS)
        os.write(2, b"gr-qec: interrupted\n")
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


class ArgumentParser(argparse.ArgumentParser):
    """A parser whose errors quote arguments as plain text."""

    def error(self, message: str) -> NoReturn:
        super().error(messages.printable(message))


def parse_arguments() -> argparse.Namespace:
    """Parses the command line. The result's `run` is the chosen subcommand's function."""
    parser = ArgumentParser(
        prog="gr-qec", description="Decodes quantum error correction on a GPU or the CPU."
    )
    parser.add_argument("--version", action="version", version=f"gr-qec {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    chosen = sys.argv[1] if sys.argv[1:] and sys.argv[1] in COMMANDS else None
    for name in COMMANDS:
        # Importing the other subcommands would take longer than a small job does.
        if chosen not in (None, name):
            commands.add_parser(name)
            continue
        if name in FLOWGRAPH_COMMANDS and not built_with_gnuradio:
            if name == chosen:
                messages.say(f"{name} needs GNU Radio. {messages.GNURADIO_ADVICE}")
                sys.exit(BAD_INPUT)
            commands.add_parser(name, help="This needs GNU Radio.")
            continue
        package = "gnuradio.qec.cli" if name in FLOWGRAPH_COMMANDS else __name__
        command = importlib.import_module(f"{package}.{name}")
        subparser = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser.parse_args()


def run_command(args: argparse.Namespace) -> int:
    """Runs the subcommand, prints its error if it fails, and returns the exit status."""
    try:
        try:
            args.run(args)
        finally:
            messages.print_remaining_warnings()
        sys.stdout.flush()
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        messages.say("out of memory" if isinstance(error, MemoryError) else str(error))
        return BAD_INPUT if isinstance(error, ValueError) else FAILED
    return 0


def main() -> int:
    """Runs the command that sys.argv names, and returns its exit status."""
    args = parse_arguments()
    if sys.stdin is None or sys.stdout is None or sys.stderr is None:
        sys.exit("gr-qec: a standard stream is closed; redirect it to /dev/null instead")
    messages.route_warnings(hold=getattr(args, "json", False))
    if args.command in FLOWGRAPH_COMMANDS:
        importlib.import_module("gnuradio.qec.cli").route_log()
    if args.command in FEW_STREAM_COMMANDS and "," not in args.device:
        os.environ.setdefault("CUDA_DEVICE_MAX_CONNECTIONS", DEFAULT_HARDWARE_QUEUES)
    exit_soon_after_ctrl_c()
    try:
        status = run_command(args)
    except KeyboardInterrupt:
        print("gr-qec: interrupted", file=sys.stderr)
        return INTERRUPTED
    if args.command == "decode" and has_background_tasks():
        # An ordinary exit would wait for the compiler, whose kernel came too late for this job.
        sys.stderr.flush()
        os._exit(status)
    return status
