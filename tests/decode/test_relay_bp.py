"""Tests Relay-BP against IBM's decoder, and its precisions and back ends against each other."""

import re

import numpy as np
import pytest
from gnuradio import qec

from relay_support import SHAPES, assert_same, random_problem
from support import decode, decode_summary, sample

TUNED = {"gamma0": 0.15, "gamma_dist_interval": (-0.2263, 0.6216), "stop_nconv": 5}


def num_failures(result, truth):
    return int(((result.observables != truth).any(axis=1) | (result.status != 0)).sum())


@pytest.fixture(scope="module")
def bb72():
    return qec.model.from_circuit(qec.circuit.builtin("bb72", p=0.003))


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"stop_nconv": 3},
        {"stopping_criterion": "all"},
        {"stopping_criterion": "pre_iter"},
        {"alpha": 0.8},
        {"alpha": 0.0, "alpha_iteration_scaling_factor": 2.0},
        {"max_data_value": 9.0},
    ],
    ids=str,
)
def test_single_precision_follows_ibms_decoder_shot_by_shot(device, parameters):
    relay_bp = pytest.importorskip("relay_bp")
    sparse = pytest.importorskip("scipy.sparse")
    model, columns = random_problem(1, 60, 200)
    matrix = np.zeros((60, 200), np.uint8)
    for column, checks in enumerate(columns):
        matrix[list(checks), column] = 1
    priors = np.array(list(columns.values()))
    gammas = np.random.default_rng(2).uniform(-0.24, 0.66, (4, 200))
    parameters = parameters | {"pre_iter": 6, "set_max_iter": 6, "num_sets": 6, "gamma0": 0.125}
    shots = sample(model, 400)[0]
    shots = shots[shots.any(axis=1)]

    ours = decode(
        model,
        shots,
        "relay_bp",
        device=device,
        precision="single",
        explicit_gammas=gammas,
        **parameters,
    )
    theirs = relay_bp.RelayDecoderF32(
        sparse.csr_matrix(matrix), priors, explicit_gammas=gammas, **parameters
    ).decode_detailed_batch(shots)

    solved = np.array([each.success for each in theirs])
    errors = np.array([each.decoding for each in theirs])
    assert 0.3 < solved.mean() < 1
    # The two decoders round differently in the last digit, which a few shots amplify.
    agrees = (ours.status == 0) == solved
    agrees &= (ours.observables == errors @ matrix.T % 2).all(axis=1)
    # IBM's count leaves out the iteration at which a leg converges.
    extra = ours.iterations - np.array([each.iterations for each in theirs])
    max_converged = 7 if "stopping_criterion" in parameters else parameters.get("stop_nconv", 1)
    agrees &= (solved <= extra) & (extra <= solved * max_converged)
    agrees &= ~solved | np.isclose(ours.weight, errors @ np.log((1 - priors) / priors))
    assert agrees.mean() >= 0.98


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_solved_shot_satisfies_its_syndrome(device, shape):
    model, _ = random_problem(3, *shape)
    shots = sample(model, 60 if device == "host" else 2000)[0]
    result = decode(model, shots, "relay_bp", device=device, num_sets=3, stop_nconv=2, pre_iter=30)
    satisfied = (result.observables == shots).all(axis=1)
    assert satisfied.mean() > 0.3
    np.testing.assert_array_equal(result.status == 0, satisfied)
    np.testing.assert_array_equal(np.isfinite(result.weight), satisfied)


@pytest.mark.gpu
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_single_precision_gives_the_same_bits_on_both_back_ends(shape):
    model, _ = random_problem(4, *shape)
    shots = sample(model, 300)[0]
    options = {"precision": "single", "num_sets": 3, "stop_nconv": 2, "pre_iter": 30, "alpha": 0}
    assert_same(*(decode(model, shots, "relay_bp", device=d, **options) for d in ("host", "cuda")))


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("circuit", "parameters", "num_shots"),
    [
        ({"code": "bb72", "p": 0.003}, {"basis": "Z"}, 100_000),
        ({"code": "bb72", "p": 0.003}, {"basis": "Z", "alpha": 0, "stop_nconv": 3}, 50_000),
        ({"code": "bb72", "p": 0.003}, {"num_sets": 20}, 10_000),
        ({"code": "color", "p": 0.002}, {"num_sets": 20}, 100_000),
        ({"code": "surface", "p": 0.005}, {"gamma0": 0.65, "num_sets": 20}, 100_000),
    ],
    ids=str,
)
def test_half_precision_is_as_accurate_as_single(circuit, parameters, num_shots):
    model = qec.model.from_circuit(qec.circuit.builtin(**circuit))
    shots, truth = sample(model, num_shots)
    half, single = (
        decode(model, shots, "relay_bp", device="cuda", precision=precision, **parameters)
        for precision in ("half", "single")
    )
    reference = num_failures(single, truth)
    assert reference > 10
    assert num_failures(half, truth) < reference + 4 * reference**0.5
    assert half.iterations.mean() < 1.1 * single.iterations.mean()


def test_results_do_not_depend_on_order_batching_or_threads(device, bb72):
    model = bb72.one_basis("Z")
    shots = sample(model, 200 if device == "host" else 50_000)[0]
    options = {"device": device, "num_sets": 5, "stop_nconv": 2}
    forward = decode(model, shots, "relay_bp", **options)
    backward = decode(model, shots[::-1], "relay_bp", threads=3, ring_bytes=1, **options)
    for output in ("observables", "status", "weight", "iterations"):
        setattr(backward, output, getattr(backward, output)[::-1])
    assert_same(forward, backward)
    assert (
        decode(model, shots, "relay_bp", seed=1, **options).iterations != forward.iterations
    ).any()


def test_the_hosts_vectors_give_the_scalar_paths_bits(bb72):
    shots = sample(bb72, 300)[0]
    options = {"device": "host", "basis": "Z", "num_sets": 5, "stop_nconv": 2}
    simd, scalar = (
        decode(bb72, shots, "relay_bp", kernel=kernel, **options) for kernel in ("auto", "generic")
    )
    assert " lanes of " in simd.method
    assert "lanes" not in scalar.method
    assert_same(simd, scalar)


def test_a_model_too_large_for_vectors_says_so():
    model = qec.model.from_dem_text("error(0.1) D0 L0\ndetector D5999999")
    assert "because vectors would take" in qec.decoder(model, "relay_bp", device="host").method()


def test_a_shot_that_runs_out_of_legs_is_marked(device, bb72):
    model = bb72.one_basis("Z")
    shots = sample(model, 200)[0]
    result = decode(model, shots, "relay_bp", device=device, pre_iter=2, set_max_iter=3, num_sets=2)
    assert set(result.status) == {0, 1}
    assert set(result.iterations[result.status == 1]) == {8}


def test_basis_takes_whole_shots_and_decodes_that_basis_alone(device, bb72):
    shots, truth = sample(bb72, 300)
    # Z detectors come first in each round, and alone in the first and after the last.
    is_z = np.array([True] * 36 + ([True] * 36 + [False] * 36) * 5 + [True] * 36)
    whole = decode(bb72, shots, "relay_bp", device=device, basis="Z", num_sets=10)
    assert_same(
        whole, decode(bb72.one_basis("Z"), shots[:, is_z], "relay_bp", device=device, num_sets=10)
    )
    assert num_failures(whole, truth) < 30


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"gamma": 0.1}, "no parameter 'gamma'; it takes gamma0, "),
        ({"pre_iter": 0}, "pre_iter must be a whole number from 1"),
        ({"pre_iter": 1.5}, "pre_iter must be a whole number"),
        ({"gamma0": float("nan")}, "gamma0 must be a number"),
        ({"gamma0": "high"}, "not 'high'"),
        ({"gamma_dist_interval": (0.6, 0.1)}, "a low and a high number"),
        ({"explicit_gammas": [0.1] * 5}, "5 numbers, which is not whole rows"),
        ({"num_sets": 10**9}, "must be at most"),
        ({"stopping_criterion": "first"}, "one of nconv, pre_iter, all"),
        ({"basis": "X"}, "miss errors that flip observable"),
        ({"precision": "half"}, "needs a GPU"),
        ({"kernel": "fitted"}, "kernel cannot be fitted here"),
    ],
    ids=str,
)
def test_a_wrong_parameter_is_named(bb72, parameters, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        qec.decoder(bb72, "relay_bp", device="host", **parameters)


@pytest.mark.gpu
def test_a_model_beyond_half_precision_gets_single_and_says_why():
    text = "error(1e-200) D0 L0\nerror(0.1) D1"
    result = decode(text, [[1, 0]], "relay_bp", device="cuda")
    assert result.observables.tolist() == [[1]]
    assert result.method.startswith("single precision in shared memory, because a probability")
    with pytest.raises(ValueError, match="precision cannot be half here"):
        decode(text, [[1, 0]], "relay_bp", device="cuda", precision="half")


@pytest.mark.gpu
def test_the_gross_code_fails_no_more_often_than_ibm_measured(data):
    summary = decode_summary(
        *("--dem", data / "circuits/gross_z_only_p0.003.dem", "--shots", 10**6, "--seed", 1),
        *("--device", "cuda"),
        *(f"--decoder_arg={key}={value}" for key, value in TUNED.items()),
    )
    assert summary["shots"] == 10**6
    assert 0 < summary["failures"] <= 560
