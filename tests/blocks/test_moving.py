"""Tests the blocks that move items without changing them."""

import time

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec

from support import run_block, run_tagged

# This is several laps of the smallest buffer on either back end.
STREAM_BYTES = 7_000_000
ITEM_SIZES = [1, 4, 16, 117]


def random_items(itemsize, seed=0, multiple=1):
    count = STREAM_BYTES // itemsize // multiple * multiple
    return np.random.default_rng(seed).integers(0, 256, (count, itemsize), np.uint8)


@pytest.fixture
def placement(device):
    """The keywords that put a block on the test's device, with a small buffer."""
    return {"device": device, "ring_bytes": 1 << 18}


@pytest.mark.parametrize("itemsize", ITEM_SIZES)
def test_copy_head_and_delay(placement, itemsize):
    items = random_items(itemsize)
    for block, expected in [
        (qec.copy(itemsize, **placement), items),
        (qec.head(itemsize, len(items) - 7, **placement), items[:-7]),
        (qec.head(itemsize, len(items) + 7, **placement), items),
        (qec.head(itemsize, 0, **placement), items[:0]),
        (qec.delay(itemsize, 0, **placement), items),
        (qec.delay(itemsize, 50_001, **placement), np.vstack([0 * items[:50_001], items])),
    ]:
        assert block.device().startswith(placement["device"])
        assert np.array_equal(run_block(block, [items])[0], expected), block.name()


def test_head_ends_an_endless_source_and_counts_again_after_reset(device):
    head, sink = qec.head(3, 100_000, device=device), blocks.vector_sink_b(3)
    flowgraph = gr.top_block()
    flowgraph.connect(qec.null_source(3, device=device), head, sink)
    for runs in (1, 2):
        qec.run(flowgraph)
        assert sink.data() == [0] * 300_000 * runs
        head.reset()


@pytest.mark.parametrize(("itemsize", "vlen"), [(1, 7), (4, 1), (12, 1000)])
def test_vectors_hold_the_same_bytes(placement, itemsize, vlen):
    items = random_items(itemsize, multiple=vlen)
    (vectors,) = run_block(qec.stream_to_vector(itemsize, vlen, **placement), [items])
    assert np.array_equal(vectors, items.reshape(-1, itemsize * vlen))
    (back,) = run_block(qec.vector_to_stream(itemsize, vlen, **placement), [vectors])
    assert np.array_equal(back, items)


@pytest.mark.parametrize(("itemsize", "blocksize"), [(1, 1), (4, 1), (8, 1), (16, 2), (117, 5)])
def test_streams_take_turns(placement, itemsize, blocksize):
    items = random_items(itemsize, multiple=3 * blocksize)
    options = placement | {"blocksize": blocksize}
    dealt = run_block(qec.deinterleave(itemsize, 3, **options), [items], num_outputs=3)
    turns = items.reshape(-1, 3, blocksize, itemsize)
    for port, stream in enumerate(dealt):
        assert np.array_equal(stream, turns[:, port].reshape(-1, itemsize))
    assert np.array_equal(run_block(qec.interleave(itemsize, 3, **options), dealt)[0], items)


def test_tags_stay_with_their_items(device):
    deal = qec.deinterleave(4, 2, blocksize=3, device=device)
    gather = qec.interleave(4, 2, blocksize=3, device=device)
    stages = [qec.copy(4, device=device), deal, gather, qec.delay(4, 5, device=device)]
    values, tags = run_tagged(stages, extra=[((deal, 1), (gather, 1))])
    assert values[:5] == [0] * 5
    assert len(tags) == 60
    assert [values[offset] for offset in tags] == list(tags.values())


def test_null_sink_takes_each_input_at_its_own_rate(device):
    sink, flowgraph = qec.null_sink(4, device=device), gr.top_block()
    limits = [qec.head(4, 3_000_000, device=device), qec.throttle(4, 1e-6, device=device)]
    for port, limit in enumerate(limits):
        flowgraph.connect(qec.null_source(4, device=device), limit, (sink, port))
    flowgraph.start()
    while sink.nitems_read(0) < 3_000_000:
        time.sleep(0.01)
    flowgraph.stop()
    qec.wait(flowgraph)
    assert sink.nitems_read(1) <= 1


def test_throttle_is_never_early_and_the_probe_counts_and_reports(device):
    probe, reports = qec.rate_probe(4, period=0.05, device=device), blocks.message_debug()
    head, throttle = qec.head(4, 3001, device=device), qec.throttle(4, 10_000, device=device)
    flowgraph = gr.top_block()
    flowgraph.connect(qec.null_source(4, device=device), head, throttle, probe)
    flowgraph.msg_connect(probe, "rate", reports, "store")
    began = time.monotonic()
    qec.run(flowgraph)
    seconds = time.monotonic() - began
    assert seconds >= 0.3
    assert probe.num_items() == 3001
    assert probe.average_rate() >= 3001 / seconds
    report = pmt.to_python(reports.get_message(0))
    assert min(report["rate_now"], report["rate_avg"]) > 0
    time.sleep(0.06)
    assert probe.rate() == 0


def test_throttle_takes_a_new_rate_while_it_waits(device):
    throttle, sink = qec.throttle(4, 1e-6, device=device), blocks.vector_sink_i()
    flowgraph = gr.top_block()
    flowgraph.connect(blocks.vector_source_i(range(1000)), throttle, sink)
    flowgraph.start()
    while not sink.data():
        time.sleep(0.01)
    assert sink.data() == [0]
    throttle.set_rate(1e6)
    qec.wait(flowgraph)
    assert sink.data() == list(range(1000))


def test_the_time_awake_is_read_from_the_environment_at_each_start(monkeypatch):
    monkeypatch.setenv("GR_CONF_QEC_AWAKE_US", "-5")
    with pytest.raises(ValueError, match="awake_us must be from 0 to 100000, not -5"):
        run_block(qec.head(1, 0), [np.zeros((1, 1), np.uint8)])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qec.copy(0), "itemsize must be from 1"),
        (lambda: qec.copy(4, device="cuda:99"), "cuda:99"),
        (lambda: qec.delay(4, 1 << 40), "the delay must be at most"),
        (lambda: qec.throttle(4, 0), "items_per_second must be above 0"),
        (lambda: qec.rate_probe(4, period=float("nan")), "period must be above 0"),
        (lambda: qec.stream_to_vector(1 << 20, 1 << 20), "vlen must be from 1 to 1024"),
        (lambda: qec.interleave(4, 0), "num_streams must be from 1"),
        (lambda: qec.deinterleave(4, 2, blocksize=0), "blocksize must be from 1"),
    ],
)
def test_a_wrong_parameter_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
