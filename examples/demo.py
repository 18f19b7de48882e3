#!/usr/bin/env python3
"""Samples and decodes the gross code, [[144,12,12]], on the GPU if there is one."""

import time

from gnuradio import gr, qec


def build(seed: int | None = 1) -> gr.top_block:
    """Returns the flowgraph. `gr-qec soak` calls this too, and needs a seed."""
    circuit = qec.circuit.builtin("bb144", p=0.002)
    model = qec.model.from_circuit(circuit).one_basis("Z")
    decoder = qec.decoder(model, "relay_bp", outputs=["observables", "status"], gamma0=0.125)
    num_shots = 5_000 if decoder.device() == "host" else 10_000_000
    sampler = qec.model_sampler(model, num_shots=num_shots, seed=seed)
    counter = qec.error_counter(model.num_observables)

    flowgraph = gr.top_block()
    flowgraph.connect(sampler, decoder, counter)
    flowgraph.connect((sampler, 1), (counter, 1))
    flowgraph.connect((decoder, 1), (counter, 2))
    flowgraph.decoder, flowgraph.counter = decoder, counter
    return flowgraph


def main() -> None:
    flowgraph = build(seed=None)
    began = time.perf_counter()
    qec.run(flowgraph)
    seconds = time.perf_counter() - began

    counts = flowgraph.counter.counts()
    low, high = counts.interval()
    device = flowgraph.decoder.device()
    print(f"Gross code, 12 rounds, p = 0.002, Z detectors; Relay-BP on {device}")
    print(f"{counts.shots:,} shots in {seconds:.1f} s ({counts.shots / seconds:,.0f} a second)")
    print(f"{counts.mistakes:,} mistakes, {counts.gave_up:,} given up")
    print(f"failure rate {counts.failure_rate:.2g} (95% interval {low:.2g} to {high:.2g})")


if __name__ == "__main__":
    main()
