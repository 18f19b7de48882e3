"""Tests pymatching and nv-qldpc-decoder with the keys of CUDA-Q's configurations."""

import math
import re

import numpy as np
import pymatching
import pytest
from gnuradio import qec

from support import decode, sample

NAME = "nv-qldpc-decoder"


@pytest.mark.parametrize("name", ["pymatching", "matching"])
@pytest.mark.parametrize("rates", [[0.1, 0.3, 0.2], [0.2, 0.3, 0.3], [0.1, 0.0001, 0.0001]])
@pytest.mark.parametrize("strategy", ["independent", "smallest_weight", "keep_original", "replace"])
def test_parallel_edges_merge_as_in_pymatchings_own_package(name, rates, strategy):
    theirs = pymatching.Matching()
    for index, p in enumerate(rates):
        theirs.add_edge(
            0, 1, {index}, math.log(1 / p - 1), p, merge_strategy=strategy.replace("_", "-")
        )
    edge = theirs.get_edge_data(0, 1)
    model = qec.model.from_matrices([[0, 1, 2]] * 2, [[0], [1], [2]], [0.5] * 3)
    got = decode(model, [[1, 1]], name, merge_strategy=strategy, error_rate_vec=rates)
    assert set(np.flatnonzero(got.observables[0])) == edge["fault_ids"]
    assert got.weight[0] == pytest.approx(edge["weight"], rel=1e-5)


def test_an_error_rate_reaches_each_component_of_its_error():
    got = decode("error(0.1) D0 ^ D1", [[1, 1]], "pymatching", error_rate_vec=[0.2])
    assert got.weight[0] == pytest.approx(2 * math.log(4))


RANDOM = np.random.default_rng(3)
CHECKS = np.vstack([np.tile(np.eye(4, dtype=int), 6)[:, RANDOM.permutation(24)] for _ in range(3)])
PRIORS = RANDOM.uniform(0.02, 0.2, 24)
GAMMAS = RANDOM.uniform(-0.2, 0.6, (3, 24)).astype(np.float32).astype(float)
SHOTS = (RANDOM.random((60, 24)) < 0.12).astype(int) @ CHECKS.T % 2
MODEL = qec.model.from_matrices(
    [np.flatnonzero(row).tolist() for row in CHECKS], [[n] for n in range(24)], [0.001] * 24
)


def reference(shot, legs, multiplies, scale=1, period=1):
    """Decodes with textbook BP, over legs of (iterations, memory strengths).

    It uses the sum-product rule if `multiplies`, and otherwise min-sum. Returns the errors, or None
    if it finds no solution, and the number of iterations.
    """
    prior = marginal = np.log(1 / PRIORS - 1)
    count = 0
    if not shot.any():
        return [0] * 24, 0
    for num_iterations, gamma in legs:
        to_check = CHECKS * prior
        for iteration in range(1, num_iterations + 1):
            to_error = np.zeros(CHECKS.shape)
            for check, error in zip(*np.nonzero(CHECKS), strict=True):
                others = np.delete(to_check[check], error)[np.delete(CHECKS[check], error) == 1]
                min_sum = scale * np.prod(np.sign(others)) * np.abs(others).min()
                message = 2 * np.arctanh(np.prod(np.tanh(others / 2))) if multiplies else min_sum
                to_error[check, error] = -message if shot[check] else message
            marginal = (1 - gamma) * prior + gamma * marginal + to_error.sum(axis=0)
            to_check, count = marginal - to_error, count + 1
            is_tested = iteration % period == 0 or iteration == num_iterations
            if is_tested and np.array_equal(CHECKS @ (marginal <= 0) % 2, shot):
                return (marginal <= 0).astype(int).tolist(), count
    return None, count


OWN = {"explicit_gammas": GAMMAS}
RELAY = OWN | {"composition": 1, "gamma0": 0.25, "srelay_config": {"pre_iter": 2, "num_sets": 2}}
RELAY_LEGS = [(2, 0.25), (5, GAMMAS[0]), (5, GAMMAS[1])]
NO_OPENING = RELAY | {"srelay_config": {"pre_iter": 0, "num_sets": 2}}
METHODS = {
    "sum-product": ({}, [(5, 0)], [True]),
    "min-sum": ({"bp_method": 1, "scale_factor": 0.75}, [(5, 0)], [False, 0.75]),
    "seldom tested": ({"bp_method": 1, "iter_per_check": 3}, [(5, 0)], [False, 1, 3]),
    "min-sum with memory": ({"bp_method": 2, "gamma0": 0.5}, [(5, 0.5)], [False]),
    "sum-product with memory": ({"bp_method": 4, "gamma0": 0.5}, [(5, 0.5)], [True]),
    "min-sum with memories": (OWN | {"bp_method": 3}, [(5, GAMMAS[0])], [False]),
    "sum-product with memories": (OWN | {"bp_method": 5}, [(5, GAMMAS[0])], [True]),
    "min-sum relay": (RELAY | {"bp_method": 3}, RELAY_LEGS, [False]),
    "sum-product relay": (RELAY | {"bp_method": 5}, RELAY_LEGS, [True]),
    "relay with no opening": (NO_OPENING | {"bp_method": 3}, RELAY_LEGS[1:], [False]),
    "budget": (
        RELAY | {"bp_method": 3, "iteration_budget": 4},
        [(2, 0.25), (2, GAMMAS[0])],
        [False],
    ),
}


@pytest.mark.parametrize(("keys", "legs", "rule"), METHODS.values(), ids=METHODS)
def test_each_method_is_the_textbooks(device, keys, legs, rule):
    common = {"error_rate_vec": PRIORS, "max_iterations": 5, "proc_float": "fp64"}
    got = decode(MODEL, SHOTS, NAME, device=device, **common, **keys)
    errors = [
        None if bad else row for bad, row in zip(got.status, got.observables.tolist(), strict=True)
    ]
    assert list(zip(errors, got.iterations, strict=True)) == [
        reference(s, legs, *rule) for s in SHOTS
    ]
    assert 0 < got.status.sum() < 50
    assert got.method.startswith("double precision")


def test_its_relay_is_relay_bp_and_a_budget_bounds_both(device):
    model = qec.model.from_circuit(qec.circuit.builtin("bb72", p=0.005)).one_basis("Z")
    shots, _ = sample(model, 60)
    relay = {"pre_iter": 9, "num_sets": 20, "stop_nconv": 2}
    common = {"gamma0": 0.2, "iteration_budget": 45, "device": device}
    ours = decode(model, shots, "relay_bp", set_max_iter=10, seed=42, **relay, **common)
    keys = {"bp_method": 3, "composition": 1, "gamma_dist": [-0.24, 0.66], "max_iterations": 10}
    keys |= {"srelay_config": relay | {"stopping_criterion": "NConv"}, "use_sparsity": True}
    theirs = decode(model, shots, NAME, **keys, **common)
    for output in ("observables", "status", "weight", "iterations", "method"):
        assert np.array_equal(getattr(ours, output), getattr(theirs, output))
    assert ours.iterations.max() == 45
    assert set(ours.iterations[ours.status == 1]) == {45}


def test_sum_product_survives_certain_messages_in_single_precision(device):
    model = "error(1e-30) D0 D1 L0\nerror(0.5) D1 D2\nerror(0.1) D2 L1"
    got = decode(model, [[1, 1, 0], [0, 1, 0]], NAME, proc_float="fp32", device=device)
    assert (got.status.tolist(), got.observables.tolist()) == ([0, 0], [[1, 0], [0, 1]])
    assert decode(model, [[1, 1, 0]], NAME, error_rate=0.25).weight[0] == pytest.approx(math.log(3))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"bp_method": 2}, "gamma0 is needed"),
        ({"bp_method": 3}, "need gamma_dist or explicit_gammas"),
        ({"composition": 1}, "needs bp_method 3 or 5"),
        ({"use_osd": True, "precision": "half", "device": "host"}, "needs a GPU"),
        ({"proc_float": "fp32", "precision": "single"}, "cannot both be given"),
    ],
)
def test_what_it_cannot_do_is_refused_by_name(keys, cause):
    with pytest.raises(ValueError, match=cause):
        qec.decoder(MODEL, NAME, **keys)


RANGE = {"gamma_dist": [0, 0.5]}


@pytest.mark.parametrize(
    ("used", "unused"),
    [
        ({"scale_factor": 1}, RANGE | OWN | {"gamma0": 0.1, "bp_seed": 1, "osd_order": 2}),
        ({"bp_method": 4, "gamma0": 0.1}, {"scale_factor": 0.5, "gamma_ensemble_size": 2}),
        (RANGE | {"bp_method": 3, "bp_seed": 1}, {"gamma0": 0.1, "srelay_config.num_sets": 3}),
        (RELAY | {"bp_method": 3, "scale_factor": 0.5}, RANGE | {"srelay_config.stop_nconv": 2}),
        ({"error_rate_vec": PRIORS}, {"error_rate": 0.1}),
    ],
)
@pytest.mark.parametrize("block", [qec.decoder, qec.decoder_handler])
def test_a_key_that_the_method_does_not_use_gets_a_warning(capfd, block, used, unused):
    block(MODEL, NAME, **used, **unused)
    assert set(re.findall(r"(\S+) is not used", "".join(capfd.readouterr()))) == set(unused)
