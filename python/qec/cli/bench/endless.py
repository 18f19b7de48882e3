"""The benchmark case `endless`: the latency and the memory of a server that decodes endless
streams.

A client sends a surface code's rounds at a fixed rate, one round in each call.
"""

import importlib.util
import math
import os
import tempfile
from pathlib import Path

import numpy as np
from gnuradio import qec

from ..playback import Script
from .case import Result, Row, Settings
from .server import play_checked, running_server

COLUMNS = {
    "mean_us": ("Mean, µs", "{:,.1f}"),
    "p50_us": ("p50", "{:,.1f}"),
    "p99_us": ("p99", "{:,.1f}"),
    "max_us": ("Most", "{:,.1f}"),
    "mistakes": ("Mistakes", "{:,}"),
    "shots": ("Shots", "{:,}"),
    "first_mib": ("Server before, MiB", "{:,.1f}"),
    "last_mib": ("After", "{:,.1f}"),
}
ROUNDS_PER_SECOND = 1e6
DISTANCE, NOISE = 5, 0.001
SHORT_ROUNDS = 1000
# The number of short shots, and the rounds of a long shot, for each second of --seconds.
SHORT_SHOTS, LONG_ROUNDS = 2000, 200_000
NUM_LONG_SHOTS = 20


def sample_script(rounds: int, count: int, seed: int) -> Script:
    """Samples the measurements of `count` shots of that many rounds.

    It uses Stim directly, because the long shots have more detectors than a `qec.circuit` may.
    """
    import stim

    text = qec.circuit.builtin("surface", distance=DISTANCE, rounds=3, p=NOISE).text()
    circuit = stim.Circuit(text.replace("REPEAT 2 {", f"REPEAT {rounds - 1} {{"))
    bits = circuit.compile_sampler(seed=seed).sample(count, bit_packed=True)
    # The observable is the parity of the records that the circuit's last line names.
    records = [circuit.num_measurements + target.value for target in circuit[-1].targets_copy()]
    truth = np.bitwise_xor.reduce([bits[:, at // 8] >> at % 8 & 1 for at in records])
    return Script([bits], [DISTANCE**2 - 1] * rounds + [DISTANCE**2], 1, truth[:, None])


def rss_mib(pid: int) -> float:
    """Returns the resident set size of a process, in MiB."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure_paced(script: Script, endpoint: str, pid: int) -> Row:
    """Plays the script at ROUNDS_PER_SECOND, and returns a row for the server with that pid."""
    before = rss_mib(pid)
    answers, _ = play_checked(script, endpoint, ROUNDS_PER_SECOND)
    times = 1e6 * answers.seconds
    p50, p99, longest = np.percentile(times, [50, 99, 100]).tolist()
    return {
        "what": f"{len(script.round_bits) - 1:,} rounds",
        "mean_us": float(times.mean()),
        "p50_us": p50,
        "p99_us": p99,
        "max_us": longest,
        "mistakes": int((answers.corrections != script.truth).sum()),
        "shots": len(times),
        "first_mib": before,
        "last_mib": rss_mib(pid),
    }


def endless(settings: Settings) -> Result:
    """Measures many short shots and then a few long ones, on the same server."""
    if not importlib.util.find_spec("stim"):
        raise ValueError("it needs Stim: python3 -m pip install stim")
    scripts = [
        sample_script(SHORT_ROUNDS, math.ceil(settings.seconds * SHORT_SHOTS), settings.seed),
        sample_script(
            SHORT_ROUNDS * math.ceil(settings.seconds * LONG_ROUNDS / SHORT_ROUNDS),
            NUM_LONG_SHOTS,
            settings.seed,
        ),
    ]
    decoder = {"type": "matching", "device": "host", "circuit": "memory.stim"}
    with tempfile.TemporaryDirectory() as name:
        circuit = qec.circuit.builtin("surface", distance=DISTANCE, p=NOISE)
        Path(name, "memory.stim").write_text(circuit.text())
        decoders = [decoder | {"windows": {"endless": True}}]
        with running_server(decoders, Path(name), "--num-slots=256") as ((endpoint,), pid):
            rows = [measure_paced(script, endpoint, pid) for script in scripts]
    return Result(
        f"surface code, distance {DISTANCE}, p = {NOISE}, a round a microsecond over shm",
        COLUMNS,
        rows,
        ["From when a shot's last round is due to its answer, so any backlog counts"],
    )
