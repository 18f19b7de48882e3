"""What `gr-qec info` says about GNU Radio and its editor, GNU Radio Companion."""

import importlib
import os
import shlex
from pathlib import Path
from typing import Any

from gnuradio import gr

from .. import qec_python as native


def has_our_blocks(folder: Path) -> bool:
    """Returns whether a folder holds gr-qec's GRC definitions."""
    return (folder / "qec_gpu.domain.yml").is_file()


def settings_for_grc() -> dict[str, str] | None:
    """Returns the paths that GRC's environment needs in order to find our blocks.

    The result is empty if GRC already finds them, and None if they are not installed anywhere near
    this package.
    """
    listed = [os.environ.get("GRC_BLOCKS_PATH", "")]
    listed += [gr.prefs().get_string("grc", f"{x}_blocks_path", "") for x in ("local", "global")]
    searched = [Path(os.path.expandvars(x)).expanduser() for x in ":".join(listed).split(":") if x]
    if any(map(has_our_blocks, searched)):
        return {}
    packages = Path(native.__file__).resolve().parents[2]
    for prefix in packages.parents:
        for folder in (prefix / "share/gnuradio/grc/blocks", prefix / "grc"):
            if has_our_blocks(folder):
                return {"GRC_BLOCKS_PATH": str(folder), "PYTHONPATH": str(packages)}
    return None


def why_no_editor() -> str | None:
    """Returns why GNU Radio Companion would not start, or None if it has the GTK that it needs."""
    try:
        importlib.import_module("gi").require_version("Gtk", "3.0")
    except (ImportError, ValueError) as error:
        return f"{error}. On Debian or Ubuntu: sudo apt install python3-gi gir1.2-gtk-3.0"
    return None


def describe_grc(settings: dict[str, str] | None) -> str:
    """Formats the result of `settings_for_grc` as advice, with shell commands."""
    if settings is None:
        return "  The blocks are not installed: put the sources' folder grc on GRC_BLOCKS_PATH."
    lines = [
        f"  export {name}={shlex.quote(path)}${{{name}:+:${name}}}"
        for name, path in settings.items()
    ]
    return "\n".join(
        ["  It will find the blocks after:", *lines] if lines else ["  It finds the blocks."]
    )


def gather_facts() -> dict[str, Any]:
    """Returns the keys that `gr-qec info --json` has for GNU Radio."""
    return {
        "gnuradio": gr.version(),
        "grc_needs": settings_for_grc(),
        "why_no_editor": why_no_editor(),
    }


def describe(facts: dict[str, Any]) -> str:
    """Formats those facts for people to read."""
    text = describe_grc(facts["grc_needs"])
    return text + (f"\n  It will not start: {why}" if (why := facts["why_no_editor"]) else "")
