"""The benchmark case `operations`: what recording, metrics and reloads add to latency."""

import contextlib
import math
import re
import statistics
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from ... import qec_python as native
from ..playback import Bytes, Script
from ..saved_syndromes import split_into_rounds
from ..server_process import ServerProcess, replace_file, server_process
from .case import Result, Row, Settings
from .measure import sample
from .models import NamedModel, surface_code, user_model
from .server import play_checked

COLUMNS = {
    "p50_us": ("p50, µs", "{:,.2f}"),
    "p99_us": ("p99, µs", "{:,.2f}"),
    "max_us": ("Longest, µs", "{:,.0f}"),
    "p50_ratio": ("p50 / plain", "{:.2f}"),
    "p99_ratio": ("p99 / plain", "{:.2f}"),
    "different": ("Other answers", "{:,}"),
    "reloads": ("Reloads", "{:,}"),
    "shots": ("Shots", "{:,}"),
}
RINGS: dict[str, dict[str, Any]] = {
    "a host ring": {"dispatch": "host", "type": "pymatching"},
    "a device ring": {"dispatch": "device_graph", "type": "matching"},
}
ROUND_BITS = 12
# The rounds that are sent each second, by kind of device.
ROUND_RATES = {"host": 2000, "cuda": 50_000}
# A row with reloads lasts until there have been this many, or fewer if --seconds is below 2.
NUM_RELOADS = 100


def default_model() -> NamedModel:
    """Returns a surface code's Z detectors, whose errors can be matched as they are written."""
    subject, model = surface_code(5, 0.003)
    return f"{subject}, Z only", model.one_basis("Z")


def recalibrated(text: str, seed: int) -> str:
    """Returns an error model with each probability scaled at random, by a factor of up to 4."""
    random = np.random.default_rng(seed)
    return re.sub(
        r"error\((.*?)\)",
        lambda found: f"error({min(0.4, float(found[1]) * 4 ** random.uniform(-1, 1))})",
        text,
    )


@contextlib.contextmanager
def repeating(step: Callable[[], object], period: float) -> Iterator[Callable[[], bool]]:
    """Repeats a step on another thread during a `with` statement, and raises what that raises.

    It yields a function that says whether the thread is still going.
    """
    has_ended = threading.Event()

    def repeat() -> None:
        while not has_ended.wait(period):
            step()

    with ThreadPoolExecutor(1) as pool:
        outcome = pool.submit(repeat)
        try:
            yield lambda: not outcome.done()
        finally:
            has_ended.set()
        outcome.result()


class PacedLoad:
    """Plays one script again and again, at a steady pace, and checks the answers."""

    def __init__(self, script: Script, settings: Settings) -> None:
        self.script, self.num_starts = script, math.ceil(settings.seconds)
        self.seconds = settings.seconds / self.num_starts
        self.round_rate = ROUND_RATES[settings.device[:4]]

    def answers(self, server: ServerProcess) -> Bytes:
        """Returns the server's corrections for the script."""
        return play_checked(self.script, server.endpoint(0))[0].corrections

    def measure(
        self, server: ServerProcess, right: list[Bytes], goes_on: Callable[[], bool] = lambda: False
    ) -> Row:
        """Plays for one start's time and while `goes_on()`. Each answer should be in `right`."""
        times, num_different, seconds = [], 0, 0.0
        while seconds < self.seconds or goes_on():
            answers, elapsed = play_checked(self.script, server.endpoint(0), self.round_rate)
            is_right = [(answers.corrections == each).all(axis=1) for each in right]
            num_different += int((~np.any(is_right, axis=0)).sum())
            times.append(answers.seconds)
            seconds += elapsed
        p50, p99, longest = (1e6 * np.percentile(times, [50, 99, 100])).tolist()
        counts = {"different": num_different, "reloads": 0, "shots": np.size(times)}
        return {"p50_us": p50, "p99_us": p99, "max_us": longest} | counts


def measure_reloads(
    load: PacedLoad, server: ServerProcess, dem: Path, texts: list[str], old_answers: Bytes
) -> Row:
    """Measures the load while the server reloads the two models in turn, without a pause."""
    count = 0

    def reload() -> None:
        nonlocal count
        replace_file(dem, texts[(count + 1) % 2])
        server.reload()
        count += 1

    reload()
    right = [old_answers, load.answers(server)]
    wanted = 1 + math.ceil(NUM_RELOADS * min(1, load.seconds * load.num_starts / 2))
    with repeating(reload, 0) as is_reloading:
        row = load.measure(server, right, lambda: count < wanted and is_reloading())
    return row | {"reloads": count - 1}


def median_row(rows: list[Row]) -> Row:
    """Returns the rows' median percentiles, their longest time, and their total counts."""
    combine: dict[str, Any] = {
        "p50_us": statistics.median,
        "p99_us": statistics.median,
        "max_us": max,
    }
    return {key: combine.get(key, sum)([row[key] for row in rows]) for key in rows[0]}


def measure_ring(
    load: PacedLoad, decoder: dict[str, Any], texts: list[str], folder: Path
) -> dict[str, Row]:
    """Returns the rows of one kind of ring, by what the server does besides decoding."""

    def started(*flags: str) -> contextlib.AbstractContextManager[ServerProcess]:
        dem.write_text(texts[0])
        decoders = [decoder | {"dem": dem.name}]
        return server_process(decoders, {"provider": "shm"}, folder / "server.yaml", *flags)

    # Where a process's threads land moves its latency by more than recording does. So each kind of
    # server starts several times, in turn, and its row is that of the median start.
    dem, plain, with_record = folder / "model.dem", [], []
    for start in range(load.num_starts):
        path = folder / f"{decoder['dispatch']}{start}.rec"
        with started() as server:
            right = load.answers(server)
            plain.append(load.measure(server, [right]))
        with started(f"--record={path}", "--metrics=0") as server, repeating(server.metrics, 1):
            load.answers(server)
            with_record.append(load.measure(server, [right]))
    recorded = median_row(with_record)
    rows = {"plain": median_row(plain), "recorded, and scraped each second": recorded}
    recording = native.recording()
    for part in folder.glob(path.name + "*"):
        recording.read(part)
    with started("--metrics=0") as server:
        replayed: dict[str, Any] = recording.replay({0: server.endpoint(0)}, True, 10)
        recorded |= {"replayed_calls": replayed["compared"], "dropped": recording.num_dropped}
        recorded["different"] += replayed["different"]
        rows["during reloads"] = measure_reloads(load, server, dem, texts, right)
    return rows


def operations(settings: Settings) -> Result:
    """Measures a paced load on a plain server, on one that records, and on one that reloads."""
    subject, model = user_model(settings) or default_model()
    rounds = split_into_rounds(model.num_detectors, [ROUND_BITS])
    round_rate = ROUND_RATES[settings.device[:4]]
    count = math.ceil(min(settings.seconds, 1) * round_rate / len(rounds))
    shots = sample(model, count, settings.seed, "host")
    load = PacedLoad(Script([shots.detectors], rounds, model.num_observables), settings)
    result = Result(
        f"{subject} on {settings.device}, at {round_rate:,} rounds a second, from the last of "
        f"{len(rounds)} enqueues to the answer",
        COLUMNS,
        notes=["Other answers: those of neither set of priors, or that differ in a replay."],
    )
    texts = [model.text(), recalibrated(model.text(), settings.seed)]
    with tempfile.TemporaryDirectory() as name:
        for ring, keys in RINGS.items():
            rows = measure_ring(load, keys | {"device": settings.device}, texts, Path(name))
            for what, row in rows.items():
                ratios = {
                    f"{p}_ratio": row[f"{p}_us"] / rows["plain"][f"{p}_us"] for p in ("p50", "p99")
                }
                result.rows.append({"what": f"{ring}, {what}"} | row | ratios)
    return result
