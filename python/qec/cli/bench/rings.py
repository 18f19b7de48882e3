"""The benchmark cases that measure round trips over rings, and messages between persistent kernels.

A floor is the same round trip with no dispatcher. In a table, each floor is followed by the rows
that are compared with it.
"""

import math
from typing import Any

import numpy as np

from ... import qec_python as native
from .case import Result, Settings

TRIP_COLUMNS = {
    "p50_us": ("p50, µs", "{:,.2f}"),
    "p99_us": ("p99, µs", "{:,.2f}"),
    "p999_us": ("p99.9, µs", "{:,.2f}"),
    "p50_over_floor": ("p50 / floor", "{:.2f}"),
    "p99_over_floor": ("p99 / floor", "{:.2f}"),
    "calls": ("Calls", "{:,}"),
}
MESSAGE_COLUMNS = {
    "hop_us": ("A hop, µs", "{:,.2f}"),
    "messages": ("Messages", "{:,}"),
    "pushed_back": ("Pushed back", "{:,}"),
}
MESSAGES_PER_SECOND = 200_000
NUM_HOPS = 3


def add_rows(result: Result, timings: dict[str, Any]) -> None:
    """Adds a row of percentiles for each timing, by its label.

    The first is the floor of them all.
    """
    floor = None
    for what, timed in timings.items():
        p50, p99, p999 = (1e6 * np.percentile(timed.seconds, [50, 99, 99.9])).tolist()
        floor = floor or (p50, p99)
        times = {"p50_us": p50, "p99_us": p99, "p999_us": p999}
        ratios = {"p50_over_floor": p50 / floor[0], "p99_over_floor": p99 / floor[1]}
        result.rows.append({"what": what, "calls": len(timed.seconds)} | times | ratios)


def time_echoes(settings: Settings, ring: str, *, on_host: bool, mode: str = "call") -> Any:
    """Times echo calls over a ring, which a host or a device dispatcher serves in that `mode`."""
    return native.time_echoes(ring, on_host, mode, settings.device, settings.seconds)


def device_loop(settings: Settings) -> Result:
    """Measures a device dispatcher, over shm and over a ring in CUDA-Q's layout."""
    result = Result(f"40-byte echoes from a resident kernel on {settings.device}", TRIP_COLUMNS)
    for ring, floor, ours in [
        ("shm", "floor: one word each way", "shm"),
        ("layout", "floor: a flag, then a slot", "a ring in CUDA-Q's layout"),
    ]:
        bare = native.time_bare_memory(settings.device, ring == "layout", settings.seconds)
        add_rows(result, {floor: bare, ours: time_echoes(settings, ring, on_host=False)})
    return result


def host_loop(settings: Settings) -> Result:
    """Measures a host dispatcher, over shm and over UDP."""
    result = Result("40-byte echoes from a spinning host thread", TRIP_COLUMNS)
    word = native.time_bare_memory("host", False, settings.seconds)
    add_rows(
        result,
        {"floor: one word each way": word, "shm": time_echoes(settings, "shm", on_host=True)},
    )
    bare = native.time_bare_udp(settings.seconds)
    add_rows(
        result, {"floor: a bare UDP echo": bare, "udp": time_echoes(settings, "udp", on_host=True)}
    )
    return result


def workers(settings: Settings) -> Result:
    """Measures handlers outside the dispatcher's loop: thread blocks, kernels and graphs."""
    result = Result(
        f"40-byte echoes over shm, by each kind of handler on {settings.device}", TRIP_COLUMNS
    )
    timings = {
        "floor: one word each way": native.time_bare_memory(
            settings.device, False, settings.seconds
        ),
        "a whole block": time_echoes(settings, "shm", on_host=False, mode="block"),
        "another resident kernel": time_echoes(settings, "shm", on_host=False, mode="kernel"),
        "a graph, launched by the host": time_echoes(settings, "shm", on_host=True, mode="graph"),
        "a graph, fired by the device": time_echoes(settings, "shm", on_host=False, mode="graph"),
    }
    add_rows(result, timings)
    counted = timings["a graph, fired by the device"].counted
    result.notes.append(
        f"The scheduler: {counted.fires:,} fires, {counted.relaunches:,} relaunches, "
        f"launch status {counted.launch_status}"
    )
    return result


def messages(settings: Settings) -> Result:
    """Measures the time of a hop, as messages circulate among persistent kernels."""
    result = Result(
        f"round {NUM_HOPS} resident kernels on {settings.device}, by name", MESSAGE_COLUMNS
    )
    count = math.ceil(settings.seconds * MESSAGES_PER_SECOND)
    for what, max_in_flight in [("one at a time", 1), ("as many as fit", count)]:
        seconds, pushed_back = native.pass_messages(settings.device, count, max_in_flight)
        hop_us = 1e6 * seconds / (count * NUM_HOPS)
        result.rows.append(
            {"what": what, "hop_us": hop_us, "messages": count, "pushed_back": pushed_back}
        )
    return result
