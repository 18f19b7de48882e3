"""The gr-qec command. Its flags and output are public; this package is not."""

import argparse
import os
import signal
import sys
import threading
import time

from gnuradio import gr

from .. import __version__
from . import bench, collect, decode, info, replay, soak

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130
GRACE_SECONDS = 1.0


def leave_soon_after_ctrl_c() -> None:
    """Python sees Ctrl-C only between calls, and a call into C++ may wait on a pipe for ever."""
    signals, alarm = os.pipe()
    os.set_blocking(alarm, False)
    signal.set_wakeup_fd(alarm)

    def watch() -> None:
        while os.read(signals, 1)[0] != signal.SIGINT:
            pass
        time.sleep(GRACE_SECONDS)
        os.write(2, b"gr-qec: interrupted\n")
        os._exit(INTERRUPTED)

    threading.Thread(target=watch, daemon=True).start()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="gr-qec", description="Decodes quantum error correction in GNU Radio flowgraphs."
    )
    parser.add_argument("--version", action="version", version=f"gr-qec {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for command in (decode, collect, replay, bench, soak, info):
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser.parse_args()


def run_command(args: argparse.Namespace) -> int:
    try:
        args.run(args)
        sys.stdout.flush()
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        cause = "out of memory" if isinstance(error, MemoryError) else error
        print(f"gr-qec: {cause}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, ValueError) else FAILED
    return 0


def main() -> int:
    args = parse_arguments()
    if sys.stdin is None or sys.stdout is None or sys.stderr is None:
        sys.exit("gr-qec: a standard stream is closed; redirect it to /dev/null instead")
    # GNU Radio logs to standard output, where results go. Errors reach us as exceptions.
    gr.logging().set_default_level(gr.log_levels.off)
    leave_soon_after_ctrl_c()
    try:
        return run_command(args)
    except KeyboardInterrupt:
        print("gr-qec: interrupted", file=sys.stderr)
        return INTERRUPTED
