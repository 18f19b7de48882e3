"""Tests the conversion of measurements to detection events, against Stim and Google's data."""

import re

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import pack, run_block, unpack


def test_sycamores_measurements_give_exactly_its_detection_events(data, device):
    folder = data / "sycamore/d3_r15"
    circuit = qec.circuit.from_file(folder / "circuit_ideal.stim")
    measurements, sweep, expected = (
        np.fromfile(folder / f"{name}.b8", np.uint8).reshape(50_000, -1)
        for name in ("measurements", "sweep", "detection_events")
    )
    block = qec.detection_events(circuit, device=device)
    detectors, flips = run_block(block, [measurements, sweep], num_outputs=2)
    np.testing.assert_array_equal(detectors, expected)
    np.testing.assert_array_equal(flips[:, 0], np.loadtxt(folder / "obs_flips_actual.01"))


SWEPT = """
    X 1
    CX sweep[0] 0 sweep[300] 2 sweep[600] 2
    REPEAT 5 {
        CX 0 3 1 3 1 4 2 4
        MR(0.1) 3 !4
        CX rec[-1] 0
        DETECTOR rec[-1] rec[-2] rec[-2]
        DETECTOR rec[-2]
    }
    DETECTOR
    M 0 1 2
    OBSERVABLE_INCLUDE(2) rec[-1] rec[-2]
"""


@pytest.mark.parametrize(
    "text", [SWEPT, qec.circuit.builtin("color").text()], ids=["swept", "color"]
)
def test_a_circuit_converts_as_stim_does(device, text):
    circuit = qec.circuit.from_text(text)
    random = np.random.default_rng(1)
    measurements = random.random((3000, circuit.num_measurements)) < 0.5
    sweep = random.random((3000, circuit.num_sweep_bits)) < 0.5
    expected = (
        stim.Circuit(text)
        .compile_m2d_converter()
        .convert(measurements=measurements, sweep_bits=sweep, separate_observables=True)
    )
    inputs = [pack(measurements), pack(sweep)][: 2 if circuit.num_sweep_bits else 1]
    outputs = run_block(qec.detection_events(circuit, device=device), inputs, num_outputs=2)
    for ours, theirs in zip(outputs, expected, strict=True):
        np.testing.assert_array_equal(ours, pack(theirs))


@pytest.mark.parametrize("form", ["lists", "dense", "sparse"])
def test_a_matrix_gives_its_rows_parities(device, form):
    random = np.random.default_rng(2)
    matrix = (random.random((37, 91)) < 0.1).astype(np.uint8)
    measurements = (random.random((5000, 91)) < 0.5).astype(np.uint8)
    if form == "lists":
        given = ([np.flatnonzero(row).tolist() for row in matrix], 91)
    else:
        given = (
            matrix if form == "dense" else pytest.importorskip("scipy.sparse").coo_matrix(matrix),
        )
    (detectors,) = run_block(qec.detection_events(*given, device=device), [pack(measurements)])
    np.testing.assert_array_equal(unpack(detectors, 37), measurements @ matrix.T % 2)


def test_a_wrong_matrix_is_refused():
    with pytest.raises(ValueError, match="detector 1 names measurement 3, but a shot has 3"):
        qec.detection_events([[0], [1, 3]], 3)
    with pytest.raises(ValueError, match="only 0 and 1"):
        qec.detection_events(np.array([[0, 2]]))
    with pytest.raises(TypeError, match="not a model"):
        qec.detection_events(qec.model.from_dem_text(""))


@pytest.mark.parametrize(
    ("lengths", "longer"), [((5, 3), "measurements"), ((3, 5), "sweep"), ((3, 3), None)]
)
def test_inputs_of_different_lengths_are_reported(device, capfd, lengths, longer):
    circuit = qec.circuit.from_text("CX sweep[0] 0\nM 0\nDETECTOR rec[-1]")
    inputs = [np.zeros((length, 1), np.uint8) for length in lengths]
    assert len(run_block(qec.detection_events(circuit, device=device), inputs)[0]) == 3
    warnings = re.findall(r"after 3 shots, but the (\w+) input", "".join(capfd.readouterr()))
    assert warnings == ([longer] if longer else [])
