"""Writes the command's warnings and errors, and keeps file names in them plain text.

A warning may come from the command, from Python's `warnings` or from GNU Radio's log. All of them
go to standard error, unless --json holds them back for the report's key `warnings`.
"""

import json
import sys
import warnings
from collections.abc import Callable
from typing import Any

GNURADIO_ADVICE = (
    "This gr-qec was built without it. Install GNU Radio 3.10.5 or later (on Debian or Ubuntu: "
    "sudo apt install gnuradio gnuradio-dev), and build gr-qec from its sources with `make`."
)

# Each of these returns the warnings that have been logged since it was last called.
logs: list[Callable[[], list[str]]] = []
# The warnings that wait for a JSON report, or None if warnings are printed at once.
_held: list[str] | None = None
# Every warning so far, so that none is given twice.
_given: set[str] = set()


def printable(text: str) -> str:
    r"""Escapes control characters, and the bytes of a file name that are not UTF-8, as in \xe9."""

    def escaped(letter: str) -> str:
        # Python keeps such a byte as a surrogate, whose low half is the byte.
        is_raw_byte = "\udc80" <= letter <= "\udcff"
        return ascii(chr(ord(letter) & 0xFF) if is_raw_byte else letter)[1:-1]

    return "".join(letter if letter.isprintable() else escaped(letter) for letter in text)


def plot_label(text: str) -> str:
    """Returns a label that matplotlib shows as that text.

    It would read what stands between dollar signs as mathematics, and would leave a label that
    starts with an underscore out of the legend.
    """
    return " " * text.startswith("_") + printable(text).replace("$", r"\$")


def say(message: str) -> None:
    """Prints a message, which may have several lines, to standard error."""
    print("gr-qec:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)


def warn(message: str) -> None:
    """Prints a warning, or holds it for the JSON report."""
    if message in _given:
        return
    _given.add(message)
    if _held is None:
        say(f"warning: {message}")
    else:
        _held.append(printable(message))


def route_warnings(*, hold: bool) -> None:
    """Sends Python's warnings to `warn`, which holds them if `hold` is set."""
    global _held
    _held = [] if hold else None
    warnings.showwarning = lambda message, *_, **__: warn(str(message))


def pass_on_logged_warnings() -> None:
    """Gives the warnings that have been logged since the last call."""
    for take in logs:
        for message in take():
            warn(message)


def _take_held() -> list[str]:
    """Returns the warnings that have been held so far, and forgets them."""
    pass_on_logged_warnings()
    taken = list(_held or [])
    if _held:
        _held.clear()
    return taken


def json_report(report: dict[str, Any], indent: int | None = None) -> str:
    """Formats a report for --json, with the warnings so far under the key `warnings`."""
    return json.dumps(report | {"warnings": _take_held()}, indent=indent)


def print_remaining_warnings() -> None:
    """Prints the warnings that no report has taken, as when the command fails before its report."""
    for message in _take_held():
        say(f"warning: {message}")
