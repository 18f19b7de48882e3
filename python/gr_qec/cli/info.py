"""Show the versions, the devices, what GRC needs, and the decoders with their parameters."""

# This is `gr-qec info`. The docstring above is its help text.

import argparse
import importlib
import json
import os
import platform
import shlex
from pathlib import Path
from typing import Any

from gnuradio import gr

from .. import qec_python as native
from .arguments import BUILTIN_CODES
from .messages import json_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    parser.add_argument("--json", action="store_true", help="write JSON")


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


def partition_bounds_or_empty(device: str) -> list[int]:
    """Returns the multiprocessors at which a partition can begin or end, or [] if the device cannot
    be partitioned.
    """
    try:
        return native.partition_bounds(device)
    except RuntimeError:
        return []


def gather_facts() -> dict[str, Any]:
    """Returns everything that the command shows, as --json prints it."""
    return {
        "version": native.version,
        "gnuradio": gr.version(),
        "python": platform.python_version(),
        "built_with_cuda": native.built_with_cuda,
        "devices": native.devices(),
        "partition_bounds": {
            each["name"]: partition_bounds_or_empty(each["name"]) for each in native.devices()
        },
        "auto": native.device_name("auto"),
        "why_no_gpu": native.why_no_gpu() or None,
        "grc_needs": settings_for_grc(),
        "why_no_editor": why_no_editor(),
        "circuits": BUILTIN_CODES,
        "decoders": native.decoders(),
    }


def format_parameter(parameter: dict[str, Any]) -> str:
    """Returns a decoder parameter with its default, as --decoder_arg would take it."""
    default = parameter["default"]
    if default is None:
        return str(parameter["name"])
    values = default if isinstance(default, list) else [default]
    words = (value if isinstance(value, str) else json.dumps(value) for value in values)
    return f"{parameter['name']}={','.join(words)}"


def run(args: argparse.Namespace) -> None:
    """Prints the facts about this installation, as text or as JSON."""
    facts = gather_facts()
    if args.json:
        print(json_report(facts, indent=2))
        return
    print("gr-qec {version}, GNU Radio {gnuradio}, Python {python}".format(**facts))
    print(f"\nDevices (auto is {facts['auto']})")
    for device in facts["devices"]:
        gibibytes = device["memory_bytes"] / 2**30
        print(f"  {device['name']:8}{device['description']}, {gibibytes:.0f} GiB")
        if bounds := facts["partition_bounds"][device["name"]]:
            starts = ", ".join(map(str, bounds[:-1]))
            print(f"{'':10}multiprocessors 0-{bounds[-1] - 1}; a partition can begin at {starts}")
    if facts["why_no_gpu"]:
        print(f"  no GPU: {facts['why_no_gpu']}")
    print(f"\nGNU Radio Companion\n{describe_grc(facts['grc_needs'])}")
    if facts["why_no_editor"]:
        print(f"  It will not start: {facts['why_no_editor']}")
    print(f"\nBuilt-in circuits\n  {', '.join(facts['circuits'])}")
    for decoder in facts["decoders"]:
        print(f"\n{decoder['name']}: {decoder['summary']}")
        for parameter in decoder["parameters"]:
            choices = f" ({', '.join(parameter['choices'])})" if parameter["choices"] else ""
            print(f"  {format_parameter(parameter):34}  {parameter['help']}{choices}")
