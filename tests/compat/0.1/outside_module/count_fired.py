"""Counts the detectors that fire, between two gr-qec blocks, and compares with NumPy."""

import sys

import numpy as np
import qec_example
from gnuradio import blocks, gr, qec

device = sys.argv[1] if len(sys.argv) > 1 else "auto"
model = qec.model.from_circuit(qec.circuit.builtin("surface", p=0.003))
sampler = qec.model_sampler(model, num_shots=200_000, device=device)
counter = qec_example.count_bits(model.detector_bytes, device)
shots, counts = blocks.vector_sink_b(model.detector_bytes), blocks.vector_sink_i()
flowgraph = gr.top_block()
flowgraph.connect(sampler, counter, qec.copy(4, device=device), counts)
flowgraph.connect(sampler, shots)
qec.run(flowgraph)

fired = np.unpackbits(np.array(shots.data(), np.uint8)).reshape(200_000, -1).sum(axis=1)
if fired.tolist() != counts.data():
    sys.exit("the counts differ from NumPy's")
print(f"{fired.mean():.2f} detectors fire in a shot, counted on {counter.device()}")
