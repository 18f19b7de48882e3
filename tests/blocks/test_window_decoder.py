"""Tests the blocks that sample and decode streams of rounds."""

import time

import numpy as np
import pytest
from gnuradio import blocks, gr, qec
from hypothesis import given
from hypothesis import strategies as st
from window_support import as_rounds, banded_model, by_shot, decode_in_windows, honeycomb, memory

from support import decode, run_block, sample, unpack


@given(
    seed=st.integers(0, 99),
    sizes=st.lists(st.integers(1, 11), min_size=2, max_size=24),
    name=st.sampled_from(["pymatching", "matching", "bp_osd", "ensemble"]),
    reach=st.integers(1, 2),
    step=st.integers(2, 5),
    buffer=st.integers(2, 7),
    certain=st.booleans(),
)
def test_the_commits_explain_every_detector(
    device, seed, sizes, name, reach, step, buffer, certain
):
    degree = 4 if name in ("bp_osd", "ensemble") else 2
    model = banded_model(seed, sizes, max_degree=degree, reach=reach, certain=certain)
    assert model.round_sizes() == sizes
    shots = sample(model, 30, device="host")[0]
    explained, status = decode_in_windows(
        model, shots, name, num_patches=3, step=step, buffer=buffer, device=device
    )
    np.testing.assert_array_equal(explained, shots)
    assert not status.any()


@pytest.mark.parametrize(
    ("code", "name", "options"),
    [
        ({"distance": 5, "p": 0.004}, "matching", {}),
        ({"distance": 3, "p": 0.003}, "pymatching", {"enable_correlations": True}),
        ({"code": "repetition", "distance": 9, "p": 0.04}, "auto", {}),
        ({"distance": 5, "p": 0.004}, "matching", {"enable_correlations": True}),
        ({"distance": 3, "p": 0.002}, "belief_matching", {}),
        ({"code": "bb72", "p": 0.003}, "relay_bp", {"basis": "Z", "num_sets": 8}),
    ],
    ids=["surface", "correlated", "repetition", "our_correlated", "belief", "bb72"],
)
def test_windows_fail_about_as_often_as_whole_shots(device, code, name, options):
    model = memory(rounds=47, **code)
    shots, truth = sample(model, 1200 if name == "relay_bp" else 8000)
    whole = decode(model, shots, name, device=device, **options)
    predictions, status = decode_in_windows(model, shots, name, device=device, **options)
    baseline = ((whole.observables != truth).any(axis=1) | (whole.status != 0)).sum()
    failures = ((predictions != truth).any(axis=1) | (status != 0)).sum()
    assert 40 < baseline < len(shots) / 3
    assert failures < 1.1 * baseline + baseline**0.5


def test_answers_do_not_depend_on_calls_patches_or_the_back_end(device):
    model = memory(distance=3, rounds=1003, p=0.01)
    shots = sample(model, 60)[0]
    plain = decode_in_windows(model, shots, "matching", device="host")[0]
    for options in ({"ring_bytes": 1}, {"num_patches": 20}, {"num_patches": 60, "ring_bytes": 1}):
        got = decode_in_windows(model, shots, "matching", device=device, **options)[0]
        np.testing.assert_array_equal(got, plain)
    assert 0 < plain.sum() < len(plain)


@pytest.mark.parametrize("rounds", [4, 10, 11, 12, 13, 14, 15, 16, 40])
def test_repeats_stand_for_a_longer_circuit(rounds):
    model = memory(distance=3, rounds=rounds, p=0.01)
    shots = sample(model, 200)[0]
    short = memory(distance=3, rounds=3, p=0.01)
    got = decode_in_windows(short, shots, sizes=model.round_sizes(), repeats=rounds - 1)[0]
    np.testing.assert_array_equal(got, decode_in_windows(model, shots)[0])
    assert (got != decode(model, shots, "pymatching").observables).mean() < 0.05


def test_an_endless_stream_commits_what_a_long_shot_does(device, capfd):
    long = memory(distance=3, rounds=2000, p=0.01)
    rounds = as_rounds(sample(long, 2)[0], long.round_sizes(), 2)
    (whole,) = run_block(qec.window_decoder(long, num_patches=2, device=device), [rounds])
    block = qec.window_decoder(
        memory(distance=3, p=0.01), num_patches=2, endless=True, device=device
    )
    (going,) = run_block(block, [rounds[:1900]])
    assert block.shot_rounds() == 0
    assert 1875 < len(going) < 1900
    np.testing.assert_array_equal(going, whole[: len(going)])
    assert 0.2 < going.mean() < 0.8
    assert f"its last {1900 - len(going)} rounds have no corrections" in capfd.readouterr().out


def test_the_status_is_the_shots_worst_so_far(device):
    lines = [f"error(0.1) D{2 * k} L0\ndetector D{2 * k + 1}" for k in range(30)]
    model = qec.model.from_dem_text("\n".join(lines))
    shots = np.zeros((3, 60), np.uint8)
    shots[1, 2 * 15 + 1] = shots[2, 0] = 1
    block = qec.window_decoder(model, round_sizes=[2], step=2, buffer=1, device=device)
    flips, status = (
        by_shot(x, 30)[..., 0] for x in run_block(block, [as_rounds(shots, [2] * 30)], 2)
    )
    assert status.tolist() == [[0] * 30, [0] * 15 + [2] * 15, [0] * 30]
    assert flips[2].tolist() == [0] * 5 + [1] * 25


def test_rounds_that_wait_past_the_bound_are_reported(device, capfd):
    model = memory(distance=3, p=0.01)
    options = {"endless": True, "device": device}
    decoder = qec.window_decoder(model, max_backlog=500, **options)
    flowgraph = gr.top_block()
    flowgraph.connect(qec.round_sampler(model, **options), decoder, qec.null_sink(1, device=device))
    flowgraph.start()
    while decoder.most_backlog() <= 500:
        qec.qec_python.rethrow_failure(flowgraph.to_top_block())
        time.sleep(0.01)
    flowgraph.stop()
    qec.wait(flowgraph)
    assert "rounds behind, past its max_backlog of 500" in capfd.readouterr().out

    blind = qec.window_decoder(model, max_backlog=1 << 29, **options)
    with pytest.raises(ValueError, match="raise ring_bytes"):
        run_block(blind, [np.zeros((100, 1), np.uint8)])


def test_a_restart_starts_a_shot_in_the_sampler_as_in_the_decoder(device):
    model = memory(distance=5, rounds=30, p=0.002)
    sampler, flowgraph = qec.round_sampler(model, device=device), gr.top_block()
    sinks = [blocks.vector_sink_b(), blocks.vector_sink_b()]
    pace = qec.throttle(3, 3e5, device=device)
    flowgraph.connect(sampler, pace, qec.window_decoder(model, device=device), sinks[0])
    flowgraph.connect((sampler, 1), sinks[1])
    for _ in range(2):
        flowgraph.start()
        while len(sinks[0].data()) < 31 * 500:
            time.sleep(0.01)
        flowgraph.stop()
        qec.wait(flowgraph)
        predicted, truth = (np.array(sink.data()[30 : 31 * 500 : 31]) for sink in sinks)
        assert (predicted != truth).mean() < 0.05 < truth.mean()
        for sink in sinks:
            sink.reset()


def test_correlated_errors_and_far_reaching_ones_repeat_too():
    qec.window_decoder(memory(distance=3), endless=True, enable_correlations=True)
    turn = "X_ERROR(0.01) 0\nM(0.01) 0\n"
    text = f"{turn * 3}REPEAT 5 {{\n{turn}DETECTOR rec[-1] rec[-4]\n}}"
    model = qec.model.from_circuit(qec.circuit.from_text(text))
    assert qec.window_decoder(model, "bp_osd", repeats=1000).shot_rounds() == 1000


def test_a_model_without_rounds_takes_their_sizes():
    model = memory(distance=3, rounds=20, p=0.003)
    bare, shots = qec.model.from_dem_text(model.text()), sample(model, 50)[0]
    sizes = model.round_sizes()
    assert (sizes, bare.round_sizes()) == ([4, *[8] * 19, 4], [])
    assert model.one_basis("Z").round_sizes() == [4] * 21
    got = decode_in_windows(bare, shots, "bp_osd", sizes=sizes, round_sizes=sizes)[0]
    assert (got == decode(bare, shots, "bp_osd").observables).mean() > 0.9


FLAT = "error(0.1) D0 D1\nerror(0.1) D1 D2 L0"


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (FLAT, {}, "give round_sizes"),
        (FLAT, {"round_sizes": [1, 1]}, "make 2 detectors, but the model has 3"),
        (FLAT, {"round_sizes": [2]}, "make 2 detectors, but the model has 3"),
        (FLAT, {"round_sizes": [0]}, "a round must have from 1 to 3"),
        (FLAT, {"endless": True}, "not made from a circuit"),
        ("error(0.1) L0", {}, "no detectors has no rounds"),
        ({"rounds": 1}, {"endless": True}, "no REPEAT block"),
        (
            {"code": "color", "rounds": 12},
            {"endless": True},
            "endless needs rounds that repeat, but its REPEAT block is valid only",
        ),
        ({}, {"endless": True, "repeats": 5}, "not both"),
        ({}, {"num_patches": 0}, "num_patches must be from 1"),
        ({}, {"step": 1 << 20}, "step must be from 1 to 65536"),
        ({}, {"name": "relay_bp", "explicit_gammas": [0.1]}, "does not go with windows"),
        ({}, {"name": "relay_bp", "gama0": 1}, "no parameter 'gama0'"),
        ({}, {"name": "sliding_window"}, "use the block window_decoder"),
        ({"code": "bb72"}, {"name": "pymatching"}, "pymatching cannot decode this model"),
    ],
)
def test_refusals_name_the_cause(model, options, words):
    model = qec.model.from_dem_text(model) if isinstance(model, str) else memory(**model)
    with pytest.raises(ValueError, match=words):
        qec.window_decoder(model, device="host", **options)


def sampled_rounds(model, num_rounds, num_patches=1, **options):
    """Returns a round sampler's detectors and truth, indexed by shot, round and byte."""
    sampler = qec.round_sampler(model, num_patches=num_patches, seed=5, **options)
    assert sampler.shot_rounds() == num_rounds
    return [by_shot(each, num_rounds, num_patches) for each in run_block(sampler, num_outputs=2)]


@pytest.mark.parametrize("code", [{"distance": 3}, {"code": "color", "distance": 3}], ids=str)
def test_sampled_rounds_have_the_statistics_of_whole_shots(device, code):
    model = memory(rounds=14, p=0.01, **code)
    sizes = model.round_sizes()
    rounds, truth = sampled_rounds(model, len(sizes), 4, num_shots=10_000, device=device)
    ours = np.hstack(
        [*(unpack(rounds[:, at], size) for at, size in enumerate(sizes)), unpack(truth[:, -1], 1)]
    )
    theirs = np.hstack(sample(model, len(ours)))
    pairs, expected = (x.T.astype(np.float32) @ x.astype(np.float32) for x in (ours, theirs))
    assert (np.abs(pairs - expected) < 6 * np.sqrt(pairs + expected + 1)).all()


def test_sampled_rounds_depend_on_the_seed_alone(device):
    model = banded_model(1, [3, 9, 9, 9, 2] * 8, max_degree=3, reach=2, certain=True)
    rounds, truth = sampled_rounds(model, 40, num_shots=500, device="host")
    again = sampled_rounds(model, 40, num_shots=500, device=device, ring_bytes=1)
    np.testing.assert_equal(again, [rounds, truth])
    shots = unpack(truth[:, -1], model.num_observables)
    np.testing.assert_array_equal(as_rounds(shots, model.round_sizes()), rounds.reshape(-1, 2))


def with_a_round_for_each_detector(model):
    """Returns the model with coordinates in which only the detector's own index always rises."""
    lines = (f"detector({n}) D{n}\n" for n in range(model.num_detectors))
    errors = model.text().partition("detector")[0]
    return qec.model.from_dem_text(errors + "".join(lines))


@pytest.mark.parametrize(
    "make_model",
    [
        lambda: with_a_round_for_each_detector(memory("repetition", distance=7, rounds=30, p=0.03)),
        lambda: qec.model.from_circuit(honeycomb(12, 8, 40, 0.003)),
    ],
    ids=["indices", "honeycomb"],
)
def test_the_default_buffer_suits_rounds_that_are_shorter_than_a_cycle(device, make_model):
    model = make_model()
    shots, truth = sample(model, 2000)
    whole = (decode(model, shots, device=device).observables != truth).sum()
    windowed = (decode_in_windows(model, shots, device=device)[0] != truth).sum()
    assert whole > 50
    assert windowed < 1.1 * whole
