"""Tests the statistics, the seeds and the setters of the model sampler and the circuit sampler."""

import itertools
import os

import numpy as np
import pmt
import pytest
import stim
from gnuradio import gr, qec

from support import run_block, sample, unpack


def assert_frequencies(bits, probabilities):
    """Asserts that each column's mean is within five standard deviations of its probability."""
    spread = np.sqrt(probabilities * (1 - probabilities) / len(bits))
    assert (np.abs(bits.mean(axis=0) - probabilities) <= 5 * spread + 1e-12).all()


def test_each_error_happens_with_its_probability_and_independently(device):
    probabilities = np.array(
        [0, 1e-4, 0.003, 0.05, 0.2, 0.249, 0.25, 0.5, 0.8, 0.99, 1] + [0.2] * 40
    )
    text = "\n".join(f"error({p}) D{k} L{k % 3}" for k, p in enumerate(probabilities))
    detectors, truth = sample(qec.model.from_dem_text(text), 200_000, device=device)

    assert_frequencies(detectors, probabilities)
    assert_frequencies(detectors[:, 1:] & detectors[:, :-1], probabilities[1:] * probabilities[:-1])
    for observable in range(3):
        np.testing.assert_array_equal(
            truth[:, observable], detectors[:, observable::3].sum(axis=1) % 2
        )


def test_a_seed_gives_the_same_shots_on_any_device_and_ring(device):
    model = qec.model.from_circuit(qec.circuit.builtin("surface", p=0.01))
    shots, truth = sample(model, 200_000, seed=7, device="host")
    sampler = qec.model_sampler(model, num_shots=200_000, seed=7, device=device, ring_bytes=1)
    assert sampler.device().startswith(device)
    np.testing.assert_array_equal(unpack(run_block(sampler)[0], model.num_detectors), shots)
    np.testing.assert_array_equal(sample(model, 1000, seed=7, device=device)[1], truth[:1000])
    assert len(np.unique(shots[:20_000], axis=0)) > 19_900
    assert (sample(model, 100, seed=8, device=device)[0] != shots[:100]).any()


def sample_circuit(circuit, num_shots, seed):
    sampler = qec.circuit_sampler(circuit, num_shots=num_shots, seed=seed)
    detectors, truth = run_block(sampler, num_outputs=2)
    return np.hstack(
        [unpack(detectors, circuit.num_detectors), unpack(truth, circuit.num_observables)]
    )


def test_both_samplers_have_the_statistics_of_stims(device):
    circuit = qec.circuit.builtin("surface", distance=3, p=0.01)
    sampler = stim.Circuit(circuit.text()).compile_detector_sampler(seed=1)
    expected = sampler.sample(2_000_000, append_observables=True)
    from_model = np.hstack(sample(qec.model.from_circuit(circuit), 50_000, device=device))
    for shots in (sample_circuit(circuit, 50_000, seed=1), from_model):
        assert shots.shape == (50_000, 25)
        assert_frequencies(shots, expected.mean(axis=0))
        assert_frequencies(shots & shots[:, -1:], (expected & expected[:, -1:]).mean(axis=0))


def test_a_circuits_shots_depend_on_the_seed_and_not_on_the_cores_or_their_number():
    circuit = qec.circuit.builtin("surface", p=0.01)
    shots = sample_circuit(circuit, 30_001, seed=3)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        np.testing.assert_array_equal(sample_circuit(circuit, 20_000, seed=3), shots[:20_000])
    finally:
        os.sched_setaffinity(0, cores)
    assert len(np.unique(shots, axis=0)) > 29_800
    assert (sample_circuit(circuit, 100, seed=4) != shots[:100]).any()


def test_without_a_seed_each_sampler_draws_one_and_tells_it():
    circuit = qec.circuit.builtin("repetition", p=0.1)
    model = qec.model.from_circuit(circuit)
    assert qec.circuit_sampler(circuit).seed() != qec.circuit_sampler(circuit).seed()
    sampler = qec.model_sampler(model, num_shots=50)
    np.testing.assert_array_equal(
        unpack(run_block(sampler)[0], model.num_detectors), sample(model, 50, sampler.seed())[0]
    )


def run_changing(sampler, change):
    """Calls `change` once the first shots have arrived. Returns the shots, up to the first 2."""

    class watcher(gr.sync_block):
        def __init__(self):
            super().__init__("watcher", [np.uint8], None)
            self.seen = []

        def work(self, input_items, output_items):
            if not self.seen:
                change()
            self.seen += input_items[0].tolist()
            return -1 if self.seen[-1] == 2 else len(input_items[0])

    flowgraph, sink = gr.top_block(), watcher()
    flowgraph.connect(sampler, sink)
    qec.run(flowgraph)
    return sink.seen


def assert_changes_once(shots):
    assert [key for key, _ in itertools.groupby(shots)] == [1, 2]


@pytest.mark.parametrize("way", ["set_model", "set_priors", "vector", "pdu"])
def test_a_running_model_sampler_takes_new_noise(device, way):
    model = qec.model.from_dem_text("error(1) D0\nerror(0) D0 ^ D0 D1")
    sampler = qec.model_sampler(model, num_shots=10**7, device=device)
    port, vector = pmt.intern("priors"), pmt.init_f32vector(2, [0, 1])
    changes = {
        "set_model": lambda: sampler.set_model(stim.DetectorErrorModel("error(1) D1")),
        "set_priors": lambda: sampler.set_priors(np.array([0.0, 1.0])),
        "vector": lambda: sampler._post(port, vector),
        "pdu": lambda: sampler._post(port, pmt.cons(pmt.PMT_NIL, pmt.init_f64vector(2, [0, 1]))),
    }
    assert_changes_once(run_changing(sampler, changes[way]))


def test_a_running_circuit_sampler_takes_new_noise():
    first, second = (
        stim.Circuit(f"X_ERROR(1) {qubit}\nM 0 1\nDETECTOR rec[-2]\nDETECTOR rec[-1]")
        for qubit in (0, 1)
    )
    sampler = qec.circuit_sampler(first, num_shots=10**7)
    assert_changes_once(run_changing(sampler, lambda: sampler.set_circuit(second)))
    with pytest.raises(ValueError, match="0 detectors and 0 observables, but the sampler gives 2"):
        sampler.set_circuit(stim.Circuit("M 0"))


def test_a_sampler_refuses_noise_that_does_not_fit_and_keeps_its_own():
    sampler = qec.model_sampler(qec.model.from_dem_text("error(1) D0"), num_shots=5)
    for priors, said in (([0.1, 0.1], "2 priors"), ([1.5], "0 is 1.5"), ([np.nan], "0 is nan")):
        with pytest.raises(ValueError, match=said):
            sampler.set_priors(priors)
    with pytest.raises(ValueError, match="new model has 2 detectors"):
        sampler.set_model(qec.model.from_dem_text("error(1) D1"))
    assert run_block(sampler)[0].tolist() == [[1]] * 5
    sampler._post(pmt.intern("priors"), pmt.from_double(0.1))
    with pytest.raises(ValueError, match="f32vector"):
        run_block(sampler)
