"""Show the versions, the devices, and the decoders with their parameters."""

import argparse
import json
import platform
from typing import Any

from gnuradio import gr

from .. import qec_python as native
from .arguments import BUILTIN_CODES


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write JSON")


def gather() -> dict[str, Any]:
    return {
        "version": native.version,
        "gnuradio": gr.version(),
        "python": platform.python_version(),
        "built_with_cuda": native.built_with_cuda,
        "devices": native.devices(),
        "auto": native.device_name("auto"),
        "why_no_gpu": native.why_no_gpu() or None,
        "circuits": BUILTIN_CODES,
        "decoders": native.decoders(),
    }


def spelled(parameter: dict[str, Any]) -> str:
    """As --decoder_arg takes it, with its default."""
    default = parameter["default"]
    if default is None:
        return str(parameter["name"])
    values = default if isinstance(default, list) else [default]
    return f"{parameter['name']}={','.join(str(value).lower() for value in values)}"


def run(args: argparse.Namespace) -> None:
    facts = gather()
    if args.json:
        print(json.dumps(facts, indent=2))
        return
    print("gr-qec {version}, GNU Radio {gnuradio}, Python {python}".format(**facts))
    print(f"\nDevices (auto is {facts['auto']})")
    for device in facts["devices"]:
        gibibytes = device["memory_bytes"] / 2**30
        print(f"  {device['name']:8}{device['description']}, {gibibytes:.0f} GiB")
    if facts["why_no_gpu"]:
        print(f"  no GPU: {facts['why_no_gpu']}")
    print(f"\nBuilt-in circuits\n  {', '.join(facts['circuits'])}")
    for decoder in facts["decoders"]:
        print(f"\n{decoder['name']}: {decoder['summary']}")
        for parameter in decoder["parameters"]:
            choices = f" ({', '.join(parameter['choices'])})" if parameter["choices"] else ""
            print(f"  {spelled(parameter):36}{parameter['help']}{choices}")
