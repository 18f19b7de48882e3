"""The benchmark cases of the matching decoders, which compare each with its peer on all cores."""

import importlib.metadata
import importlib.util
import time
from dataclasses import dataclass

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
from .peer_pool import (
    Peer,
    belief_matching_package,
    correlated_pymatching,
    peer_runner,
    plain_pymatching,
)

MATCHING_COLUMNS = COLUMNS | {
    "other_weights": ("Other weights than PyMatching's", "{:,}"),
    "sent_to_cpu": ("Left to the CPU", "{:,}"),
    "first_result_seconds": ("First result, s", "{:.2f}"),
}


@dataclass(frozen=True)
class NamedPeer:
    """A peer, with its Python package and the label of its row."""

    package: str
    label: str
    build: Peer


PYMATCHING = NamedPeer("pymatching", "PyMatching", plain_pymatching)
CORRELATED_PYMATCHING = NamedPeer("pymatching", "Correlated PyMatching", correlated_pymatching)
BELIEF_MATCHING = NamedPeer("beliefmatching", "beliefmatching", belief_matching_package)


def model_of(settings: Settings) -> NamedModel:
    """Returns the user's model, or else the distance-13 surface code."""
    return user_model(settings) or surface_code(13)


def read_all(source: qec.shot_file_source) -> Bytes:
    """Returns all items of a file source, with a packed row for each."""
    return run_into_memory(gr.top_block(), [(source, 0)], None)[1][0]


def shots_of(settings: Settings, runner: Decoder) -> Shots:
    """Returns the shots of --in and --obs_in, or else samples enough to time `runner` on."""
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


def peers_model(named_model: NamedModel) -> str:
    """Returns the text of the model as a peer's user would have it, from its file or from Stim."""
    import stim

    name, model = named_model
    if model.circuit is None:
        return read_text(name)
    circuit = stim.Circuit(model.circuit.text())
    return str(
        circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
    )


def result_with_peer(
    settings: Settings,
    named_model: NamedModel,
    shots: Shots,
    measured: list[Measurement],
    peer: NamedPeer = PYMATCHING,
) -> Result:
    """Returns a table of our measurements and, if it is installed, of the peer on those shots."""
    name, _ = named_model
    if not all(importlib.util.find_spec(package) for package in (peer.package, "stim")):
        note = f"The peer was not run: python3 -m pip install {peer.package} stim"
        return Result(name, COLUMNS, rows_of(measured, measured[0]), [note])

    with peer_runner(peer.build, peers_model(named_model)) as (runner, cores):
        what = f"{peer.label} {importlib.metadata.version(peer.package)} in {cores} processes"
        theirs = measure(what, runner, shots, settings.seconds)
    return Result(name, COLUMNS, rows_of([*measured, theirs], measured[0]))


def pymatching(settings: Settings) -> Result:
    """Measures our wrapper of PyMatching, in a flowgraph and through decode_batch."""
    name, model = model_of(settings)
    runner = Decoder(model, "pymatching", "host")
    shots = shots_of(settings, runner)
    ours = measure("gr-qec flowgraph on host", runner, shots, settings.seconds)
    arrays = array_runner(model, "pymatching", "host")
    batch = measure(BATCH_LABEL, arrays, shots, settings.seconds, ours.shots // len(shots))
    return result_with_peer(settings, (name, model), shots, [ours, batch])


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
    result = result_with_peer(settings, (name, model), shots, [ours])
    result.columns = MATCHING_COLUMNS
    result.rows = [dict.fromkeys(MATCHING_COLUMNS) | row for row in result.rows]
    result.rows[0] |= extra | {"first_result_seconds": first_result_seconds}
    result.notes.append(f"gr-qec: {runner.block.method()}")
    return result


def beside_a_slow_peer(
    settings: Settings, decoder: str, peer: NamedPeer, **parameters: bool
) -> Result:
    """Measures one of our decoders, and the peer on at most --shots of the same shots.

    If the peer gets fewer shots, a row gives our failures in those too.
    """
    name, model = model_of(settings)
    runner = Decoder(model, decoder, settings.device, **parameters)
    shots = shots_of(settings, runner)
    measured = [measure(f"gr-qec flowgraph on {settings.device}", runner, shots, settings.seconds)]
    if settings.shots is not None and settings.shots < len(shots):
        shots = Shots(shots.detectors[: settings.shots], shots.truth[: settings.shots])
        measured.append(measure("The same, on the peer's shots", runner, shots, settings.seconds))
    result = result_with_peer(settings, (name, model), shots, measured, peer)
    result.notes.append(f"gr-qec: {runner.block.method()}")
    return result


def correlated(settings: Settings) -> Result:
    """Measures our correlated matching beside PyMatching's."""
    return beside_a_slow_peer(settings, "matching", CORRELATED_PYMATCHING, enable_correlations=True)


def belief_matching(settings: Settings) -> Result:
    """Measures our belief matching beside the package `beliefmatching`."""
    return beside_a_slow_peer(settings, "belief_matching", BELIEF_MATCHING)
