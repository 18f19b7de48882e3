"""Times a decoder on shots that are held in host memory, and counts its failures.

Each way of decoding is wrapped as a `Runner`. `shots_for` samples enough shots for a runner, and
`measure` repeats them until a run is long enough to time.
"""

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

MAX_SHOT_BYTES = 256 << 20
FIRST_SHOTS = 256
MAX_GROWTH = 64


@dataclass
class Shots:
    """Packed detectors and true observables, with a row for each shot."""

    detectors: Bytes
    truth: Bytes

    def __len__(self) -> int:
        return len(self.detectors)


@dataclass
class TimedRun:
    """The time of one run over some copies of the shots, and the results for one copy."""

    seconds: float
    predictions: Bytes
    status: Bytes
    iterations: npt.NDArray[np.uint32] | None = None
    weights: npt.NDArray[np.float64] | None = None
    gaps: npt.NDArray[np.float32] | None = None


# A runner decodes the given number of copies of the shots, and times that.
Runner = Callable[[Shots, int], TimedRun]


@dataclass
class Measurement:
    """The speed and the accuracy of one way of decoding.

    Attributes:
        what: The row's label.
        shots: The number of shots decoded in `seconds`, with repetitions.
        seconds: The time of the run.
        distinct_shots: The number of different shots, in which failures are counted.
        failures: The number of shots that were wrong or unsolved.
        gave_up: The number of unsolved shots.
        mean_iterations: The mean iterations in a shot, for a decoder that counts them.
    """

    what: str
    shots: int
    seconds: float
    distinct_shots: int
    failures: int
    gave_up: int
    mean_iterations: float | None

    @property
    def rate(self) -> float:
        """The shots decoded per second."""
        return self.shots / self.seconds


@contextmanager
def memory_file(contents: bytes | memoryview = b"") -> Iterator[str]:
    """Yields the path of a temporary file in RAM, so that no disk takes part in a timing."""
    # conda's Python has no os.memfd_create.
    if (descriptor := ctypes.CDLL(None).memfd_create(b"gr-qec bench", 0)) < 0:
        raise OSError("cannot make a file in memory")
    with open(descriptor, "wb") as file:
        file.write(contents)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"


@contextmanager
def running(flowgraph: gr.top_block) -> Iterator[None]:
    """Runs a flowgraph that never ends by itself, for the length of a `with` statement."""
    flowgraph.start()
    try:
        yield
    finally:
        flowgraph.stop()
        qec.wait(flowgraph)


def run_into_memory(
    flowgraph: gr.top_block, ports: list[tuple[Any, int]], num_kept: int | None
) -> tuple[float, list[Bytes]]:
    """Runs the flowgraph with those ports written to memory, and then disconnects its blocks.

    Returns the seconds taken and, for each port, its first `num_kept` items, or all for None. The
    clock starts once the stream buffers are allocated.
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
    """Samples `count` shots of the model into host memory."""
    sampler = qec.model_sampler(model, num_shots=count, seed=seed, device=device)
    return Shots(*run_into_memory(gr.top_block(), [(sampler, 0), (sampler, 1)], count)[1])


class Decoder:
    """A Runner that uses a decoder block.

    The same block serves one flowgraph after another, so that the decoder is planned only once.
    """

    def __init__(
        self,
        model: qec.model,
        name: str,
        device: str,
        *,
        weighs: bool = False,
        finds_gap: bool = False,
        **parameters: Any,
    ) -> None:
        outputs = ["observables", "status"] + ["iterations"] * (name in ("relay_bp", "bp_osd"))
        outputs += ["weight"] * weighs + ["gap"] * finds_gap
        self.model, self.outputs = model, outputs
        self.block = qec.decoder(model, name, outputs=outputs, device=device, **parameters)
        self.ports = [(self.block, port) for port in range(len(outputs))]

    def __call__(self, shots: Shots, copies: int) -> TimedRun:
        """Decodes that many copies of the shots, from host memory to host memory."""
        with memory_file(shots.detectors.data) as path:
            source = qec.shot_file_source(
                path, self.model.num_detectors, num_shots=len(shots) * copies, repeat=True
            )
            return self.run(source, [], len(shots))[0]

    def sampled(self, count: int, seed: int, device: str) -> tuple[TimedRun, Bytes]:
        """Decodes shots as they are sampled, and also returns their true observables."""
        sampler = qec.model_sampler(self.model, num_shots=count, seed=seed, device=device)
        timed, (truth,) = self.run(sampler, [(sampler, 1)], count)
        return timed, truth

    def run(
        self, source: Any, extra_ports: list[tuple[Any, int]], num_kept: int
    ) -> tuple[TimedRun, list[Bytes]]:
        """Decodes a source block's output, and also returns the items of `extra_ports`."""
        flowgraph = gr.top_block()
        flowgraph.connect(source, self.block)
        seconds, items = run_into_memory(flowgraph, extra_ports + self.ports, num_kept)
        by_name = dict(zip(self.outputs, items[len(extra_ports) :], strict=True))
        timed = TimedRun(seconds, by_name["observables"], by_name["status"][:, 0])
        if "iterations" in by_name:
            timed.iterations = by_name["iterations"].view(np.uint32)[:, 0]
        if "weight" in by_name:
            timed.weights = by_name["weight"].view(np.float64)[:, 0]
        if "gap" in by_name:
            timed.gaps = by_name["gap"].view(np.float32)[:, 0]
        return timed, items[: len(extra_ports)]


def bare_runner(model: qec.model, name: str, device: str, **parameters: Any) -> Runner:
    """Returns a Runner that launches the decoder directly, with no flowgraph: the floor."""

    def run(shots: Shots, copies: int) -> TimedRun:
        seconds, predictions, status = run_bare(
            model, name, parameters, device, shots.detectors, copies
        )
        return TimedRun(seconds, predictions.reshape(shots.truth.shape), status)

    return run


def array_runner(model: qec.model, name: str, device: str, **parameters: Any) -> Runner:
    """Returns a Runner that calls `qec.Decoder.decode_batch`."""
    decoder = qec.Decoder(model, name, device=device, **parameters)

    def run(shots: Shots, copies: int) -> TimedRun:
        """Passes at least a gibibyte in each call if there is that much, because every call ends
        with a wait for its slowest shots.
        """
        copies_per_call = min(copies, 1 + (1 << 30) // shots.detectors.nbytes)
        tiled = np.tile(shots.detectors, (copies_per_call, 1))
        began = time.perf_counter()
        for done in range(0, copies, copies_per_call):
            predictions, status = decoder.decode_batch(
                tiled[: (copies - done) * len(shots)],
                bit_packed_shots=True,
                bit_packed_predictions=True,
                return_status=True,
            )
        seconds = time.perf_counter() - began
        return TimedRun(seconds, predictions[: len(shots)], status[: len(shots)])

    return run


def next_count(count: int, took: float, target_seconds: float) -> int:
    """Scales a count that took `took` seconds so that it takes a little over `target_seconds`.

    Growth is limited, because a short run is mostly overhead or luck.
    """
    return math.ceil(count * min(MAX_GROWTH, 1.2 * target_seconds / took))


def shots_for(runner: Runner, model: qec.model, seconds: float, seed: int, device: str) -> Shots:
    """Samples as many distinct shots as the runner decodes in about a fifth of `seconds`."""
    await_background()
    max_count = max(1, MAX_SHOT_BYTES // model.detector_bytes)
    count = min(FIRST_SHOTS, max_count)
    while True:
        shots = sample(model, count, seed, device)
        if count == max_count or (took := runner(shots, 1).seconds) > seconds / 10:
            return shots
        count = min(next_count(count, took, seconds / 6), max_count)


def score(what: str, timed: TimedRun, truth: Bytes, num_shots: int) -> Measurement:
    """Compares a run's predictions with the truth. `num_shots` includes repetitions."""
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
    """Repeats the shots until one run lasts `seconds`, and returns that run's measurement.

    It first waits for any kernel that is still being compiled.
    """
    await_background()
    while (timed := runner(shots, copies)).seconds < seconds:
        copies = next_count(copies, timed.seconds, seconds)
    return score(what, timed, shots.truth, len(shots) * copies)
