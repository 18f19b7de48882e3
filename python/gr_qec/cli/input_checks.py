"""The checks that `gr-qec decode` makes of its input while it runs, and after that."""

import argparse
import array
import fcntl
import os
import stat
import termios
import time
from dataclasses import dataclass
from typing import Any

from .. import _native as native
from .._model_fit import ModelFit
from .messages import warn

# A shorter file may well hold syndromes that were made by hand, which follow no model.
MIN_FILE_SHOTS = 20
# During a run, the shots so far are compared with the model this often.
FIT_SECONDS = 2.0
# Once the shots or the true observables have ended, a pipe of the others has this long to end too.
PIPE_END_SECONDS = 2.0


@dataclass
class InputFile:
    """A file of shots, with its format and its reader."""

    path: str
    format: str
    reader: native.input_file


def quoted_name(path: str | None) -> str:
    """Returns what a message calls an input."""
    return "standard input" if path in (None, "-") else f"'{path}'"


class FitWatcher:
    """Warns once if the shots that are read from a file do not fit the model."""

    def __init__(self, file: InputFile, model: native.model, parameters: dict[str, Any]) -> None:
        self._reader, self._name = file.reader, quoted_name(file.path)
        self._min_bytes = MIN_FILE_SHOTS * model.detector_bytes
        self._fit = ModelFit(model, parameters)
        self._next_check = 0.0

    def check(self) -> None:
        """Checks the shots that have been read so far."""
        shots = self._reader.subsample()
        if len(shots) >= self._min_bytes and (misfit := self._fit.misfit(shots)):
            self._fit.is_enabled = False
            warn(
                f"the shots in {self._name} do not fit the model: {misfit}. Are they compressed, "
                "in another format, measurements and not detection events, or from another circuit?"
            )

    def check_when_due(self) -> None:
        """Checks now and then, since a decoder may take hours over shots that are noise."""
        if time.monotonic() >= self._next_check:
            self.check()
            self._next_check = time.monotonic() + FIT_SECONDS


def has_unread_standard_input() -> bool:
    """Returns whether a file or a pipe on standard input holds bytes. It reads none of them."""
    status = os.fstat(0)
    if stat.S_ISREG(status.st_mode):
        return status.st_size > os.lseek(0, 0, os.SEEK_CUR)
    if not stat.S_ISFIFO(status.st_mode) and not stat.S_ISSOCK(status.st_mode):
        return False
    num_bytes = array.array("i", [0])
    try:
        fcntl.ioctl(0, termios.FIONREAD, num_bytes)
    except OSError:
        return False
    return num_bytes[0] > 0


def warn_of_ignored_input(args: argparse.Namespace) -> None:
    """Warns if standard input holds something other than the model, although shots are sampled."""
    models = (path for path in (args.dem, args.circuit) if path and os.path.exists(path))
    is_model = any(os.path.samestat(os.stat(path), os.fstat(0)) for path in models)
    if not is_model and has_unread_standard_input():
        warn(
            "standard input is ignored, because --shots without --in samples new shots: "
            "give --in - to decode it"
        )


def check_same_length(files: list[InputFile]) -> None:
    """Raises a ValueError, after the run, if there are two files with different numbers of shots.

    A pipe that stays open but has no further shots gets only a warning.
    """
    if len(files) < 2:
        return
    names = [quoted_name(each.path) for each in files]
    counts = [each.reader.count_shots_within(PIPE_END_SECONDS) for each in files]
    if counts[0][0] != counts[1][0]:
        first, second = (f"{n}" if has_ended else f"at least {n}" for n, has_ended in counts)
        has_hits = any(each.format == "hits" for each in files)
        hint = " (in the hits format, every blank line is a shot)" * has_hits
        raise ValueError(f"{names[0]} has {first} shots, but {names[1]} has {second}{hint}")
    for name, (count, has_ended) in zip(names, counts, strict=True):
        if not has_ended:
            warn(f"{name} is still open after its {count} shots, and any more are ignored")
