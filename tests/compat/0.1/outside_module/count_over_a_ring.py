"""Calls the module's device function over a ring, and compares with Python."""

import sys

import qec_example
from gnuradio import blocks, gr, qec

device = sys.argv[1] if len(sys.argv) > 1 else "auto"
client, ring = qec.ring_client("count_bits", 4, 4), qec.ring_transport()
dispatcher, counts = qec.device_dispatcher(device=device), blocks.vector_sink_i()
flowgraph = gr.top_block()
flowgraph.connect(blocks.vector_source_i(range(5000)), client, counts)
flowgraph.msg_connect(client, "ring", ring, "ring")
flowgraph.msg_connect(ring, "ring", dispatcher, "ring")
flowgraph.msg_connect(dispatcher, "calls", qec_example.count_bits_handler(), "calls")
qec.run(flowgraph)

if counts.data() != [number.bit_count() for number in range(5000)]:
    sys.exit("the counts differ from Python's")
print(dispatcher.counters())
