"""The cases that measure decoders. The first row of each is ours."""

import importlib.metadata
import importlib.util
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gnuradio import qec

from .case import Result, Setting
from .measure import Measurement, bare_runner, flowgraph_runner, measure, shots_for
from .peers import pymatching_runner

COLUMNS = {
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "ours_over_this": ("Ours / this", "{:.2f}"),
    "seconds": ("Seconds", "{:.1f}"),
    "failures": ("Failures", "{:,}"),
    "gave_up": ("Given up", "{:,}"),
    "distinct_shots": ("In shots", "{:,}"),
}
# First solution, with the memory strengths of NVIDIA's studies of the gross code.
GROSS_PARAMETERS: dict[str, Any] = {"gamma0": 0.125, "gamma_dist_interval": (-0.24, 0.66)}


def result_of(model: str, ours: Measurement, *others: Measurement) -> Result:
    rows = [
        asdict(each) | {"shots_per_second": each.rate, "ours_over_this": ours.rate / each.rate}
        for each in (ours, *others)
    ]
    return Result(model, COLUMNS, rows)


def load(path: str) -> qec.model:
    model = qec.model.from_dem_file(path)
    if model.num_detectors == 0 or model.num_observables == 0:
        raise ValueError(f"'{path}' needs detectors and observables to be measured")
    return model


def gross_code() -> qec.model:
    return qec.model.from_circuit(qec.circuit.builtin("bb144", p=0.001)).one_basis("Z")


def relay_bp(setting: Setting) -> Result:
    model, parameters = load(setting.dem) if setting.dem else gross_code(), GROSS_PARAMETERS
    device, seconds = setting.device, setting.seconds
    runner = flowgraph_runner(model, "relay_bp", device, **parameters)
    shots = shots_for(runner, model, seconds, setting.seed, device)

    ours = measure(f"gr-qec flowgraph on {device}, host to host", runner, shots, seconds)
    bare = bare_runner(model, "relay_bp", device, **parameters)
    floor = measure("floor: one bare launch", bare, shots, seconds, ours.shots // len(shots))
    others = [floor]
    if device != "host":
        single = flowgraph_runner(model, "relay_bp", device, precision="single", **parameters)
        others.append(measure("reference: single precision", single, shots, seconds))
    return result_of(setting.dem or "gross code, Z only, p = 0.001", ours, *others)


def pymatching(setting: Setting) -> Result:
    circuit = qec.circuit.builtin("surface", distance=13, p=0.001)
    model = load(setting.dem) if setting.dem else qec.model.from_circuit(circuit)
    runner = flowgraph_runner(model, "pymatching", "host")
    shots = shots_for(runner, model, setting.seconds, setting.seed, setting.device)
    ours = measure("gr-qec flowgraph on host", runner, shots, setting.seconds)
    name = setting.dem or "surface code, distance 13, p = 0.001"
    if not all(importlib.util.find_spec(peer) for peer in ("pymatching", "stim")):
        result = result_of(name, ours)
        result.notes.append("The peer was not run: python3 -m pip install pymatching stim")
        return result

    import stim

    if setting.dem:
        dem = Path(setting.dem).read_text(encoding="utf-8-sig")
    else:
        dem = str(stim.Circuit(circuit.text()).detector_error_model(decompose_errors=True))
    with pymatching_runner(dem) as (peer, cores):
        what = f"PyMatching {importlib.metadata.version('pymatching')} in {cores} processes"
        return result_of(name, ours, measure(what, peer, shots, setting.seconds))
