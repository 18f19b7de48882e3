"""What `gr-qec bench` measures. The first row of a case is ours."""

import importlib.metadata
import importlib.util
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gnuradio import qec

from .measure import Measurement, bare_runner, flowgraph_runner, measure, shots_for
from .peers import pymatching_runner


@dataclass
class Setting:
    device: str
    seconds: float
    seed: int
    dem: str | None


@dataclass
class Result:
    model: str
    measurements: list[Measurement] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load(path: str) -> qec.model:
    model = qec.model.from_dem_file(path)
    if model.num_detectors == 0 or model.num_observables == 0:
        raise ValueError(f"'{path}' needs detectors and observables to be measured")
    return model


def relay_bp(setting: Setting) -> Result:
    """First solution, with the memory strengths of NVIDIA's studies of the gross code."""
    if setting.dem:
        model = load(setting.dem)
    else:
        model = qec.model.from_circuit(qec.circuit.builtin("bb144", p=0.001)).one_basis("Z")
    parameters: dict[str, Any] = {"gamma0": 0.125, "gamma_dist_interval": (-0.24, 0.66)}
    device, seconds = setting.device, setting.seconds
    runner = flowgraph_runner(model, "relay_bp", device, **parameters)
    shots = shots_for(runner, model, seconds, setting.seed, device)

    ours = measure(f"gr-qec flowgraph on {device}, host to host", runner, shots, seconds)
    bare = bare_runner(model, "relay_bp", device, **parameters)
    floor = measure("floor: one bare launch", bare, shots, seconds, ours.shots // len(shots))
    result = Result(setting.dem or "gross code, Z only, p = 0.001", [ours, floor])
    if device != "host":
        single = flowgraph_runner(model, "relay_bp", device, precision="single", **parameters)
        result.measurements.append(measure("reference: single precision", single, shots, seconds))
    return result


def pymatching(setting: Setting) -> Result:
    circuit = qec.circuit.builtin("surface", distance=13, p=0.001)
    model = load(setting.dem) if setting.dem else qec.model.from_circuit(circuit)
    runner = flowgraph_runner(model, "pymatching", "host")
    shots = shots_for(runner, model, setting.seconds, setting.seed, setting.device)
    ours = measure("gr-qec flowgraph on host", runner, shots, setting.seconds)
    result = Result(setting.dem or "surface code, distance 13, p = 0.001", [ours])
    if not all(importlib.util.find_spec(name) for name in ("pymatching", "stim")):
        result.notes.append("The peer was not run: pip install pymatching stim")
        return result

    import stim

    if setting.dem:
        dem = Path(setting.dem).read_text(encoding="utf-8-sig")
    else:
        dem = str(stim.Circuit(circuit.text()).detector_error_model(decompose_errors=True))
    with pymatching_runner(dem) as (peer, cores):
        what = f"PyMatching {importlib.metadata.version('pymatching')} in {cores} processes"
        result.measurements.append(measure(what, peer, shots, setting.seconds))
    return result


CASES: dict[str, Callable[[Setting], Result]] = {"relay_bp": relay_bp, "pymatching": pymatching}
