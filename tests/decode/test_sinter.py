"""Tests our decoders and samplers as plug-ins of sinter."""

import subprocess

import numpy as np
import pytest
import sinter
import stim
from gnuradio import qec

from support import assert_same_rate

CIRCUIT = stim.Circuit(qec.circuit.builtin("surface", distance=3, p=0.01).text())
WEAK = {"pre_iter": 2, "num_sets": 0}


def sampled(plugged, count, circuit=CIRCUIT, **options):
    """Has a sinter sampler take at least `count` shots, and returns their counts."""
    dem = circuit.detector_error_model(approximate_disjoint_errors=True)
    task = sinter.Task(circuit=circuit, **{"detector_error_model": dem} | options)
    compiled, total = plugged.compiled_sampler_for_task(task), sinter.AnonTaskStats()
    while total.shots < count:
        total += compiled.sample(count - total.shots)
    return total


def test_sinter_collect_gives_its_own_rate_with_ours(tmp_path):
    CIRCUIT.to_file(tmp_path / "a.stim")
    names = ["pymatching", "gr-qec-pymatching", "gr-qec-pymatching-sampler"]
    done = subprocess.run(
        [
            *("sinter", "collect", "--circuits", tmp_path / "a.stim", "--decoders", *names),
            *("--custom_decoders_module_function", "gnuradio.qec:sinter_decoders"),
            *("--max_shots", "200000", "--processes", "2", "--quiet"),
            *("--also_print_results_to_stdout",),
        ],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    (tmp_path / "out.csv").write_text(done.stdout)
    stats = {each.decoder: each for each in sinter.read_stats_from_csv_files(tmp_path / "out.csv")}
    for name in names[1:]:
        assert_same_rate(stats[name], stats["pymatching"])


def test_several_workers_share_a_device_and_count_given_up_shots(device):
    plugged = {
        name: qec.sinter_decoder("relay_bp", samples=name == "device", device=device, **WEAK)
        for name in ("stim", "device")
    }
    first, second = sinter.collect(
        num_workers=2,
        tasks=[sinter.Task(circuit=CIRCUIT)],
        decoders=plugged,
        custom_decoders=plugged,
        max_shots=20_000,
    )
    assert_same_rate(first, second)
    for stats in (first, second):
        assert stats.errors > stats.custom_counts["gave_up"] > stats.errors / 2


def test_every_decoder_predicts_for_sinter():
    dem = CIRCUIT.detector_error_model(decompose_errors=True)
    shots, truth = CIRCUIT.compile_detector_sampler(seed=1).sample(300, separate_observables=True)
    plugged = qec.sinter_decoders()
    names = [name for name in plugged if not name.endswith("-sampler")]
    assert len(names) == len(plugged) / 2 > 5
    for name in names:
        predictions = sinter.predict_observables(
            dem=dem, dets=shots, decoder=name, custom_decoders=plugged
        )
        assert (predictions != truth).sum() < truth.sum(), name


@pytest.mark.parametrize("samples", [False, True])
def test_postselection_discards(samples):
    plugged = qec.sinter_decoder("relay_bp", samples=samples, **WEAK)
    clean = sampled(plugged, 2000, postselection_mask=np.full(3, 255, np.uint8))
    assert 1000 < clean.discards < 2000
    assert clean.errors < 5
    right = sampled(plugged, 2000, postselected_observables_mask=np.uint8([1]))
    assert right.discards > 0
    assert right.errors == right.custom_counts["gave_up"]


def test_the_sampler_follows_the_circuit_and_the_decoder_its_model():
    circuit = stim.Circuit("X_ERROR(0.25) 0\nM 0\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]")
    plugged = qec.sinter_decoder("pymatching", samples=True)
    assert sampled(plugged, 4000, circuit).errors == 0
    blind = stim.DetectorErrorModel("error(0.01) D0\nlogical_observable L0")
    assert 850 < sampled(plugged, 4000, circuit, detector_error_model=blind).errors < 1150


def test_exclusive_errors_are_sampled_as_such():
    circuit = stim.Circuit(
        "E(0.5) X0\nELSE_CORRELATED_ERROR(1) X1\nM 0 1\nDETECTOR rec[-1]\n"
        "OBSERVABLE_INCLUDE(0) rec[-2]"
    )
    opposite = stim.DetectorErrorModel("error(1) L0\nerror(0.5) D0 L0")
    plugged = qec.sinter_decoder("pymatching", samples=True)
    assert sampled(plugged, 2000, circuit, detector_error_model=opposite).errors == 0


def test_one_basis_and_wrong_choices():
    first, second = (
        sampled(qec.sinter_decoder("relay_bp", samples=samples, basis="Z", num_sets=3), 5000)
        for samples in (False, True)
    )
    assert_same_rate(first, second)
    with pytest.raises(ValueError, match="unknown decoder 'bp'"):
        qec.sinter_decoder("bp")
    with pytest.raises(ValueError, match="no parameter 'basis'"):
        sampled(qec.sinter_decoder("pymatching", samples=True, basis="Z"), 1)
