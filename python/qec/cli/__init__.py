"""The subcommands of gr-qec that need GNU Radio. The package gr_qec.cli runs them."""

from gr_qec.cli import messages

from .. import qec_python as native


def route_log() -> None:
    """Makes the warnings of GNU Radio's log the command's own.

    It would otherwise log to standard output, where the results go.
    """
    native.collect_logged_warnings()
    messages.logs.append(native.take_logged_warnings)
