"""Tests that an exception in a block that is not a qec block reaches the caller."""

import subprocess
import sys
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec


class failing(gr.sync_block):
    """A plain Python block that raises a KeyError in the named step."""

    def __init__(self, step="work", inputs=(np.uint8,), outputs=(np.uint8,)):
        super().__init__("odd (name)", inputs, outputs)
        self.step = step

    def fail_in(self, step):
        if step == self.step:
            raise KeyError(step)

    def forecast(self, noutput_items, ninputs):
        self.fail_in("forecast")
        return [noutput_items] * ninputs

    def work(self, input_items, output_items):
        self.fail_in("work")
        return len((output_items or input_items)[0])


@pytest.fixture
def log_off():
    level = gr.logging().default_level()
    gr.logging().set_default_level(gr.log_levels.off)
    yield
    gr.logging().set_default_level(level)


def flowgraph_with(place, device):
    """Returns an endless flowgraph in which a plain Python block fails at the named place."""
    source, sink = qec.null_source(1, device=device), qec.null_sink(1, device=device)
    flowgraph = gr.top_block()
    chains = {
        "source": lambda: [(failing(inputs=()), sink)],
        "middle": lambda: [(source, failing(), sink)],
        "forecast": lambda: [(source, failing("forecast"), sink)],
        "far sink": lambda: [(source, blocks.copy(1), blocks.copy(1), failing(outputs=()))],
        "last running": lambda: [(source, qec.head(1, 5, device=device), failing(outputs=()))],
        "island": lambda: [(source, sink), (blocks.null_source(1), failing(outputs=()))],
        "no qec block": lambda: [(blocks.null_source(1), failing(outputs=()))],
    }
    # GNU Radio does not keep a Python block alive.
    flowgraph.chains = chains[place]()
    for chain in flowgraph.chains:
        flowgraph.connect(*chain)
    return flowgraph


CONNECTED = ["source", "middle", "forecast", "far sink", "last running"]


@pytest.mark.parametrize("place", [*CONNECTED, "island", "no qec block"])
def test_a_python_blocks_exception_is_raised_once(device, place):
    flowgraph = flowgraph_with(place, device)
    with pytest.raises(RuntimeError, match=r"the block odd \(name\) failed: KeyError"):
        qec.run(flowgraph)
    qec.wait(flowgraph)


@pytest.mark.parametrize("place", CONNECTED)
def test_it_is_noticed_with_the_log_off(device, place, log_off):
    with pytest.raises(RuntimeError, match=r"odd \(name\) failed: set GNU Radio's log level"):
        qec.run(flowgraph_with(place, device))


def test_lock_and_stop_are_no_errors_with_the_log_off(device, log_off):
    flowgraph = gr.top_block()
    flowgraph.connect(qec.null_source(1, device=device), blocks.throttle(1, 1e6), qec.null_sink(1))
    flowgraph.start()
    flowgraph.lock()
    for _ in range(4):
        time.sleep(0.02)
        qec.qec_python.supervise(flowgraph.to_top_block())
    flowgraph.unlock()
    flowgraph.stop()
    qec.wait(flowgraph)


def test_a_cpp_blocks_exception_ends_only_its_own_flowgraph(device):
    healthy, broken = gr.top_block(), gr.top_block()
    healthy.connect(qec.null_source(1), qec.throttle(1, 1000), blocks.null_sink(1))
    broken.connect(qec.null_source(8, device=device), blocks.file_sink(8, "/dev/full"))
    healthy.start()
    broken.run()
    healthy.stop()
    qec.wait(healthy)
    with pytest.raises(RuntimeError, match="the block file_sink failed"):
        qec.wait(broken)


def test_a_message_handlers_exception_is_raised():
    class listener(gr.basic_block):
        def __init__(self):
            super().__init__("listener", None, None)
            self.message_port_register_in(pmt.intern("in"))
            self.set_msg_handler(pmt.intern("in"), self.handle)

        def handle(self, message):
            raise KeyError("handler")

    probe, block, flowgraph = qec.rate_probe(1, period=0.001), listener(), gr.top_block()
    flowgraph.connect(qec.null_source(1), qec.throttle(1, 1000), probe)
    flowgraph.msg_connect(probe, "rate", block, "in")
    with pytest.raises(RuntimeError, match="listener failed: KeyError"):
        qec.run(flowgraph)


def test_an_exception_in_start_is_raised_and_the_process_can_exit():
    script = """from gnuradio import gr, qec
class block(gr.sync_block):
    def start(self):
        raise KeyError("start")
sink, flowgraph = block("sink", ["u1"], None), gr.top_block()
flowgraph.connect(qec.null_source(1), sink)
try:
    qec.run(flowgraph)
except RuntimeError as error:
    print("raised", error)"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == 0
    assert b"raised the block sink failed: KeyError" in done.stdout
