"""Tests the setters and message ports that change noise, thresholds and pace during a run."""

import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec


def wait_until(is_done):
    deadline = time.monotonic() + 60
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def post(block, port, message):
    block.to_basic_block()._post(pmt.intern(port), message)


def started(*stages):
    flowgraph = gr.top_block()
    flowgraph.connect(*stages)
    flowgraph.start()
    return flowgraph


def stop(flowgraph):
    flowgraph.stop()
    qec.wait(flowgraph)


@pytest.mark.parametrize("by_message", [False, True])
def test_readout_noise_and_thresholds_change_during_a_run(device, by_message):
    simulator = qec.readout_simulator([[-1]] * 8, [[1]] * 8, 0, device=device)
    discriminator = qec.readout_discriminator([[1]] * 8, [0] * 8, device=device)
    probe = qec.signal_probe(1, device=device)
    flowgraph = started(qec.null_source(1, device=device), simulator, discriminator, probe)
    thresholds = [-2, 0, -2, 0, 0, 0, 0, 0]
    if by_message:
        post(discriminator, "thresholds", pmt.init_f32vector(8, thresholds))
    else:
        discriminator.set_thresholds(thresholds)
    wait_until(lambda: probe.level() == 0b101)
    if by_message:
        post(simulator, "noise", pmt.cons(pmt.intern("noise"), pmt.from_long(100)))
    else:
        simulator.set_noise(100)
    wait_until(lambda: probe.level() != 0b101)
    stop(flowgraph)


def test_a_throttle_takes_its_rate_from_a_message(device):
    throttle, sink = qec.throttle(4, 1e-6, device=device), blocks.vector_sink_i()
    flowgraph = started(blocks.vector_source_i(range(1000)), throttle, sink)
    wait_until(sink.data)
    time.sleep(0.05)
    post(throttle, "rate", pmt.from_double(1e6))
    wait_until(lambda: len(sink.data()) == 1000)
    qec.wait(flowgraph)
    assert sink.data() == list(range(1000))


def test_postselect_takes_its_threshold_from_a_message():
    select = qec.postselect([4], min_gap=1)
    source, flowgraph = qec.null_source(4, device="host"), gr.top_block()
    flowgraph.connect(source, select, blocks.null_sink(4))
    flowgraph.connect(source, (select, 1))
    flowgraph.start()
    wait_until(select.num_discarded)
    assert select.num_kept() == 0
    post(select, "min_gap", pmt.from_double(0))
    wait_until(select.num_kept)
    post(select, "min_gap", pmt.from_double(-1))
    with pytest.raises(ValueError, match="min_gap must be 0 or more"):
        qec.wait(flowgraph)


@pytest.mark.parametrize("by_message", [False, True])
def test_a_remote_decoder_changes_its_pace_and_loses_no_shot(by_message):
    model = qec.model.from_dem_text("error(0.1) D0 L0")
    client, sink = qec.remote_decoder(1, 1, round_rate=1), blocks.vector_sink_b()
    ring, dispatcher = qec.ring_transport(), qec.host_dispatcher(device="host")
    handler, flowgraph = qec.decoder_handler(model, device="host"), gr.top_block()
    flowgraph.connect(blocks.vector_source_b([1, 0] * 100), client, sink)
    flowgraph.msg_connect(client, "ring", ring, "ring")
    flowgraph.msg_connect(ring, "ring", dispatcher, "ring")
    flowgraph.msg_connect(dispatcher, "calls", handler, "calls")
    flowgraph.start()
    wait_until(lambda: handler.counts().gets > 0)
    time.sleep(0.1)
    assert handler.counts().gets < 100
    if by_message:
        post(client, "round_rate", pmt.from_double(1e4))
    else:
        client.set_round_rate(1e4)
    wait_until(lambda: len(sink.data()) == 200)
    qec.wait(flowgraph)
    assert sink.data() == [1, 0] * 100


def pairs(p):
    """Returns a model in which each error flips the one detector of a round, and of the next."""
    rounds = f"REPEAT 20 {{\nM({p}) 0\nDETECTOR rec[-1] rec[-2]\n}}\n"
    text = f"R 0\nM 0\nDETECTOR rec[-1]\n{rounds}M 0\nDETECTOR rec[-1] rec[-2]\n"
    return qec.model.from_circuit(qec.circuit.from_text(text + "OBSERVABLE_INCLUDE(0) rec[-1]"))


def test_a_round_sampler_changes_its_noise_and_cuts_no_error_in_two(device):
    num_patches = 512
    sampler = qec.round_sampler(
        pairs(0.4), num_patches=num_patches, endless=True, seed=1, device=device, ring_bytes=1
    )
    sink = blocks.vector_sink_b(num_patches)
    flowgraph = started(sampler, qec.throttle(num_patches, 20_000, device=device), sink)
    for p in (0.1, 0.3, 0):
        for _ in range(2):
            num_rounds = sink.nitems_read(0)
            wait_until(lambda: sink.nitems_read(0) > num_rounds)  # noqa: B023
        sampler.set_model(pairs(p))
    num_rounds = sampler.nitems_written(0) + 5000
    wait_until(lambda: sink.nitems_read(0) > num_rounds)
    stop(flowgraph)
    rounds = np.array(sink.data(), np.uint8).reshape(-1, num_patches)
    assert rounds[2].mean() > 0.3
    assert not rounds[-100:].any()
    assert not (rounds.sum(axis=0) % 2).any()


def test_a_wrong_setting_is_refused():
    with pytest.raises(ValueError, match="noise must be 0 or more"):
        qec.readout_simulator([[-1]], [[1]], 0).set_noise(-1)
    with pytest.raises(ValueError, match="2 thresholds for 1 rows"):
        qec.readout_discriminator([[1]], [0]).set_thresholds([0, 0])
    with pytest.raises(ValueError, match="round_rate must be 0 or more"):
        qec.remote_decoder(1, 1).set_round_rate(-1)
    surface = qec.circuit.builtin("surface", distance=5)
    with pytest.raises(ValueError, match="must keep the number of rounds"):
        qec.round_sampler(pairs(0.1)).set_model(surface)
    throttle = qec.throttle(4, 1000)
    flowgraph = started(qec.null_source(4), throttle, qec.null_sink(4))
    post(throttle, "rate", pmt.intern("fast"))
    with pytest.raises(ValueError, match="a message of rate must be a real number"):
        qec.wait(flowgraph)
