"""The decoder block's input of priors, its set_priors(), and its message port."""

import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec

from support import pack, run_block, sample

# The prediction for the detection event says which of the two errors is likelier.
TWINS = "error(0.2) D0\nerror(0.1) D0 L0"


def twins(**options):
    return qec.decoder(qec.model.from_dem_text(TWINS), **options)


def run_with_priors(block, num_shots, rows):
    shots = np.ones((num_shots, 1), np.uint8)
    return run_block(block, [shots, np.array(rows, np.float32).view(np.uint8)])[0][:, 0].tolist()


@pytest.mark.parametrize("name", ["auto", "belief_matching", "relay_bp", "bp_osd", "ensemble"])
def test_the_second_input_gives_the_answers_of_decode_batch(device, name):
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.005))
    shots, varying = sample(model, 300)[0], [40, 3, *range(50, 120)]
    rows = np.random.default_rng(1).uniform(0, 0.3, (len(shots), len(varying))).astype(np.float32)
    options = {"varying": varying, "device": device}
    block = qec.decoder(model, name, outputs=["weight"], ring_bytes=1 << 14, **options)
    (weights,) = run_block(block, [pack(shots), rows.view(np.uint8)])
    arrays = qec.Decoder(model, name, **options)
    expected = arrays.decode_batch(shots, priors=rows, return_status=True, return_weight=True)
    assert np.array_equal(weights.view(np.float64)[:, 0], expected[2])


def test_a_bad_prior_ends_the_flowgraph_and_the_block_runs_again(device):
    block = twins(varying=[1, 0], device=device)
    with pytest.raises((ValueError, RuntimeError), match="prior in column 1 is nan"):
        run_with_priors(block, 3, [[0.1, 0.2], [0.1, np.nan], [0.1, 0.2]])
    assert run_with_priors(block, 2, [[0.1, 0.2], [0.3, 0.2]]) == [0, 1]


def test_priors_must_not_end_before_the_shots(device):
    with pytest.raises((ValueError, RuntimeError), match="priors ended after 2 shots"):
        run_with_priors(twins(varying=[1], device=device), 3, [[0.1], [0.3]])
    assert run_with_priors(twins(varying=[1], device=device), 1, [[0.3], [0.1]]) == [1]


@pytest.mark.parametrize("varying", [[2], [-1], [0, 0]])
def test_bad_indices_are_refused(varying):
    with pytest.raises(ValueError, match="varying names error"):
        twins(varying=varying)


def post(block, message):
    block.to_basic_block()._post(pmt.intern("priors"), message)


SETTERS = {
    "call": lambda block, priors: block.set_priors(np.array(priors)),
    "f32": lambda block, priors: post(block, pmt.init_f32vector(2, priors)),
    "PDU": lambda block, priors: post(block, pmt.cons(pmt.PMT_NIL, pmt.init_f64vector(2, priors))),
}


@pytest.mark.parametrize(
    ("name", "way"), [("auto", "call"), ("matching", "f32"), ("relay_bp", "PDU")]
)
def test_priors_change_between_two_shots_of_a_running_block(device, name, way):
    block, sink, flowgraph = twins(name=name, device=device), blocks.vector_sink_b(), gr.top_block()
    source, throttle = blocks.vector_source_b([1], True), blocks.throttle(1, 20_000)
    throttle.set_max_noutput_items(100)
    flowgraph.connect(source, throttle, block, sink)
    flowgraph.start()
    try:
        for wanted, priors in [(0, [0.1, 0.3]), (1, [0.3, 0.1]), (0, None)]:
            deadline = time.monotonic() + 60
            while sink.data()[-1:] != [wanted]:
                assert time.monotonic() < deadline
                time.sleep(0.01)
            if priors:
                SETTERS[way](block, priors)
    finally:
        flowgraph.stop()
        qec.wait(flowgraph)
    assert np.count_nonzero(np.diff(sink.data())) == 2


def test_set_priors_changes_the_errors_that_do_not_vary(device):
    block = twins(varying=[1], device=device)
    assert run_with_priors(block, 2, [[0.15], [0.25]]) == [0, 1]
    block.set_priors([0.12, 0])
    for priors, message in [([0.1], "there are 1 priors"), ([0.1, 2], "prior 1 is 2")]:
        with pytest.raises(ValueError, match=message):
            block.set_priors(priors)
    assert run_with_priors(block, 2, [[0.1], [0.15]]) == [0, 1]


def test_every_member_of_a_mesh_gets_its_shots_priors_and_the_new_ones(device):
    block = twins(varying=[1], device=f"{device},host", ring_bytes=1 << 12)
    block.set_priors([0.12, 0.1])
    assert run_with_priors(block, 30_000, [[0.1], [0.15], [0.15]] * 10_000) == [0, 1, 1] * 10_000
    assert all(block.shots_by_member())


def test_priors_cannot_change_the_size_of_an_output():
    with pytest.raises(ValueError, match="1 errors in place of 2"):
        twins(outputs=["errors"]).set_priors([0, 0.1])


@pytest.mark.parametrize(
    ("message", "reason"),
    [(pmt.from_long(1), "must be an f32vector"), (pmt.init_f32vector(1, [0.1]), "are 1 priors")],
)
def test_a_bad_message_ends_the_flowgraph(message, reason):
    block, flowgraph = twins(), gr.top_block()
    flowgraph.connect(blocks.null_source(1), block, blocks.null_sink(1))
    post(block, message)
    with pytest.raises((ValueError, RuntimeError), match=reason):
        qec.run(flowgraph)
