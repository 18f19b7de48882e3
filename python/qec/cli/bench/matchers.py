"""The benchmark cases `pymatching` and `matching`, which compare with PyMatching's decode_batch."""

import importlib.metadata
import importlib.util
import time

import numpy as np
from gnuradio import gr, qec

from ...qec_python import read_text
from .case import Result, Settings
from .decoders import BATCH_LABEL, COLUMNS, rows_of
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
from .models import NamedModel, surface_code, user_model
from .pymatching_pool import pymatching_runner

MATCHING_COLUMNS = COLUMNS | {
    "other_weights": ("Other weights than PyMatching's", "{:,}"),
    "sent_to_cpu": ("Left to PyMatching", "{:,}"),
    "first_result_seconds": ("First result, s", "{:.2f}"),
}


def model_of(settings: Settings) -> NamedModel:
    """Returns the user's model, or else the distance-13 surface code."""
    return user_model(settings) or surface_code(13)


def read_all(source: qec.shot_file_source) -> Bytes:
    """Returns all items of a file source, with a packed row for each."""
    return run_into_memory(gr.top_block(), [(source, 0)], None)[1][0]


def shots_of(settings: Settings, runner: Decoder) -> Shots:
    """Returns the shots of --in and --obs_in, or else samples enough for the runner."""
    model = runner.model
    if settings.shot_files is None:
        return shots_for(runner, model, settings.seconds, settings.seed, settings.device)
    events, flips = settings.shot_files
    shots = Shots(
        read_all(qec.shot_file_source(events, model.num_detectors)),
        read_all(qec.shot_file_source(flips, model.num_observables, format="01")),
    )
    if not 0 < len(shots) == len(shots.truth):
        raise ValueError(f"'{events}' has {len(shots)} shots, and '{flips}' {len(shots.truth)}")
    return shots


def result_with_peer(
    settings: Settings, name: str, model: qec.model, shots: Shots, measured: list[Measurement]
) -> Result:
    """Returns a table of our measurements and, if it is installed, of PyMatching on those shots."""
    if not all(importlib.util.find_spec(peer) for peer in ("pymatching", "stim")):
        note = "The peer was not run: python3 -m pip install pymatching stim"
        return Result(name, COLUMNS, rows_of(measured, measured[0]), [note])

    import stim

    if model.circuit is None:
        dem = read_text(name)
    else:
        circuit = stim.Circuit(model.circuit.text())
        dem = str(
            circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
        )
    with pymatching_runner(dem) as (peer, cores):
        what = f"PyMatching {importlib.metadata.version('pymatching')} in {cores} processes"
        theirs = measure(what, peer, shots, settings.seconds)
    return Result(name, COLUMNS, rows_of([*measured, theirs], measured[0]))


def pymatching(settings: Settings) -> Result:
    """Measures our wrapper of PyMatching, in a flowgraph and through decode_batch."""
    name, model = model_of(settings)
    runner = Decoder(model, "pymatching", "host")
    shots = shots_of(settings, runner)
    ours = measure("gr-qec flowgraph on host", runner, shots, settings.seconds)
    arrays = array_runner(model, "pymatching", "host")
    batch = measure(BATCH_LABEL, arrays, shots, settings.seconds, ours.shots // len(shots))
    return result_with_peer(settings, name, model, shots, [ours, batch])


def matching(settings: Settings) -> Result:
    """Measures our own matching decoder, and counts the shots whose weight is not PyMatching's."""
    began = time.perf_counter()
    name, model = model_of(settings)
    runner = Decoder(model, "matching", settings.device, weighs=True)
    runner.sampled(1, settings.seed, settings.device)
    first_result_seconds = time.perf_counter() - began

    shots = shots_of(settings, runner)
    before = runner.block.shots_sent_to_cpu()
    weights = runner(shots, 1).weights
    extra = {"sent_to_cpu": runner.block.shots_sent_to_cpu() - before}
    expected = Decoder(model, "pymatching", "host", weighs=True)(shots, 1).weights
    extra |= {"other_weights": int(np.sum(weights != expected))}

    ours = measure(f"gr-qec flowgraph on {settings.device}", runner, shots, settings.seconds)
    result = result_with_peer(settings, name, model, shots, [ours])
    result.columns = MATCHING_COLUMNS
    result.rows = [dict.fromkeys(MATCHING_COLUMNS) | row for row in result.rows]
    result.rows[0] |= extra | {"first_result_seconds": first_result_seconds}
    result.notes.append(f"gr-qec: {runner.block.method()}")
    return result
