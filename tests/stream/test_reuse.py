"""Tests blocks that are used again: in a second flowgraph, or in a forked process."""

import subprocess
import sys
import time

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

MODEL = qec.model.from_dem_text("error(0.1) D0 L0")


class python_copy(qec.gpu_sync_block):
    def __init__(self):
        super().__init__("python_copy", [np.uint8], [np.uint8], device="host")

    def work(self, input_items, output_items):
        output_items[0][:] = input_items[0]
        return len(output_items[0])


SHARED = {
    "decoder": lambda device: qec.decoder(MODEL, device=device),
    "error_counter": lambda _: qec.error_counter(1, with_truth=False),
    "python_copy": lambda _: python_copy(),
    "copy": lambda _: blocks.copy(1),
}


@pytest.mark.parametrize("name", SHARED)
def test_a_running_block_is_refused_and_its_flowgraph_goes_on(device, name):
    shared, first, second = SHARED[name](device), gr.top_block(), gr.top_block()
    running, later = qec.rate_probe(1, device=device), qec.rate_probe(1, device=device)
    first.connect(qec.null_source(1, device=device), qec.throttle(1, 1e4), shared, running)
    second.connect(qec.null_source(1, device=device), qec.head(1, 100), shared, later)
    first.start()
    with pytest.raises(RuntimeError, match=rf"{name}\d+ is in a flowgraph that is still running"):
        qec.run(second)
    count = running.num_items()
    while running.num_items() == count:
        time.sleep(0.001)
    first.stop()
    qec.wait(first)
    qec.run(second)
    assert later.num_items() == 100


def test_a_plain_start_refuses_a_running_block_without_streams():
    transport, dispatcher = qec.ring_transport(), qec.host_dispatcher()
    first, second = gr.top_block(), gr.top_block()
    for flowgraph in (first, second):
        flowgraph.msg_connect(transport, "ring", dispatcher, "ring")
        flowgraph.msg_connect(dispatcher, "calls", qec.echo_handler(), "calls")
    first.start()
    with pytest.raises(RuntimeError, match="still running"):
        second.start()
    first.stop()
    qec.wait(first)


FORKING = """import gc, multiprocessing, os, signal, sys
from gnuradio import blocks, gr, qec

model = qec.model.from_circuit(qec.circuit.builtin("repetition", distance=3))
on = dict(device="host")

def wire(decoder, num_shots):
    flowgraph, probe = gr.top_block(), qec.rate_probe(1, **on)
    flowgraph.connect(qec.model_sampler(model, num_shots=num_shots, **on), decoder, probe)
    return flowgraph, probe

def count(decoder):
    flowgraph, probe = wire(decoder, 3000)
    qec.run(flowgraph)
    return probe.num_items()

def refused(call, *arguments):
    try:
        call(*arguments)
    except RuntimeError as error:
        return "fork" in str(error)

def child():
    signal.alarm(50)
    assert refused(count, used)
    assert refused(qec.wait, running)
    assert count(unused) == count(qec.decoder(model, **on)) == 3000
    assert (arrays.decode_batch(shots) == predictions).all()

used, unused = qec.decoder(model, "relay_bp", **on), qec.decoder(model, "pymatching", **on)
count(used)
arrays, shots = qec.Decoder(model, "relay_bp", **on), [[1] + [0] * 7] * 3000
predictions = arrays.decode_batch(shots)

# This block outlives its flowgraph, and keeps a buffer whose copies have a thread.
stock, failed = blocks.null_source(1), gr.top_block()
failed.connect(stock, qec.copy(1, **on), qec.shot_file_sink("/dev/full", 8))
failed.run()

running = gr.top_block()
running.connect(qec.null_source(1, **on), qec.throttle(1, 1000, **on), blocks.null_sink(1))
running.start()

process = multiprocessing.get_context("fork").Process(target=child)
process.start()
process.join()
assert process.exitcode == 0
if (pid := os.fork()) == 0:
    child()
    del used, unused, arrays, stock, failed, running
    gc.collect()
    sys.exit(7)
assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 7

running.stop()
qec.wait(running)
assert count(used) == 3000
try:
    qec.wait(failed)
except RuntimeError:
    print("the parent kept its error")
"""


def test_a_forked_child_uses_what_has_not_run_refuses_the_rest_and_exits():
    command = [sys.executable, "-c", FORKING]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert "the parent kept its error" in done.stdout
