"""The benchmark case `demodulator`, which measures the blocks for sampled signals."""

import time
from typing import Any

import numpy as np
from gnuradio import gr, qec

from .case import Result, Settings
from .measure import running

NUM_TONES = 10
NUM_SAMPLES = 1000
FFT_SIZE = 1024
# The source repeats this many random items.
NUM_ITEMS = 2048
COLUMNS = {
    "billion_samples_per_second": ("Billion samples a second", "{:,.2f}"),
    "seconds": ("Seconds", "{:.1f}"),
}


def time_after_source(
    settings: Settings, dtype: str, vlen: int, stages: list[Any]
) -> tuple[int, float]:
    """Returns how many items leave the stages, and in how many seconds.

    Their input is random numbers that a source copies within the device's memory.
    """
    data = np.random.default_rng(settings.seed).normal(0, 1000, (NUM_ITEMS, vlen))
    blocks = [
        qec.vector_source(dtype, data, vlen=vlen, repeat=True, device=settings.device),
        *stages,
    ]
    itemsize = blocks[-1].output_signature().sizeof_stream_item(0)
    probe = qec.rate_probe(itemsize, device=settings.device)
    flowgraph = gr.top_block()
    flowgraph.connect(*blocks, probe)
    with running(flowgraph):
        time.sleep(settings.seconds / 10)
        first, began = probe.num_items(), time.perf_counter()
        time.sleep(settings.seconds)
        return probe.num_items() - first, time.perf_counter() - began


def demodulator(settings: Settings) -> Result:
    """Measures the demodulator, and for comparison an FFT and their source alone."""
    subject = f"{NUM_TONES} tones in {NUM_SAMPLES:,} samples, which are on {settings.device}"
    result = Result(subject, COLUMNS)

    def add_row(what: str, dtype: str, vlen: int, *stages: Any) -> None:
        num_items, seconds = time_after_source(settings, dtype, vlen, [*stages])
        rate = num_items * vlen / seconds / 1e9
        result.rows.append({"what": what, "billion_samples_per_second": rate, "seconds": seconds})

    frequencies = np.linspace(0.05, 0.41, NUM_TONES)
    for dtype in ("int16", "complex64"):
        for num_points in (1, 50):
            block = qec.readout_demodulator(
                dtype, frequencies, NUM_SAMPLES, num_points=num_points, device=settings.device
            )
            add_row(f"{dtype}, num_points = {num_points}", dtype, NUM_SAMPLES, block)
    transform = qec.fft(FFT_SIZE, device=settings.device)
    add_row(f"complex64, an FFT of {FFT_SIZE} instead", "complex64", FFT_SIZE, transform)
    add_row("complex64, the source alone", "complex64", NUM_SAMPLES)
    return result
