"""The cases that measure matching, beside PyMatching's own batch decoder."""

import importlib.metadata
import importlib.util
import time
from pathlib import Path

import numpy as np
from gnuradio import gr, qec

from .case import Result, Setting
from .decoders import BATCH, COLUMNS, rows_of
from .measure import (
    Bytes,
    Decoder,
    Measurement,
    Shots,
    array_runner,
    measure,
    run_into_memory,
    shots_for,
)
from .models import Named, given_model, surface_code
from .peers import pymatching_runner

MATCHING_COLUMNS = COLUMNS | {
    "other_weights": ("Other weights than PyMatching's", "{:,}"),
    "sent_to_cpu": ("Left to PyMatching", "{:,}"),
    "first_result_seconds": ("First result, s", "{:.2f}"),
}


def model_of(setting: Setting) -> Named:
    return given_model(setting) or surface_code(13)


def read_all(source: qec.shot_file_source) -> Bytes:
    return run_into_memory(gr.top_block(), [(source, 0)], None)[1][0]


def shots_of(setting: Setting, runner: Decoder) -> Shots:
    model = runner.model
    if setting.shot_files is None:
        return shots_for(runner, model, setting.seconds, setting.seed, setting.device)
    events, flips = setting.shot_files
    shots = Shots(
        read_all(qec.shot_file_source(events, model.num_detectors)),
        read_all(qec.shot_file_source(flips, model.num_observables, format="01")),
    )
    if not 0 < len(shots) == len(shots.truth):
        raise ValueError(f"'{events}' has {len(shots)} shots, and '{flips}' {len(shots.truth)}")
    return shots


def with_peer(
    setting: Setting, name: str, model: qec.model, shots: Shots, measured: list[Measurement]
) -> Result:
    if not all(importlib.util.find_spec(peer) for peer in ("pymatching", "stim")):
        note = "The peer was not run: python3 -m pip install pymatching stim"
        return Result(name, COLUMNS, rows_of(measured, measured[0]), [note])

    import stim

    if model.circuit is None:
        dem = Path(name).read_text(encoding="utf-8-sig")
    else:
        written = stim.Circuit(model.circuit.text())
        dem = str(
            written.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
        )
    with pymatching_runner(dem) as (peer, cores):
        what = f"PyMatching {importlib.metadata.version('pymatching')} in {cores} processes"
        theirs = measure(what, peer, shots, setting.seconds)
    return Result(name, COLUMNS, rows_of([*measured, theirs], measured[0]))


def pymatching(setting: Setting) -> Result:
    name, model = model_of(setting)
    runner = Decoder(model, "pymatching", "host")
    shots = shots_of(setting, runner)
    ours = measure("gr-qec flowgraph on host", runner, shots, setting.seconds)
    arrays = array_runner(model, "pymatching", "host")
    batch = measure(BATCH, arrays, shots, setting.seconds, ours.shots // len(shots))
    return with_peer(setting, name, model, shots, [ours, batch])


def matching(setting: Setting) -> Result:
    began = time.perf_counter()
    name, model = model_of(setting)
    runner = Decoder(model, "matching", setting.device, weighs=True)
    runner.sampled(1, setting.seed, setting.device)
    first_result_seconds = time.perf_counter() - began

    shots = shots_of(setting, runner)
    before = runner.block.shots_sent_to_cpu()
    weights = runner(shots, 1).weights
    own = {"sent_to_cpu": runner.block.shots_sent_to_cpu() - before}
    expected = Decoder(model, "pymatching", "host", weighs=True)(shots, 1).weights
    own |= {"other_weights": int(np.sum(weights != expected))}

    ours = measure(f"gr-qec flowgraph on {setting.device}", runner, shots, setting.seconds)
    result = with_peer(setting, name, model, shots, [ours])
    result.columns = MATCHING_COLUMNS
    result.rows = [dict.fromkeys(MATCHING_COLUMNS) | row for row in result.rows]
    result.rows[0] |= own | {"first_result_seconds": first_result_seconds}
    result.notes.append(f"gr-qec: {runner.block.method()}")
    return result
