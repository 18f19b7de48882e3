"""Tests that lock() and unlock() lose no item, or else end the flowgraph with an error."""

import os
import threading
import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec

from support import pack, sample

COUNT = 30_000
ITEMS = list(range(1, COUNT + 1))
MODEL = qec.model.from_circuit(qec.circuit.builtin("repetition", distance=3, rounds=7, p=0.03))


class valve(gr.basic_block):
    """A stock block that passes items up to a limit, so that the rest wait in the streams."""

    def __init__(self, dtype=np.int32, limit=1001):
        super().__init__("valve", [dtype], [dtype])
        self.limit, self.num_passed = limit, 0

    def general_work(self, input_items, output_items):
        count = min(len(input_items[0]), len(output_items[0]), self.limit - self.num_passed)
        output_items[0][:count] = input_items[0][:count]
        self.num_passed += count
        self.consume_each(count)
        time.sleep(0.001 * (count == 0))
        return count


def relock(flowgraph, held, change=lambda: None, *, then=2**60):
    """Once the valve is at its limit, makes a change under lock, and raises that limit."""
    while held.num_passed < held.limit:
        time.sleep(0.001)
    time.sleep(0.02)
    flowgraph.lock()
    change()
    flowgraph.unlock()
    held.limit = then


def run_with_locks(flowgraph, held):
    flowgraph.start()
    relock(flowgraph, held, then=2 * held.limit + 1)
    relock(flowgraph, held)
    qec.wait(flowgraph)


def tagged_source():
    tags = [
        gr.tag_utils.python_to_tag((at, pmt.intern("at"), pmt.from_long(at), pmt.PMT_F))
        for at in range(0, COUNT, 500)
    ]
    return blocks.vector_source_i(ITEMS, tags=tags)


def assert_all_arrived(sink):
    assert sink.data() == ITEMS
    tags = [(tag.offset, pmt.to_long(tag.value)) for tag in sink.tags()]
    assert tags == [(at, at) for at in range(0, COUNT, 500)]


def test_every_kind_of_edge_keeps_its_items_and_tags(device):
    held, sink, flowgraph = valve(), blocks.vector_sink_i(), gr.top_block()
    ours = [qec.copy(4, device=where) for where in (device, device, "host")]
    flowgraph.connect(tagged_source(), blocks.copy(4), *ours, blocks.copy(4), held, sink)
    run_with_locks(flowgraph, held)
    assert_all_arrived(sink)


def test_blocks_keep_their_history_and_their_state(device):
    held, flowgraph = valve(np.uint8), gr.top_block()
    bits = np.random.default_rng(1).integers(2, size=COUNT)
    rates, sums, probe = blocks.vector_sink_f(), blocks.vector_sink_f(), qec.rate_probe(1)
    delay = qec.delay(1, 30, device=device)
    flowgraph.connect(blocks.vector_source_b(bits.tolist()), held, delay, probe)
    flowgraph.connect(delay, qec.bit_rates(1, 70, device=device), rates)
    flowgraph.connect(delay, blocks.uchar_to_float(), blocks.moving_average_ff(9, 1), sums)
    run_with_locks(flowgraph, held)
    delayed = np.concatenate([np.zeros(30), bits])
    assert probe.num_items() == len(delayed)
    np.testing.assert_allclose(rates.data(), delayed.reshape(-1, 70).mean(axis=1), rtol=1e-5)
    assert sums.data() == np.convolve(delayed, np.ones(9))[: len(delayed)].tolist()


def test_predictions_stay_in_step_with_a_file_of_the_truth(device, tmp_path):
    shots, truth = sample(MODEL, COUNT)
    pack(shots).tofile(tmp_path / "shots")
    pack(truth).tofile(tmp_path / "truth")
    held, counter, flowgraph = valve(np.uint8), qec.error_counter(1), gr.top_block()
    decoder = qec.decoder(MODEL, outputs=["observables", "status"], device=device)
    flowgraph.connect(qec.shot_file_source(tmp_path / "shots", 16), decoder, held, counter)
    flowgraph.connect(blocks.file_source(1, str(tmp_path / "truth")), (counter, 1))
    flowgraph.connect((decoder, 1), (counter, 2))
    run_with_locks(flowgraph, held)
    mistakes = (qec.Decoder(MODEL, device=device).decode_batch(shots) != truth).sum()
    assert (counter.counts().shots, counter.counts().mistakes) == (COUNT, mistakes)


def test_windows_go_on_within_a_shot(device):
    def corrections(limit):
        sampler = qec.round_sampler(MODEL, num_shots=500, seed=1, device=device)
        held, sink, flowgraph = valve(np.uint8, limit), blocks.vector_sink_b(), gr.top_block()
        decoder = qec.window_decoder(MODEL, step=1, buffer=1, device=device)
        flowgraph.connect(sampler, held, decoder, sink)
        run_with_locks(flowgraph, held) if limit < COUNT else qec.run(flowgraph)
        return sink.data()

    assert corrections(1005) == corrections(COUNT)


def test_a_sink_keeps_what_a_full_pipe_has_not_taken():
    read_end, write_end = os.pipe()
    sink, flowgraph = qec.shot_file_sink(f"/dev/fd/{write_end}", 32), gr.top_block()
    flowgraph.connect(blocks.vector_source_i(ITEMS), sink)
    flowgraph.start()
    time.sleep(0.1)
    flowgraph.lock()
    flowgraph.unlock()
    waiter = threading.Thread(target=qec.wait, args=(flowgraph,))
    waiter.start()
    with os.fdopen(read_end) as pipe:
        assert [int(pipe.readline()[::-1], 2) for _ in ITEMS] == ITEMS
        waiter.join()
    os.close(write_end)


@pytest.mark.parametrize("change", ["replace", "insert", "split", "tap", "tap a stock edge"])
def test_rewiring_one_place_loses_nothing(device, change):
    source, held, sink, flowgraph = tagged_source(), valve(), blocks.vector_sink_i(), gr.top_block()
    first, middle, last, new, other = (qec.copy(4, device=device) for _ in range(5))
    last.set_max_noutput_items(100)
    tapped, before = blocks.vector_sink_i(), blocks.copy(4)
    flowgraph.connect(source, first, last, middle, before, held, sink)

    def rewire():
        if change in ("replace", "split"):
            flowgraph.disconnect(last, middle, before)
            flowgraph.connect(last, new, *[other] * (change == "split"), before)
        elif change == "insert":
            flowgraph.disconnect(middle, before)
            flowgraph.connect(middle, new, before)
        else:
            flowgraph.connect(middle if change == "tap" else before, new, tapped)

    flowgraph.start()
    relock(flowgraph, held, rewire)
    qec.wait(flowgraph)
    assert_all_arrived(sink)
    if change.startswith("tap"):
        assert 0 < len(tapped.data()) < COUNT
        assert tapped.data() == ITEMS[-len(tapped.data()) :]


def test_an_added_decoder_and_counter_start_in_step(device):
    # No two errors of this model have the same syndrome, so only a slip can make a mistake.
    model = qec.model.from_dem_text("error(0.3) D0 L0")
    sampler = qec.model_sampler(model, num_shots=COUNT, device=device)
    held, flowgraph = valve(np.uint8), gr.top_block()
    counters = [qec.error_counter(1, with_status=False) for _ in range(2)]

    def add(counter, *extra):
        flowgraph.connect(sampler, *extra, qec.decoder(model, device=device), counter)
        flowgraph.connect((sampler, 1), (counter, 1))

    add(counters[0], held)
    flowgraph.start()
    relock(flowgraph, held, lambda: add(counters[1]))
    qec.wait(flowgraph)
    counts = [(each.counts().shots, each.counts().mistakes) for each in counters]
    assert counts == [(COUNT, 0), (COUNT - 1001, 0)]


def test_removing_a_block_whose_output_was_not_read_is_an_error(device):
    held, flowgraph = valve(), gr.top_block()
    first, middle = qec.copy(4, device=device), qec.copy(4, device=device)
    join = qec.bitwise_xor(4, device=device)
    flowgraph.connect(tagged_source(), first, middle, join, qec.null_sink(4, device=device))
    flowgraph.connect(tagged_source(), held, (join, 1))

    def remove():
        flowgraph.disconnect(first, middle, join)
        flowgraph.connect(first, join)

    flowgraph.start()
    relock(flowgraph, held, remove)
    with pytest.raises(RuntimeError, match=r"would lose \d+ items .* input 0 of bitwise_xor"):
        qec.wait(flowgraph)


def test_a_window_decoder_refuses_to_join_a_stream_under_way(device):
    held, flowgraph = valve(np.uint8), gr.top_block()
    flowgraph.connect(qec.round_sampler(MODEL, device=device), held, blocks.null_sink(1))
    decoder = qec.window_decoder(MODEL, device=device)
    flowgraph.start()
    relock(flowgraph, held, lambda: flowgraph.connect(held, decoder, blocks.null_sink(1)))
    with pytest.raises(RuntimeError, match="cannot tell where shots begin"):
        qec.wait(flowgraph)


def test_work_that_lock_gave_up_is_an_error(device):
    endless = {"stopping_criterion": "all", "num_sets": 10**7, "device": device}
    decoder, flowgraph = qec.decoder(MODEL, "relay_bp", **endless), gr.top_block()
    flowgraph.connect(qec.model_sampler(MODEL, device=device), decoder, blocks.null_sink(1))
    flowgraph.start()
    while decoder.nitems_written(0) == 0:
        time.sleep(0.001)
    flowgraph.lock()
    flowgraph.unlock()
    with pytest.raises(RuntimeError, match="gave up on work"):
        qec.wait(flowgraph)
