"""The case that paces a client against the server's endless mode, a round a call."""

import importlib.util
import math
import os
import tempfile
from pathlib import Path

import numpy as np
from gnuradio import qec

from ..playback import Script
from .case import Result, Row, Setting
from .server import answered, running_server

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
# For each second of the setting.
SHORT_SHOTS, LONG_ROUNDS = 2000, 200_000
NUM_LONG_SHOTS = 20


def script_of(rounds: int, count: int, seed: int) -> Script:
    """By Stim, since the long shots have more detectors than a circuit of ours may."""
    import stim

    text = qec.circuit.builtin("surface", distance=DISTANCE, rounds=3, p=NOISE).text()
    circuit = stim.Circuit(text.replace("REPEAT 2 {", f"REPEAT {rounds - 1} {{"))
    bits = circuit.compile_sampler(seed=seed).sample(count, bit_packed=True)
    # The observable is the parity of the records that the circuit's last line names.
    records = [circuit.num_measurements + target.value for target in circuit[-1].targets_copy()]
    truth = np.bitwise_xor.reduce([bits[:, at // 8] >> at % 8 & 1 for at in records])
    return Script([bits], [DISTANCE**2 - 1] * rounds + [DISTANCE**2], 1, truth[:, None])


def resident_mib(process: int) -> float:
    pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def paced(script: Script, endpoint: str, process: int) -> Row:
    before = resident_mib(process)
    answers, _ = answered(script, endpoint, ROUNDS_PER_SECOND)
    times = 1e6 * answers.seconds
    p50, p99, most = np.percentile(times, [50, 99, 100]).tolist()
    return {
        "what": f"{len(script.round_bits) - 1:,} rounds",
        "mean_us": float(times.mean()),
        "p50_us": p50,
        "p99_us": p99,
        "max_us": most,
        "mistakes": int((answers.corrections != script.truth).sum()),
        "shots": len(times),
        "first_mib": before,
        "last_mib": resident_mib(process),
    }


def endless(setting: Setting) -> Result:
    if not importlib.util.find_spec("stim"):
        raise ValueError("it needs Stim: python3 -m pip install stim")
    scripts = [
        script_of(SHORT_ROUNDS, math.ceil(setting.seconds * SHORT_SHOTS), setting.seed),
        script_of(
            SHORT_ROUNDS * math.ceil(setting.seconds * LONG_ROUNDS / SHORT_ROUNDS),
            NUM_LONG_SHOTS,
            setting.seed,
        ),
    ]
    decoder = {"type": "matching", "device": "host", "circuit": "memory.stim"}
    with tempfile.TemporaryDirectory() as name:
        circuit = qec.circuit.builtin("surface", distance=DISTANCE, p=NOISE)
        Path(name, "memory.stim").write_text(circuit.text())
        decoders = [decoder | {"windows": {"endless": True}}]
        with running_server(decoders, Path(name), "--num-slots=256") as ((endpoint,), process):
            rows = [paced(script, endpoint, process) for script in scripts]
    return Result(
        f"surface code, distance {DISTANCE}, p = {NOISE}, a round a microsecond over shm",
        COLUMNS,
        rows,
        ["From when a shot's last round is due to its answer, so any backlog counts"],
    )
