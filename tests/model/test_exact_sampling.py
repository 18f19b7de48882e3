"""Tests that `model_sampler(exact=True)` gives a circuit's own distribution, as Stim does."""

import numpy as np
import pytest
import stim
from gnuradio import qec
from scipy.stats import chi2_contingency

from support import run_block, unpack

SHOTS = 100_000
# Two Bell pairs let the detectors tell all 16 Pauli errors on the qubits 0 and 1 apart.
PAIRS = "H 0 1\nCX 0 2 1 3\n"
MEASURED = "CX 0 2 1 3\nH 0 1\nM 0 1 2 3\n" + "".join(f"DETECTOR rec[-{k}]\n" for k in (1, 2, 3))
MEASURED += "OBSERVABLE_INCLUDE(0) rec[-4]\n"
HERALDS = "\nDETECTOR rec[-1]\nDETECTOR rec[-2]"
NOISES = [
    "PAULI_CHANNEL_1(0.3, 0, 0.2) 0 1",
    "PAULI_CHANNEL_1(0.5, 0.2, 0.3) 0\nPAULI_CHANNEL_1(0.1, 0.2, 0) 1",
    f"PAULI_CHANNEL_2({', '.join(str(k / 200) for k in range(1, 16))}) 0 1",
    "HERALDED_ERASE(0.4) 0 1" + HERALDS,
    "HERALDED_PAULI_CHANNEL_1(0.1, 0.2, 0.05, 0.3) 0 1" + HERALDS + "\nCX rec[-1] 0",
    "E(0.3) X0 Z1\nELSE_CORRELATED_ERROR(0.4) Y1\nELSE_CORRELATED_ERROR(0.5) Z0\nE(0.1) Y0",
    "REPEAT 40 {\nPAULI_CHANNEL_1(0.01, 0, 0.004) 0\nX_ERROR(0.01) 1\nH 0\nTICK\n}",
    "REPEAT 100 {\nHERALDED_ERASE(0.05) 0\n}" + HERALDS + "\nREPEAT 4 {\nDEPOLARIZE1(0.05) 1\n}",
]


def sample(text, device, exact=True, num_shots=SHOTS):
    model = qec.model.from_circuit(qec.circuit.from_text(text))
    sampler = qec.model_sampler(model, num_shots=num_shots, seed=5, exact=exact, device=device)
    detectors, truth = run_block(sampler, num_outputs=2)
    return np.hstack([unpack(detectors, model.num_detectors), unpack(truth, 1)])


def chance_of_being_stims(text, shots):
    """Returns the p-value of a test that the shots' patterns are as frequent as in Stim's shots."""
    theirs = stim.Circuit(text).compile_detector_sampler(seed=5)
    values = 1 << np.arange(shots.shape[1])
    counts = np.array(
        [
            np.bincount(rows @ values, minlength=2 * values[-1])
            for rows in (shots, theirs.sample(SHOTS, append_observables=True))
        ]
    )
    return chi2_contingency(counts[:, counts.any(axis=0)])[1]


@pytest.mark.parametrize("noise", NOISES, ids=range(len(NOISES)))
def test_every_pattern_is_as_frequent_as_with_stim(device, noise):
    text = f"{PAIRS}{noise}\n{MEASURED}"
    shots = sample(text, device)
    assert chance_of_being_stims(text, shots) > 1e-4
    np.testing.assert_array_equal(sample(text, "host", num_shots=1000), shots[:1000])


def test_the_model_alone_is_only_an_approximation():
    text = f"{PAIRS}{NOISES[3]}\n{MEASURED}"
    assert chance_of_being_stims(text, sample(text, "host", exact=False)) < 1e-9


def test_a_circuit_with_independent_noise_gives_its_models_shots():
    text = f"{PAIRS}DEPOLARIZE2(0.2) 0 1\nE(0.1) X0 X1\n{MEASURED}"
    np.testing.assert_array_equal(sample(text, "host"), sample(text, "host", exact=False))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("H 0\nPAULI_CHANNEL_1(0.1, 0, 0.1) 0\nM 0\nDETECTOR rec[-1]", "non-deterministic"),
        ("REPEAT 100000000 {\nPAULI_CHANNEL_1(0.1, 0, 0.1) 0\n}\nM 0\nDETECTOR rec[-1]", "errors"),
    ],
)
def test_a_circuit_that_cannot_be_sampled_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        sample(text, "host")
