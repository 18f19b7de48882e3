"""The benchmark case `relay_bp`, which measures Relay-BP's speed, and helpers for all decoder
cases.
"""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from gnuradio import qec

from . import ibm
from .case import Result, Row, Settings
from .measure import Decoder, Measurement, array_runner, bare_runner, measure, shots_for
from .models import relay_bp_problem

COLUMNS = {
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "ours_over_this": ("Ours / this", "{:.2f}"),
    "seconds": ("Seconds", "{:.1f}"),
    "failures": ("Failures", "{:,}"),
    "gave_up": ("Given up", "{:,}"),
    "distinct_shots": ("In shots", "{:,}"),
}
RELAY_BP_COLUMNS = COLUMNS | {
    "iterations_per_second": ("Iterations a second", "{:,.0f}"),
    "edge_updates_per_second": ("Edge updates a second", "{:.3g}"),
    "first_result_seconds": ("First result, s", "{:.2f}"),
}
BATCH_LABEL = "qec.Decoder's decode_batch"
# These parameters select the single-precision reference kernel.
REFERENCE = {"precision": "single", "kernel": "generic"}
# These parameters undo any choice that only a GPU supports.
ON_HOST = {"precision": "single", "kernel": "auto"}


def rows_of(measurements: list[Measurement], ours: Measurement | None) -> list[Row]:
    """Converts measurements to table rows, each with the ratio of the rate of `ours` to its own."""
    return [
        asdict(measurement)
        | {
            "shots_per_second": measurement.rate,
            "ours_over_this": ours.rate / measurement.rate if ours else None,
        }
        for measurement in measurements
    ]


def selected_rows(settings: Settings, names: Iterable[str]) -> list[str]:
    """Returns those of a case's row names that --rows selects, and refuses unknown ones."""
    available = list(names)
    for name in settings.rows or ():
        if name not in available:
            raise ValueError(f"--rows: there is no '{name}' here; use {', '.join(available)}")
    return [name for name in available if name in (settings.rows or available)]


def count_edges(model: qec.model) -> int:
    """Returns the number of edges in the Tanner graph: the detectors of every uncertain error."""
    lines = model.text().splitlines()
    return sum(line.count(" D") for line in lines if not line.startswith(("error(1)", "detector")))


@contextmanager
def empty_kernel_cache() -> Iterator[None]:
    """Hides cached kernels, so that the time to the first result is that of a first run."""
    before = os.environ.get("XDG_CACHE_HOME")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        try:
            yield
        finally:
            del os.environ["XDG_CACHE_HOME"]
            if before is not None:
                os.environ["XDG_CACHE_HOME"] = before


@empty_kernel_cache()
def relay_bp(settings: Settings) -> Result:
    """Measures the flowgraph against decode_batch, a bare launch, the reference kernel, the host
    and IBM's decoder.
    """
    device, seconds = settings.device, settings.seconds
    floor, host = ["floor"] * ("," not in device), ["host"] * ("cuda" in device)
    names = selected_rows(settings, ["ours", "batch", *floor, "reference", *host, "ibm"])

    began = time.perf_counter()
    subject, model, parameters = relay_bp_problem(settings, 0.001)
    decoder = Decoder(model, "relay_bp", device, **parameters)
    decoder.sampled(1, settings.seed, device)
    first_result_seconds = time.perf_counter() - began

    shots = shots_for(decoder, model, seconds, settings.seed, device)
    ours = measure(f"gr-qec flowgraph on {device}", decoder, shots, seconds)
    measured, notes = [ours], [f"gr-qec: {decoder.block.method()}"]
    for name, what, runner_for in [
        ("batch", BATCH_LABEL, array_runner),
        ("floor", "floor: one bare launch", bare_runner),
    ]:
        if name in names:
            runner = runner_for(model, "relay_bp", device, **parameters)
            measured.append(measure(what, runner, shots, seconds, ours.shots // len(shots)))
            measured[-1].mean_iterations = ours.mean_iterations
    for name, what, row_device, changes in [
        ("reference", "reference: single precision", device, REFERENCE),
        ("host", "gr-qec flowgraph on host", "host", ON_HOST),
    ]:
        if name in names:
            changed: dict[str, Any] = parameters | changes
            slower = Decoder(model, "relay_bp", row_device, **changed)
            fewer = shots_for(slower, model, seconds, settings.seed, device)
            measured.append(measure(what, slower, fewer, seconds))
    if "ibm" in names:
        try:
            measured.append(ibm.measure(model, parameters, settings))
        except ibm.NotMeasured as cause:
            notes.append(str(cause))

    rows, edges = rows_of(measured, ours), count_edges(model)
    for row in rows:
        row["iterations_per_second"] = row["shots_per_second"] * row["mean_iterations"]
        row["edge_updates_per_second"] = row["iterations_per_second"] * edges
        row["first_result_seconds"] = first_result_seconds if row is rows[0] else None
    return Result(subject, RELAY_BP_COLUMNS, rows, [*notes, f"{edges:,} edges"])
