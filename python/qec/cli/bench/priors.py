"""The benchmark case `priors`, which measures matching under weights that change in each shot."""

import importlib.util
import time
from typing import Any

import numpy as np
import numpy.typing as npt
from gnuradio import qec

from .case import Result, Settings
from .decoders import COLUMNS, rows_of
from .matchers import shots_of
from .measure import Decoder, Runner, Shots, TimedRun, measure
from .models import surface_code, user_model

Floats = npt.NDArray[np.float32]

PRIORS_COLUMNS = COLUMNS | {"other_weights": ("Other weights than ours", "{:,}")}
# The priors of this many shots take about 300 MB on a distance-5 code with 15 rounds.
MAX_SHOTS = 200_000
# Without --shots, a decoder is built afresh for each of this many shots.
REBUILT_SHOTS = 50


def stim_errors(circuit: Any) -> list[Any]:
    """Returns a Stim circuit's errors as written."""
    dem = circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
    return [line for line in dem.flattened() if line.type == "error"]


def measurement_errors(circuit: Any) -> list[int]:
    """Returns the first error that has the effect of each wrong measurement, if any has."""
    first_with: dict[frozenset[str], int] = {}
    for index, error in enumerate(stim_errors(circuit)):
        effect: frozenset[str] = frozenset()
        for component in error.target_groups():
            effect ^= frozenset(map(str, component))
        first_with.setdefault(effect, index)
    names = [f"D{k}" for k in range(circuit.num_detectors)]
    names += [f"L{k}" for k in range(circuit.num_observables)]
    flips = np.eye(circuit.num_measurements + 1, circuit.num_measurements, -1, bool)
    events = circuit.compile_m2d_converter().convert(measurements=flips, append_observables=True)
    effects = (frozenset(np.array(names)[row].tolist()) for row in events[1:] ^ events[0])
    return sorted({first_with[effect] for effect in effects if effect in first_with})


def priors_runner(decoder: qec.Decoder, rows: Floats) -> Runner:
    """Returns a function that times `decode_batch` with those priors, from the host's memory."""

    def run(shots: Shots, copies: int) -> TimedRun:
        began = time.perf_counter()
        for _ in range(copies):
            predictions, status, weights = decoder.decode_batch(
                shots.detectors,
                priors=rows[: len(shots)],
                bit_packed_shots=True,
                bit_packed_predictions=True,
                return_status=True,
                return_weight=True,
            )
        return TimedRun(time.perf_counter() - began, predictions, status, weights=weights)

    return run


def rebuilding_runner(model: qec.model, varying: list[int], rows: Floats) -> Runner:
    """Returns a function that times PyMatching on one core, with a new graph for each shot."""
    decoder = qec.Decoder(model, "pymatching", threads=1)
    priors = decoder.written_priors.copy()

    def run(shots: Shots, copies: int) -> TimedRun:
        began, results = time.perf_counter(), []
        for shot in [*range(len(shots))] * copies:
            priors[varying] = rows[shot]
            decoder.set_priors(priors)
            results.append(
                decoder.decode(
                    shots.detectors[shot],
                    bit_packed_shots=True,
                    bit_packed_predictions=True,
                    return_status=True,
                    return_weight=True,
                )
            )
        predictions, status, weights = map(np.array, zip(*results[: len(shots)], strict=True))
        return TimedRun(time.perf_counter() - began, predictions, status, weights=weights)

    return run


def first(shots: Shots, count: int) -> Shots:
    """Returns at most that many of the shots."""
    return Shots(shots.detectors[:count], shots.truth[:count])


def varying_measurements(settings: Settings, name: str, model: qec.model, circuit: Any) -> Result:
    """Measures matching with a random factor on the prior of each measurement in each shot."""
    plain = Decoder(model, "matching", settings.device)
    shots = shots_of(settings, plain)
    varying = measurement_errors(circuit)
    ours = qec.Decoder(model, "matching", device=settings.device, varying=varying)
    if not np.allclose(ours.written_priors, [each.args_copy()[0] for each in stim_errors(circuit)]):
        raise ValueError(f"the installed Stim writes the errors of '{name}' in another order")
    # A call ends with a wait, so a GPU gets large ones even if there are few distinct shots.
    repeats = max(1, MAX_SHOTS // len(shots)) if "cuda" in ours.device else 1
    shots = Shots(*(np.tile(each, (repeats, 1))[:MAX_SHOTS] for each in vars(shots).values()))
    random = np.random.default_rng(settings.seed)
    rows = np.exp(random.standard_normal((len(shots), len(varying)), np.float32) / 2)
    rows = np.minimum(rows * ours.written_priors[varying].astype(np.float32), np.float32(0.5))

    correlated = qec.Decoder(
        model, "matching", device=settings.device, varying=varying, enable_correlations=True
    )
    few = first(shots, settings.shots or REBUILT_SHOTS)
    rebuilding = rebuilding_runner(model, varying, rows)
    runs: list[tuple[str, Runner, Shots]] = [
        (f"decode_batch with priors on {ours.device}", priors_runner(ours, rows), shots),
        ("The same, correlated", priors_runner(correlated, rows), shots),
        ("A flowgraph with the model's priors", plain, shots),
        ("PyMatching, rebuilt for each shot on one core", rebuilding, few),
    ]
    measured = [measure(what, runner, some, settings.seconds) for what, runner, some in runs]
    table = [dict.fromkeys(PRIORS_COLUMNS) | row for row in rows_of(measured, measured[0])]
    weights = [np.asarray(runner(few, 1).weights) for runner in (runs[0][1], rebuilding)]
    table[-1]["other_weights"] = int(np.sum(~np.isclose(weights[0], weights[1], rtol=1e-5)))
    note = f"gr-qec: {ours.method}. The priors are random, so they cost accuracy."
    repeated = f"Each shot is there {repeats} times, with other priors each time."
    return Result(name, PRIORS_COLUMNS, table, [note] + [repeated] * (repeats > 1))


def heralded(settings: Settings, name: str, model: qec.model, circuit: Any) -> Result:
    """Measures the default decoder and Relay-BP on the same shots of a circuit with heralds."""
    count = settings.shots or MAX_SHOTS
    sampler = circuit.compile_detector_sampler(seed=settings.seed)
    shots = Shots(*sampler.sample(count, separate_observables=True, bit_packed=True))
    runners = [Decoder(model, decoder, settings.device) for decoder in ("auto", "relay_bp")]
    measured = [
        measure(f"{each.block.decoder_name()} on {settings.device}", each, shots, settings.seconds)
        for each in runners
    ]
    note = f"gr-qec: {runners[0].block.method()}"
    return Result(name, COLUMNS, rows_of(measured, measured[0]), [note])


def priors(settings: Settings) -> Result:
    """Measures the heralds of a circuit that has any, and otherwise priors for its measurements."""
    if importlib.util.find_spec("stim") is None:
        raise ValueError("the case priors needs Stim: python3 -m pip install stim")
    import stim

    name, model = user_model(settings) or surface_code(5, p=0.005, rounds=15)
    if model.circuit is None:
        raise ValueError("the case priors needs a circuit")
    text = model.circuit.text()
    case = heralded if "HERALDED" in text else varying_measurements
    return case(settings, name, model, stim.Circuit(text))
