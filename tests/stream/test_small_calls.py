"""Tests that streams of tiny calls, whose copies are merged, and of paced ones lose no item."""

import numpy as np
import pytest
from gnuradio import blocks, gr, qec


@pytest.mark.parametrize("max_call", [3, 64])
def test_tiny_calls_reach_readers_on_both_sides(device, max_call):
    data = np.random.default_rng(max_call).integers(0, 2**31, 3000 * max_call).tolist()
    source = blocks.vector_source_i(data)
    copy, delay = qec.copy(4, device=device, ring_bytes=1), qec.delay(4, 5, device=device)
    sinks = [blocks.vector_sink_i() for _ in range(4)]
    flowgraph = gr.top_block()
    flowgraph.connect(source, copy, delay)
    for writer, sink in zip((source, copy, copy, delay), sinks, strict=True):
        writer.set_max_noutput_items(max_call)
        flowgraph.connect(writer, sink)
    qec.run(flowgraph)
    assert [sink.data() for sink in sinks] == [data, data, data, [0] * 5 + data]


def test_a_paced_input_does_not_hold_back_a_blocks_other_input(device):
    slow, fast = (qec.null_source(4, device=device) for _ in range(2))
    pace, first = qec.throttle(4, 200, device=device), qec.head(4, 100, device=device)
    sink, flowgraph = qec.null_sink(4, device=device), gr.top_block()
    fast.set_max_noutput_items(1)
    flowgraph.connect(slow, pace, first, sink)
    flowgraph.connect(fast, qec.copy(4, device=device, ring_bytes=1), (sink, 1))
    qec.run(flowgraph)
    assert sink.nitems_read(0) == 100 < sink.nitems_read(1)
