"""The case that measures Relay-BP's speed, and the rows of all decoders' cases."""

import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from gnuradio import qec

from . import ibm
from .case import Result, Row, Setting
from .measure import Decoder, Measurement, array_runner, bare_runner, measure, shots_for
from .models import relay_problem

COLUMNS = {
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "ours_over_this": ("Ours / this", "{:.2f}"),
    "seconds": ("Seconds", "{:.1f}"),
    "failures": ("Failures", "{:,}"),
    "gave_up": ("Given up", "{:,}"),
    "distinct_shots": ("In shots", "{:,}"),
}
RELAY_COLUMNS = COLUMNS | {
    "iterations_per_second": ("Iterations a second", "{:,.0f}"),
    "edge_updates_per_second": ("Edge updates a second", "{:.3g}"),
    "first_result_seconds": ("First result, s", "{:.2f}"),
}
BATCH = "qec.Decoder's decode_batch"
REFERENCE = {"precision": "single", "kernel": "generic"}
ON_HOST = {"precision": "single", "kernel": "auto"}


def rows_of(measurements: list[Measurement], ours: Measurement | None) -> list[Row]:
    return [
        asdict(each)
        | {"shots_per_second": each.rate, "ours_over_this": ours.rate / each.rate if ours else None}
        for each in measurements
    ]


def chosen_rows(setting: Setting, names: Iterable[str]) -> list[str]:
    offered = list(names)
    for name in setting.rows or ():
        if name not in offered:
            raise ValueError(f"--rows: there is no '{name}' here; use {', '.join(offered)}")
    return [name for name in offered if name in (setting.rows or offered)]


def count_edges(model: qec.model) -> int:
    lines = model.text().splitlines()
    return sum(line.count(" D") for line in lines if not line.startswith(("error(1)", "detector")))


@contextmanager
def empty_kernel_cache() -> Iterator[None]:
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
def relay_bp(setting: Setting) -> Result:
    device, seconds = setting.device, setting.seconds
    floor, host = ["floor"] * ("," not in device), ["host"] * ("cuda" in device)
    names = chosen_rows(setting, ["ours", "batch", *floor, "reference", *host, "ibm"])

    began = time.perf_counter()
    subject, model, parameters = relay_problem(setting, 0.001)
    decoder = Decoder(model, "relay_bp", device, **parameters)
    decoder.sampled(1, setting.seed, device)
    first_result_seconds = time.perf_counter() - began

    shots = shots_for(decoder, model, seconds, setting.seed, device)
    ours = measure(f"gr-qec flowgraph on {device}", decoder, shots, seconds)
    measured, notes = [ours], [f"gr-qec: {decoder.block.method()}"]
    for name, what, runner_for in [
        ("batch", BATCH, array_runner),
        ("floor", "floor: one bare launch", bare_runner),
    ]:
        if name in names:
            runner = runner_for(model, "relay_bp", device, **parameters)
            measured.append(measure(what, runner, shots, seconds, ours.shots // len(shots)))
            measured[-1].mean_iterations = ours.mean_iterations
    for name, what, where, changes in [
        ("reference", "reference: single precision", device, REFERENCE),
        ("host", "gr-qec flowgraph on host", "host", ON_HOST),
    ]:
        if name in names:
            changed: dict[str, Any] = parameters | changes
            slower = Decoder(model, "relay_bp", where, **changed)
            fewer = shots_for(slower, model, seconds, setting.seed, device)
            measured.append(measure(what, slower, fewer, seconds))
    if "ibm" in names:
        try:
            measured.append(ibm.measure(model, parameters, setting))
        except ibm.NotMeasured as cause:
            notes.append(str(cause))

    rows, edges = rows_of(measured, ours), count_edges(model)
    for row in rows:
        row["iterations_per_second"] = row["shots_per_second"] * row["mean_iterations"]
        row["edge_updates_per_second"] = row["iterations_per_second"] * edges
        row["first_result_seconds"] = first_result_seconds if row is rows[0] else None
    return Result(subject, RELAY_COLUMNS, rows, [*notes, f"{edges:,} edges"])
