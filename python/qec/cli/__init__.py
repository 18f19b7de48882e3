"""The gr-qec command. Its flags and output are public; this package is not."""

import argparse
import sys

from gnuradio import gr

from .. import __version__
from . import bench, decode, info

FAILED = 1
BAD_INPUT = 2
INTERRUPTED = 130


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="gr-qec", description="Decodes quantum error correction in GNU Radio flowgraphs."
    )
    parser.add_argument("--version", action="version", version=f"gr-qec {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, command in {"decode": decode, "bench": bench, "info": info}.items():
        subparser = commands.add_parser(
            name, help=command.__doc__, description=command.__doc__, allow_abbrev=False
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    args = parser.parse_args()

    # GNU Radio logs to standard output, where results go. Errors reach us as exceptions.
    gr.logging().set_default_level(gr.log_levels.off)
    try:
        args.run(args)
        sys.stdout.flush()
    except KeyboardInterrupt:
        print("gr-qec: interrupted", file=sys.stderr)
        return INTERRUPTED
    except (ValueError, RuntimeError, OSError, MemoryError) as error:
        cause = "out of memory" if isinstance(error, MemoryError) else error
        print(f"gr-qec: {cause}", file=sys.stderr)
        return BAD_INPUT if isinstance(error, ValueError) else FAILED
    return 0
