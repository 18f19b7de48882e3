"""Tests the end of flowgraphs that stock GNU Radio would leave running, or a large buffer delay."""

import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec


class live_source(gr.sync_block):
    """A source so slow that it would take hours to fill a buffer."""

    def __init__(self):
        super().__init__("live", None, [np.int32])

    def work(self, input_items, output_items):
        time.sleep(0.01)
        output_items[0][0] = self.nitems_written(0)
        return 1


class failing(qec.gpu_sync_block):
    """A block that raises a KeyError in the named step: "work" or "handler"."""

    def __init__(self, device, step="work"):
        super().__init__("failing", [np.int32], [np.int32], device=device, ring_bytes=8 << 20)
        self.step, self.has_failed = step, threading.Event()
        self.message_port_register_in(pmt.intern("in"))
        self.message_port_register_out(pmt.intern("out"))
        self.set_msg_handler(pmt.intern("in"), lambda _: self.fail_in("handler"))

    def fail_in(self, step):
        if step == self.step:
            self.has_failed.set()
            raise KeyError(step)

    def work(self, input_items, output_items):
        self.fail_in("work")
        return len(output_items[0])


def test_head_ends_a_live_source(device):
    source, sink, flowgraph = live_source(), blocks.vector_sink_i(), gr.top_block()
    flowgraph.connect(source, qec.head(4, 3, device=device, ring_bytes=8 << 20), sink)
    qec.run(flowgraph)
    assert sink.data() == [0, 1, 2]


def test_a_reader_that_ends_early_takes_nothing_from_the_others(device):
    deal, sink = qec.deinterleave(4, 2, device=device), blocks.vector_sink_i()
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_i(range(100)), qec.throttle(4, 500), deal, sink)
    flowgraph.connect((deal, 1), qec.head(4, 1, device=device), blocks.null_sink(4))
    qec.run(flowgraph)
    assert sink.data() == list(range(0, 100, 2))


@pytest.mark.parametrize("step", ["work", "handler"])
def test_an_error_ends_a_live_source_and_a_listener_without_our_wait(device, step):
    source, block, flowgraph = live_source(), failing(device, step), gr.top_block()
    flowgraph.connect(source, block, blocks.null_sink(4))
    flowgraph.msg_connect(block, "out", blocks.message_debug(), "store")
    flowgraph.start()
    block.to_basic_block()._post(pmt.intern("in"), pmt.PMT_T)
    flowgraph.wait()
    with pytest.raises(KeyError, match=step):
        qec.wait(flowgraph)


def test_an_error_stops_stock_blocks_that_no_stream_ends(device):
    block, flowgraph = failing(device), gr.top_block()
    flowgraph.connect(blocks.null_source(4), block, blocks.null_sink(4))
    flowgraph.msg_connect(blocks.message_strobe(pmt.PMT_T, 10), "strobe", block, "in")
    flowgraph.connect(blocks.null_source(1), blocks.null_sink(1))
    with pytest.raises(KeyError):
        qec.run(flowgraph)


def test_an_error_is_still_raised_after_stop(device):
    block, flowgraph = failing(device), gr.top_block()
    flowgraph.connect(blocks.null_source(4), block, blocks.null_sink(4))
    flowgraph.start()
    block.has_failed.wait()
    flowgraph.stop()
    with pytest.raises(KeyError):
        qec.wait(flowgraph)


def test_the_error_of_a_block_that_was_rewired_out_is_raised(device):
    source, block, sink = blocks.null_source(4), failing(device), blocks.null_sink(4)
    flowgraph = gr.top_block()
    flowgraph.connect(source, block, sink)
    flowgraph.start()
    block.has_failed.wait()
    flowgraph.lock()
    flowgraph.disconnect(source, block, sink)
    flowgraph.connect(source, qec.copy(4, device=device), sink)
    flowgraph.unlock()
    with pytest.raises(KeyError):
        qec.wait(flowgraph)


def send_packets(device, length):
    """Sends three tagged packets of that length through a GPU block, and returns what arrives."""
    mux = blocks.tagged_stream_mux(4, "length")
    tagger = blocks.stream_to_tagged_stream(4, 1, length, "length")
    tagger.set_min_output_buffer(0, 3 * length)
    sink, flowgraph = blocks.vector_sink_i(), gr.top_block()
    copy = qec.copy(4, device=device, ring_bytes=2 << 20)
    flowgraph.connect(blocks.vector_source_i(range(3 * length)), tagger, mux, copy, sink)
    qec.run(flowgraph)
    return sink.data()


def test_a_writer_may_raise_its_minimum_call_to_half_the_ring(device):
    assert send_packets(device, 200_000) == list(range(600_000))
    with pytest.raises(RuntimeError, match=r"twice 300000 items.*raise ring_bytes"):
        send_packets(device, 300_000)


def test_a_limit_of_one_large_item_a_call_is_kept(device):
    source, flowgraph = blocks.null_source(1 << 16), gr.top_block()
    source.set_max_noutput_items(1)
    flowgraph.connect(source, qec.head(1 << 16, 9, device=device), blocks.null_sink(1 << 16))
    qec.run(flowgraph)
    assert source.max_noutput_items() == 1
