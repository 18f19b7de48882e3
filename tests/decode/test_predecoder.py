"""Tests Relay-BP's predecoder, which solves easy shots by bit flipping."""

import numpy as np
import pytest
from gnuradio import qec

from relay_support import SHAPES, assert_same, random_problem
from support import decode, sample

# Relay-BP gives most of the shots that reach it up at once, so these tests see the first stage.
FIRST_STAGE = {"predecoder": True, "precision": "single", "pre_iter": 1, "num_sets": 0}


def bicycle_code(p):
    return qec.model.from_circuit(qec.circuit.builtin("bb72", p=p))


def is_predecoded(result):
    return (result.status == 0) & (result.iterations == 0)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_predecoded_shot_satisfies_its_syndrome_with_the_hosts_answer(device, shape):
    model, columns = random_problem(3, *shape)
    # The shots have from 0 to 99 errors, so they range from easy to hopeless.
    random, errors = np.random.default_rng(1), list(columns)
    shots = np.zeros((100, shape[0]), np.uint8)
    for count, shot in enumerate(shots):
        for error in random.choice(len(errors), count):
            shot[list(errors[error])] ^= 1
    result = decode(model, shots, "relay_bp", device=device, **FIRST_STAGE)
    solved = is_predecoded(result)
    assert 2 < solved.sum() < 100 or shape[0] == 4000
    np.testing.assert_array_equal(result.observables[solved], shots[solved])
    assert_same(result, decode(model, shots, "relay_bp", device="host", threads=1, **FIRST_STAGE))


def test_other_shots_get_relay_bps_answers_and_failures_do_not_rise(device):
    model = bicycle_code(0.003).one_basis("Z")
    shots, truth = sample(model, 2000, device="host")
    quick = decode(model, shots, "relay_bp", device=device, num_sets=10, predecoder=True)
    plain = decode(model, shots, "relay_bp", device=device, num_sets=10)
    assert quick.method.endswith("after the predecoder")
    is_left = ~is_predecoded(quick)
    assert 20 < is_left.sum() < 500
    for output in ("observables", "status", "weight", "iterations"):
        np.testing.assert_array_equal(
            getattr(quick, output)[is_left], getattr(plain, output)[is_left]
        )
    ours, theirs = ((each.observables != truth).any(axis=1).sum() for each in (quick, plain))
    assert ours <= 1.25 * theirs


def test_each_single_error_is_found_with_its_weight(device):
    model, columns = random_problem(4, 300, 900, 12)
    shots = np.zeros((len(columns), 300), np.uint8)
    for shot, checks in zip(shots, columns, strict=True):
        shot[list(checks)] = 1
    result = decode(model, shots, "relay_bp", device=device, **FIRST_STAGE)
    assert is_predecoded(result).all()
    p = np.array(list(columns.values()))
    np.testing.assert_allclose(result.weight, np.log((1 - p) / p), rtol=1e-6)


def test_a_cluster_with_many_cancellations_is_left_to_relay_bp(device):
    # The only solution is a chain of errors, each two of which cancel on one detector.
    text = "".join(f"error(0.01) D{2 * n} D{2 * n + 1} D{2 * n + 2}\n" for n in range(5))
    shots = np.zeros((5, 11), np.uint8)
    for length, shot in enumerate(shots, 1):
        shot[[0, *range(1, 2 * length, 2), 2 * length]] = 1
    result = decode(text, shots, "relay_bp", device=device, predecoder=True)
    assert (result.status == 0).all()
    assert is_predecoded(result).tolist() == [True, True, False, False, False]


def test_it_reads_one_basis_of_whole_shots_and_undoes_certain_errors(device):
    model = bicycle_code(0.001)
    shots, truth = sample(model, 200, device="host")
    result = decode(model, shots, "relay_bp", device=device, basis="Z", **FIRST_STAGE)
    solved = is_predecoded(result)
    assert solved.sum() > 185
    np.testing.assert_array_equal(result.observables[solved], truth[solved])

    text = "error(1) D0 L0\nerror(0.1) D0 D1 L1"
    result = decode(text, np.array([[1, 0], [0, 1]]), "relay_bp", device=device, **FIRST_STAGE)
    assert is_predecoded(result).all()
    assert result.observables.tolist() == [[1, 0], [1, 1]]


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("".join(f"error(0.1) D{n}\n" for n in range(4097)), {}, "4097 detectors"),
        ("error(0.1) D0 L0", {"outputs": ["marginals"]}, "no marginals"),
        ("error(0.1) D0 L0", {"varying": [0]}, "priors vary"),
    ],
    ids=["large", "marginals", "varying"],
)
def test_a_refusal_names_its_cause(text, options, cause):
    model = qec.model.from_dem_text(text)
    with pytest.raises(ValueError, match=f"predecoder.*{cause}"):
        qec.decoder(model, "relay_bp", predecoder=True, device="host", **options)
