"""Timing a decoder on a set of shots that are held in host memory."""

import ctypes
import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from gnuradio import gr, qec

from ...qec_python import await_background, run_bare

Bytes = npt.NDArray[np.uint8]

MOST_SHOT_BYTES = 256 << 20
FIRST_SHOTS = 256
MOST_GROWTH = 64


@dataclass
class Shots:
    detectors: Bytes
    truth: Bytes

    def __len__(self) -> int:
        return len(self.detectors)


@dataclass
class Pass:
    """One timed run over some copies of the shots, with the results of the first copy."""

    seconds: float
    predictions: Bytes
    status: Bytes
    iterations: npt.NDArray[np.uint32] | None = None
    weights: npt.NDArray[np.float64] | None = None


Runner = Callable[[Shots, int], Pass]


@dataclass
class Measurement:
    what: str
    shots: int
    seconds: float
    distinct_shots: int
    failures: int
    gave_up: int
    mean_iterations: float | None

    @property
    def rate(self) -> float:
        return self.shots / self.seconds


@contextmanager
def memory_file(contents: bytes | memoryview = b"") -> Iterator[str]:
    # conda's Python has no os.memfd_create.
    if (descriptor := ctypes.CDLL(None).memfd_create(b"gr-qec bench", 0)) < 0:
        raise OSError("cannot make a file in memory")
    with open(descriptor, "wb") as file:
        file.write(contents)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"


@contextmanager
def running(flowgraph: gr.top_block) -> Iterator[None]:
    """For a flowgraph that never ends by itself."""
    flowgraph.start()
    try:
        yield
    finally:
        flowgraph.stop()
        qec.wait(flowgraph)


def run_into_memory(
    flowgraph: gr.top_block, ports: list[tuple[Any, int]], num_kept: int | None
) -> tuple[float, list[Bytes]]:
    """Runs with those ports written to memory, and frees the blocks for another flowgraph.

    Returns the time and the first items, or all. The clock starts once the rings are allocated.
    """
    sizes = [block.output_signature().sizeof_stream_item(port) for block, port in ports]
    with ExitStack() as files:
        paths = [files.enter_context(memory_file()) for _ in ports]
        for port, path, size in zip(ports, paths, sizes, strict=True):
            flowgraph.connect(port, qec.shot_file_sink(path, 8 * size, format="b8"))
        flowgraph.start()
        began = time.perf_counter()
        qec.wait(flowgraph)
        seconds = time.perf_counter() - began
        flowgraph.disconnect_all()
        return seconds, [
            np.fromfile(path, np.uint8, -1 if num_kept is None else num_kept * size).reshape(
                -1, size
            )
            for path, size in zip(paths, sizes, strict=True)
        ]


def sample(model: qec.model, count: int, seed: int, device: str) -> Shots:
    sampler = qec.model_sampler(model, num_shots=count, seed=seed, device=device)
    return Shots(*run_into_memory(gr.top_block(), [(sampler, 0), (sampler, 1)], count)[1])


class Decoder:
    """A decoder block that serves one flowgraph after another, so that it is planned once."""

    def __init__(
        self, model: qec.model, name: str, device: str, *, weighs: bool = False, **parameters: Any
    ) -> None:
        outputs = ["observables", "status"] + ["iterations"] * (name in ("relay_bp", "bp_osd"))
        outputs += ["weight"] * weighs
        self.model, self.outputs = model, outputs
        self.block = qec.decoder(model, name, outputs=outputs, device=device, **parameters)
        self.ports = [(self.block, port) for port in range(len(outputs))]

    def __call__(self, shots: Shots, copies: int) -> Pass:
        """From host memory to host memory."""
        with memory_file(shots.detectors.data) as path:
            source = qec.shot_file_source(
                path, self.model.num_detectors, num_shots=len(shots) * copies, repeat=True
            )
            return self.run(source, [], len(shots))[0]

    def sampled(self, count: int, seed: int, device: str) -> tuple[Pass, Bytes]:
        """Decodes shots as they are sampled. Also returns their true observables."""
        sampler = qec.model_sampler(self.model, num_shots=count, seed=seed, device=device)
        timed, (truth,) = self.run(sampler, [(sampler, 1)], count)
        return timed, truth

    def run(
        self, source: Any, others: list[tuple[Any, int]], num_kept: int
    ) -> tuple[Pass, list[Bytes]]:
        flowgraph = gr.top_block()
        flowgraph.connect(source, self.block)
        seconds, items = run_into_memory(flowgraph, others + self.ports, num_kept)
        got = dict(zip(self.outputs, items[len(others) :], strict=True))
        timed = Pass(seconds, got["observables"], got["status"][:, 0])
        if "iterations" in got:
            timed.iterations = got["iterations"].view(np.uint32)[:, 0]
        if "weight" in got:
            timed.weights = got["weight"].view(np.float64)[:, 0]
        return timed, items[: len(others)]


def bare_runner(model: qec.model, name: str, device: str, **parameters: Any) -> Runner:
    def run(shots: Shots, copies: int) -> Pass:
        seconds, predictions, status = run_bare(
            model, name, parameters, device, shots.detectors, copies
        )
        return Pass(seconds, predictions.reshape(shots.truth.shape), status)

    return run


def array_runner(model: qec.model, name: str, device: str, **parameters: Any) -> Runner:
    decoder = qec.Decoder(model, name, device=device, **parameters)

    def run(shots: Shots, copies: int) -> Pass:
        """In calls of at least a gibibyte where there are that many, as slow shots end each."""
        together = min(copies, 1 + (1 << 30) // shots.detectors.nbytes)
        tiled = np.tile(shots.detectors, (together, 1))
        began = time.perf_counter()
        for done in range(0, copies, together):
            predictions, status = decoder.decode_batch(
                tiled[: (copies - done) * len(shots)],
                bit_packed_shots=True,
                bit_packed_predictions=True,
                return_status=True,
            )
        seconds = time.perf_counter() - began
        return Pass(seconds, predictions[: len(shots)], status[: len(shots)])

    return run


def grown(count: int, took: float, wanted: float) -> int:
    """A short run is mostly overhead or luck, so it says little about a long one."""
    return math.ceil(count * min(MOST_GROWTH, 1.2 * wanted / took))


def shots_for(runner: Runner, model: qec.model, seconds: float, seed: int, device: str) -> Shots:
    """As many distinct shots as the runner decodes in about a fifth of the time."""
    await_background()
    most = max(1, MOST_SHOT_BYTES // model.detector_bytes)
    count = min(FIRST_SHOTS, most)
    while True:
        shots = sample(model, count, seed, device)
        if count == most or (took := runner(shots, 1).seconds) > seconds / 10:
            return shots
        count = min(grown(count, took, seconds / 6), most)


def judged(what: str, timed: Pass, truth: Bytes, num_shots: int) -> Measurement:
    unsolved = timed.status != 0
    wrong = (timed.predictions != truth).any(axis=1)
    return Measurement(
        what,
        shots=num_shots,
        seconds=timed.seconds,
        distinct_shots=len(truth),
        failures=int((wrong | unsolved).sum()),
        gave_up=int(unsolved.sum()),
        mean_iterations=None if timed.iterations is None else float(timed.iterations.mean()),
    )


def measure(
    what: str, runner: Runner, shots: Shots, seconds: float, copies: int = 1
) -> Measurement:
    """Repeats the shots until one run lasts `seconds`. No kernel is still being compiled."""
    await_background()
    while (timed := runner(shots, copies)).seconds < seconds:
        copies = grown(copies, timed.seconds, seconds)
    return judged(what, timed, shots.truth, len(shots) * copies)
