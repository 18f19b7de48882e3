"""Arguments that several commands take."""

import argparse
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .. import circuit

BUILTIN_CODES = ("surface", "repetition", "color", "bb72", "bb144", "bb288")


def whole_number(least: int, bits: int = 64) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            if least <= int(text) < 2**bits:
                return int(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a whole number from {least} to 2^{bits} - 1"
        )

    return parse


def above_zero(text: str, what: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a {what} above 0")
    return float(text)


def seconds(text: str) -> float:
    return above_zero(text, "time")


def parsed(parse: Callable[[str], Any], text: str, where: str) -> Any:
    """For a value that argparse does not see."""
    try:
        return parse(text)
    except (ValueError, argparse.ArgumentTypeError) as error:
        raise ValueError(f"{where}: {error}") from None


def check_plot_path(path: str, suffixes: tuple[str, ...]) -> None:
    if not path.lower().endswith(suffixes):
        raise ValueError(f"--plot: '{path}' must end in {' or '.join(suffixes)}")
    if not os.access(Path(path).parent, os.W_OK):
        raise ValueError(f"cannot write '{path}': its folder is missing or read-only")


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="auto",
        help="auto (default), cuda, cuda:N, host, a partition such as cuda:0/0-7, "
        "or a mesh such as cuda:0,cuda:1",
    )


def settings_of(pairs: Iterable[str], where: str) -> dict[str, str]:
    settings: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (part.strip() for part in pair.partition("="))
        if not key or not equals:
            raise ValueError(f"{where} takes KEY=VALUE, not '{pair}'")
        if settings.setdefault(key, value) != value:
            raise ValueError(f"{where} gives {key} twice: '{settings[key]}' and '{value}'")
    return settings


def decoder_parameters(pairs: Iterable[str], also_taken: Iterable[str] = ()) -> dict[str, str]:
    """Those of --decoder_arg, none of which may pass for one of the block's own keywords."""
    parameters = settings_of(pairs, "--decoder_arg")
    taken = ("model", "name", "outputs", "device", "ring_bytes", "priors", "observables")
    for key in (*taken, *also_taken):
        if key in parameters:
            raise ValueError(f"--decoder_arg: no decoder has a parameter '{key}'")
    return parameters


def load_circuit(spec: str) -> circuit:
    """A file, or a built-in circuit such as `surface:distance=7,p=0.002`."""
    code, _, rest = spec.partition(":")
    if spec == "-" or os.path.exists(spec):
        return circuit.from_file(spec)
    if code not in BUILTIN_CODES:
        raise ValueError(
            f"cannot read '{spec}': No such file, and the built-in circuits are "
            + ", ".join(BUILTIN_CODES)
        )
    count = whole_number(1, bits=32)
    types: dict[str, Callable[[str], Any]] = {
        "distance": count,
        "rounds": count,
        "p": float,
        "basis": str,
    }
    options = {}
    for key, text in settings_of(filter(None, rest.split(",")), "--circuit").items():
        if key not in types:
            raise ValueError(f"a built-in circuit has no '{key}'; it takes {', '.join(types)}")
        options[key] = parsed(types[key], text, f"--circuit: bad {key}")
    return circuit.builtin(code, **options)
