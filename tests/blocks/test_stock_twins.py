"""Tests that blocks which stock GNU Radio also has give what their twins give, on random input."""

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

from support import run_block, run_tagged

ITEM_SIZES = [1, 4, 16, 117]


def random_items(itemsize, num_bytes=600_000):
    return np.random.default_rng(itemsize).integers(0, 256, (num_bytes // itemsize, itemsize), "u1")


@pytest.fixture
def placement(device):
    """The keywords that put a block on the test's device, with a small buffer."""
    return {"device": device, "ring_bytes": 1 << 16}


def assert_twins(ours, stock, items):
    assert np.array_equal(run_block(ours, [items])[0], run_block(stock, [items])[0])


@pytest.mark.parametrize("itemsize", ITEM_SIZES)
@pytest.mark.parametrize("count", [0, 1, 4999, 10**6])
def test_skip_head(placement, itemsize, count):
    ours = qec.skip_head(itemsize, count, **placement)
    assert_twins(ours, blocks.skiphead(itemsize, count), random_items(itemsize))


@pytest.mark.parametrize("itemsize", ITEM_SIZES)
@pytest.mark.parametrize(("m", "n", "offset"), [(1, 1, 0), (1, 7, 6), (3, 8, 2), (40, 101, 80)])
def test_keep_m_in_n(placement, itemsize, m, n, offset):
    ours = qec.keep_m_in_n(itemsize, m, n, offset=offset, **placement)
    assert_twins(ours, blocks.keep_m_in_n(itemsize, m, n, offset), random_items(itemsize))


@pytest.mark.parametrize("itemsize", ITEM_SIZES)
@pytest.mark.parametrize("count", [1, 2, 7, 100])
def test_repeat(placement, itemsize, count):
    items = random_items(itemsize, 600_000 // count)
    assert_twins(qec.repeat(itemsize, count, **placement), blocks.repeat(itemsize, count), items)


@pytest.mark.parametrize("repeat", [False, True])
@pytest.mark.parametrize(("length", "vlen"), [(1, 1), (21, 3), (50_000, 1)])
def test_vector_source(placement, length, vlen, repeat):
    data = np.random.default_rng(length).normal(size=length).astype(np.float32)
    outputs = []
    for source in (
        qec.vector_source(np.float32, data, vlen=vlen, repeat=repeat, **placement),
        blocks.vector_source_f(data, repeat, vlen),
    ):
        sink, flowgraph = blocks.vector_sink_f(vlen), gr.top_block()
        flowgraph.connect(source, blocks.head(4 * vlen, 120_001), sink)
        qec.run(flowgraph)
        outputs.append(sink.data())
    assert outputs[0] == outputs[1]
    assert len(outputs[0]) == (120_001 * vlen if repeat else length)


@pytest.mark.parametrize("vlen", [1, 5])
def test_signal_probe(placement, vlen):
    data = np.random.default_rng(vlen).normal(size=50_000).astype(np.float32)
    ours, stock = qec.signal_probe(4 * vlen, **placement), blocks.probe_signal_vf(vlen)
    assert not np.any(ours.level(np.float32))
    source, flowgraph = blocks.vector_source_f(data, False, vlen), gr.top_block()
    for probe in (ours, stock):
        flowgraph.connect(source, probe)
    qec.run(flowgraph)
    assert np.ravel(ours.level(np.float32)).tolist() == list(stock.level()) == list(data[-vlen:])
    assert isinstance(ours.level(np.float32), float) == (vlen == 1)


@pytest.mark.parametrize(
    ("make", "num_tags"),
    [
        (lambda device: qec.skip_head(4, 1500, device=device), 58),
        (lambda device: qec.repeat(4, 3, device=device), 60),
        (lambda device: qec.keep_m_in_n(4, 2, 3, offset=2, device=device), 40),
        (lambda device: qec.keep_m_in_n(4, 1, 3, offset=1, device=device), 20),
    ],
)
def test_tags_stay_with_their_items(device, make, num_tags):
    values, tags = run_tagged([make(device)])
    assert len(tags) == num_tags
    assert [values[offset] for offset in tags] == list(tags.values())


def test_they_pass_a_soak(device):
    def build():
        flowgraph = gr.top_block()
        flowgraph.connect(
            qec.vector_source(np.uint8, random_items(3, 3000), vlen=3, repeat=True, device=device),
            qec.skip_head(3, 1234, device=device),
            qec.repeat(3, 5, device=device),
            qec.keep_m_in_n(3, 4, 7, offset=5, device=device),
            qec.head(3, 100_000, device=device),
            qec.signal_probe(3, device=device),
        )
        return flowgraph

    assert qec.soak(build, seconds=0.5)["edges"] == 5


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qec.keep_m_in_n(4, 3, 2), "m must be at most n"),
        (lambda: qec.keep_m_in_n(4, 0, 2), "m must be from 1"),
        (lambda: qec.keep_m_in_n(4, 1, 2, offset=2), "offset must be below n"),
        (lambda: qec.repeat(4, 0), "count must be from 1"),
        (lambda: qec.vector_source("u1", [1, 2, 3], vlen=2), "not a whole number of items"),
        (lambda: qec.vector_source("u1", [], repeat=True), "no data to repeat"),
        (lambda: qec.vector_source(object, [None]), "Python objects"),
    ],
)
def test_a_wrong_parameter_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
