"""The benchmark case `staging`: how much of matching's speed is left when the shots start in host
memory.
"""

import time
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
# The boolean array takes this many bytes for each of --seconds, up to a size that no cache holds.
BOOLEAN_BYTES_PER_SECOND, MAX_BOOLEAN_BYTES = 1 << 30, 1 << 30


def pinned_copy_rate(settings: Settings, model: qec.model) -> float:
    """Returns how many packed shots a second a bare copy takes from pinned memory to the device."""
    upload = partial(native.time_bare_transfers, settings.device, True, COPY_BYTES)
    copies, seconds = time_bare(upload, settings.seconds)
    return copies * COPY_BYTES / model.detector_bytes / seconds


def boolean_rates(
    settings: Settings, model: qec.model, shots: npt.NDArray[np.bool_]
) -> tuple[float, float]:
    """Returns the shots a second of decode_batch, and of a thread on each core that only reads."""
    decoder = qec.Decoder(model, "matching", device=settings.device)
    parts = np.array_split(shots.view(np.uint8), min(native.num_cores(), len(shots)))

    def decode(count: int) -> float:
        began = time.perf_counter()
        for _ in range(count):
            decoder.decode_batch(shots)
        return time.perf_counter() - began

    def read(count: int) -> float:
        with ThreadPoolExecutor(len(parts)) as threads:
            began = time.perf_counter()
            list(threads.map(lambda part: [part.max() for _ in range(count)], parts))
            return time.perf_counter() - began

    decode(1)
    decoded, only_read = (time_bare(run, settings.seconds) for run in (decode, read))
    return len(shots) * decoded[0] / decoded[1], len(shots) * only_read[0] / only_read[1]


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
    copy = pinned_copy_rate(settings, model)

    boolean_bytes = min(MAX_BOOLEAN_BYTES, seconds * BOOLEAN_BYTES_PER_SECOND)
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
