"""Tests the blocks postselect and gap_histogram, and writing gaps to a file."""

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

from support import pack, run_block, sample


def as_items(gaps):
    return np.array(gaps, np.float32)[:, None].view(np.uint8)


def test_postselect_keeps_the_shots_whose_gap_reaches_the_threshold():
    random = np.random.default_rng(1)
    gaps = random.choice([0, 1.5, 2, 7, np.inf], 100_000)
    gaps[20_000:70_000] = 0
    streams = [random.integers(256, size=(len(gaps), size), dtype=np.uint8) for size in (1, 7)]
    block = qec.postselect([1, 7], min_gap=5)
    block.set_min_gap(2)
    kept = run_block(block, [as_items(gaps), *streams], 2)
    np.testing.assert_equal(list(kept), [stream[gaps >= 2] for stream in streams])
    assert (block.num_kept(), block.num_discarded()) == ((gaps >= 2).sum(), (gaps < 2).sum())


def test_shots_that_a_detector_discards_are_never_decoded(device):
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.01))
    shots, _ = sample(model, 5000, device=device)
    is_masked = np.isin(np.arange(model.num_detectors), [2, 17])
    flowgraph, sink = gr.top_block(), blocks.vector_sink_f()
    source = blocks.vector_source_b(pack(shots).ravel(), False, model.detector_bytes)
    block = qec.postselect([model.detector_bytes], mask=pack(is_masked[None]).tobytes())
    decoder = qec.decoder(model, outputs=["gap"], device=device)
    flowgraph.connect(source, block, decoder, sink)
    flowgraph.connect(source, (block, 1))
    qec.run(flowgraph)
    kept = shots[~shots[:, is_masked].any(axis=1)]
    assert decoder.shots_by_member() == [len(kept)] == [5000 - block.num_discarded()] != [5000]
    assert sink.data() == qec.Decoder(model).decode_batch(kept, return_gap=True)[1].tolist()


@pytest.mark.parametrize(
    ("itemsizes", "rule", "reason"),
    [
        ([], {}, "at least one stream"),
        ([0], {}, "itemsize must be"),
        ([1], {"min_gap": -1}, "min_gap must be 0 or more"),
        ([1], {"min_gap": np.nan}, "min_gap must be 0 or more"),
        ([1], {"min_gap": 1, "mask": b"\1"}, "not both"),
    ],
)
def test_postselect_refuses_bad_arguments(itemsizes, rule, reason):
    with pytest.raises(ValueError, match=reason):
        qec.postselect(itemsizes, **rule)


@pytest.mark.parametrize("gap", [np.nan, -1])
def test_a_number_that_is_no_gap_ends_the_run(gap):
    inputs = [as_items([1, gap]), np.zeros((2, 1), np.uint8)]
    for block, num_outputs in ((qec.postselect([1]), 1), (qec.gap_histogram(), 0)):
        with pytest.raises(ValueError, match="shot 2 has the gap"):
            run_block(block, inputs, num_outputs)


def test_the_histogram_has_bins_of_a_quarter_of_a_nat():
    histogram = qec.gap_histogram()
    failed = np.array([[1], [0], [0], [0], [1], [0]], np.uint8)
    run_block(histogram, [as_items([0, 0.24, 0.25, 63.9, 64, np.inf]), failed], 0)
    assert histogram.bins() == [(0, 1, 1), (0.25, 1, 0), (63.75, 1, 0), (64, 1, 1)]


def test_a_file_of_floats_has_one_number_a_line(tmp_path):
    sink = qec.shot_file_sink(tmp_path / "gaps", 32, format="floats")
    run_block(sink, [as_items([0, 1.1, np.inf])], 0)
    assert (tmp_path / "gaps").read_text() == "0\n1.1\ninf\n"
    with pytest.raises(ValueError, match="items of 32 bits, not 8"):
        qec.shot_file_sink(tmp_path / "gaps", 8, format="floats")
    with pytest.raises(ValueError, match="floats format can be written, but not read"):
        qec.shot_file_source(tmp_path / "gaps", 32, format="floats")
