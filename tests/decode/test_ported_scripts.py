"""Tests the keywords that let scripts for PyMatching and ldpc run here, against those packages."""

import pickle
import re

import numpy as np
import pytest
from gnuradio import qec

from support import gr_qec

pymatching = pytest.importorskip("pymatching")

CHAIN = np.eye(6, 7, dtype=np.uint8) + np.eye(6, 7, 1, dtype=np.uint8)
HAMMING = np.array([[1, 0, 0, 1, 1, 0, 1], [0, 1, 0, 1, 0, 1, 1], [0, 0, 1, 0, 1, 1, 1]], np.uint8)


@pytest.mark.parametrize("name", ["matching", "pymatching"])
@pytest.mark.parametrize("repetitions", [1, 4])
@pytest.mark.parametrize("faults", [None, CHAIN[:2]], ids=["correction", "observables"])
def test_weights_and_repetitions_give_pymatchings_answers(device, name, repetitions, faults):
    random = np.random.default_rng(3)
    graph = {"weights": random.uniform(0.5, 4, 7), "repetitions": repetitions}
    graph["timelike_weights"] = random.uniform(0.5, 4, 6)
    theirs = pymatching.Matching.from_check_matrix(CHAIN, faults_matrix=faults, **graph)
    ours = qec.Decoder(CHAIN, name, observables=faults, device=device, **graph)
    ours = pickle.loads(pickle.dumps(ours))
    weight_of = {
        frozenset(ends) - theirs.boundary: data["weight"] for *ends, data in theirs.edges()
    }
    for shot in random.integers(2, size=(20, 6, repetitions)).squeeze():
        prediction, weight = ours.decode(shot, return_weight=True)
        expected, expected_weight = theirs.decode(shot, return_weight=True)
        np.testing.assert_array_equal(prediction, expected)
        assert weight == pytest.approx(expected_weight, abs=1e-4)
        # All rounds have the same weights, so there are ties, and the edges themselves may differ.
        edges = ours.decode_to_edges_array(shot)
        ends = np.bincount(edges[edges >= 0], minlength=shot.size)
        np.testing.assert_array_equal(ends % 2, shot.T.ravel())
        total = sum(weight_of[frozenset(edge) - {-1}] for edge in edges.tolist())
        assert total == pytest.approx(expected_weight, abs=1e-4)


def test_a_negative_weight_is_flipped_beforehand():
    weights = [1, -2, 1, 1, -0.5, 1, 1]
    theirs = pymatching.Matching.from_check_matrix(CHAIN, weights=weights)
    ours = qec.Decoder(CHAIN, "matching", weights=weights)
    for shot in np.eye(6, dtype=np.uint8):
        expected = theirs.decode(shot, return_weight=True)[1] + 2.5
        assert ours.decode(shot, return_weight=True)[1] == pytest.approx(expected, abs=1e-4)
        edges = [each.decode_to_edges_array(shot).tolist() for each in (ours, theirs)]
        assert sorted(map(sorted, edges[0])) == sorted(map(sorted, edges[1]))


@pytest.mark.parametrize("faults", [None, np.ones((1, 2), np.uint8)])
def test_of_equal_columns_the_lightest_is_kept_as_in_pymatching(faults):
    twins, weights = np.ones((1, 2), np.uint8), [2, 1]
    theirs = pymatching.Matching.from_check_matrix(twins, weights=weights, faults_matrix=faults)
    ours = qec.Decoder(twins, "matching", weights=weights, observables=faults)
    found, expected = (each.decode([1], return_weight=True) for each in (ours, theirs))
    assert (found[0].tolist(), found[1]) == (expected[0].tolist(), pytest.approx(expected[1]))


@pytest.mark.parametrize("rule", ["ms", "ps"])
def test_ldpcs_keywords_give_ldpcs_corrections(device, rule):
    ldpc = pytest.importorskip("ldpc")
    keywords = {"bp_method": rule, "max_iter": 0, "osd_method": "OSD_CS", "osd_order": 2}
    channel = [0.11, 0.07, 0.09, 0.05, 0.13, 0.03, 0.06]
    theirs = ldpc.BpOsdDecoder(HAMMING, error_channel=channel, **keywords)
    ours = qec.Decoder(HAMMING, "bp_osd", error_channel=channel, device=device, **keywords)
    for syndrome in np.ndindex(2, 2, 2):
        np.testing.assert_array_equal(ours.decode(syndrome), theirs.decode(np.array(syndrome)))


def test_equal_priors_give_ldpcs_corrections_although_they_tie(device):
    ldpc = pytest.importorskip("ldpc")
    checks = np.hstack([np.kron(HAMMING, np.eye(7)), np.kron(np.eye(3), HAMMING.T)]).astype("u1")
    keywords = {"error_rate": 0.05, "bp_method": "ms", "ms_scaling_factor": 1.0, "max_iter": 20}
    theirs = ldpc.BpOsdDecoder(checks, osd_method="OSD_0", **keywords)
    ours = qec.Decoder(checks, "bp_osd", osd_method="OSD_0", device=device, **keywords)
    errors = np.random.default_rng(1).random((500, checks.shape[1])) < 0.05
    num_converged = 0
    for syndrome in (errors @ checks.T % 2).astype("u1"):
        expected = theirs.decode(syndrome)
        if theirs.converge:
            num_converged += 1
            np.testing.assert_array_equal(ours.decode(syndrome), expected)
    assert num_converged > 150


def test_error_rate_sets_every_prior_and_max_iter_0_is_the_number_of_errors():
    assert qec.Decoder(HAMMING, "bp_osd", error_rate=0.1).priors.tolist() == [0.1] * 7
    # Belief propagation cannot choose between equal errors.
    twins = np.ones((1, 6), np.uint8)
    decoder = qec.Decoder(twins, "bp_osd", error_rate=0.1, max_iter=0)
    assert decoder.decode([1], return_iterations=True)[1] == 6
    model = qec.model.from_dem_text("error(0.3) D0 L0")
    weight = qec.Decoder(model, "bp_osd", error_rate=0.1).decode([1], return_weight=True)[1]
    assert weight == pytest.approx(np.log(9))


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"weights": 1, "priors": 0.1}, "priors or weights, not both"),
        ({"weights": 1000}, "scale all weights down"),
        ({"weights": np.nan}, "weights must be from"),
        ({"weights": 1, "repetitions": 0}, "at least 1"),
        ({"weights": 1, "repetitions": 2, "timelike_weights": [1, 2]}, "each of the 6 checks"),
        ({}, "needs priors or weights"),
    ],
)
def test_bad_keywords_are_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        qec.Decoder(CHAIN, **keywords)


def test_what_needs_a_graph_or_a_matrix_says_so():
    with pytest.raises(ValueError, match="weights goes with a check matrix"):
        qec.Decoder(qec.model.from_dem_text("error(0.1) D0"), weights=1)
    with pytest.raises(ValueError, match="no edge"):
        qec.Decoder(HAMMING, "ensemble", priors=0.1).decode_to_edges_array([1, 1, 1])


def test_time_prints_pymatchings_lines():
    lines = gr_qec("decode", "--circuit", "surface", "--shots", 100, "--time").stderr.splitlines()
    total = re.fullmatch(r"Total decoding time: (\d+)us", lines[-2])
    per_shot = re.fullmatch(r"Decoding time per shot: (.+)us", lines[-1])
    assert float(per_shot[1]) == pytest.approx(int(total[1]) / 100, rel=1e-5)


def test_sinter_has_correlated_matching():
    for name in ("gr-qec-correlated_matching", "gr-qec-correlated_matching-sampler"):
        decoder = qec.sinter_decoders()[name].make_decoder(qec.circuit.builtin("surface"))
        assert decoder.method.startswith("correlated")
