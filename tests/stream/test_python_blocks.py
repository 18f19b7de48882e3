"""Tests GPU blocks that are written in Python."""

import gc
import subprocess
import sys
import time
import weakref

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec

from support import run_block, run_tagged

INT = [np.int32]
COUNTING = np.arange(1, 60_001, dtype=np.int32)


class scripted(qec.gpu_sync_block):
    """A block whose work is the function `script(block, inputs, outputs)`."""

    def __init__(self, script, in_sig=INT, out_sig=INT, **options):
        super().__init__("scripted", in_sig, out_sig, **options)
        self.script = script

    def work(self, input_items, output_items):
        return self.script(self, input_items, output_items)


def negate(block, inputs, outputs):
    block.xp.negative(inputs[0], out=outputs[0])
    return len(outputs[0])


class sums(qec.gpu_decim_block):
    def __init__(self, **options):
        super().__init__("sums", INT, INT, 4, **options)

    def work(self, input_items, output_items):
        output_items[0][:] = input_items[0].reshape(-1, 4).sum(axis=1)
        return len(output_items[0])


class repeats(qec.gpu_interp_block):
    def __init__(self, **options):
        super().__init__("repeats", INT, INT, 3, **options)

    def work(self, input_items, output_items):
        output_items[0].reshape(-1, 3)[:] = input_items[0][:, None]
        return len(output_items[0])


class odd_and_even(qec.gpu_block):
    """A block whose rates depend on the data, and which calls produce() before it writes."""

    def __init__(self, **options):
        super().__init__("odd_and_even", INT, INT * 2, **options)

    def forecast(self, noutput_items, ninputs):
        return [1] * ninputs

    def general_work(self, input_items, output_items):
        items = input_items[0][: len(output_items[0])]
        self.consume(0, len(items))
        for port, out in enumerate(output_items):
            chosen = items[items % 2 == port]
            self.produce(port, len(chosen))
            out[: len(chosen)] = chosen
        return gr.WORK_CALLED_PRODUCE


def test_a_sync_block_gets_its_back_ends_arrays_with_history_and_vectors(device):
    def difference(block, inputs, outputs):
        assert type(inputs[0]).__module__ == {"host": "numpy", "cuda": "cupy"}[device]
        assert block.stream is None or block.stream.ptr == block.xp.cuda.get_current_stream().ptr
        outputs[0][:] = inputs[0][5:] - inputs[0][:-5]
        return len(outputs[0])

    vectors = [(np.int16, 3)]
    block = scripted(difference, vectors, vectors, device=device, ring_bytes=1 << 16)
    block.set_history(6)
    given = np.random.default_rng(0).integers(-999, 999, (1_000_000, 3), np.int16)
    (result,) = run_block(block, [given.view(np.uint8)])
    assert np.array_equal(result.view(np.int16), given - np.vstack([0 * given[:5], given[:-5]]))


def test_fixed_rates_move_items_and_tags(device):
    values, tags = run_tagged([sums(device=device), qec.copy(4), repeats(device=device)])
    assert values == COUNTING.reshape(-1, 4).sum(axis=1).repeat(3).tolist()
    assert tags == {at * 3 // 4: at + 1 for at in range(0, 60_000, 1000)}


def test_a_general_block_produces_at_two_rates(device):
    given = np.random.default_rng(1).integers(0, 3, (2_000_000, 1), np.int32)
    given += np.arange(0, 4_000_000, 2, np.int32)[:, None]
    outputs = run_block(odd_and_even(device=device, ring_bytes=1 << 16), [given.view(np.uint8)], 2)
    for port, result in enumerate(outputs):
        assert np.array_equal(result.view(np.int32)[:, 0], given[given % 2 == port])


def test_a_source_and_a_sink(device):
    def count_up(block, inputs, outputs):
        first = block.nitems_written(0)
        count = min(len(outputs[0]), 3_000_000 - first)
        outputs[0][:count] = block.xp.arange(first, first + count)
        return count or gr.WORK_DONE

    totals = []

    def add_up(block, inputs, outputs):
        totals.append(int(inputs[0].sum()))
        return len(inputs[0])

    flowgraph = gr.top_block()
    flowgraph.connect(
        scripted(count_up, None, INT, device=device), scripted(add_up, INT, None, device=device)
    )
    qec.run(flowgraph)
    assert sum(totals) == sum(range(3_000_000))


def test_other_libraries_take_the_arrays_through_dlpack(device):
    def through_dlpack(block, inputs, outputs):
        taken = block.xp.from_dlpack(inputs[0])
        assert block.xp.may_share_memory(taken, inputs[0])
        outputs[0][:] = taken
        return len(taken)

    assert run_tagged([scripted(through_dlpack, device=device)])[0] == COUNTING.tolist()


@pytest.mark.gpu
def test_a_block_may_use_a_stream_of_its_own():
    cupy = pytest.importorskip("cupy")
    own = cupy.cuda.Stream(non_blocking=True)

    def on_own_stream(block, inputs, outputs):
        block.wait_for_work(own)
        with own:
            cupy.zeros(1 << 26).sum()
            count = negate(block, inputs, outputs)
        block.mark_work_done(own)
        return count

    given = np.arange(8_000_000, dtype=np.int32)[:, None]
    block = scripted(on_own_stream, device="cuda", ring_bytes=1)
    assert np.array_equal(run_block(block, [given.view(np.uint8)])[0].view(np.int32), -given)


def test_a_block_reads_and_writes_tags(device):
    def double_tags(block, inputs, outputs):
        for tag in block.get_tags_in_window(0, 0, len(outputs[0]), pmt.intern("value")):
            doubled = pmt.from_long(2 * pmt.to_long(tag.value))
            block.logger.trace("doubling a tag")
            block.add_item_tag(0, tag.offset, tag.key, doubled, srcid=tag.srcid)
        return negate(block, inputs, outputs)

    block = scripted(double_tags, device=device)
    block.set_tag_propagation_policy(gr.TPP_DONT)
    assert run_tagged([block])[1] == {at: 2 * at + 2 for at in range(0, 60_000, 1000)}


def test_messages_start_and_stop_reach_the_block_in_each_run(device):
    calls = []
    block = scripted(negate, device=device)
    block.start = lambda: calls.append("start")
    block.stop = lambda: calls.append("stop")
    block.message_port_register_in(port := pmt.intern("in"))
    block.set_msg_handler(port, lambda message: calls.append(pmt.to_python(message)))
    flowgraph = gr.top_block()
    flowgraph.connect(qec.null_source(4, device=device), block, qec.null_sink(4, device=device))
    for run in range(2):
        flowgraph.start()
        block.to_basic_block()._post(port, pmt.from_long(run))
        while run not in calls:
            time.sleep(0.01)
        flowgraph.stop()
        qec.wait(flowgraph)
    assert calls == ["start", 0, "stop", "start", 1, "stop"]


def test_a_block_lives_as_long_as_its_flowgraph_and_no_longer(device):
    sink, flowgraph = blocks.vector_sink_i(), gr.top_block()
    block = scripted(negate, device=device)
    flowgraph.connect(blocks.vector_source_i([1, 2, 3]), block, sink)
    alive = weakref.ref(block)
    del block
    gc.collect()
    qec.run(flowgraph)
    assert sink.data() == [-1, -2, -3]
    del flowgraph
    gc.collect()
    assert alive() is None


def run_endless(block):
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.null_source(4), block, qec.copy(4), blocks.null_sink(4))
    qec.run(flowgraph)


@pytest.mark.parametrize("step", ["start", "forecast", "work", "stop"])
def test_an_exception_reaches_the_caller_with_its_traceback(device, step):
    def fail(*_):
        raise ZeroDivisionError(step)

    kind = type("failing", (scripted,), {step: fail})
    with pytest.raises(ZeroDivisionError, match=step) as caught:
        run_endless(kind(lambda *_: gr.WORK_DONE, device=device))
    assert caught.traceback[-1].name == "fail"


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [(None, TypeError, "must return a number of items"), (1 << 40, RuntimeError, "was offered")],
)
def test_a_wrong_result_is_named(result, error, message):
    with pytest.raises(error, match=message):
        run_endless(scripted(lambda *_: result))


def test_a_sink_may_not_return_a_negative_count():
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.null_source(4), scripted(lambda *_: -7, INT, None))
    with pytest.raises(RuntimeError, match="returned -7 items"):
        qec.run(flowgraph)


def test_running_out_of_memory_reaches_the_caller(device):
    with pytest.raises(MemoryError):
        run_endless(scripted(lambda block, *_: block.xp.empty(1 << 50, np.uint8), device=device))


FAULTY = """
import numpy as np
from gnuradio import blocks, gr, qec

class faulty(qec.gpu_sync_block):
    def work(self, input_items, output_items):
        {}
        return len(output_items[0])

tb = gr.top_block()
block = faulty("faulty", [np.int32], [np.int32])
tb.connect(blocks.null_source(4), block, qec.copy(4), blocks.null_sink(4))
{}
"""


def run_faulty(work, ending):
    script = FAULTY.format(work, ending)
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=90
    )


def test_an_error_that_nobody_collects_makes_the_process_exit_1():
    done = run_faulty("raise KeyError('lost')", "tb.run()")
    assert done.returncode == 1
    assert "a flowgraph failed: KeyError: 'lost'" in done.stderr


def test_a_script_may_exit_while_its_block_runs():
    done = run_faulty("pass", "tb.start(); import time; time.sleep(0.2)")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.gpu
def test_a_cuda_fault_reaches_the_caller():
    kernel = 'extern "C" __global__ void fault() { *(volatile int*)8 = 0; }'
    done = run_faulty(
        f"self.xp.RawKernel('{kernel}', 'fault')((1,), (1,), ())",
        "try:\n    qec.run(tb)\nexcept RuntimeError as error:\n    print('caught', error)",
    )
    assert done.returncode == 0, done.stderr
    assert "illegal memory access" in done.stdout.partition("caught")[2]
