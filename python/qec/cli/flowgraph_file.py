"""Loads the flowgraph that `gr-qec soak FILE` runs, from a .grc file or a Python file."""

import contextlib
import importlib
import os
import runpy
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from gnuradio import gr

from gr_qec._threaded import leak

# A script runs under this name, so that its `if __name__ == "__main__"` part does not.
MODULE_NAME = "soaked_flowgraph"


def names_in(script: Path) -> dict[str, Any]:
    """Runs a script, which may import the modules beside it, and returns what it defines."""
    sys.path.insert(0, str(script.parent))
    return runpy.run_path(str(script), run_name=MODULE_NAME)


def compiled_class(drawing: Path, folder: str) -> Callable[[], gr.top_block]:
    """Compiles a .grc file into `folder`, and returns its flowgraph's class."""
    if not shutil.which("grcc"):
        raise RuntimeError("a .grc file needs GNU Radio's grcc, which is not on the path")
    done = subprocess.run(
        ["grcc", "-o", folder, drawing], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        raise ValueError(f"grcc cannot compile '{drawing}':\n{(done.stdout + done.stderr).strip()}")
    # The modules of embedded Python blocks have the script's name as a prefix.
    script = min(Path(folder).glob("*.py"), key=lambda path: len(path.name), default=None)
    for value in names_in(script).values() if script else ():
        is_flowgraph = isinstance(value, type) and issubclass(value, gr.top_block)
        if is_flowgraph and value.__module__ == MODULE_NAME:
            return cast(Callable[[], gr.top_block], value)
    raise ValueError(f"'{drawing}' is not a flowgraph with Python output")


def start_qt_if_used() -> None:
    """Gives a flowgraph's Qt widgets the application that they need. No window is shown."""
    if "PyQt5.QtWidgets" in sys.modules:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
        leak(importlib.import_module("PyQt5.QtWidgets").QApplication([]))


@contextlib.contextmanager
def exit_as_error(path: str) -> Iterator[None]:
    """Keeps a script's sys.exit(0) from ending the command as if the soak had passed."""
    try:
        yield
    except SystemExit as ending:
        raise ValueError(f"'{path}' called sys.exit({ending.code!r})") from ending


@contextlib.contextmanager
def builder_in(path: str) -> Iterator[Callable[[], gr.top_block]]:
    """Gives a function that builds the file's flowgraph.

    For a .grc file it also changes to that file's folder, where GRC would run it.
    """
    file = Path(path).absolute()
    if not file.is_file():
        raise ValueError(f"there is no file '{path}'")
    if file.suffix not in (".grc", ".py"):
        raise ValueError(f"'{path}' must end in .grc or .py")
    with tempfile.TemporaryDirectory() as folder, exit_as_error(path):
        if file.suffix == ".grc":
            os.chdir(file.parent)
            build = compiled_class(file, folder)
        else:
            names = names_in(file)
            if not callable(names.get("build")):
                raise ValueError(f"'{path}' needs a function build() that returns a gr.top_block")
            build = names["build"]
        start_qt_if_used()
        yield build
