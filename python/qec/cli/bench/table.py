"""The benchmark case `table`, which reruns a table of published failure counts.

The table is a CSV file with a row for each circuit, such as the one that the authors of the decoder
Tesseract recorded. Its circuits are files in the same folder.
"""

import csv
import math
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gnuradio import qec

from ...qec_python import await_background
from .case import Result, Row, Settings
from .decoders import selected_rows
from .measure import Decoder, score

DEFAULT_DECODER = "ensemble"
COLUMNS = {
    "shots": ("Shots", "{:,}"),
    "failures": ("Failures", "{:,}"),
    "expected_failures": ("At the published rate", "{:,.1f}"),
    "over_published": ("Ratio", "{:.3f}"),
    "uncertainty": ("Its standard error", "{:.3f}"),
    "seconds": ("Seconds", "{:,.2f}"),
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "load_seconds": ("Seconds to load", "{:.2f}"),
}


@dataclass
class Published:
    """One row of the table: a circuit's file, and the failures in that many shots of it."""

    circuit: Path
    shots: int
    failures: int
    # The time that those shots took on one core, if the table has it.
    cpu_seconds: float | None


def read_table(path: Path) -> list[Published]:
    """Returns the table's rows. Raises a ValueError that names the first fault in it."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        reader = csv.DictReader(file, restval="")
        if not {"circuit", "shots", "failures"} <= set(reader.fieldnames or ()):
            raise ValueError(f"'{path}' needs the columns circuit, shots and failures")
        rows = []
        for row in reader:
            where = f"'{path}', line {reader.line_num}"
            counts = row["failures"].strip(), row["shots"].strip()
            if not all(map(str.isdecimal, counts)) or not 0 < int(counts[0]) <= int(counts[1]):
                raise ValueError(f"{where}: failures must be a whole number from 1 to shots")
            if not (circuit := path.parent / row["circuit"]).is_file():
                raise ValueError(f"{where}: there is no circuit '{circuit}'")
            try:
                cpu_seconds = float(row["cpu_seconds"]) if row.get("cpu_seconds") else None
            except ValueError:
                cpu_seconds = math.nan
            if cpu_seconds is not None and not 0 < cpu_seconds < math.inf:
                raise ValueError(f"{where}: cpu_seconds must be a positive number")
            rows.append(Published(circuit, int(counts[1]), int(counts[0]), cpu_seconds))
    if not rows:
        raise ValueError(f"'{path}' has no rows")
    return rows


def rerun_row(published: Published, settings: Settings) -> Row:
    """Samples and decodes one circuit's share of shots, and compares the failures."""
    began = time.perf_counter()
    model = qec.model.from_circuit(qec.circuit.from_file(published.circuit))
    parameters: dict[str, Any] = settings.parameters
    decoder = Decoder(model, settings.decoder or DEFAULT_DECODER, settings.device, **parameters)
    await_background()
    load_seconds = time.perf_counter() - began

    shots = math.ceil(published.shots * settings.fraction)
    timed, truth = decoder.sampled(shots, settings.seed, settings.device)
    measured = score(published.circuit.stem, timed, truth, shots)
    expected = published.failures * shots / published.shots
    ratio = measured.failures / expected
    return {
        "what": measured.what,
        "method": decoder.block.method(),
        "shots": shots,
        "failures": measured.failures,
        "gave_up": measured.gave_up,
        "expected_failures": expected,
        "over_published": ratio,
        # Both counts are taken to be Poisson, and a count of 0 to be as uncertain as one of 1.
        "uncertainty": math.hypot(
            math.sqrt(max(measured.failures, 1)) / expected, ratio / math.sqrt(published.failures)
        ),
        "seconds": measured.seconds,
        "shots_per_second": measured.rate,
        "load_seconds": load_seconds,
    }


def total_of(rows: list[Row]) -> Row:
    """Returns the last row, which has sums, and the ratios' geometric mean if none of them is 0."""
    total: Row = {"what": "all"} | dict.fromkeys(COLUMNS)
    for key in ("shots", "failures", "gave_up", "expected_failures", "seconds", "load_seconds"):
        total[key] = sum(row[key] for row in rows)
    total["shots_per_second"] = total["shots"] / total["seconds"]
    if all(row["failures"] for row in rows):
        mean = statistics.geometric_mean(row["over_published"] for row in rows)
        relative_errors = (row["uncertainty"] / row["over_published"] for row in rows)
        total["over_published"] = mean
        total["uncertainty"] = mean * math.hypot(*relative_errors) / len(rows)
    return total


def rerun(settings: Settings) -> Result:
    """Measures the decoder on each selected circuit of the table."""
    assert settings.table is not None
    published = read_table(Path(settings.table))
    names = selected_rows(settings, (each.circuit.stem for each in published))
    rows = [rerun_row(each, settings) for each in published if each.circuit.stem in names]
    notes = ["The last ratio is the geometric mean. Seconds include sampling."]
    subject = f"{settings.decoder or DEFAULT_DECODER} on {settings.table}"
    return Result(subject, COLUMNS, [*rows, total_of(rows)], notes)
