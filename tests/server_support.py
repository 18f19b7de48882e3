"""Runs decoding servers as processes, and makes their three calls from the wire format alone."""

import contextlib
import http.client
import json
import os
import re
import signal
import struct
import subprocess
from types import SimpleNamespace

import numpy as np

from ring_support import PATIENCE, Client, frame

IDENTITY = [0, -1, 1, -1, 2, -1]
PREFIX = "QEC_DECODING_SERVER_"
# The configuration keys of each way in which a decoder can be served.
DISPATCHES = {
    "host": {},
    "persistent": {"dispatch": "device_graph"},
    "scheduler": {"dispatch": "device_graph", "scheduler": True},
    "shared": {"dispatch": "shared"},
}


def identity(number=0, kind="single_error_lut", **keys):
    """Returns the configuration of a decoder of three bits, whose corrections equal its input."""
    sizes = {"id": number, "type": kind, "block_size": 3, "syndrome_size": 3}
    return sizes | dict.fromkeys(["H_sparse", "O_sparse", "D_sparse"], IDENTITY) | keys


def two_sided(flips, count=3):
    """Returns a model in which detector n flips observable n if `flips`, and otherwise nothing."""
    likely, rare = (0.2, 0.01) if flips else (0.01, 0.2)
    return "".join(
        f"error({likely}) D{n} L{n % 3}\nerror({rare}) D{n} D{n + count}\nerror(0.3) D{n + count}\n"
        for n in range(count)
    )


def write_config(folder, decoders, provider=None, *, top=None, **transport):
    """Writes a server's YAML with one key on each line, and returns its path.

    A device ring gets the provider that it must have. `top` has further top-level keys.
    """
    if provider or any(each.get("dispatch") == "device_graph" for each in decoders):
        transport["provider"] = provider or "udp"
    lines = ["decoders:"]
    for decoder in decoders:
        for index, (key, value) in enumerate(decoder.items()):
            lines.append(f"  {' ' if index else '-'} {key}: {json.dumps(value)}")
    lines += [f"transport: {json.dumps(transport)}"] * bool(transport)
    lines += [f"{key}: {json.dumps(value)}" for key, value in (top or {}).items()]
    (path := folder / "server.yaml").write_text("\n".join(lines) + "\n")
    return path


def run_server(config, *flags, **environment):
    """Runs a server to its end, and returns the finished process."""
    command = ["decoding_server", f"--config={config}", *flags]
    options = {"capture_output": True, "text": True, "errors": "replace", "timeout": 120}
    return subprocess.run(command, env=os.environ | environment, **options)


class Server:
    """A running server that has said READY.

    `lines` is its output so far, and `words` has the key=value words of its READY and ENDPOINT
    lines.
    """

    def __init__(self, process):
        self.process, self.lines = process, []
        self.read_until(PREFIX + "READY")
        words = " ".join(line for line in self.lines if "READY" in line or "ENDPOINT" in line)
        self.words = dict(word.split("=") for word in words.split() if "=" in word)

    def read_until(self, start):
        for line in self.process.stdout:
            self.lines.append(line.rstrip("\n"))
            if line.startswith(start):
                return self.lines[-1]
        raise AssertionError(self.process.stderr.read())

    def endpoint(self, ring=None):
        if self.words["transport"] == "shm":
            return "transport=shm name=" + self.words.get(f"name{ring}", self.words["name"])
        return "transport=udp port=" + self.words.get(f"ring{ring}", self.words["port"])

    def calls(self, ring=None, decoder=None):
        """Returns a client on one decoder's ring, for that decoder unless another is named."""
        return Calls(self.endpoint(ring), (ring or 0) if decoder is None else decoder)

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(PATIENCE)
        self.lines += self.process.stdout.read().splitlines()
        return SimpleNamespace(status=self.process.returncode, stderr=self.process.stderr.read())

    def fetch(self, path, method="GET", host="127.0.0.1"):
        """Returns the status and the text of a page of --metrics."""
        port = int(self.counted("METRICS")[0]["port"])
        with contextlib.closing(http.client.HTTPConnection(host, port, timeout=PATIENCE)) as link:
            link.request(method, path)
            response = link.getresponse()
            return response.status, response.read().decode()

    def metrics(self):
        """Returns each sample of /metrics, by a name such as "calls_total decoder=0 call=get"."""
        samples = (
            line.split() for line in self.fetch("/metrics")[1].splitlines() if line[0] != "#"
        )
        plain = str.maketrans("{,", "  ", '"}')
        return {name.removeprefix("qec_").translate(plain): float(value) for name, value in samples}

    def await_log(self, pattern):
        """Reads standard error up to a line that has the pattern, and returns that line."""
        for line in self.process.stderr:
            if re.search(pattern, line):
                return line
        raise AssertionError(f"the server ended without logging {pattern}")

    def reload(self):
        """Sends SIGHUP, and returns the line in which the log gives the outcome."""
        self.process.send_signal(signal.SIGHUP)
        return self.await_log("reloaded |the reload failed")

    def counted(self, kind):
        """Returns the key=value words of each output line of that kind, as numbers."""
        found = [line.split()[1:] for line in self.lines if line.startswith(f"{PREFIX}{kind} ")]
        return [{k: float(v) for k, v in (word.split("=") for word in line)} for line in found]


@contextlib.contextmanager
def server(config, *flags, **environment):
    """Yields a Server for that configuration, and ends it afterwards."""
    command = ["decoding_server", f"--config={config}", "--timeout=0", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | environment, **pipes) as process:
        try:
            yield Server(process)
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


def enqueue_frame(decoder, bits, counter=0, *, mapping=0, count=None, **fields):
    head = struct.pack("<qqqq", decoder, counter, mapping, len(bits) if count is None else count)
    packed = np.packbits(np.array(bits, np.uint8), bitorder="little").tobytes()
    return frame("enqueue_syndromes", head + packed, **fields)


def get_frame(decoder, size=3, reset=True, **fields):
    return frame("get_corrections", struct.pack("<qqB", decoder, size, reset), **fields)


def logical_frame(decoder, first, size, reset, **fields):
    payload = struct.pack("<qqqB", decoder, first, size, reset)
    return frame("get_logical_measurements", payload, **fields)


def reset_frame(decoder, **fields):
    return frame("reset_decoder", struct.pack("<q", decoder), **fields)


class Calls(Client):
    """A raw client of one decoder.

    Each call returns its status, but a get that succeeds returns its bits.
    """

    def __init__(self, endpoint, decoder=0):
        super().__init__(endpoint)
        self.decoder = decoder

    def status_of(self, data):
        self.send(data)
        reply = self.receive()
        assert reply.result == b""
        return reply.status

    def enqueue(self, bits, counter=0, **fields):
        return self.status_of(enqueue_frame(self.decoder, bits, counter, **fields))

    def reset(self, **fields):
        return self.status_of(reset_frame(self.decoder, **fields))

    def get(self, size=3, reset=True, **fields):
        return self.bits_of(get_frame(self.decoder, size, reset, **fields), size)

    def logical(self, first=0, size=1, reset=False, **fields):
        return self.bits_of(logical_frame(self.decoder, first, size, reset, **fields), size)

    def bits_of(self, data, size):
        self.send(data)
        reply = self.receive()
        if reply.status:
            return reply.status
        bits = np.unpackbits(np.frombuffer(reply.result, np.uint8), bitorder="little").tolist()
        assert len(reply.result) == (size + 7) // 8
        assert not any(bits[size:])
        return bits[:size]
