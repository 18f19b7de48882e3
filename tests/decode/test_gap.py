"""Tests the complementary gap against enumeration and against two PyMatching decodes."""

import pickle

import numpy as np
import pytest
import stim
from gnuradio import qec
from gnuradio.qec.cli.bench.gap_peer import RESULT, plain_gap

from support import pack, sample

pytestmark = pytest.mark.filterwarnings("ignore:the shots do not fit", "ignore:matching is unsound")

TORIC = "error(0.1) D0 D1 L0\nerror(0.1) D1 D2\nerror(0.1) D2 D0"
# Each of these finds plain matching's gap in another way.
SEARCHES = [{}, {"table_bytes": 0}, {"most_fired": 4}]
DECODERS = [
    ("matching", {}),
    ("matching", {"enable_correlations": True}),
    ("matching", {"enable_correlations": True, "table_bytes": 0}),
    ("belief_matching", {}),
    ("ensemble", {"effort": 1}),
]


def surface(distance=3, p=0.01):
    return qec.model.from_circuit(qec.circuit.builtin("surface", distance=distance, p=p))


def gaps_of(model, shots, name, device, **parameters):
    decoder = qec.Decoder(model, name, device=device, **parameters)
    return decoder.decode_batch(shots, return_status=True, return_gap=True)[-1]


def random_graph(random, num_observables, num_weights):
    """Returns the matrices of two small graphs whose observables have no loop but lie anywhere."""
    pairs = [(a, b) for a in range(9) for b in range(a) if (a < 6) == (b < 6)]
    edges = [pairs[index] for index in random.choice(len(pairs), 10, replace=False)]
    edges += [(detector,) for detector in random.choice(9, 6, replace=False)]
    checks = np.array([[detector in edge for edge in edges] for detector in range(9)], np.uint8)
    on_boundary = random.integers(2, size=(num_observables, 16)) * (checks.sum(axis=0) == 1)
    observables = (on_boundary + random.integers(2, size=(num_observables, 9)) @ checks) % 2
    return checks, observables, 0.3 / (1 + random.integers(num_weights, size=16))


def enumerated_gaps(checks, observables, priors):
    """Returns every syndrome that has a solution, and its gap."""
    errors = np.arange(1 << len(priors))[:, None] >> np.arange(len(priors)) & 1
    syndromes, classes = (
        errors @ matrix.T % 2 @ (1 << np.arange(len(matrix))) for matrix in (checks, observables)
    )
    lightest = np.full((1 << len(checks), 1 << len(observables)), np.inf)
    np.minimum.at(lightest, (syndromes, classes), errors @ np.log((1 - priors) / priors))
    solvable = np.unique(syndromes)
    first, second = np.sort(lightest[solvable])[:, :2].T
    return solvable[:, None] >> np.arange(len(checks)) & 1, second - first


@pytest.mark.parametrize("num_observables", [1, 3])
@pytest.mark.parametrize("num_weights", [1, 3, 100])
def test_matching_finds_the_nearest_other_class(device, num_observables, num_weights):
    random = np.random.default_rng(num_weights)
    for _ in range(6):
        checks, observables, priors = random_graph(random, num_observables, num_weights)
        shots, expected = enumerated_gaps(checks, observables, priors)
        for search in SEARCHES:
            given = {"observables": observables, "priors": priors, **search}
            gaps = gaps_of(checks, shots, "matching", device, **given)
            np.testing.assert_allclose(gaps, expected, atol=1e-4)


@pytest.mark.parametrize("num_observables", [1, 6])
def test_the_ensemble_finds_the_nearest_other_class_of_any_model(device, num_observables):
    random = np.random.default_rng(num_observables)
    checks, observables = (random.random((rows, 15)) < 0.3 for rows in (8, num_observables))
    checks, observables = checks.astype(np.uint8), observables.astype(np.uint8)
    priors = random.uniform(0.01, 0.2, 15)
    shots, expected = enumerated_gaps(checks, observables, priors)
    gaps = gaps_of(checks, shots, "ensemble", device, observables=observables, priors=priors)
    assert np.isfinite(expected).all()
    assert np.isclose(gaps, expected, atol=1e-4).mean() > 0.9


def pymatchings_gaps(circuit, shots):
    model = stim.Circuit(circuit.text()).detector_error_model(decompose_errors=True)
    return plain_gap(str(model))(pack(shots)).view(RESULT)["gap"][:, 0]


@pytest.mark.parametrize(
    ("code", "options"),
    [("surface", {"distance": 5, "p": 0.01}), ("repetition", {"distance": 151, "rounds": 2})],
)
def test_the_gap_is_the_difference_of_two_pymatching_decodes(device, code, options):
    circuit = qec.circuit.builtin(code, **{"p": 0.05} | options)
    model = qec.model.from_circuit(circuit)
    shots, _ = sample(model, 300, device=device)
    expected = pymatchings_gaps(circuit, shots)
    for search in SEARCHES:
        gaps = gaps_of(model, shots, "matching", device, **search)
        np.testing.assert_allclose(gaps, expected, atol=1e-4, rtol=1e-4)


def test_a_line_of_the_heaviest_edges_overflows_nothing(device):
    lines = ["error(1e-9) D0 L0", "error(1e-9) D299"]
    lines += [f"error(1e-9) D{at} D{at + 1}" for at in range(299)]
    shots = np.zeros((2, 300), np.uint8)
    shots[1, 100] = 1
    for search in SEARCHES:
        model = qec.model.from_dem_text("\n".join(lines))
        gaps = gaps_of(model, shots, "matching", device, **search)
        np.testing.assert_allclose(gaps, np.array([301, 99]) * np.log(1e9), rtol=1e-4)


@pytest.mark.parametrize(("name", "parameters"), DECODERS)
def test_failures_fall_with_the_gap_which_changes_no_answer(device, name, parameters):
    model = surface()
    shots, truth = sample(model, 4000, device=device)
    decoder = qec.Decoder(model, name, device=device, **parameters)
    predictions, weights, gaps = decoder.decode_batch(shots, return_weight=True, return_gap=True)
    assert (gaps.dtype, gaps.shape) == (np.float32, (4000,))
    assert np.isfinite(gaps).all()
    without_gap = decoder.decode_batch(shots, return_weight=True)
    np.testing.assert_equal((predictions, weights), without_gap)
    is_wrong = (predictions != truth).any(axis=1)[np.argsort(gaps)]
    rates = [part.mean() for part in np.split(is_wrong, [300, 800, 2000])]
    assert rates == sorted(rates, reverse=True)
    assert rates[0] > 0.25 > 0.02 > rates[-1]

    # A shot's gap depends on neither the back end, nor its batch, nor the other outputs.
    np.testing.assert_equal(
        gaps_of(model, shots[500::-1], name, "host", **parameters), gaps[500::-1]
    )
    with_errors = decoder.decode_batch(shots[:200], return_errors=True, return_gap=True)
    np.testing.assert_equal(with_errors[-1], gaps[:200])
    assert decoder.decode(shots[7], return_gap=True)[1] == gaps[7]


def test_correlated_matching_has_the_gap_of_its_discounted_weights(device):
    text = "error(0.01) D0 L0\nerror(0.1) D0 D2\nerror(0.1) D2\nerror(0.04) D0 L0 ^ D1"
    # Without its edge to D3, D1 would be a herald, which plain matching uses too.
    model = qec.model.from_dem_text(text + "\nerror(0.01) D1\nerror(0.01) D1 D3")
    shots = [[1, 0, 0, 0], [1, 1, 0, 0]]
    plain = gaps_of(model, shots, "matching", device)
    correlated = gaps_of(model, shots, "matching", device, enable_correlations=True)
    # With D1, the edge from D0 to the boundary is as likely as not, and weighs nothing.
    assert plain == pytest.approx([2 * np.log(9) - np.log(0.9508 / 0.0492)] * 2)
    assert correlated == pytest.approx([plain[0], 2 * np.log(9)], abs=1e-4)


@pytest.mark.parametrize(("name", "parameters"), DECODERS)
def test_one_class_has_an_infinite_gap_and_no_solution_has_none(device, name, parameters):
    model = qec.model.from_dem_text("error(0.1) D0 L0\nerror(0.1) D0 D1\ndetector D2")
    gaps = gaps_of(model, [[0, 0, 0], [0, 1, 0], [0, 0, 1]], name, device, **parameters)
    assert gaps.tolist() == [np.inf, np.inf, 0]


@pytest.mark.parametrize("name", ["matching", "belief_matching"])
@pytest.mark.parametrize(
    ("text", "reason", "gap"),
    [
        (TORIC, "a loop of edges", 3 * np.log(9)),
        ("error(0.1) D0 L0\nerror(0.2) D0", "two edges from D0", np.log(36)),
        ("error(0.1) D0\nerror(0.2) L0", "flips L0 and no detector", np.log(4)),
    ],
)
def test_a_refusal_says_why_and_names_the_ensemble_which_auto_takes(
    device, name, text, reason, gap
):
    model = qec.model.from_dem_text(text)
    shots = np.zeros((1, model.num_detectors), np.uint8)
    with pytest.raises(ValueError, match=f"{name} has no gap for this model: .*{reason}.*ensemble"):
        qec.decoder(model, name, outputs=["gap"], device=device)
    assert qec.decoder(model, outputs=["gap"], device=device).decoder_name() == "ensemble"
    assert gaps_of(model, shots, "auto", device) == pytest.approx([gap])


def test_other_refusals_say_what_to_do():
    model, shots = surface(), np.zeros((1, 24), np.uint8)
    for name in ("pymatching", "relay_bp"):
        with pytest.raises(ValueError, match="no gap to output: use one of matching, ensemble, b"):
            gaps_of(model, shots, name, "host")
    with pytest.raises(ValueError, match="effort must be 1 or more for the gap"):
        gaps_of(model, shots, "ensemble", "host", effort=0)
    with pytest.raises(ValueError, match="has no observables"):
        gaps_of(np.eye(2, dtype=np.uint8), [[0, 1]], "auto", "host", priors=0.1)
    with pytest.raises(ValueError, match="name ensemble to get both"):
        qec.Decoder(qec.model.from_dem_text(TORIC)).decode(
            [0, 0, 0], return_errors=True, return_gap=True
        )


def test_auto_finds_the_gap_on_the_host_on_a_mesh_and_after_pickling(device):
    model = surface()
    shots, _ = sample(model, 500, device="host")
    expected = gaps_of(model, shots, "matching", "host")
    decoder = qec.Decoder(model, device="host")
    assert decoder.name == "pymatching"
    unpickled = pickle.loads(pickle.dumps(decoder))
    np.testing.assert_equal(unpickled.decode_batch(shots, return_gap=True)[1], expected)
    np.testing.assert_equal(gaps_of(model, shots, "auto", f"{device},host"), expected)


def test_auto_runs_no_relay_bp_for_the_gap():
    circuit = qec.circuit.builtin("bb72", p=0.002)
    model = qec.model.from_circuit(circuit).one_basis("Z")
    assert "effort=0" in qec.decoder(model, device="host").method()
    assert "effort=1" in qec.decoder(model, outputs=["gap"], device="host").method()
