"""Parsers and checks for the arguments that several subcommands take."""

import argparse
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from .. import circuit
from .messages import printable

BUILTIN_CODES = ("surface", "repetition", "color", "bb72", "bb144", "bb288")
PLOT_SUFFIXES = (".svg", ".png", ".pdf")


def whole_number(minimum: int, bits: int = 64) -> Callable[[str], int]:
    """Returns an argparse type for integers from `minimum` to 2^bits - 1."""

    def parse(text: str) -> int:
        try:
            if minimum <= int(text) < 2**bits:
                return int(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(
            f"'{text}' is not a whole number from {minimum} to 2^{bits} - 1"
        )

    return parse


def above_zero(text: str, what: str) -> float:
    """Parses a finite number above 0. `what` names the quantity in the error message."""
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' is not a {what} above 0")
    return float(text)


def seconds(text: str) -> float:
    """Parses a time in seconds, as an argparse type."""
    return above_zero(text, "time")


def utf8_text(text: str) -> str:
    """An argparse type for a word that goes to the library, which takes only UTF-8."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise argparse.ArgumentTypeError(f"'{printable(text)}' is not UTF-8") from None
    return text


def parsed(parse: Callable[[str], Any], text: str, context: str) -> Any:
    """Applies an argparse type to a value that argparse does not see.

    A failure becomes a ValueError that starts with `context`.
    """
    try:
        return parse(text)
    except (ValueError, argparse.ArgumentTypeError) as error:
        raise ValueError(f"{context}: {error}") from None


def check_plot_path(path: str, suffixes: tuple[str, ...]) -> None:
    """Raises a ValueError unless the path has one of the suffixes and its folder is writable."""
    if not path.lower().endswith(suffixes):
        raise ValueError(f"--plot: '{path}' must end in {' or '.join(suffixes)}")
    check_writable(path)


def check_writable(path: str) -> None:
    """Raises a ValueError if a file that is written after a long run could not be."""
    if os.path.isdir(path):
        raise ValueError(f"cannot write '{path}': it is a folder")
    if os.path.exists(path):
        if not os.access(path, os.W_OK):
            raise ValueError(f"cannot write '{path}': it is read-only")
    elif not os.access(Path(path).parent, os.W_OK):
        raise ValueError(f"cannot write '{path}': its folder is missing or read-only")


def add_device(parser: argparse.ArgumentParser) -> None:
    """Adds the flag --device."""
    parser.add_argument(
        "--device",
        type=utf8_text,
        default="auto",
        help="auto (default), cuda, cuda:N, host, a partition such as cuda:0/0-7, "
        "or a mesh such as cuda:0,cuda:1",
    )


def parse_key_values(pairs: Iterable[str], context: str) -> dict[str, str]:
    """Parses KEY=VALUE strings.

    A malformed pair, or a key with two values, raises a ValueError that starts with `context`.
    """
    settings: dict[str, str] = {}
    for pair in pairs:
        key, equals, value = (
            word.strip() for word in parsed(utf8_text, pair, context).partition("=")
        )
        if not key or not equals:
            raise ValueError(f"{context} takes KEY=VALUE, not '{pair}'")
        if settings.setdefault(key, value) != value:
            raise ValueError(f"{context} gives {key} twice: '{settings[key]}' and '{value}'")
    return settings


def decoder_parameters(pairs: Iterable[str], also_reserved: Iterable[str] = ()) -> dict[str, Any]:
    """Parses the values of --decoder_arg.

    The result is passed on as keywords, so it refuses keys that a decoder's constructor has for
    other purposes, and those in `also_reserved`.
    """
    parameters = parse_key_values(pairs, "--decoder_arg")
    reserved = (
        "model",
        "name",
        "outputs",
        "device",
        "ring_bytes",
        "priors",
        "observables",
        "varying",
    )
    for key in (*reserved, *also_reserved):
        if key in parameters:
            raise ValueError(f"--decoder_arg: no decoder has a parameter '{key}'")
    return parameters


def chosen_parameters(args: argparse.Namespace) -> dict[str, Any]:
    """Returns the decoder parameters of --decoder_arg and --enable_correlations."""
    correlations = ["enable_correlations=true"] * args.enable_correlations
    return decoder_parameters(args.decoder_arg + correlations)


def load_circuit(spec: str) -> circuit:
    """Loads a circuit file, or makes a built-in circuit such as `surface:distance=7,p=0.002`."""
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
        "basis": utf8_text,
        "noise": utf8_text,
    }
    options = {}
    for key, text in parse_key_values(filter(None, rest.split(",")), "--circuit").items():
        if key not in types:
            raise ValueError(f"a built-in circuit has no '{key}'; it takes {', '.join(types)}")
        options[key] = parsed(types[key], text, f"--circuit: bad {key}")
    return circuit.builtin(code, **options)
