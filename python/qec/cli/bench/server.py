"""The benchmark case `server`: the latency of a decoding server, one shot at a time."""

import contextlib
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import blocks, gr, qec

from ..playback import Answers, Script, play
from ..saved_syndromes import split_into_rounds
from ..server_process import server_process
from .case import Result, Row, Settings
from .measure import running, sample
from .models import relay_bp_problem

COLUMNS = {
    "p50_us": ("p50, µs", "{:,.1f}"),
    "p99_us": ("p99, µs", "{:,.1f}"),
    "p999_us": ("p99.9, µs", "{:,.1f}"),
    "mistakes": ("Mistakes", "{:,}"),
    "shots": ("Shots", "{:,}"),
}
ROUND_BITS = 72
# The number of distinct shots to sample for each second of --seconds, by kind of device.
SHOTS_PER_SECOND = {"host": 20, "cuda": 4000}
# The decoder's configuration keys for each row. The first two rows differ only in their load.
DISPATCHES: dict[str, dict[str, Any]] = {
    "a resident kernel": {"dispatch": "device_graph"},
    "the same, beside a saturated decoder": {"dispatch": "device_graph"},
    "the graph scheduler": {"dispatch": "device_graph", "scheduler": True},
    "a shared ring": {"dispatch": "shared"},
    "a host ring": {"dispatch": "host"},
}


@contextlib.contextmanager
def running_server(
    decoders: list[dict[str, Any]], folder: Path, *arguments: str
) -> Iterator[tuple[list[str], int]]:
    """Runs a server of those decoders over shm, and yields their endpoints and its process id.

    Its configuration is written to `folder`, and `arguments` are the transport's.
    """
    transport = {"provider": "shm", "args": arguments}
    with server_process(decoders, transport, folder / "server.yaml") as server:
        yield [server.endpoint(number) for number in range(len(decoders))], server.process.pid


@contextlib.contextmanager
def saturating(script: Script, endpoint: str) -> Iterator[None]:
    """Keeps decoder 1 busy with the script's shots during a `with` statement."""
    shots, flowgraph = script.shots[0], gr.top_block()
    client = qec.remote_decoder(
        sum(script.round_bits), script.num_observables, decoder_id=1, endpoint=endpoint
    )
    source = blocks.vector_source_b(shots.ravel().tolist(), repeat=True, vlen=shots.shape[1])
    flowgraph.connect(source, client, blocks.null_sink(math.ceil(script.num_observables / 8)))
    with running(flowgraph):
        yield


def play_checked(
    script: Script, endpoint: str, round_rate: float | None = None
) -> tuple[Answers, float]:
    """Plays a script against decoder 0, and returns its answers and the seconds taken.

    Raises a RuntimeError if any shot failed.
    """
    (answers,), seconds = play(script, {0: endpoint}, round_rate=round_rate)
    if answers.status.any():
        raise RuntimeError(f"the server answered with status {answers.status.max()}")
    return answers, seconds


def measure_latency(script: Script, endpoint: str, seconds: float) -> Row:
    """Repeats the script for at least `seconds`, and returns the latency percentiles and counts."""
    times, num_mistakes = [], 0
    while seconds > 0:
        answers, elapsed = play_checked(script, endpoint)
        times.append(answers.seconds)
        num_mistakes += int((answers.corrections != script.truth).any(axis=1).sum())
        seconds -= elapsed
    p50, p99, p999 = (1e6 * np.percentile(times, [50, 99, 99.9])).tolist()
    counts = {"mistakes": num_mistakes, "shots": np.size(times)}
    return {"p50_us": p50, "p99_us": p99, "p999_us": p999} | counts


def server(settings: Settings) -> Result:
    """Measures Relay-BP behind each kind of dispatcher."""
    subject, model, parameters = relay_bp_problem(settings, 0.001)
    count = math.ceil(settings.seconds * SHOTS_PER_SECOND[settings.device[:4]])
    shots = sample(model, count, settings.seed, "host")
    rounds = split_into_rounds(model.num_detectors, [ROUND_BITS])
    script = Script([shots.detectors], rounds, model.num_observables, shots.truth)
    result = Result(
        f"{subject} on {settings.device}, from the last of {len(rounds)} enqueues to the answer",
        COLUMNS,
    )
    decoder = {
        "type": "relay_bp",
        "device": settings.device,
        "decoder_custom_args": parameters,
    }
    with tempfile.TemporaryDirectory() as name:
        Path(name, "model.dem").write_text(model.text())
        for what, dispatch in DISPATCHES.items():
            decoders = [decoder | dispatch | {"dem": "model.dem"}] * 2
            with running_server(decoders, Path(name)) as (endpoints, _):
                is_loaded = "saturated" in what
                with saturating(script, endpoints[1]) if is_loaded else contextlib.nullcontext():
                    result.rows.append(
                        {"what": what} | measure_latency(script, endpoints[0], settings.seconds)
                    )
    return result
