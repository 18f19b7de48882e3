"""Soaks decoding servers, as `gr-qec soak --server` does.

Two servers run, one over shm and one over UDP, with every kind of ring between them. Clients check
each answer at a steady pace. Meanwhile the servers get bad frames, their other clients are killed,
their priors are reloaded, some reloads are of broken files, and their recordings' disk fills up and
is freed again. The disk is a limit on the size of the server's files.
"""

import contextlib
import itertools
import multiprocessing
import os
import resource
import signal
import statistics
import struct
import tempfile
import time
import warnings
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from gnuradio import qec

from .. import qec_python as native
from .playback import Bytes
from .server_process import ServerProcess, replace_file, server_process

Report = dict[str, Any]

NUM_ROUNDS, ROUND_BITS, NUM_OBSERVABLES = 12, 3, 8
# The probabilities of the errors along each round's chain of detectors, before and after a reload.
PRIORS = ((0.21, 0.13, 0.05, 0.02), (0.02, 0.05, 0.13, 0.21))
NUM_DISTINCT_SHOTS = 1000
TICK_SECONDS = 0.2
SHOTS_PER_TICK = 5
# Each kind of trouble comes once in this many ticks.
TICKS_PER_RELOAD, TICKS_PER_KILL, TICKS_PER_DISK_CHANGE, TICKS_PER_SAMPLE = 7, 13, 17, 3
RECORD_BYTES, RECORD_FILES = 1 << 16, 3
MAX_MEMORY_GROWTH = 4 << 20
WINDOWS = {"round_sizes": [ROUND_BITS] * NUM_ROUNDS, "step": 2, "buffer": 1, "threads": 2}
# The decoders of each server. Only the last gets bad enqueues and killed clients.
DECODERS: dict[str, list[dict[str, Any]]] = {
    "shm": [{}, {"dispatch": "device_graph"}, {"dispatch": "shared"}, {}],
    "udp": [{"windows": WINDOWS}, {"dispatch": "device_graph", "scheduler": True}, {}],
}


def model_text(priors: tuple[float, ...]) -> str:
    """Returns a model whose rounds share no error, so that windows decode it exactly."""
    lines = []
    for index in range(NUM_ROUNDS):
        chain = [f"L{index % NUM_OBSERVABLES}"]
        chain += [f"D{index * ROUND_BITS + bit}" for bit in range(ROUND_BITS)] + [""]
        lines += [f"error({p}) {a} {b}" for p, a, b in zip(priors, chain, chain[1:], strict=False)]
    return "\n".join(lines) + "\n"


def right_answers(priors: tuple[float, ...], shots: Bytes) -> Bytes:
    """Returns PyMatching's predictions for the shots, under those priors."""
    decoder = qec.Decoder(qec.model.from_dem_text(model_text(priors)), "pymatching", device="host")
    # The shots are random bits, which do not fit the model, so that the priors matter often.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return np.asarray(decoder.decode_batch(shots), np.uint8)


def request(function: str, payload: bytes, extra_length: int = 0) -> bytes:
    """Returns a request frame, whose header may declare more payload than it has."""
    length = len(payload) + extra_length
    return struct.pack("<IIIIQ", 0x43555152, qec.function_id(function), length, 1, 0) + payload


def call_until_killed(endpoint: str, decoder: int) -> None:
    """Sends shots in pieces for ever. It runs in a child process."""
    client = qec.decoder_client(endpoint)
    while True:
        for _ in range(NUM_ROUNDS):
            client.enqueue(decoder, [1] * ROUND_BITS)
        with contextlib.suppress(qec.call_error):
            client.get_corrections(decoder, NUM_OBSERVABLES)
        client.reset(decoder)


class Subject:
    """One server under the soak, with its clients and what they expect of it."""

    def __init__(self, server: ServerProcess, dem: Path, num_decoders: int, seed: int) -> None:
        self.server, self.dem = server, dem
        self.counts: Counter[str] = Counter()
        self.samples: list[tuple[int, int]] = []
        self.random = np.random.default_rng(seed)
        size = (NUM_DISTINCT_SHOTS, NUM_ROUNDS * ROUND_BITS)
        self.shots = self.random.integers(0, 2, size, np.uint8)
        self.answers = [right_answers(priors, self.shots) for priors in PRIORS]
        self.endpoints = [server.endpoint(number) for number in range(num_decoders)]
        self.clients = [qec.decoder_client(endpoint) for endpoint in self.endpoints]
        self.raw_links = [native.ring_connection(endpoint) for endpoint in self.endpoints]
        self.victim = num_decoders - 1
        # These are the corrections that each decoder has accumulated.
        self.corrections = np.zeros((num_decoders, NUM_OBSERVABLES), np.uint8)
        # The priors that may answer a shot. There are two while a reload is under way.
        self.in_use = [0]
        self.awaited_reloads = (0, 0)
        self.is_disk_full = False

    def check_shot(self, decoder: int, ring: int) -> None:
        """Sends one shot in two pieces, and checks the corrections that it adds."""
        index, cut, resets = self.random.integers([0, 1, 0], [*self.shots.shape, 20])
        client = self.clients[ring]
        client.enqueue(decoder, self.shots[index, :cut])
        client.enqueue(decoder, self.shots[index, cut:])
        total = client.get_corrections(decoder, NUM_OBSERVABLES, reset=bool(resets == 0))
        added = total ^ self.corrections[decoder]
        if not any((added == self.answers[which][index]).all() for which in self.in_use):
            raise RuntimeError(f"decoder {decoder} on {self.endpoints[ring]} gave a wrong answer")
        self.corrections[decoder] = total if resets else 0
        self.counts["shots"] += 1

    def check_decoders(self) -> None:
        """Checks some shots of each decoder, one of them through another decoder's ring."""
        for decoder in range(len(self.clients)):
            if decoder == self.victim:
                self.clients[decoder].reset(decoder)
                self.corrections[decoder] = 0
            for _ in range(SHOTS_PER_TICK - 1):
                self.check_shot(decoder, decoder)
            self.check_shot(decoder, int(self.random.integers(len(self.clients))))

    def send_bad_frames(self) -> None:
        """Sends a ring each kind of bad frame, and checks the statuses of the replies."""
        link = self.raw_links[self.random.integers(len(self.raw_links))]
        victim = struct.pack("<q", self.victim)
        frames = [
            (b"\0" + self.random.bytes(self.random.integers(200)), None),
            (request("absent", self.random.bytes(20)), 2),
            (request("reset_decoder", struct.pack("<q", 99)), 1),
            (request("enqueue_syndromes", victim + self.random.bytes(23)), 2),
            (request("get_corrections", victim, extra_length=1 << 20), 2),
        ]
        for frame, _ in frames:
            if not link.try_send(frame):
                raise RuntimeError("a ring took no more frames")
        deadline = time.monotonic() + 10
        for status in (status for _, status in frames if status is not None):
            while not (reply := link.try_receive()) and time.monotonic() < deadline:
                time.sleep(0.0005)
            if reply[4:8] != struct.pack("<i", status):
                raise RuntimeError(f"a bad frame did not get status {status}, but {reply[:24]!r}")
        self.counts["bad_frames"] += len(frames)

    def kill_a_client(self) -> None:
        """Starts a client of the victim on any ring, and kills it in the middle of its calls."""
        ring = int(self.random.integers(len(self.clients)))
        child = multiprocessing.get_context("fork").Process(
            target=call_until_killed, args=(self.endpoints[ring], self.victim)
        )
        child.start()
        time.sleep(self.random.uniform(0.01, 0.03))
        child.kill()
        child.join()
        child.close()
        # A ring serves its clients in turn, so this many calls outlast those that the child left.
        for _ in range(NUM_ROUNDS):
            self.check_shot(0, ring)
        self.counts["killed_clients"] += 1

    def start_reload(self) -> None:
        """Writes the other priors, or now and then a broken file, and sends SIGHUP."""
        succeeded, failed = self.awaited_reloads
        if (succeeded + failed) % 4 == 2:
            replace_file(self.dem, "error(0.1) D0 X1\n")
            self.awaited_reloads = succeeded, failed + 1
        else:
            self.in_use.append(1 - self.in_use[0])
            replace_file(self.dem, model_text(PRIORS[self.in_use[1]]))
            self.awaited_reloads = succeeded + 1, failed
        self.server.process.send_signal(signal.SIGHUP)

    def has_reloaded(self) -> bool:
        """Returns whether the last reload is over. From then on, only its priors may answer."""
        counts = self.server.num_reloads()
        if sum(counts) < sum(self.awaited_reloads):
            return False
        if counts != self.awaited_reloads:
            raise RuntimeError("a reload had the wrong outcome: " + "\n".join(self.server.log))
        del self.in_use[:-1]
        return True

    def change_disk(self) -> None:
        """Lets the recording's file grow no further than some random size, or lifts that limit."""
        self.is_disk_full = not self.is_disk_full
        pid = self.server.process.pid
        _, highest = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        limit = int(self.random.integers(RECORD_BYTES // 2)) if self.is_disk_full else highest
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, highest))
        self.counts["full_disks"] += self.is_disk_full

    def take_sample(self) -> None:
        """Notes the server's resident memory, and its number of descriptors."""
        folder = Path("/proc", str(self.server.process.pid))
        pages = int((folder / "statm").read_text().split()[1])
        self.samples.append((pages * resource.getpagesize(), len(os.listdir(folder / "fd"))))

    def tick(self, number: int) -> None:
        """Does one tick's checks, and whatever trouble is due."""
        self.send_bad_frames()
        if number % TICKS_PER_KILL == 1:
            self.kill_a_client()
        if number % TICKS_PER_DISK_CHANGE == 2:
            self.change_disk()
        if number % TICKS_PER_SAMPLE == 0:
            self.take_sample()
            self.has_reloaded()
        if number % TICKS_PER_RELOAD == 0 and self.has_reloaded():
            self.start_reload()
        self.check_decoders()

    def unaccounted_frames(self) -> tuple[int, dict[str, float]]:
        """Returns how many answered calls are neither recorded nor counted as dropped."""
        metrics = self.server.metrics()

        def total(*starts: str) -> int:
            return int(sum(value for name, value in metrics.items() if name.startswith(starts)))

        # The oversize frames here reach a decoder, and so are among the replies.
        oversize = sum(value for name, value in metrics.items() if '"oversize"' in name)
        frames = total("qec_replies_total", "qec_bad_frames_total") - int(oversize)
        return frames - total("qec_recording_calls_total"), metrics

    def finish(self, recording: Path) -> Report:
        """Stops the server, checks its books, its files and its growth, and returns its report."""
        deadline = time.monotonic() + 30
        while not self.has_reloaded() or self.unaccounted_frames()[0]:
            if time.monotonic() > deadline:
                raise RuntimeError("a reload has hung, or calls are missing from the recording")
            time.sleep(0.05)
        self.check_decoders()
        _, metrics = self.unaccounted_frames()
        if status := self.server.stop():
            raise RuntimeError(f"the server exited with {status}: " + "\n".join(self.server.log))
        files = list(recording.parent.glob(recording.name + "*"))
        if len(files) > RECORD_FILES or any(path.stat().st_size > RECORD_BYTES for path in files):
            raise RuntimeError("the recording has outgrown its bounds")
        contents = native.recording()
        for path in files:
            contents.read(path)
        if cut := [warning for warning in contents.warnings if "not a whole record" in warning]:
            raise RuntimeError(cut[0])

        # The first fifth of the run lets the allocator settle. A scrape briefly takes a descriptor.
        fifth = max(1, len(self.samples) // 5)
        early, late = self.samples[fifth : 2 * fifth] or self.samples, self.samples[-fifth:]
        memory = [int(statistics.median(size for size, _ in part)) for part in (early, late)]
        descriptors = [min(count for _, count in part) for part in (early, late)]
        if memory[1] > memory[0] + MAX_MEMORY_GROWTH or descriptors[1] > descriptors[0] + 1:
            raise RuntimeError(f"the server has grown: {memory} bytes, {descriptors} descriptors")
        recorded = 'qec_recording_calls_total{{result="{}"}}'.format
        return dict(self.counts) | {
            "reloads": self.awaited_reloads[0],
            "refused_reloads": self.awaited_reloads[1],
            "recorded_calls": int(metrics[recorded("written")]),
            "dropped_records": int(metrics[recorded("dropped")]),
            "memory_bytes": memory,
            "descriptors": descriptors,
        }


def soak(seconds: float, seed: int, device: str, on_tick: Callable[[Report], None]) -> Report:
    """Runs the soak, and returns its report. Raises a RuntimeError at the first fault."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        subjects = {}
        for provider, kinds in DECODERS.items():
            dem = Path(name, f"{provider}.dem")
            dem.write_text(model_text(PRIORS[0]))
            decoders = [{"type": "matching", "dem": dem.name, "device": device} | k for k in kinds]
            flags = [f"--record={name}/{provider}.rec", "--metrics=0"]
            flags += [f"--record-size={RECORD_BYTES}", f"--record-files={RECORD_FILES}"]
            server = stack.enter_context(
                server_process(decoders, {"provider": provider}, dem.with_suffix(".yaml"), *flags)
            )
            subjects[provider] = Subject(server, dem, len(decoders), seed)
        start = time.monotonic()
        for number in itertools.count():
            began = time.monotonic()
            for subject in subjects.values():
                subject.tick(number)
            elapsed = time.monotonic() - start
            on_tick(
                {"seconds": elapsed, "shots": sum(s.counts["shots"] for s in subjects.values())}
            )
            if elapsed >= seconds:
                break
            time.sleep(max(0, began + TICK_SECONDS - time.monotonic()))
        servers = {key: each.finish(Path(name, f"{key}.rec")) for key, each in subjects.items()}
    shots = sum(report["shots"] for report in servers.values())
    return {"seconds": elapsed, "shots": shots, "servers": servers}
