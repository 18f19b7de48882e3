"""The fixtures of this suite, which uses nothing from the other tests."""

import functools
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

DATA = Path(__file__).parent / "data"


@functools.cache
def why_no_gpu():
    done = subprocess.run(["gr-qec", "info", "--json"], capture_output=True, check=True)
    return json.loads(done.stdout)["why_no_gpu"]


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs a GPU, and is skipped without one")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and why_no_gpu():
        pytest.skip(f"no GPU: {why_no_gpu()}")


@pytest.fixture(params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture(autouse=True)
def copy_of_data(tmp_path, monkeypatch):
    """Each test runs in a folder of its own, which holds a copy of the stored files."""
    shutil.copytree(DATA, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run():
    """Runs a command, checks its exit status, and returns the finished process."""

    def run_command(*command, status=0, **options):
        options.setdefault("input", "")
        command = [str(word) for word in command]
        done = subprocess.run(command, capture_output=True, text=True, timeout=1200, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run_command


@pytest.fixture(scope="session")
def outputs_of():
    """Feeds a block one array for each input, and returns the bytes of its first outputs."""

    def run_block(block, *inputs, count=1, messages=()):
        flowgraph = gr.top_block()
        for port, items in enumerate(inputs):
            size = block.input_signature().sizeof_stream_item(port)
            data = items.tobytes() if isinstance(items, np.ndarray) else bytes(items)
            flowgraph.connect(blocks.vector_source_b(list(data), False, size), (block, port))
        sizes = map(block.output_signature().sizeof_stream_item, range(count))
        sinks = [blocks.vector_sink_b(size) for size in sizes]
        for port, sink in enumerate(sinks):
            flowgraph.connect((block, port), sink)
        for source, port, target in messages:
            flowgraph.msg_connect(source, port, target, port)
        qec.run(flowgraph)
        return [bytes(sink.data()) for sink in sinks]

    return run_block
