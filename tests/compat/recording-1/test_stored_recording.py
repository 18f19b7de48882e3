"""Checks that a recording of format version 1 still opens, converts and replays.

`calls.rec` was written by a server of `server.yaml`. It was sent the shots of `measurements.01`,
some shots for decoder 5, two bad frames, and a reload that changed no answer.
"""

import json
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
RECORDING = ["--recording", HERE / "calls.rec"]


def gr_qec(*arguments):
    return subprocess.run(["gr-qec", *arguments], capture_output=True, text=True, check=True).stdout


def test_it_converts():
    assert (HERE / "calls.rec").read_bytes()[8:12] == b"\1\0\0\0"
    report = json.loads(gr_qec("convert", *RECORDING, "--json"))
    assert (report["calls"], report["dropped"], report["reloads"]) == (28, 0, 1)
    assert [(each["id"], each["calls"]) for each in report["decoders"]] == [(0, 18), (5, 8)]
    convert = ["convert", *RECORDING, "--out", "-", "--out_format", "01", "--decoder_id"]
    assert gr_qec(*convert, "0") == (HERE / "detectors.01").read_text()
    assert gr_qec(*convert, "0", "--measurements") == (HERE / "measurements.01").read_text()
    assert gr_qec(*convert, "5") == "00\n10\n01\n11\n"


def test_it_replays():
    command = ["decoding_server", f"--config={HERE}/server.yaml", "--timeout=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            ready = next(line for line in server.stdout if "READY" in line)
            port = ready.split()[1].removeprefix("port=")
            said = gr_qec("replay", *RECORDING, "--endpoint", port, "--flat_out", "--json")
        finally:
            server.terminate()
    report = json.loads(said)
    assert (report["compared"], report["different"], report["skipped"]) == (26, 0, 2)
