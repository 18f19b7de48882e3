"""Tests correlated matching and belief matching: their accuracy, and their answers on each path."""

import importlib.util
import json

import numpy as np
import pytest
import stim
from gnuradio import qec
from server_support import DISPATCHES, server, write_config

from support import decode, gr_qec, pack, sample

CORRELATED = ("matching", {"enable_correlations": True})
BELIEF = ("belief_matching", {})
WITHOUT_TABLE = ("matching", {"enable_correlations": True, "table_bytes": 0})
both = pytest.mark.parametrize(
    ("name", "parameters"),
    [CORRELATED, WITHOUT_TABLE, BELIEF],
    ids=["correlated", "without_table", "belief"],
)
# The likeliest cause of D0 D1 D2 D3 is the one error that flips them all, and not L0. Plain
# matching takes D2 and D3 to the boundary, since that is lighter than the edge between them.
HIDDEN_EDGE = """
    error(0.002) D0 D1 ^ D2 D3
    error(0.001) D0 D1
    error(0.0001) D2 D3
    error(0.1) D2 L0
    error(0.1) D3
"""


def surface(distance, p, **more):
    return qec.model.from_circuit(qec.circuit.builtin("surface", distance=distance, p=p, **more))


def count_failures(model, packed, truth, name, **options):
    decoder = qec.Decoder(model, name, **options)
    return (decoder.decode_batch(packed, bit_packed_shots=True) != truth).any(axis=1).sum()


@both
def test_an_error_with_two_components_beats_lighter_edges(device, name, parameters):
    shots = [[1, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 0]]
    assert decode(HIDDEN_EDGE, shots, "matching").observables.tolist() == [[1], [1], [0]]
    result = decode(HIDDEN_EDGE, shots, name, device=device, **parameters)
    assert result.observables.tolist() == [[0], [1], [0]]


def test_the_weights_are_as_documented(device):
    first_edge = 0.002 * 0.999 + 0.001 * 0.998
    second_edge = 0.002 * 0.9999 + 0.0001 * 0.998
    edges = np.log((1 - first_edge) / first_edge) + np.log((1 - second_edge) / second_edge)
    belief = decode(HIDDEN_EDGE, [[1, 1, 1, 1]], "belief_matching", device=device)
    assert belief.weight[0] == pytest.approx(edges)
    # The first matching has D0 D1, given which D2 D3 is likelier than not, and so costs nothing.
    result = decode(HIDDEN_EDGE, [[1, 1, 1, 1]], "matching", device=device, **CORRELATED[1])
    assert result.weight[0] == pytest.approx(np.log((1 - first_edge) / first_edge))


def test_components_in_one_basis_are_joined_only_if_their_observables_agree(device):
    split = "error(0.1) D0 ^ D1 {}\nerror(0.001) D0 D1\nerror(0.01) D0\nerror(0.01) D1 {}"
    options = {"device": device, **CORRELATED[1]}
    joined = decode(split.format("", ""), [[1, 1]], "matching", **options)
    assert joined.weight[0] == pytest.approx(np.log(0.8992 / 0.1008))
    kept = decode(split.format("L0", "L0"), [[1, 1]], "matching", **options)
    assert kept.observables.tolist() == [[1]]


@pytest.mark.filterwarnings("ignore:the shots do not fit the model")
def test_correlated_matching_corrects_every_pair_of_faults_at_distance_5(device):
    model = surface(5, 1e-5, rounds=5 if device == "cuda" else 3)
    faults = qec.Decoder(model, "bp_osd", device="host")
    detectors = pack(faults.check_matrix.T.toarray())
    observables = faults.observable_matrix.T.toarray()
    one, other = np.triu_indices(len(detectors), 1)
    shots, truth = detectors[one] ^ detectors[other], observables[one] != observables[other]
    assert count_failures(model, shots, truth, "matching", device=device, **CORRELATED[1]) == 0


def test_correlated_matching_fails_no_more_often_than_pymatchings(device):
    model = surface(5, 0.006)
    shots, truth = sample(model, 30_000)
    ours, theirs, plain = (
        count_failures(model, pack(shots), truth, name, device=device, enable_correlations=flag)
        for name, flag in [("matching", True), ("pymatching", True), ("matching", False)]
    )
    assert 200 < ours <= theirs < 0.9 * plain


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("decoder", "limit"), [(CORRELATED, 15_300), (BELIEF, 14_330), (("ensemble", {}), 14_050)]
)
def test_sycamore_with_googles_priors(data, decoder, limit):
    folder = data / "sycamore/d5_r15"
    shots = np.fromfile(folder / "detection_events.b8", np.uint8).reshape(50_000, -1)
    truth = np.loadtxt(folder / "obs_flips_actual.01", np.uint8)[:, None]
    name, parameters = decoder
    failures = sum(
        count_failures(folder / dem, shots[half::2], truth[half::2], name, **parameters)
        for half, dem in enumerate(["pij_from_odd_for_even.dem", "pij_from_even_for_odd.dem"])
    )
    assert failures <= limit


def test_belief_matching_beats_plain_matching_on_noisy_shots(device):
    model = surface(5, 0.01)
    shots, truth = sample(model, 5000)
    belief, plain = (
        count_failures(model, pack(shots), truth, name, device=device)
        for name in ("belief_matching", "matching")
    )
    assert 100 < belief < 0.9 * plain


@both
@pytest.mark.parametrize(("distance", "p", "count"), [(5, 0.01, 1500), (9, 0.0005, 40)])
def test_results_do_not_depend_on_order_batching_or_the_back_end(
    device, name, parameters, distance, p, count
):
    """At distance 9, the shots are far noisier than the model, and outgrow the usual workspaces."""
    model = surface(distance, p)
    shots = sample(surface(distance, max(p, 0.015)), count)[0]
    forward = decode(model, shots, name, device="host", threads=1, **parameters)
    backward = decode(model, shots[::-1], name, device=device, ring_bytes=1, **parameters)
    np.testing.assert_array_equal(forward.observables, backward.observables[::-1])
    np.testing.assert_array_equal(forward.weight, backward.weight[::-1])


@both
def test_the_chosen_edges_explain_the_shot_and_change_no_prediction(device, name, parameters):
    model = surface(3, 0.02)
    shots = sample(model, 500)[0]
    decoder = qec.Decoder(model, name, device=device, **parameters)
    predictions, edges = decoder.decode_batch(shots, return_errors=True)
    np.testing.assert_array_equal(predictions, decoder.decode_batch(shots))
    np.testing.assert_array_equal(edges @ decoder.check_matrix.T % 2, shots)
    np.testing.assert_array_equal(edges @ decoder.observable_matrix.T % 2, predictions)


@pytest.mark.parametrize(("name", "parameters"), [CORRELATED, BELIEF], ids=["correlated", "belief"])
@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_server_gives_the_streams_answers(device, dispatch, name, parameters, tmp_path):
    circuit = qec.circuit.builtin("surface", distance=3, p=0.02, rounds=4)
    dem = tmp_path / "model.dem"
    stim.Circuit(circuit.text()).detector_error_model(decompose_errors=True).to_file(dem)
    model = qec.model.from_dem_file(dem)
    shots = sample(model, 100)[0]
    expected = decode(model, shots, name, **parameters).observables
    assert (expected != decode(model, shots, "matching").observables).any()
    keys = {"id": 0, "type": name, "dem": dem.name, "device": device}
    keys |= {"decoder_custom_args": parameters} | DISPATCHES[dispatch]
    with server(write_config(tmp_path, [keys], "shm")) as running:
        calls = running.calls()
        answers = [(calls.enqueue(shot), calls.get(1)) for shot in shots]
    assert answers == [(0, each) for each in expected.tolist()]


@pytest.mark.parametrize(
    ("case", "peer"), [("correlated", "pymatching"), ("belief_matching", "beliefmatching")]
)
def test_the_benchmark_gives_the_peer_the_same_shots(device, case, peer):
    flags = ["--circuit", "surface:distance=3,p=0.01", "--device", device, "--shots", 200]
    done = gr_qec("bench", case, *flags, "--seconds", 0.1, "--json")
    assert done.returncode == 0, done.stderr
    _, ours, *theirs = json.loads(done.stdout)["cases"][0]["rows"]
    assert ours["distinct_shots"] == 200
    assert len(theirs) == bool(importlib.util.find_spec(peer))
    for row in theirs:
        assert row["distinct_shots"] == 200
        assert abs(ours["failures"] - row["failures"]) < 8 < 2 * ours["failures"]


def test_the_ensemble_takes_belief_matchers_for_a_very_noisy_model(device):
    model = surface(5, 0.012)
    shots, truth = sample(model, 20_000 if device == "cuda" else 200)
    decoder = qec.Decoder(model, "ensemble", device=device)
    assert "belief matchers" in decoder.method
    assert "belief matchers" not in qec.Decoder(surface(5, 0.002), "ensemble", device=device).method
    predictions, weights = decoder.decode_batch(shots, return_weight=True)
    again, errors = decoder.decode_batch(shots[:200], return_errors=True)
    np.testing.assert_array_equal(again, predictions[:200])
    np.testing.assert_array_equal(errors @ decoder.check_matrix.T % 2, shots[:200])
    on_host = decode(model, shots[99::-1], "ensemble", device="host")
    np.testing.assert_array_equal(on_host.weight[::-1], weights[:100])
    if device == "cuda":
        alone = count_failures(model, pack(shots), truth, "belief_matching")
        assert (predictions != truth).sum() < alone


def test_belief_matchers_leave_no_heavy_answer_where_a_few_errors_are_likely(device):
    noise = {"after_clifford_depolarization": 0.01, "before_measure_flip_probability": 0.01}
    circuit = stim.Circuit.generated("surface_code:rotated_memory_z", distance=3, rounds=3, **noise)
    lines = str(circuit.detector_error_model(decompose_errors=True).flattened()).splitlines()
    errors = [line.partition(")")[2] for line in lines if line.startswith("error")]
    priors = np.where(np.random.default_rng(1).random(len(errors)) < 0.05, 0.3, 0.004)
    text = "\n".join(f"error({p}){targets}" for p, targets in zip(priors, errors, strict=True))
    split, whole = (qec.model.from_dem_text(each) for each in (text, text.replace(" ^", "")))
    shots = sample(split, 300)[0]
    matchers, eliminators = (qec.Decoder(m, "ensemble", device=device) for m in (split, whole))
    assert "belief matchers" in matchers.method
    assert "belief matchers" not in eliminators.method
    ours, best = (d.decode_batch(shots, return_weight=True)[1] for d in (matchers, eliminators))
    assert (ours > best + 3).sum() <= 1
