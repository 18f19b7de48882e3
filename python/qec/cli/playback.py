"""A flowgraph that plays shots against a decoding server."""

import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from gnuradio import gr, qec
from numpy.typing import NDArray

from .progress import run_with_progress

Bytes = NDArray[np.uint8]
MOST_SHM_CLIENTS = 16


@dataclass
class Script:
    """Packed shots for each decoder, and what each shot should give, where that is known."""

    shots: list[Bytes]
    round_bits: list[int]
    num_observables: int
    truth: Bytes | None = None
    recorded: Bytes | None = None
    seed: int | None = None


@dataclass
class Answers:
    """One decoder's, for each shot."""

    corrections: Bytes
    status: NDArray[np.int32]
    seconds: NDArray[np.float64]


def turns_of(endpoints: dict[int, str]) -> list[dict[int, str]]:
    """Each decoder is a client, and an shm ring takes only so many at a time."""
    turns: dict[int, dict[int, str]] = defaultdict(dict)
    num_clients: Counter[frozenset[str]] = Counter()
    for decoder, endpoint in endpoints.items():
        words = frozenset(endpoint.split())
        turns[num_clients[words] // MOST_SHM_CLIENTS][decoder] = endpoint
        num_clients[words] += "transport=shm" in words
    return list(turns.values())


def play(
    script: Script,
    endpoints: dict[int, str],
    *,
    round_rate: float | None = None,
    timeout: float = 10,
    quiet: bool = True,
) -> tuple[list[Answers], float]:
    """Without a rate, each round follows the answer to the last. Also returns the seconds taken."""
    shots = dict(zip(endpoints, script.shots, strict=True))
    answers: dict[int, Answers] = {}
    time = 0.0
    for turn in turns_of(endpoints):
        part = replace(script, shots=[shots[decoder] for decoder in turn])
        got, taken = play_at_once(part, turn, round_rate, timeout, quiet)
        answers.update(zip(turn, got, strict=True))
        time += taken
    return [answers[decoder] for decoder in endpoints], time


def play_at_once(
    script: Script, endpoints: dict[int, str], round_rate: float | None, timeout: float, quiet: bool
) -> tuple[list[Answers], float]:
    flowgraph, num_bits, count = gr.top_block(), sum(script.round_bits), len(script.shots[0])
    port_bits = {"corrections": script.num_observables, "status": 32, "seconds": 64}
    with tempfile.TemporaryDirectory() as name:
        folders = [Path(name, str(decoder)) for decoder in endpoints]
        for folder, shots, decoder in zip(folders, script.shots, endpoints, strict=True):
            folder.mkdir()
            shots.tofile(folder / "sent")
            client = qec.remote_decoder(
                num_bits,
                script.num_observables,
                decoder_id=decoder,
                round_bits=script.round_bits,
                round_rate=round_rate or 0,
                lockstep=round_rate is None,
                endpoint=endpoints[decoder],
                timeout=timeout,
            )
            flowgraph.connect(qec.shot_file_source(folder / "sent", num_bits), client)
            for port, (what, bits) in enumerate(port_bits.items()):
                flowgraph.connect(
                    (client, port), qec.shot_file_sink(folder / what, bits, format="b8")
                )
        status = folders[0] / "status"
        time = run_with_progress(flowgraph, lambda: status.stat().st_size // 4, count, quiet=quiet)
        answers = [
            Answers(
                np.fromfile(folder / "corrections", np.uint8).reshape(count, -1),
                np.fromfile(folder / "status", np.int32),
                np.fromfile(folder / "seconds", np.float64),
            )
            for folder in folders
        ]
    return answers, time
