"""Show the versions, the devices, what GRC needs, and the decoders with their parameters."""

# This is `gr-qec info`. The docstring above is its help text.

import argparse
import json
import platform
from typing import Any

from .. import _native as native
from .arguments import BUILTIN_CODES
from .messages import GNURADIO_ADVICE, json_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declares this subcommand's arguments."""
    parser.add_argument("--json", action="store_true", help="write JSON")


def partition_bounds_or_empty(device: str) -> list[int]:
    """Returns the multiprocessors at which a partition can begin or end, or [] if the device cannot
    be partitioned.
    """
    try:
        return native.partition_bounds(device)
    except RuntimeError:
        return []


def gather_facts() -> dict[str, Any]:
    """Returns what --json prints, as a build without GNU Radio has it."""
    return {
        "version": native.version,
        "gnuradio": None,
        "python": platform.python_version(),
        "built_with_cuda": native.built_with_cuda,
        "devices": native.devices(),
        "partition_bounds": {
            each["name"]: partition_bounds_or_empty(each["name"]) for each in native.devices()
        },
        "auto": native.device_name("auto"),
        "why_no_gpu": native.why_no_gpu() or None,
        "why_no_nvrtc": native.why_no_nvrtc() or None,
        "grc_needs": None,
        "why_no_editor": GNURADIO_ADVICE,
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
    facts, about_editor = gather_facts(), f"  {GNURADIO_ADVICE}"
    if native.built_with_gnuradio:
        from gnuradio.qec.cli import editor

        facts |= editor.gather_facts()
        about_editor = editor.describe(facts)
    if args.json:
        print(json_report(facts, indent=2))
        return
    gnuradio = f"GNU Radio {facts['gnuradio']}" if facts["gnuradio"] else "no GNU Radio"
    print(f"gr-qec {facts['version']}, {gnuradio}, Python {facts['python']}")
    print(f"\nDevices (auto is {facts['auto']})")
    for device in facts["devices"]:
        gibibytes = device["memory_bytes"] / 2**30
        print(f"  {device['name']:8}{device['description']}, {gibibytes:.0f} GiB")
        if bounds := facts["partition_bounds"][device["name"]]:
            starts = ", ".join(map(str, bounds[:-1]))
            print(f"{'':10}multiprocessors 0-{bounds[-1] - 1}; a partition can begin at {starts}")
    if facts["why_no_gpu"]:
        print(f"  no GPU: {facts['why_no_gpu']}")
    elif facts["why_no_nvrtc"]:
        print(f"  {facts['why_no_nvrtc']}, so Relay-BP is slower: install gr-qec's extra `cuda`")
    print(f"\nGNU Radio Companion\n{about_editor}")
    print(f"\nBuilt-in circuits\n  {', '.join(facts['circuits'])}")
    for decoder in facts["decoders"]:
        print(f"\n{decoder['name']}: {decoder['summary']}")
        for parameter in decoder["parameters"]:
            choices = f" ({', '.join(parameter['choices'])})" if parameter["choices"] else ""
            print(f"  {format_parameter(parameter):34}  {parameter['help']}{choices}")
