"""Tests the blocks that simulate and discriminate qubit readout."""

import math

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import pack, run_block, unpack

QUBITS = [2, 0, 1, 1, 2, 0, 0, 2, 1, 2, 2]


def pulses(*shape, seed=0):
    """Returns random complex samples with integer parts, so that their sums are exact."""
    real, imaginary = np.random.default_rng(seed).integers(-9, 10, (2, *shape))
    return (real + 1j * imaginary).astype(np.complex64)


def simulate(bits, ground, excited, noise, **options):
    (samples,) = run_block(qec.readout_simulator(ground, excited, noise, **options), [pack(bits)])
    return samples.view(np.complex64).reshape(*bits.shape, -1)


def discriminate(samples, weights, thresholds, **options):
    block = qec.readout_discriminator(weights, thresholds, **options)
    (bits,) = run_block(block, [samples.reshape(len(samples), -1).view(np.uint8)])
    return bits


@pytest.mark.parametrize("num_samples", [1, 5, 32, 100])
@pytest.mark.parametrize("qubits", [None, QUBITS])
def test_a_bit_is_its_weighted_sum_against_its_threshold(device, qubits, num_samples):
    order = qubits or [0, 1, 2]
    weights, thresholds = pulses(3, num_samples), np.array([0.0, -20.0, 31.0])
    samples = pulses(3000, len(order), num_samples, seed=1)
    expected = (samples * weights[order].conj()).sum(axis=2).real > thresholds[order]
    bits = discriminate(samples, weights, thresholds, qubits=qubits, device=device)
    assert np.array_equal(bits, pack(expected))


def test_the_simulator_gives_each_states_pulse_with_gaussian_noise(device):
    ground, excited = pulses(2, 3, 6)
    bits = np.random.default_rng(3).integers(0, 2, (5000, len(QUBITS)))
    clean = np.where(bits[..., None], excited[QUBITS], ground[QUBITS])
    options = {"qubits": QUBITS, "seed": 4}
    assert np.array_equal(simulate(bits, ground, excited, 0, device=device, **options), clean)

    noisy = simulate(bits, ground, excited, 0.5, device=device, **options)
    noise = (noisy - clean).view(np.float32).reshape(len(bits), -1) / 0.5
    assert np.cov(noise.T) == pytest.approx(np.eye(noise.shape[1]), abs=0.1)
    assert (noise > 2).mean() == pytest.approx(math.erfc(2**0.5) / 2, rel=0.05)
    other_calls = simulate(bits, ground, excited, 0.5, device="host", ring_bytes=1, **options)
    np.testing.assert_allclose(noisy, other_calls, atol=1e-3)


def test_a_matched_filter_errs_as_often_as_theory_says(device):
    ground, excited = np.full((1, 8), -0.25 + 0j), np.full((1, 8), 0.25 + 0j)
    bits = np.random.default_rng(5).integers(0, 2, (200_000, 1))
    samples = simulate(bits, ground, excited, 0.5, seed=6, device=device)
    read = unpack(discriminate(samples, excited - ground, [0], device=device), 1)
    assert (read != bits).mean() == pytest.approx(math.erfc(1) / 2, rel=0.04)


def test_sampled_measurements_fire_each_detector_as_often_as_stims():
    circuit = qec.circuit.builtin("surface", distance=3, p=0.01)
    sampler = qec.circuit_sampler(circuit, num_shots=50_000, seed=1, measurements=True)
    theirs = stim.Circuit(circuit.text())
    detectors = theirs.compile_m2d_converter().convert(
        measurements=run_block(sampler)[0], append_observables=False
    )
    expected = theirs.compile_detector_sampler(seed=1).sample(50_000)
    assert detectors.mean(axis=0) == pytest.approx(expected.mean(axis=0), abs=0.012)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qec.readout_discriminator([], []), "rows of weights must be from 1"),
        (lambda: qec.readout_discriminator([[1]], [0, 0]), "2 thresholds for 1 rows"),
        (lambda: qec.readout_discriminator([[1], [1, 2]], [0, 0]), "2 rows of 1 samples"),
        (lambda: qec.readout_discriminator([[1]], [math.nan]), "not a number"),
        (lambda: qec.readout_discriminator([[math.inf]], [0]), "not finite"),
        (lambda: qec.readout_discriminator([[1]], [0], qubits=[1]), "qubit 1 is measured"),
        (lambda: qec.readout_simulator([[1]], [[1, 2]], 0), "excited must have 1 rows of 1"),
        (lambda: qec.readout_simulator([[1]], [[2]], -1), "noise must be 0 or more"),
    ],
)
def test_a_wrong_parameter_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
