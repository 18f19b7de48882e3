"""Runs a decoding server as a child process, for the benchmarks and the soak."""

import contextlib
import http.client
import json
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

PREFIX = "QEC_DECODING_SERVER_"
# A reload or a stop that takes longer than this has hung.
PATIENCE_SECONDS = 300


class ServerProcess:
    """A running server that has said READY.

    Attributes:
        process: The server's process.
        log: The latest lines of its output since READY.
    """

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.log: deque[str] = deque(maxlen=20)
        self._words: dict[str, str] = {}
        lines = process.stdout or ()
        for line in lines:
            self.log.append(line.rstrip())
            kind, *words = line.removeprefix(PREFIX).split() or [""]
            if kind == "METRICS":
                self._metrics_port = int(words[0].removeprefix("port="))
            if kind in ("ENDPOINT", "READY"):
                self._words.update(word.partition("=")[::2] for word in words if "=" in word)
            if kind == "READY":
                break
        else:
            raise RuntimeError("the server did not start: " + "\n".join(self.log))
        self._reader = threading.Thread(target=self._keep_log, args=(lines,), daemon=True)
        self._reader.start()

    def _keep_log(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.log.append(line.rstrip())

    def endpoint(self, decoder: int) -> str:
        """Returns the endpoint of a decoder's ring."""
        words = self._words
        if words["transport"] == "shm":
            return f"transport=shm name={words.get(f'name{decoder}', words['name'])}"
        return words.get(f"ring{decoder}", words["port"])

    def metrics(self) -> dict[str, float]:
        """Scrapes a server that has --metrics, and returns each sample by its name and labels."""
        link = http.client.HTTPConnection("127.0.0.1", self._metrics_port, timeout=PATIENCE_SECONDS)
        with contextlib.closing(link):
            link.request("GET", "/metrics")
            lines = link.getresponse().read().decode().splitlines()
        return {name: float(value) for name, value in (s.split() for s in lines if s[0] != "#")}

    def num_reloads(self) -> tuple[int, int]:
        """Returns how many reloads have succeeded, and how many have failed."""
        metrics = self.metrics()
        count = 'qec_reloads_total{{result="{}"}}'.format
        return int(metrics[count("success")]), int(metrics[count("failure")])

    def reload(self) -> None:
        """Sends SIGHUP and waits for the reload. Raises a RuntimeError unless it succeeds."""
        succeeded, failed = self.num_reloads()
        self.process.send_signal(signal.SIGHUP)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (counts := self.num_reloads()) == (succeeded, failed) and time.monotonic() < deadline:
            time.sleep(0.02)
        if counts != (succeeded + 1, failed):
            raise RuntimeError("a reload did not succeed: " + "\n".join(self.log))

    def stop(self) -> int:
        """Ends the server, and returns its exit status."""
        self.process.terminate()
        status = self.process.wait(PATIENCE_SECONDS)
        self._reader.join()
        return status


@contextlib.contextmanager
def server_process(
    decoders: list[dict[str, Any]], transport: dict[str, Any], path: Path, *flags: str
) -> Iterator[ServerProcess]:
    """Runs a server of those decoders, whose ids are their indices, during a `with` statement.

    Its configuration is written to `path`.
    """
    numbered = [decoder | {"id": number} for number, decoder in enumerate(decoders)]
    path.write_text(json.dumps({"decoders": numbered, "transport": transport}))
    command = ["decoding_server", f"--config={path}", "--timeout=0", *flags]
    pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, **pipes) as process:
        try:
            server = ServerProcess(process)
            try:
                yield server
            finally:
                server.stop()
        finally:
            process.terminate()


def replace_file(path: Path, text: str) -> None:
    """Gives a file new contents in one step, so that a reload never reads half of them."""
    temporary = path.with_suffix(".new")
    temporary.write_text(text)
    temporary.replace(path)
