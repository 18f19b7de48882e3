"""Reads sinter's CSV for `gr-qec fit`, and fits each series of rows.

A series is the rows that have one decoder, and whose metadata differ only in distance and rounds.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import sinter

from ... import _native as native
from ..collect.stats_file import parse_table
from ..messages import warn
from ..metadata import DISTANCE_KEYS, ROUNDS_KEYS, positive_number
from .estimates import Estimate, Point, RoundFit, fit_rounds, fit_suppression


@dataclass
class Series:
    """The counts and fits of one series.

    Attributes:
        decoder: The decoder's name in the CSV.
        metadata: What its rows have in common.
        points: The counts of each distance, in rising order of distance and of rounds.
        fits: The fit of each distance.
        suppression: Λ, if at least two distances give it.
    """

    decoder: str
    metadata: dict[str, Any]
    points: dict[float, list[Point]]
    fits: dict[float, RoundFit]
    suppression: Estimate | None

    def facts(self) -> list[str]:
        """Returns the decoder and the metadata, as words for a heading."""
        return [self.decoder, *(f"{key}={value}" for key, value in self.metadata.items())]


def totals_in(paths: list[str]) -> list[sinter.TaskStats]:
    """Returns the sum of each task's rows in all the files."""
    totals: dict[str, sinter.TaskStats] = {}
    for path in dict.fromkeys(paths):
        for row in parse_table(native.read_text(path).encode(), path)[1]:
            earlier = totals.get(row.strong_id)
            try:
                totals[row.strong_id] = row if earlier is None else earlier + row
            except ValueError:
                raise ValueError(
                    f"'{path}' has rows with one strong_id, but another decoder or other metadata"
                ) from None
    return list(totals.values())


def number_in(metadata: Any, keys: tuple[str, ...], flag: str) -> float:
    """Returns the value of the first of the keys that is present, or raises a ValueError."""
    if (number := positive_number(metadata, keys)) is None:
        raise ValueError(
            f"the metadata {json.dumps(metadata)} has no number above 0 under "
            f"{' or '.join(map(repr, keys))}: name its key with {flag}"
        )
    return number


def fit_series(
    decoder: str, metadata: dict[str, Any], points: dict[float, list[Point]], num_observables: int
) -> Series:
    """Fits one series, and warns of each distance whose counts say little."""
    points = {d: sorted(points[d], key=lambda point: point.rounds) for d in sorted(points)}
    fits = {distance: fit_rounds(each, num_observables) for distance, each in points.items()}
    errors = {distance: fit.error_per_round for distance, fit in fits.items()}
    saturation = (1 - 0.5**num_observables) * (1 - 1e-12)
    series = Series(decoder, metadata, points, fits, fit_suppression(errors, saturation))
    for distance, error in errors.items():
        name = f"{', '.join(series.facts())}: distance {distance:g}"
        if error.high >= saturation:
            warn(
                f"{name} fails as often as a guess, and is left out of Λ. If a shot has several "
                "observables, give --observables"
            )
        elif error.low == 0:
            warn(f"{name} has only an upper bound, and is left out of Λ")
    return series


def fitted_series(args: argparse.Namespace) -> list[Series]:
    """Returns the series of the files that the flags name, or raises a ValueError."""
    distance_keys = DISTANCE_KEYS if args.distance_key is None else (args.distance_key,)
    rounds_keys = ROUNDS_KEYS if args.rounds_key is None else (args.rounds_key,)
    groups: dict[tuple[str, str], dict[float, list[Point]]] = defaultdict(lambda: defaultdict(list))
    for total in totals_in(args.files):
        metadata = total.json_metadata
        distance = number_in(metadata, distance_keys, "--distance_key")
        rounds = number_in(metadata, rounds_keys, "--rounds_key")
        rest = {k: value for k, value in metadata.items() if k not in distance_keys + rounds_keys}
        if (kept := total.shots - total.discards) and rounds >= args.min_rounds:
            group = groups[total.decoder, json.dumps(rest, sort_keys=True)]
            group[distance].append(Point(rounds, kept, total.errors))
    if not groups:
        limit = f" of at least {args.min_rounds} rounds" * (args.min_rounds > 1)
        raise ValueError(f"there are no shots{limit} to fit")
    return [
        fit_series(decoder, json.loads(metadata), points, args.observables)
        for (decoder, metadata), points in sorted(groups.items())
    ]
