"""The benchmark case `staging`: how much of matching's speed is left when the shots start in host
memory.
"""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import numpy.typing as npt
from gnuradio import qec

from ... import qec_python as native
from .case import Result, Row, Settings
from .matchers import model_of
from .measure import Decoder, array_runner, bare_runner, measure, shots_for
from .streams import time_bare

COLUMNS = {
    "shots_per_second": ("Shots a second", "{:,.0f}"),
    "over_baseline": ("Over its baseline", "{:.2f}"),
}
COPY_BYTES = 64 << 20
# No cache holds a boolean array of this size. With --seconds below 1, it shrinks in proportion.
BOOLEAN_BYTES = 1 << 30


def shots_per_second(run: Callable[[int], float], shots_per_call: float, seconds: float) -> float:
    """Returns the rate of `run`, which makes a given number of calls and returns their time."""
    num_calls, elapsed = time_bare(run, seconds)
    return num_calls * shots_per_call / elapsed


def boolean_rates(
    settings: Settings, model: qec.model, shots: npt.NDArray[np.bool_]
) -> tuple[float, float]:
    """Returns the shots a second of decode_batch, and of a thread on each core that only reads."""
    decoder = qec.Decoder(model, "matching", device=settings.device)
    slices = np.array_split(shots.view(np.uint8), min(native.num_cores(), len(shots)))

    def decode(count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            decoder.decode_batch(shots)
        return time.perf_counter() - began

    def read(count: int) -> float:
        with ThreadPoolExecutor(len(slices)) as threads:
            began = time.perf_counter()
            list(threads.map(lambda rows: [rows.max() for _ in range(count)], slices))
            return time.perf_counter() - began

    decode(1)
    return (
        shots_per_second(decode, len(shots), settings.seconds),
        shots_per_second(read, len(shots), settings.seconds),
    )


def row(what: str, rate: float, baseline: float | None = None) -> Row:
    """Returns a row of the table, with the ratio to its baseline's rate if it has one."""
    ratio = None if baseline is None else rate / baseline
    return {"what": what, "shots_per_second": rate, "over_baseline": ratio}


def staging(settings: Settings) -> Result:
    """Measures matching in a flowgraph and on pageable arrays, each beside what limits it."""
    name, model = model_of(settings)
    device, seconds = settings.device, settings.seconds
    block = Decoder(model, "matching", device)
    shots = shots_for(block, model, seconds, settings.seed, device)
    flowgraph, launch, packed = (
        measure("", runner, shots, seconds).rate
        for runner in (
            block,
            bare_runner(model, "matching", device),
            array_runner(model, "matching", device),
        )
    )
    upload = partial(native.time_bare_transfers, device, True, COPY_BYTES)
    copy = shots_per_second(upload, COPY_BYTES / model.detector_bytes, seconds)

    boolean_bytes = min(seconds, 1) * BOOLEAN_BYTES
    kept = shots.detectors[: 1 + int(boolean_bytes) // model.num_detectors]
    bits = np.unpackbits(kept, axis=1, count=model.num_detectors, bitorder="little")
    boolean, read = boolean_rates(settings, model, bits.view(bool))
    rows = [
        row("A bare pinned copy of the packed shots", copy),
        row("A bare launch, with the shots on the device", launch),
        row("A flowgraph, beside the slower of those", flowgraph, min(copy, launch)),
        row("decode_batch on packed shots, beside the flowgraph", packed, flowgraph),
        row(f"{native.num_cores()} threads that only read boolean shots", read),
        row("decode_batch on those, beside the threads", boolean, read),
    ]
    return Result(f"{name} on {device}", COLUMNS, rows)
