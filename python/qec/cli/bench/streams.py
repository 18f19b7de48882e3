"""The benchmark cases of the stream path: `transfer`, `chain`, `cupy`, `latency` and `start`.

In a table, each flowgraph's row is followed by the rows that it is compared with.
"""

import importlib.util
import math
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
from gnuradio import gr, qec

from ... import qec_python as native
from ..._arrays import CUPY_ADVICE
from .case import Result, Row, Settings
from .measure import running

CALL_SIZES = {"64 MiB": 64 << 20, "1 MiB": 1 << 20, "64 KiB": 64 << 10}
CALLS_PER_RING = 4
CHAIN_LENGTH = 64
LATENCY_LENGTH = 3
LATENCY_PERIOD = 0.001
LATENCY_AWAKE_US = 5000
# The long flowgraph of `gr-qec soak` has this many chains by default.
SOAK_BRANCHES = 10
SOAK_RING_BYTES = 2 << 20
SOAK_STALL_SECONDS = 60

RATE_COLUMNS = {
    "gigabytes_per_second": ("GB a second", "{:,.2f}"),
    "ours_over_this": ("Ours / this", "{:.2f}"),
    "seconds": ("Seconds", "{:.1f}"),
}
LATENCY_COLUMNS = {
    "p50_us": ("p50, µs", "{:,.0f}"),
    "p99_us": ("p99, µs", "{:,.0f}"),
    "max_us": ("Longest, µs", "{:,.0f}"),
    "items": ("Items", "{:,}"),
    "p50_over_bare": ("p50 / bare", "{:.2f}"),
    "cpu_cores": ("CPU cores", "{:.2f}"),
}
START_COLUMNS = {
    "max_start_seconds": ("Longest start, s", "{:.3f}"),
    "max_stop_seconds": ("Longest stop, s", "{:.3f}"),
    "short_graphs": ("Flowgraphs", "{:,}"),
    "seconds": ("Seconds", "{:.1f}"),
}

# A timing is a number of calls, and the seconds that they took.
Timing = tuple[int, float]


# Like qec.multiply_const's kernel, this one gives each thread 16 bytes.
SCALE_KERNEL = """
extern "C" __global__ void scale(const float4* in, float4* out) {
    const size_t at = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    const float4 x = in[at];
    out[at] = {2 * x.x, 2 * x.y, 2 * x.z, 2 * x.w};
}
"""
SCALE_THREADS = 256


class ufunc_scaler(qec.gpu_sync_block):
    """A Python block that doubles its input, with the array library's own multiply."""

    def __init__(self, vlen: int, **placement: Any) -> None:
        super().__init__("scaler", [(np.float32, vlen)], [(np.float32, vlen)], **placement)

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        self.xp.multiply(input_items[0], np.float32(2), out=output_items[0])
        return len(output_items[0])


class kernel_scaler(ufunc_scaler):
    """A Python block that doubles its input with a kernel like qec.multiply_const's."""

    def start(self) -> bool:
        self.kernel = self.xp.RawKernel(SCALE_KERNEL, "scale")
        return True

    def work(self, input_items: list[Any], output_items: list[Any]) -> int:
        out = output_items[0]
        self.kernel((out.nbytes // (16 * SCALE_THREADS),), (SCALE_THREADS,), (input_items[0], out))
        return len(out)


def time_flowgraph(blocks: list[Any], seconds: float) -> Timing:
    """Runs a chain of blocks for about `seconds`, with one item in each work call.

    After a warm-up, the clock runs from one item's arrival at the sink to another's.
    """
    for block in blocks[:-1]:
        block.set_max_noutput_items(1)
    sink = blocks[-1]
    arrived = getattr(sink, "num_items", partial(sink.nitems_read, 0))
    flowgraph = gr.top_block()
    flowgraph.connect(*blocks)

    def arrival_after(count: int) -> Timing:
        while (now := arrived()) <= count:
            native.rethrow_failure(flowgraph.to_top_block())
            time.sleep(1e-4)
        return now, time.perf_counter()

    with running(flowgraph):
        arrival_after(2 * CALLS_PER_RING)
        time.sleep(seconds / 10)
        first, began = arrival_after(arrived())
        time.sleep(seconds)
        last, ended = arrival_after(arrived())
    return last - first, ended - began


def time_bare(run: Callable[[int], float], seconds: float) -> Timing:
    """Increases the number of calls until `run(count)` reports at least `seconds`."""
    count = 1
    while (elapsed := run(count)) < seconds:
        count = math.ceil(count * (10 if elapsed < seconds / 100 else 1.1 * seconds / elapsed))
    return count, elapsed


def rows_of(call_bytes: int, timings: dict[str, Timing]) -> list[Row]:
    """Converts timings, by their labels, to rows of throughput. The first is compared with each."""
    rates = [calls * call_bytes / seconds / 1e9 for calls, seconds in timings.values()]
    return [
        {
            "what": what,
            "call_bytes": call_bytes,
            "calls": calls,
            "seconds": seconds,
            "gigabytes_per_second": rate,
            "ours_over_this": rates[0] / rate,
        }
        for (what, (calls, seconds)), rate in zip(timings.items(), rates, strict=True)
    ]


def call_sizes(
    settings: Settings, result: Result, num_rings: int
) -> Iterator[tuple[str, int, Row]]:
    """Yields the label, the bytes and the block keywords of each call size.

    A size whose `num_rings` stream buffers would take over half of the device's memory leaves a
    note instead.
    """
    (device,) = native.devices(settings.device)
    for name, size in CALL_SIZES.items():
        ring_bytes = CALLS_PER_RING * size
        if num_rings * ring_bytes <= device["memory_bytes"] // 2:
            yield name, size, {"device": settings.device, "ring_bytes": ring_bytes}
        else:
            result.notes.append(f"{name} calls were not run: their rings need too much memory")


def transfer(settings: Settings) -> Result:
    """Measures uploads and downloads between CPU and GPU blocks, against bare pinned copies."""
    result = Result(f"between CPU blocks and {settings.device}", RATE_COLUMNS)
    for name, size, placement in call_sizes(settings, result, 2):
        for way, is_upload in (("up", True), ("down", False)):
            if is_upload:
                blocks = [native.idle_source(size), qec.rate_probe(size, **placement)]
            else:
                blocks = [qec.null_source(size, **placement), native.idle_sink(size)]
            ours = time_flowgraph(blocks, settings.seconds)
            del blocks
            bare = partial(native.time_bare_transfers, settings.device, is_upload, size)
            floor = time_bare(bare, settings.seconds)
            result.rows += rows_of(
                size, {f"{name} {way}: flowgraph": ours, f"{name} {way}: bare pinned copy": floor}
            )
    return result


def time_on_device(stages: list[Any], size: int, placement: Row, seconds: float) -> Timing:
    """Times blocks between a source and a sink on the same device, so nothing is transferred."""
    ends = qec.null_source(size, **placement), qec.rate_probe(size, **placement)
    return time_flowgraph([ends[0], *stages, ends[1]], seconds)


def chain(settings: Settings) -> Result:
    """Measures a chain of copy blocks, against the same kernels launched directly."""
    result = Result(f"{CHAIN_LENGTH} copy blocks on {settings.device}", RATE_COLUMNS)
    for name, size, placement in call_sizes(settings, result, CHAIN_LENGTH + 1):
        copies = [qec.copy(size, **placement) for _ in range(CHAIN_LENGTH)]
        ours = time_on_device(copies, size, placement, settings.seconds)
        del copies
        bare = partial(native.time_bare_chain, settings.device, CHAIN_LENGTH, size)
        floor = time_bare(bare, settings.seconds)
        result.rows += rows_of(size, {f"{name}: flowgraph": ours, f"{name}: bare kernels": floor})
    return result


def cupy(settings: Settings) -> Result:
    """Measures blocks that are written in Python, against the same block in C++."""
    if settings.device != "host" and not importlib.util.find_spec("cupy"):
        raise ValueError(f"it needs CuPy: {CUPY_ADVICE}")
    result = Result(f"float32 times a constant on {settings.device}", RATE_COLUMNS)
    for name, size, placement in call_sizes(settings, result, 2):
        vlen = size // 4
        blocks = {
            "CuPy block, the same kernel": kernel_scaler(vlen, **placement),
            "C++ block": qec.multiply_const(np.float32, 2, vlen=vlen, **placement),
            "CuPy block, cupy.multiply": ufunc_scaler(vlen, **placement),
        }
        if settings.device == "host":
            blocks = {
                "NumPy block": ufunc_scaler(vlen, **placement),
                "C++ block": blocks["C++ block"],
            }
        timings = {
            f"{name}: {what}": time_on_device([blocks.pop(what)], size, placement, settings.seconds)
            for what in [*blocks]
        }
        result.rows += rows_of(size, timings)
    return result


def latencies_awake(*arguments: Any) -> Any:
    """Measures a flowgraph's latencies with blocks that spin from one item to the next."""
    with mock.patch.dict(os.environ, GR_CONF_QEC_AWAKE_US=str(LATENCY_AWAKE_US)):
        return native.flowgraph_latencies(*arguments)


def latency(settings: Settings) -> Result:
    """Measures the latency of single items through a short flowgraph, against one bare thread."""
    subject = (
        f"an item a millisecond, through {LATENCY_LENGTH} blocks on {settings.device} and back"
    )
    result = Result(subject, LATENCY_COLUMNS)
    count = math.ceil(settings.seconds / LATENCY_PERIOD)
    runs = {
        "flowgraph": native.flowgraph_latencies,
        f"flowgraph, awake_us = {LATENCY_AWAKE_US}": latencies_awake,
        "bare, on one thread": native.bare_latencies,
    }
    # The device's first use is not part of any row's CPU time.
    native.bare_latencies(settings.device, LATENCY_LENGTH, LATENCY_PERIOD, 1)
    for what, run in runs.items():
        began, cpu_began = time.perf_counter(), time.process_time()
        times = 1e6 * np.array(run(settings.device, LATENCY_LENGTH, LATENCY_PERIOD, count))
        cores = (time.process_time() - cpu_began) / (time.perf_counter() - began)
        p50, p99, longest = np.percentile(times, [50, 99, 100]).tolist()
        percentiles = {"p50_us": p50, "p99_us": p99, "max_us": longest}
        result.rows.append({"what": what, "items": len(times), **percentiles, "cpu_cores": cores})
    for row in result.rows:
        row["p50_over_bare"] = row["p50_us"] / result.rows[-1]["p50_us"]
    result.notes.append("CPU cores is the whole process's CPU time, divided by the run's time")
    return result


def start(settings: Settings) -> Result:
    """Measures how long the soak's short flowgraphs take to start beside a busy one."""
    result = Result(f"short flowgraphs on {settings.device}, beside a busy one", START_COLUMNS)
    for what, chain_length, branches in (
        (
            f"beside the long soak's {SOAK_BRANCHES * CHAIN_LENGTH} blocks",
            CHAIN_LENGTH,
            SOAK_BRANCHES,
        ),
        ("beside one block", 1, 1),
    ):
        shape = settings.seconds, chain_length, branches, settings.seed, SOAK_STALL_SECONDS
        report = native.soak(*shape, settings.device, SOAK_RING_BYTES, lambda _: None)
        result.rows.append({"what": what} | {key: report[key] for key in START_COLUMNS})
    result.notes.append("A start includes building the flowgraph, and a stop destroying it")
    return result
