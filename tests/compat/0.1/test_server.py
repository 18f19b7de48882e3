"""The flags, YAML keys, frames and output lines of `decoding_server`, and `gr-qec replay`."""

import contextlib
import csv
import json
import os
import re
import signal
import socket
import subprocess
from pathlib import Path

PREFIX = "QEC_DECODING_SERVER_"
PATIENCE = 120


class Server:
    def __init__(self, process):
        self.process, self.lines = process, []
        self.ready = self.read_until(PREFIX + "READY")

    def read_until(self, start):
        for line in self.process.stdout:
            self.lines.append(line.rstrip("\n"))
            if line.startswith(start):
                return self.lines[-1]
        raise AssertionError(f"the server ended with no line {start}: {self.lines}")

    def word(self, key):
        return re.search(rf" {key}=(\S+)", "\n".join(self.lines))[1]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.lines += self.process.stdout.read().splitlines()
        assert self.process.wait(PATIENCE) == 0

    def check_lines(self, *patterns):
        """Each pattern must start a line, which may have further words at its end."""
        for pattern in patterns:
            assert any(re.match(pattern + "( |$)", line) for line in self.lines), pattern


@contextlib.contextmanager
def serving(config, *flags, **environment):
    command = ["decoding_server", f"--config={config}", "--timeout=0", *flags]
    options = {"stdout": subprocess.PIPE, "text": True, "env": os.environ | environment}
    with subprocess.Popen(command, **options) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


def play(path, port_of):
    """Sends each stored request, and compares the reply. Padding may follow a reply's payload."""
    calls = json.loads(Path(path).read_text())
    assert calls
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as link:
        link.bind(("127.0.0.1", 0))
        link.settimeout(PATIENCE)
        for call in calls:
            link.sendto(bytes.fromhex(call["request"]), ("127.0.0.1", int(port_of(call["ring"]))))
            if call["reply"] is not None:
                assert link.recv(65536).hex()[: len(call["reply"])] == call["reply"], call["what"]


def test_frames_and_output_lines():
    variables = {f"{PREFIX}STATS": "1", f"{PREFIX}HOP_STATS": "1", "CUDAQ_QEC_DEBUG_DECODER": "1"}
    variables |= {f"{PREFIX}HOP_STATS_CSV": "hops.csv", "CUDAQ_LOG_LEVEL": "warn"}
    times = r"p50_us=[\d.]+ p99_us=[\d.]+ p999_us=[\d.]+ max_us=[\d.]+"
    with serving("matrices.yaml", "--transport=udp", "--port=0", **variables) as server:
        play("matrices_frames.json", lambda ring: server.word(f"ring{ring}"))
        server.process.send_signal(signal.SIGUSR1)
        server.read_until(PREFIX + "LATENCY")
        server.stop()
    stored = Path("matrices_lines.txt").read_text().splitlines()
    server.check_lines(
        *map(re.escape, stored),
        rf"{PREFIX}READY port=(\d+) transport=udp ring0=\1 ring1=\d+ ring7=\d+",
        rf"{PREFIX}LATENCY decoder=0 calls=\d+ {times}",
        rf"QEC_HOP_STATS decoder=0 stage=total calls=\d+ {times}",
    )
    with open("hops.csv") as hops:
        header, *rows = csv.reader(hops)
    assert header[:5] == ["ring", "call", "request_id", "status", "total_ns"]
    assert ["0", "enqueue_syndromes", "1", "0"] in [row[:4] for row in rows]


def test_every_kind_of_model_and_dispatch(device):
    config = Path("models.yaml")
    config.write_text(config.read_text().replace("host # The default.", device))
    with serving(config) as server:
        play("models_frames.json", lambda ring: server.word(f"ring{ring}"))
        server.stop()
    server.check_lines(
        rf"{PREFIX}SCHEDULER decoder=4 fires=\d+ relaunches=\d+ launch_status=0",
        rf"{PREFIX}BACKLOG decoder=6 most_rounds=\d+ overruns=0",
    )


def test_a_lone_device_ring_has_lines_of_its_own():
    with serving("device_graph.yaml") as server:
        server.stop()
    endpoint = rf"{PREFIX}ENDPOINT transport=udp port=\d+"
    server.check_lines(endpoint, f"{PREFIX}READY device_graph")


def test_an_export_serves_the_same_frames(run):
    run("decoding_server", "--config=matrices.yaml", "--export=flat.yaml")
    printed = run("decoding_server", "--config=matrices.yaml", "--export=-").stdout
    assert printed == Path("flat.yaml").read_text()
    with serving("flat.yaml") as server:
        play("matrices_frames.json", lambda ring: server.word(f"ring{ring}"))


def test_the_keys_that_name_hardware(run):
    """An export reads them without needing that hardware."""
    printed = run("decoding_server", "--config=hardware.yaml", "--export=-").stdout
    assert re.search(r"cuda_device_id: +0", printed)


def test_check_timeout_and_exit_statuses(run):
    assert "READY" not in run("decoding_server", "--config=matrices.yaml", "--check").stdout
    assert "READY" in run("decoding_server", "--config=device_graph.yaml", "--timeout=1").stdout
    assert "ERROR: " in run("decoding_server", "--config=absent.yaml", status=1).stderr
    usage = run("decoding_server", "--help", status=1)
    assert "--config" in usage.stdout + usage.stderr


def test_replay_samples_a_circuit_over_shared_memory(run):
    Path("one.yaml").write_text("decoders: [{id: 3, type: pymatching, circuit: independent.stim}]")
    name = f"compat-{os.getpid()}"
    with serving("one.yaml", "--transport=shm", f"--name={name}", "--num-slots=16") as server:
        assert (server.word("name"), server.word("name3")) == (name, name)
        done = run(
            *("gr-qec", "replay", "--circuit", "independent.stim", "--decoder_id", 3),
            *("--endpoint", f"transport=shm name={name}", "--shots", 50, "--seed", 7),
            *("--round_bits", 3, "--round_rate", 10_000, "--timeout", PATIENCE),
            *("--out", "out.01", "--json"),
        )
    summary = json.loads(done.stdout)
    expected = {"shots": 50, "rounds": 2, "seed": 7, "mistakes": 0, "failed": 0, "statuses": {}}
    assert {key: summary[key] for key in expected} == expected
    assert summary["seconds"] > 0
    assert {"p50", "p99", "p99.9", "max"} <= set(summary["latency_us"])
    assert Path("out.01").read_text() == Path("replayed.01").read_text()


def test_replay_takes_a_model_or_saved_syndromes(run):
    Path("one.yaml").write_text("decoders: [{id: 0, type: pymatching, dem: line.dem}]")
    with serving("one.yaml") as server:
        port = server.word("port")
        sampling = ("gr-qec", "replay", "--dem", "line.dem", "--shots", 5, "--json")
        done = run(*sampling, env=os.environ | {f"{PREFIX}PORT": port})
        assert json.loads(done.stdout)["shots"] == 5
        done = run(*sampling, "--endpoint", f"127.0.0.1:{port}", "--decoder_id", 9, status=1)
        assert json.loads(done.stdout)["statuses"] == {"1": 5}
        saved = ("--syndromes", "syndromes.txt", "--observables", 1, "--out", "-", "--json")
        done = run("gr-qec", "replay", "--endpoint", port, *saved)
        assert (done.stdout, json.loads(done.stderr)["mistakes"]) == ("1\n0\n", 0)
