"""Tests `gr-qec soak` as a process, with short runs."""

import json
import os
import re
import shutil

import pytest

from support import ROOT, gr_qec


def test_a_short_soak_passes_and_counts_what_flowed(device):
    done = gr_qec("soak", "--seconds", 8, "--chain", 8, "--device", device, "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert (done.stderr, report["warnings"]) == ("", [])
    assert (report["chain"], report["branches"]) == (8, 10)
    assert report["seconds"] >= 8
    assert report["long_graph_items"] >= 2 * (2 << 20) // 4
    assert report["short_graph_items"] > report["short_graphs"] > 0
    assert report["late_memory"]["host_bytes"] > 0


def test_the_environment_gives_the_defaults():
    stress = {"GR_CUDA_STRESS_SECONDS": "0.1", "GR_CUDA_STRESS_CHAIN": "3"}
    shape = ("--branches", 2, "--ring_bytes", 1 << 18)
    done = gr_qec("soak", *shape, "--seed", 5, env=os.environ | stress)
    assert done.returncode == 0, done.stderr
    assert re.search(r"2 branches of 3 blocks on \S+ for 0.1 s, with seed 5", done.stderr)
    assert done.stdout.startswith(b"passed after")


def test_the_watchdog_fails_the_run_and_gives_the_seed():
    done = gr_qec("soak", "--seconds", 5, "--chain", 2, "--seed", 9, "--stall_seconds", 1e-6)
    assert (done.returncode, done.stdout) == (1, b"")
    assert re.search(r"seed 9 failed in .* has stalled .* before item \d+", done.stderr)


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        ("--chain 0", {}, "'0' is not a whole number from 1"),
        ("--seconds -1", {}, "not a time above 0"),
        ("", {"GR_CUDA_STRESS_CHAIN": "long"}, "'long' is not a whole number"),
        ("--ring --chain 3", {}, "--chain does not go with --ring"),
        ("--calls 5", {}, "--calls needs --ring"),
        ("--device tpu", {}, "tpu"),
        ("absent.grc", {}, "there is no file 'absent.grc'"),
        ("absent.py --chain 3", {}, "--chain does not go with a FILE"),
        ("absent.py --device host", {}, "--device does not go with a FILE"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(arguments, environment, message):
    done = gr_qec("soak", *arguments.split(), env=os.environ | environment)
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr


def test_the_ring_soak_fails_a_stall_and_gives_the_seed():
    done = gr_qec("soak", "--ring", "--seed", 9, "--stall_seconds", 1e-6)
    assert (done.returncode, done.stdout) == (1, b"")
    assert re.search(r"seed 9 failed: .*(has stalled|got no reply)", done.stderr)


@pytest.mark.parametrize("limit", ["--calls=20000", "--seconds=0.1"])
def test_a_short_ring_soak_passes_with_exact_counts(device, limit):
    done = gr_qec("soak", "--ring", limit, "--device", device, "--json")
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["calls"] == 20_000 or "seconds" in limit
    assert report["host_calls"] + report["device_calls"] == report["calls"]
    assert min(report["host_calls"], report["device_calls"], report["bad_frames"]) > 0


def test_a_short_soak_of_the_server_meets_every_kind_of_trouble(device):
    done = gr_qec("soak", "--server", "--seconds", 10, "--seed", 1, "--device", device, "--json")
    assert done.returncode == 0, done.stderr
    for counts in json.loads(done.stdout)["servers"].values():
        for key in (
            "shots",
            "bad_frames",
            "killed_clients",
            "reloads",
            "full_disks",
            "recorded_calls",
        ):
            assert counts[key] > 0


# The server has no streams.
EXAMPLES = sorted({path.name for path in ROOT.glob("examples/*.grc")} - {"decoding_server.grc"})


@pytest.mark.parametrize("name", [*EXAMPLES, "demo.py"])
def test_an_example_passes_its_soak(tmp_path, name):
    if name.endswith(".grc") and not shutil.which("grcc"):
        pytest.skip("grcc is not installed")
    if name == "dashboard.grc":
        pytest.importorskip("PyQt5")
    folder = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = os.environ | {"HOME": str(tmp_path)}
    done = gr_qec("soak", folder / name, "--seconds", 0.1, "--json", env=environment)
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert report["runs"] >= 1
    assert report["items"] > report["edges"] > 1


STOCK_ARITHMETIC = """
from gnuradio import blocks, gr, qec

def build():
    flowgraph = gr.top_block()
    noise = qec.noise_source("complex64", 1, seed=1)
    flowgraph.connect(noise, blocks.multiply_const_cc(0.3 + 0.7j), qec.null_sink(8))
    return flowgraph
"""


def test_the_rounding_of_a_stock_block_does_not_fail_a_soak(tmp_path):
    (tmp_path / "stock.py").write_text(STOCK_ARITHMETIC)
    done = gr_qec("soak", tmp_path / "stock.py", "--seed", 1, "--seconds", 0.1)
    assert done.returncode == 0, done.stderr


FAULTY = """
import numpy as np
from gnuradio import gr, qec

class lazy(qec.gpu_sync_block):
    def __init__(self):
        super().__init__("lazy", None, [np.uint8], device="host")

    def work(self, input_items, output_items):
        return len(output_items[0])

def build():
    flowgraph = gr.top_block()
    flowgraph.source = lazy()
    flowgraph.connect(flowgraph.source, qec.head(1, 100), qec.null_sink(1))
    return flowgraph
"""


@pytest.mark.parametrize(
    ("name", "text", "status", "message"),
    [
        ("faulty.py", FAULTY, 1, "seed 9 failed: item 0 of output 0 of source differs"),
        ("empty.py", "", 2, "needs a function build()"),
        ("exits.py", "import sys\ndef build(): sys.exit(0)", 2, "called sys.exit(0)"),
        ("notes.txt", "", 2, "must end in .grc or .py"),
    ],
    ids=["faulty", "empty", "exits", "text"],
)
def test_a_file_that_fails_gets_its_cause(tmp_path, name, text, status, message):
    (tmp_path / name).write_text(text)
    done = gr_qec("soak", tmp_path / name, "--seed", 9)
    assert (done.returncode, done.stdout) == (status, b"")
    assert message in done.stderr
