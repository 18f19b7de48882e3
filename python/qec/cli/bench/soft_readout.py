"""The benchmark case `soft_readout`: failures with and without each measurement's reliability.

A circuit's measurements are sampled without misreadings, and each becomes an IQ point of its state.
The discriminator is calibrated from other points than are drawn. The peer is PyMatching, built
afresh for each shot from the same priors.
"""

import importlib.util
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import numpy.typing as npt
from gnuradio import gr, qec

from gr_qec.cli.arguments import load_circuit

from ... import qec_python as native
from .case import Result, Row, Settings
from .measure import Bytes, TimedRun, memory_file, run_into_memory, score

# The points of a qubit in the state 0, and then those in the state 1.
Points = npt.NDArray[np.complex64]

COLUMNS = {
    "failures": ("Failures", "{:,}"),
    "distinct_shots": ("In shots", "{:,}"),
    "disagreements": ("Predictions unlike soft matching's", "{:,}"),
    "shots_per_second": ("Shots a second", "{:,.0f}"),
}
DEFAULT_CIRCUIT = "surface:distance=7,p=0.002,noise=si1000"
# Without --shots, each CPU core gives the peer this many shots for each of --seconds.
SHOTS_PER_CORE_SECOND = 500
# A gate that reads qubits, with its argument if it has one.
MEASUREMENT_GATE = re.compile(r"^(\s*M(?:R?[XY]?|PP|XX|YY|ZZ)(?:\[.*?\])?)(?:\(.*?\))? ", re.M)


def simulated_points(rng: np.random.Generator) -> Points:
    """Returns points of Gaussian noise, for a qubit that decays during one readout in twenty."""
    size = 50_000
    time_excited = np.minimum(1, rng.exponential(20, size))
    noise = rng.normal(0, 0.2, (2, size, 2)) @ [1, 1j]
    return np.asarray(np.outer([0, 1], time_excited) + noise, np.complex64)


def load_points(path: str) -> Points:
    """Reads the file of --iq."""
    expected = f"'{path}' must be a .npy array of the shape (2 states, 2 or more points, I and Q)"
    try:
        values = np.asarray(np.load(path), np.float64)
    except (OSError, EOFError, ValueError, TypeError) as error:
        raise ValueError(f"{expected}: {error}") from None
    if values.ndim != 3 or values.shape[::2] != (2, 2) or values.shape[1] < 2:
        raise ValueError(f"{expected}, not {values.shape}")
    return np.asarray(values @ [1, 1j], np.complex64)


def with_misread_rate(text: str, rate: float) -> str:
    """Returns a circuit in which every measurement is misread at that rate."""
    return MEASUREMENT_GATE.sub(rf"\1({rate}) ", text)


def read_out(text: str, points: Points, count: int, rng: np.random.Generator) -> Points:
    """Samples the circuit's measurements, and returns a random point of each one's state."""
    circuit = qec.circuit.from_text(with_misread_rate(text, 0))
    seed = int(rng.integers(2**63))
    sampler = qec.circuit_sampler(circuit, num_shots=count, seed=seed, measurements=True)
    (packed,) = run_into_memory(gr.top_block(), [(sampler, 0)], count)[1]
    bits = np.unpackbits(packed, axis=1, count=circuit.num_measurements, bitorder="little")
    return np.asarray(points[bits, rng.integers(points.shape[1], size=bits.shape, dtype=np.int32)])


def decode_rebuilding(
    dem_text: str, varying: list[int], detectors: Bytes, priors: npt.NDArray[np.float32]
) -> tuple[float, Bytes]:
    """Builds PyMatching for each shot's priors. Returns the seconds and the packed predictions."""
    import pymatching
    import scipy.sparse
    import stim

    def incidence(columns: list[list[int]], num_rows: int) -> Any:
        rows = [row for column in columns for row in column]
        starts = np.cumsum([0, *map(len, columns)])
        shape = num_rows, len(columns)
        return scipy.sparse.csc_matrix((np.ones(len(rows), np.uint8), rows, starts), shape)

    dem = stim.DetectorErrorModel(dem_text)
    errors = [each for each in dem if each.type == "error"]
    # An edge is a component of some errors. This numbers the edges by their targets.
    edges: dict[frozenset[Any], int] = {}
    edges_of_errors = [
        [edges.setdefault(frozenset(part), len(edges)) for part in error.target_groups()]
        for error in errors
    ]
    errors_of_edges = incidence(edges_of_errors, len(edges)).tocsr()
    checks = incidence(
        [[t.val for t in edge if t.is_relative_detector_id()] for edge in edges], dem.num_detectors
    )
    flips = incidence(
        [[t.val for t in edge if t.is_logical_observable_id()] for edge in edges],
        dem.num_observables,
    )
    probabilities = np.array([error.args_copy()[0] for error in errors])
    shots = np.unpackbits(detectors, axis=1, count=dem.num_detectors, bitorder="little")
    predictions = np.zeros((len(shots), dem.num_observables), np.uint8)
    began = time.perf_counter()
    for shot, row in enumerate(priors):
        probabilities[varying] = row
        with np.errstate(divide="ignore"):
            p = -np.expm1(errors_of_edges @ np.log1p(-2 * probabilities)) / 2
        matching = pymatching.Matching.from_check_matrix(
            checks, np.log((1 - p) / p), faults_matrix=flips, use_virtual_boundary_node=True
        )
        predictions[shot] = matching.decode(shots[shot])
    return time.perf_counter() - began, np.packbits(predictions, axis=1, bitorder="little")


def run_peer(dem_text: str, varying: list[int], detectors: Bytes, priors: Bytes) -> TimedRun:
    """Splits the shots over a process for each core."""
    cores = min(native.num_cores(), len(detectors))
    chunks = (np.array_split(rows, cores) for rows in (detectors, priors.view(np.float32)))
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        done = pool.map(decode_rebuilding, [dem_text] * cores, [varying] * cores, *chunks)
        times, predictions = zip(*done, strict=True)
    return TimedRun(max(times), np.concatenate(predictions), np.zeros(len(detectors), np.uint8))


class ReadoutChain:
    """The blocks from IQ points to detection events and priors, for one flowgraph after another.

    Attributes:
        dem_text: The circuit's errors, with the mean misread rate of the calibration.
    """

    def __init__(self, text: str, calibration: Points, device: str) -> None:
        import stim

        self.device = device
        qubits = [0] * stim.Circuit(text).num_measurements
        self.discriminator = qec.soft_discriminator(
            calibration[:1], calibration[1:], qubits=qubits, device=device
        )
        (self.misread_rate,) = self.discriminator.misread_rates()
        circuit = stim.Circuit(with_misread_rate(text, self.misread_rate))
        dem = circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
        self.dem_text = str(dem.flattened())
        self.model = qec.model.from_dem_text(self.dem_text)
        self.events = qec.detection_events(circuit, device=device)
        self.priors = qec.readout_priors(circuit, model=self.model, device=device)

    def connect(self, path: str) -> gr.top_block:
        """Returns a flowgraph that turns the file's IQ points into detection events."""
        num_bits = 8 * self.discriminator.input_signature().sizeof_stream_item(0)
        flowgraph = gr.top_block()
        flowgraph.connect(qec.shot_file_source(path, num_bits), self.discriminator, self.events)
        return flowgraph

    def shots(self, path: str) -> list[Bytes]:
        """Returns the detectors, the true observables and the priors of the file's shots."""
        flowgraph = self.connect(path)
        flowgraph.connect((self.discriminator, 1), self.priors)
        ports = [(self.events, 0), (self.events, 1), (self.priors, 0)]
        return run_into_memory(flowgraph, ports, None)[1]

    def decode(self, path: str, *, is_soft: bool, is_correlated: bool) -> TimedRun:
        """Decodes the file's IQ points by matching."""
        options: dict[str, Any] = {"varying": self.priors.varying()} if is_soft else {}
        decoder = qec.decoder(
            self.model,
            "matching",
            outputs=["observables", "status"],
            device=self.device,
            enable_correlations=is_correlated,
            **options,
        )
        flowgraph = self.connect(path)
        flowgraph.connect(self.events, decoder)
        if is_soft:
            flowgraph.connect((self.discriminator, 1), self.priors, (decoder, 1))
        seconds, (predictions, status) = run_into_memory(
            flowgraph, [(decoder, 0), (decoder, 1)], None
        )
        return TimedRun(seconds, predictions, status[:, 0])


def soft_readout(settings: Settings) -> Result:
    """Decodes the same IQ points in each way."""
    if not all(map(importlib.util.find_spec, ("pymatching", "stim"))):
        raise ValueError("soft_readout needs its peer: python3 -m pip install pymatching stim")
    name, rng = settings.circuit or DEFAULT_CIRCUIT, np.random.default_rng(settings.seed)
    circuit = load_circuit(name)
    if circuit.num_sweep_bits or not (circuit.num_detectors and circuit.num_observables):
        raise ValueError(f"'{name}' needs detectors and observables, and no sweep bits")
    points = simulated_points(rng) if settings.iq is None else load_points(settings.iq)
    default_count = settings.seconds * SHOTS_PER_CORE_SECOND * native.num_cores()
    count = settings.shots or max(1, round(default_count))
    chain = ReadoutChain(circuit.text(), points[:, 0::2], settings.device)

    with memory_file(read_out(circuit.text(), points[:, 1::2], count, rng).data) as path:
        detectors, truth, priors = chain.shots(path)
        runs = {
            f"{kind}, {readout}": chain.decode(
                path, is_soft=readout == "soft", is_correlated=kind != "Matching"
            )
            for kind in ("Matching", "Correlated matching")
            for readout in ("hard", "soft")
        }
    runs["PyMatching, rebuilt for each shot"] = run_peer(
        chain.dem_text, chain.priors.varying(), detectors, priors
    )

    def row_of(what: str, run: TimedRun) -> Row:
        differs = (run.predictions != runs["Matching, soft"].predictions).any(axis=1)
        return {
            "what": what,
            "failures": score(what, run, truth, count).failures,
            "distinct_shots": count,
            "disagreements": int(differs.sum()),
            "shots_per_second": count / run.seconds,
        }

    source = "simulated points" if settings.iq is None else settings.iq
    notes = [f"The discriminator misreads {chain.misread_rate:.2%} of {source}."]
    return Result(name, COLUMNS, [row_of(*each) for each in runs.items()], notes)
