"""Tests the calibrated discriminator, and the block that turns its reliabilities into priors."""

import math
import re

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import run_block, unpack


def misread_probabilities(reliabilities):
    return 1 / (1 + np.exp(reliabilities / 16))


def gaussian(rng, deviation, *shape):
    return rng.normal(0, deviation, (*shape, 2)) @ [1, 1j]


def discriminate(block, samples):
    """Returns the bits and the reliabilities of samples that have a row for each shot."""
    items = np.ascontiguousarray(samples.reshape(len(samples), -1), np.complex64).view(np.uint8)
    bits, reliabilities = run_block(block, [items], 2)
    return unpack(bits, reliabilities.shape[1]), reliabilities


@pytest.mark.parametrize("num_samples", [1, 3])
def test_gaussian_noise_gives_each_qubit_the_log_odds_of_theory(device, num_samples):
    rng, qubits = np.random.default_rng(1), [1, 0, 0, 1, 1, 0, 1, 0, 0, 1, 1]
    centres = np.array([[5j], [-300]]) * np.ones(num_samples)
    halves = np.array([[1 + 1j, 2, -1j], [40, 10j, 5]])[:, :num_samples]
    deviations = np.linalg.norm(halves, axis=1) / [1.5, 1]

    def measured(qubit, states):
        noise = gaussian(rng, deviations[qubit], len(states), num_samples)
        return centres[qubit] + np.outer(2 * states - 1, halves[qubit]) + noise

    ground, excited = (
        [measured(qubit, np.full(size, state)).ravel() for qubit in (0, 1)]
        for state, size in ((0, 60_000), (1, 20_000))
    )
    block = qec.soft_discriminator(
        ground, excited, num_samples=num_samples, qubits=qubits, device=device
    )
    rates = [math.erfc(distance / 2**0.5) / 2 for distance in (1.5, 1)]
    assert block.misread_rates() == pytest.approx(rates, rel=0.05)

    samples = np.stack([measured(qubit, rng.integers(0, 2, 3000)) for qubit in qubits], axis=1)
    bits, reliabilities = discriminate(block, samples)
    scores = ((samples - centres[qubits]) * halves[qubits].conj()).sum(axis=2).real
    theory = 2 * scores / deviations[qubits] ** 2
    found = (2.0 * bits - 1) * reliabilities / 16
    assert np.abs(found - theory)[abs(theory) < 4].mean() < 0.15
    assert (found * np.sign(theory))[abs(theory) > 4].min() > 3


def assert_calibrated(ground, excited, device):
    """Asserts that other points than calibrated the block are misread as often as it says."""
    block = qec.soft_discriminator([ground[::2]], [excited[::2]], qubits=[0, 0], device=device)
    bits, reliabilities = discriminate(block, np.stack([ground[1::2], excited[1::2]], axis=1))
    is_wrong, claimed = bits != [0, 1], misread_probabilities(reliabilities)
    for low, high in ((0, 0.003), (0.003, 0.03), (0.03, 0.2), (0.2, 0.5)):
        chosen = (low < claimed) & (claimed <= high)
        expected = claimed[chosen].sum()
        assert expected > 3
        assert abs(is_wrong[chosen].sum() - expected) < 6 * math.sqrt(expected)


def test_the_tail_that_decay_leaves_is_not_taken_for_certainty(device):
    rng = np.random.default_rng(2)
    time_excited = np.minimum(1, rng.exponential(10, 100_000))
    assert_calibrated(
        gaussian(rng, 0.25, 100_000), time_excited + gaussian(rng, 0.25, 100_000), device
    )


def test_real_points_are_misread_as_often_as_their_reliabilities_say(data):
    assert_calibrated(*np.load(data / "readout/two_state_calibration.npy") @ [1, 1j], "host")


def test_no_reading_is_more_certain_than_its_calibration_and_nan_says_nothing(device):
    block = qec.soft_discriminator([[0] * 99], [[1] * 99], qubits=[0] * 5, device=device)
    bits, reliabilities = discriminate(block, np.array([[-1e30, 0.25, 0.5, 1e30, math.nan]]))
    assert bits.tolist() == [[0, 0, 0, 1, 0]]
    assert reliabilities[0] / 16 == pytest.approx(math.log(99) * np.array([1, 0.5, 0, 1, 0]), 0.02)


def with_misread_rates(circuit, rates):
    """Returns the circuit with those arguments on its M and MR gates, one for each measurement."""
    result, rates = stim.Circuit(), iter(rates)
    for each in circuit.flattened():
        if each.name in ("M", "MR"):
            for target in each.targets_copy():
                result.append(each.name, [target], next(rates))
        else:
            result.append(each)
            for _ in range(each.num_measurements):
                next(rates)
    return result


def errors_in(circuit):
    dem = circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
    return [each for each in dem.flattened() if each.type == "error"]


def biases_by_effect(errors, probabilities):
    """Returns the product of 1 - 2p over the errors that flip each set of targets."""
    biases = {}
    for error, p in zip(errors, probabilities, strict=True):
        effect = frozenset()
        for component in error.target_groups():
            effect ^= frozenset(component)
        biases[effect] = biases.get(effect, 1) * (1 - 2 * p)
    return biases


CIRCUITS = {
    "si1000": qec.circuit.builtin("surface", distance=3, p=0.003, noise="si1000").text(),
    "uniform": qec.circuit.builtin("surface", distance=3, rounds=9, p=0.003).text(),
    "folded": re.sub(r"\bMR ", "MR(0.04) ", qec.circuit.builtin("repetition", rounds=30).text()),
    "feedback": "X_ERROR(0.1) 0\nM(0.02) 0\nCX rec[-1] 1\nM(0.03) 1\n"
    "DETECTOR rec[-2]\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]",
    "herald": "HERALDED_ERASE(0.1) 0\nDETECTOR rec[-1]\nM(0.02) 0 1\nDETECTOR rec[-2]",
}


@pytest.mark.parametrize("name", CIRCUITS)
def test_the_priors_are_stims_for_a_circuit_with_that_shots_misread_rates(device, name):
    circuit = stim.Circuit(CIRCUITS[name])
    block = qec.readout_priors(circuit, device=device)
    assert block.varying() == qec.readout_priors.varying_errors(circuit)
    shape = (300, circuit.num_measurements)
    reliabilities = np.random.default_rng(3).integers(0, 256, shape, np.uint8)
    priors = run_block(block, [reliabilities])[0].view(np.float32)
    errors = errors_in(circuit)
    for shot in (0, 299):
        ours = np.array([error.args_copy()[0] for error in errors])
        ours[block.varying()] = priors[shot]
        theirs = errors_in(with_misread_rates(circuit, misread_probabilities(reliabilities[shot])))
        expected = biases_by_effect(theirs, [error.args_copy()[0] for error in theirs])
        assert biases_by_effect(errors, ours) == pytest.approx(expected, abs=1e-6)


def test_a_learned_model_keeps_what_the_circuits_rate_leaves_of_each_error():
    circuit = stim.Circuit("M(0.1) 0 1\nDETECTOR rec[-2]\nDETECTOR rec[-1]")
    learned = qec.model.from_dem_text("error(0.3) D0 D1\nerror(0.05) D1\nerror(0.26) D0")
    block = qec.readout_priors(circuit, model=learned)
    assert block.varying() == [1, 2]
    (priors,) = run_block(block, [np.array([[255, 255], [0, 0]], np.uint8)])
    assert priors.view(np.float32).ravel() == pytest.approx([0, 0.2, 0.5, 0.5], abs=1e-6)


ONE_CHECK = stim.Circuit("M 0\nDETECTOR rec[-1]")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qec.soft_discriminator([], []), "rows of ground must be from 1"),
        (lambda: qec.soft_discriminator([[0]], [[1], [1]]), "1 qubits, but excited for 2"),
        (lambda: qec.soft_discriminator([[0]], [[]]), "excited state of qubit 0 has 0 samples"),
        (lambda: qec.soft_discriminator([[0] * 3], [[1] * 2], num_samples=2), "has 3 samples"),
        (lambda: qec.soft_discriminator([[0]], [[1]], num_samples=0), "num_samples must be"),
        (lambda: qec.soft_discriminator([[0, math.nan]], [[1]]), "not finite"),
        (lambda: qec.soft_discriminator([[0, 1]], [[1, 0]]), "cannot be told apart"),
        (lambda: qec.soft_discriminator([[0]], [[1]]), "too few measurements"),
        (lambda: qec.soft_discriminator([[0, 0]], [[1, 1]], qubits=[1]), "qubit 1 is measured"),
        (lambda: qec.readout_priors(ONE_CHECK), "flips D0, as a misreading of measurement 0"),
        (lambda: qec.readout_priors(stim.Circuit("M(0.1) 0")), "no measurement that a detector"),
        (
            lambda: qec.readout_priors(ONE_CHECK, model=stim.DetectorErrorModel("error(0.1) D1")),
            "the model has 2 detectors",
        ),
    ],
)
def test_a_wrong_parameter_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
