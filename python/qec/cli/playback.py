"""Sends prepared shots to a decoding server, and collects its answers.

Each decoder gets a `qec.remote_decoder` block, which reads its shots from a temporary file.
"""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from gnuradio import gr, qec
from numpy.typing import NDArray

from gr_qec.cli.progress import run_with_progress

from .._run import wait_and_tick

Bytes = NDArray[np.uint8]
MAX_SHM_CLIENTS = 16


@dataclass
class Script:
    """The shots to send, and the expected answers where they are known.

    Attributes:
        shots: For each decoder, an array with a packed row for each shot.
        round_bits: The number of bits in each round of a shot.
        num_observables: The number of bits in one decoder's answer.
        truth: Each shot's packed true observables, if the shots were sampled.
        recorded: For each shot, whether any decoder gave a correction, if a saved file says so.
        seed: The sampler's seed, if the shots were sampled.
        final_mapping: The id of the mapping that a shot's last enqueue names.
        logical: Whether to get logical measurements, whose true values `truth` then has.
        ask_after: The numbers of rounds after which to ask in mid-shot too.
    """

    shots: list[Bytes]
    round_bits: list[int]
    num_observables: int
    truth: Bytes | None = None
    recorded: Bytes | None = None
    seed: int | None = None
    final_mapping: int = 0
    logical: bool = False
    ask_after: list[int] = field(default_factory=list)


@dataclass
class Answers:
    """What one decoder answered, with an entry for each shot.

    Attributes:
        corrections: The packed observable flips.
        status: The first status other than 0 among the shot's calls, or 0.
        seconds: The time from when the shot's last round was due until the answer came.
        mid_shot: For each entry of the script's `ask_after` and each observable, the bit that was
            given then, or 2 if none was.
    """

    corrections: Bytes
    status: NDArray[np.int32]
    seconds: NDArray[np.float64]
    mid_shot: Bytes | None = None


def group_into_turns(endpoints: dict[int, str]) -> list[dict[int, str]]:
    """Splits the endpoints, which are keyed by decoder id, into groups that can play at once.

    Each decoder needs a client, and an shm ring takes only MAX_SHM_CLIENTS of them.
    """
    turns: dict[int, dict[int, str]] = defaultdict(dict)
    num_clients: Counter[frozenset[str]] = Counter()
    for decoder, endpoint in endpoints.items():
        words = frozenset(endpoint.split())
        turns[num_clients[words] // MAX_SHM_CLIENTS][decoder] = endpoint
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
    """Plays the script, and returns each decoder's answers and the seconds that it took.

    `endpoints` is keyed by decoder id, in the order of `script.shots`. Without a `round_rate`, each
    round is sent when the one before it has been answered.
    """
    shots = dict(zip(endpoints, script.shots, strict=True))
    answers: dict[int, Answers] = {}
    seconds = 0.0
    for turn in group_into_turns(endpoints):
        turn_script = replace(script, shots=[shots[decoder] for decoder in turn])
        turn_answers, turn_seconds = play_at_once(turn_script, turn, round_rate, timeout, quiet)
        answers.update(zip(turn, turn_answers, strict=True))
        seconds += turn_seconds
    return [answers[decoder] for decoder in endpoints], seconds


def play_at_once(
    script: Script, endpoints: dict[int, str], round_rate: float | None, timeout: float, quiet: bool
) -> tuple[list[Answers], float]:
    """Does what `play` does for one group of decoders, in one flowgraph."""
    flowgraph, num_bits, count = gr.top_block(), sum(script.round_bits), len(script.shots[0])
    port_bits = {"corrections": script.num_observables, "status": 32, "seconds": 64}
    mid_shot_shape = (count, len(script.ask_after), script.num_observables)
    if script.ask_after:
        port_bits["mid_shot"] = 8 * len(script.ask_after) * script.num_observables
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
                final_mapping=script.final_mapping,
                logical=script.logical,
                ask_after=script.ask_after,
            )
            flowgraph.connect(qec.shot_file_source(folder / "sent", num_bits), client)
            for port, (what, bits) in enumerate(port_bits.items()):
                flowgraph.connect(
                    (client, port), qec.shot_file_sink(folder / what, bits, format="b8")
                )
        status = folders[0] / "status"

        def job(tick: Callable[[], None]) -> None:
            flowgraph.start()
            wait_and_tick(flowgraph, tick)

        seconds = run_with_progress(job, lambda: status.stat().st_size // 4, count, quiet=quiet)
        answers = [
            Answers(
                np.fromfile(folder / "corrections", np.uint8).reshape(count, -1),
                np.fromfile(folder / "status", np.int32),
                np.fromfile(folder / "seconds", np.float64),
                np.fromfile(folder / "mid_shot", np.uint8).reshape(mid_shot_shape)
                if script.ask_after
                else None,
            )
            for folder in folders
        ]
    return answers, seconds
