"""Timing a decoder on a set of shots that are held in host memory."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt
from gnuradio import gr, qec

from ...qec_python import run_bare

Bytes = npt.NDArray[np.uint8]

MOST_SHOT_BYTES = 256 << 20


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


Runner = Callable[[Shots, int], Pass]


@dataclass
class Measurement:
    what: str
    shots: int
    seconds: float
    distinct_shots: int
    failures: int
    gave_up: int

    @property
    def rate(self) -> float:
        return self.shots / self.seconds


@contextmanager
def memory_file(contents: bytes = b"") -> Iterator[str]:
    with open(os.memfd_create("gr-qec bench"), "wb") as file:
        file.write(contents)
        file.flush()
        yield f"/proc/self/fd/{file.fileno()}"


def run_into_memory(
    flowgraph: gr.top_block, block: Any, widths: list[int], num_kept: int
) -> tuple[float, list[Bytes]]:
    """Runs with each port of `block` written to memory. Returns the time and the first items."""
    with memory_file() as first, memory_file() as second:
        for port, path in enumerate((first, second)):
            flowgraph.connect((block, port), qec.shot_file_sink(path, widths[port], format="b8"))
        flowgraph.start()
        began = time.perf_counter()
        qec.wait(flowgraph)
        seconds = time.perf_counter() - began
        sizes = [(width + 7) // 8 for width in widths]
        return seconds, [
            np.fromfile(path, np.uint8, num_kept * size).reshape(num_kept, size)
            for path, size in zip((first, second), sizes, strict=True)
        ]


def sample(model: qec.model, count: int, seed: int, device: str) -> Shots:
    sampler = qec.model_sampler(model, num_shots=count, seed=seed, device=device)
    widths = [model.num_detectors, model.num_observables]
    return Shots(*run_into_memory(gr.top_block(), sampler, widths, count)[1])


def flowgraph_runner(model: qec.model, name: str, device: str, **parameters: Any) -> Runner:
    """From host memory to host memory. The clock starts once the rings are allocated."""

    def run(shots: Shots, copies: int) -> Pass:
        with memory_file(shots.detectors.tobytes()) as path:
            source = qec.shot_file_source(
                path, model.num_detectors, num_shots=len(shots) * copies, repeat=True
            )
            decoder = qec.decoder(
                model, name, outputs=["observables", "status"], device=device, **parameters
            )
            flowgraph = gr.top_block()
            flowgraph.connect(source, decoder)
            widths = [model.num_observables, 8]
            seconds, (predictions, status) = run_into_memory(flowgraph, decoder, widths, len(shots))
        return Pass(seconds, predictions, status[:, 0])

    return run


def bare_runner(model: qec.model, name: str, device: str, **parameters: Any) -> Runner:
    def run(shots: Shots, copies: int) -> Pass:
        seconds, predictions, status = run_bare(
            model, name, parameters, device, shots.detectors, copies
        )
        return Pass(seconds, predictions.reshape(shots.truth.shape), status)

    return run


def shots_for(runner: Runner, model: qec.model, seconds: float, seed: int, device: str) -> Shots:
    """As many distinct shots as the runner decodes in about a tenth of the time."""
    most = max(1, MOST_SHOT_BYTES // model.detector_bytes)
    count = min(256, most)
    while True:
        shots = sample(model, count, seed, device)
        if count == most or runner(shots, 1).seconds > seconds / 20:
            return shots
        count = min(4 * count, most)


def measure(
    what: str, runner: Runner, shots: Shots, seconds: float, copies: int = 1
) -> Measurement:
    """Repeats the shots until one run lasts `seconds`."""
    while (timed := runner(shots, copies)).seconds < seconds:
        copies = math.ceil(copies * 1.1 * seconds / timed.seconds)
    unsolved = timed.status != 0
    wrong = (timed.predictions != shots.truth).any(axis=1)
    return Measurement(
        what,
        shots=len(shots) * copies,
        seconds=timed.seconds,
        distinct_shots=len(shots),
        failures=int((wrong | unsolved).sum()),
        gave_up=int(unsolved.sum()),
    )
