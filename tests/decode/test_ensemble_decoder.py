"""The decoder `ensemble`, against exhaustive search and against itself."""

import numpy as np
import pytest
from gnuradio import gr, qec
from server_support import DISPATCHES, server, write_config

from relay_support import SHAPES, assert_same, random_problem
from ring_support import eventually
from support import decode, sample, unpack


def color_code(distance, p):
    return qec.model.from_circuit(qec.circuit.builtin("color", distance=distance, p=p))


def least_weights(columns, num_checks):
    """Returns the weight of the lightest solution of every syndrome, by dynamic programming."""
    syndromes = np.arange(1 << num_checks)
    least = np.where(syndromes == 0, 0, np.inf)
    for checks, p in columns.items():
        flipped = syndromes ^ sum(1 << int(check) for check in checks)
        least = np.minimum(least, least[flipped] + np.log((1 - p) / p))
    return least


def test_it_finds_the_lightest_solution_of_a_small_model(device):
    model, columns = random_problem(1, 12, 70)
    numbers = np.arange(0, 1 << 12, 7)
    shots = (numbers[:, None] >> np.arange(12) & 1).astype(np.uint8)
    excess = {}
    for effort in (1, 5):
        result = decode(model, shots, "ensemble", effort=effort, device=device)
        np.testing.assert_array_equal(result.observables, shots)
        excess[effort] = result.weight - least_weights(columns, 12)[numbers]
    assert excess[1].min() > -1e-5
    assert (excess[5] > 1e-5).mean() < 0.01 < (excess[1] > 1e-5).mean()


# The last has more checks than a vector's mask has bits for, and is too large for shared memory.
@pytest.mark.parametrize("shape", [*SHAPES, (4200, 50_000, 3)], ids=str)
def test_every_shot_is_explained_alike_on_both_back_ends(device, shape):
    model, _ = random_problem(4, *shape)
    shots = sample(model, 2 if shape[0] > 1000 else 40)[0]
    result = decode(model, shots, "ensemble", effort=1, device=device)
    np.testing.assert_array_equal(result.observables, shots)
    assert not result.status.any()
    assert_same(result, decode(model, shots, "ensemble", effort=1, device="host", threads=1))


def test_a_shots_answer_does_not_depend_on_its_batch(device):
    model = color_code(5, 0.008)
    shots = sample(model, 200)[0]
    decoder = qec.Decoder(model, "ensemble", device=device)
    options = {"return_weight": True}
    predictions, weights = decoder.decode_batch(shots, **options)
    on_host = qec.Decoder(model, "ensemble", device="host", threads=1)
    for others, order in ((decoder, np.arange(200)[::-3]), (decoder, [5]), (on_host, range(200))):
        again = others.decode_batch(shots[order], **options)
        np.testing.assert_array_equal(again[0], predictions[order])
        np.testing.assert_array_equal(again[1], weights[order])


@pytest.mark.parametrize(
    "code", [("color", {"distance": 5}), ("surface", {"distance": 3}), ("bb72", {"rounds": 1})]
)
@pytest.mark.filterwarnings("ignore:the shots do not fit the model")
def test_the_lowest_effort_corrects_every_single_fault(device, code):
    model = qec.model.from_circuit(qec.circuit.builtin(code[0], p=0.001, **code[1]))
    decoder = qec.Decoder(model, "ensemble", effort=1, device=device)
    np.testing.assert_array_equal(
        decoder.decode_batch(decoder.check_matrix.T.toarray()),
        decoder.observable_matrix.T.toarray(),
    )


def test_it_fails_less_often_than_relay_bp_and_finds_lighter_solutions(device):
    model = color_code(5, 0.005)
    shots, truth = sample(model, 1000)
    ours, theirs = (decode(model, shots, name, device=device) for name in ("ensemble", "relay_bp"))
    assert (ours.observables != truth).sum() < 0.8 * (theirs.observables != truth).sum()
    assert (ours.weight > theirs.weight + 1e-5).mean() < 0.01


def test_empty_and_unexplained_shots_and_certain_errors(device):
    text = "error(0.1) D0 D1 L0\nerror(0.2) D0 D1\nerror(1) D2 L1\nerror(0.9) D3 L2\ndetector D4"
    shots = unpack(np.arange(32, dtype=np.uint8)[:, None], 5)
    result = decode(text, shots, "ensemble", device=device)
    assert np.flatnonzero(result.status == 0).tolist() == [4, 7, 12, 15]
    assert set(result.status) == {0, 2}
    assert result.observables[[4, 7, 12]].tolist() == [[0, 1, 0], [0, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(
    "text", ["detector D0", "error(0.1) L0", "error(0.5) D0 D1\nerror(0.5) D1"]
)
def test_models_without_errors_detectors_or_weights(device, text):
    model = qec.model.from_dem_text(text)
    result = decode(model, sample(model, 20)[0], "ensemble", device=device)
    assert not result.status.any()
    assert not result.weight.any()


def test_a_member_notices_a_shot_that_no_parity_rule_catches(device):
    """These errors join too many detectors for the model's parity rules to be worked out."""
    text = "".join(f"error(0.01) D{at} D{at + 1} D{at + 2}\n" for at in range(2100))
    shots = np.zeros((2, 2102), np.uint8)
    shots[0, 0] = shots[1, [0, 3]] = 1
    assert decode(text, shots, "ensemble", device=device).status.tolist() == [2, 0]


def test_a_stop_ends_work_that_would_take_minutes(device):
    model = color_code(9, 0.05)
    flowgraph, counter = gr.top_block(), qec.error_counter(1, with_truth=False)
    sampler = qec.model_sampler(model, device=device)
    decoder = qec.decoder(model, "ensemble", outputs=["status"], effort=5, device=device)
    flowgraph.connect(sampler, decoder, counter)
    flowgraph.connect((sampler, 1), qec.null_sink(1, device=device))
    flowgraph.start()
    try:
        eventually(lambda: sum(decoder.shots_by_member()) > 0)
    finally:
        flowgraph.stop()
        qec.wait(flowgraph)
    assert counter.counts().shots < sum(decoder.shots_by_member())


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_server_gives_the_streams_answers(device, dispatch, tmp_path):
    model = color_code(3, 0.02)
    (tmp_path / "model.dem").write_text(model.text())
    shots = sample(model, 40)[0]
    expected = decode(model.text(), shots, "ensemble", device=device).observables
    keys = {"id": 0, "type": "ensemble", "dem": "model.dem", "device": device}
    with server(write_config(tmp_path, [keys | DISPATCHES[dispatch]], "shm")) as running:
        calls = running.calls()
        assert [(calls.enqueue(shot), calls.get(1)) for shot in shots] == [
            (0, each) for each in expected.tolist()
        ]


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.uint32, np.uint64])
def test_a_parameter_may_be_any_numpy_integer(dtype):
    model = color_code(3, 0.01)
    methods = [qec.Decoder(model, "ensemble", effort=e).method for e in (dtype(2), 2, 1)]
    assert methods[0] == methods[1] != methods[2]


@pytest.mark.parametrize("effort", [-1, 6, 2**63])
def test_an_effort_out_of_range_is_refused(effort):
    with pytest.raises(ValueError, match="effort must be a whole number from 0 to 5"):
        qec.decoder(color_code(3, 0.01), "ensemble", effort=effort)


def test_a_model_too_large_to_eliminate_is_refused():
    with pytest.raises(ValueError, match=r"262145 detectors .* the limits are 262144"):
        qec.decoder(qec.model.from_dem_text("error(0.1) D262144"), "ensemble")


@pytest.mark.gpu
def test_the_colour_code_fails_as_seldom_as_with_tesseract(data):
    """Tesseract's authors recorded 1,972 failures in 284,752 shots, which is 693 in these."""
    model = qec.model.from_circuit(qec.circuit.from_file(data / "tesseract/color_d7.stim"))
    shots, truth = sample(model, 100_000)
    assert 400 < (decode(model, shots, "ensemble", device="cuda").observables != truth).sum() < 780
