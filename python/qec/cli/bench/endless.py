"""The benchmark case `endless`: the latency and the memory of a server that decodes endless
streams.

A client sends a surface code's rounds at a fixed rate, one round in each call.
"""

import importlib.util
import math
import os
import re
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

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
SHORT_ROUNDS = 1000
# A built-in circuit of this many rounds has a loop, whose count can be changed.
WRITTEN_ROUNDS = 9
# The number of short shots, and the rounds of a long shot, for each second of --seconds.
SHORT_SHOTS, LONG_ROUNDS = 2000, 200_000
NUM_LONG_SHOTS = 20
# The short shots that are played first and not measured, while the server starts its threads.
NUM_WARM_UP_SHOTS = 200


@dataclass
class Setup:
    """A code, the pace of its rounds, and how the server decodes it.

    Attributes:
        code: The arguments of the built-in surface code.
        round_us: The microseconds from one round to the next.
        decoder: The decoder's name.
        parameters: The decoder's parameters.
        windows: The keys under `windows`.
    """

    code: dict[str, Any]
    round_us: float
    decoder: str = "matching"
    parameters: dict[str, Any] = field(default_factory=dict)
    windows: dict[str, Any] = field(default_factory=dict)


SETUPS = {
    "plain": Setup({"distance": 5, "p": 0.001}, 1),
    "correlated": Setup(
        {"distance": 5, "p": 0.003, "noise": "si1000"},
        1.1,
        parameters={"enable_correlations": True, "table_bytes": 0},
        windows={"step": 6, "buffer": 3},
    ),
    "large": Setup(
        {"distance": 11, "p": 0.001, "noise": "si1000"},
        1.1,
        parameters={"table_bytes": 0},
        windows={"step": 6},
    ),
}
LENGTHS = ("short", "long")


def sample_script(setup: Setup, rounds: int, count: int, seed: int) -> Script:
    """Samples the measurements of `count` shots of that many rounds.

    It uses Stim directly, because the long shots have more detectors than a `qec.circuit` may.
    """
    import stim

    text = qec.circuit.builtin("surface", rounds=WRITTEN_ROUNDS, **setup.code).text()
    added = rounds - WRITTEN_ROUNDS
    circuit = stim.Circuit(re.sub(r"(?<=REPEAT )\d+", lambda loop: str(int(loop[0]) + added), text))
    bits = circuit.compile_sampler(seed=seed).sample(count, bit_packed=True)
    # The observable is the parity of the records that the circuit names after its last measurement.
    (observable,) = (line for line in circuit if line.name == "OBSERVABLE_INCLUDE")
    records = [circuit.num_measurements + target.value for target in observable.targets_copy()]
    truth = np.bitwise_xor.reduce([bits[:, at // 8] >> at % 8 & 1 for at in records])
    num_data = setup.code["distance"] ** 2
    return Script([bits], [num_data - 1] * rounds + [num_data], 1, truth[:, None])


def rss_mib(pid: int) -> float:
    """Returns the resident set size of a process, in MiB."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


def measure_paced(script: Script, rate: float, endpoint: str, pid: int) -> Row:
    """Plays the script at `rate` rounds a second, and returns a row for the server `pid`."""
    before = rss_mib(pid)
    answers, _ = play_checked(script, endpoint, rate)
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


def chosen_setup(settings: Settings) -> Setup:
    """Returns the setup that --rows names, with the changes of --decoder_arg."""
    names = [name for name in settings.rows or () if name not in LENGTHS] or ["plain"]
    if len(names) > 1 or names[0] not in SETUPS:
        raise ValueError(f"--rows of endless takes one of {', '.join(SETUPS)}, and short or long")
    setup, parameters = SETUPS[names[0]], dict(settings.parameters)
    windows = {
        key: parameters.pop(key) for key in ("step", "buffer", "threads") if key in parameters
    }
    return replace(
        setup,
        decoder=parameters.pop("type", setup.decoder),
        parameters=setup.parameters | parameters,
        windows=setup.windows | windows,
    )


def endless(settings: Settings) -> Result:
    """Measures many short shots and then a few long ones, on the same server."""
    if not importlib.util.find_spec("stim"):
        raise ValueError("it needs Stim: python3 -m pip install stim")
    setup = chosen_setup(settings)
    sizes = {
        "short": (SHORT_ROUNDS, math.ceil(settings.seconds * SHORT_SHOTS)),
        "long": (
            SHORT_ROUNDS * math.ceil(settings.seconds * LONG_ROUNDS / SHORT_ROUNDS),
            NUM_LONG_SHOTS,
        ),
    }
    lengths = [name for name in LENGTHS if name in (settings.rows or ())] or LENGTHS
    scripts = [sample_script(setup, *sizes[name], settings.seed) for name in lengths]
    warm_up = sample_script(setup, SHORT_ROUNDS, min(NUM_WARM_UP_SHOTS, sizes["short"][1]), 0)
    decoder = {"type": setup.decoder, "device": "host", "circuit": "memory.stim"}
    keys = {"decoder_custom_args": setup.parameters, "windows": {"endless": True} | setup.windows}
    rate = 1e6 / setup.round_us
    with tempfile.TemporaryDirectory() as name:
        Path(name, "memory.stim").write_text(qec.circuit.builtin("surface", **setup.code).text())
        with running_server([decoder | keys], Path(name), "--num-slots=256") as ((endpoint,), pid):
            play_checked(warm_up, endpoint, rate)
            rows = [measure_paced(script, rate, endpoint, pid) for script in scripts]
    code, how = (
        ", ".join(f"{key} = {value}" for key, value in pairs.items())
        for pairs in (setup.code, {"type": setup.decoder} | setup.parameters | setup.windows)
    )
    return Result(
        f"surface code, {code}, a round every {setup.round_us} µs over shm",
        COLUMNS,
        rows,
        [how, "From when a shot's last round is due to its answer, so any backlog counts"],
    )
