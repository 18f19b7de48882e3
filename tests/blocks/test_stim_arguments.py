"""Tests that every block which takes a model or a circuit also takes Stim's own objects."""

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import run_block

CIRCUIT = qec.circuit.builtin("repetition", distance=3, p=0.05)
MODEL = qec.model.from_circuit(CIRCUIT)
STIM_CIRCUIT = stim.Circuit(CIRCUIT.text())
SEEDED = {"num_shots": 200, "seed": 1}


def outputs_of(model):
    """Samples and decodes with each block that takes a model."""
    shots = run_block(qec.model_sampler(model, **SEEDED))
    rounds = run_block(qec.round_sampler(model, **SEEDED))
    assert qec.decoder_handler(model).counts().decodes == 0
    decoded = run_block(qec.decoder(model), shots) + run_block(qec.window_decoder(model), rounds)
    assert all(each.any() for each in decoded)
    return shots + rounds + decoded


def test_blocks_take_a_model_in_every_form(tmp_path):
    STIM_CIRCUIT.to_file(tmp_path / "a.stim")
    wanted = outputs_of(MODEL)
    for given in (STIM_CIRCUIT, CIRCUIT, tmp_path / "a.stim"):
        np.testing.assert_equal(outputs_of(given), wanted)
    dem = STIM_CIRCUIT.detector_error_model(decompose_errors=True)
    np.testing.assert_equal(outputs_of(dem), outputs_of(qec.model.from_dem_text(str(dem))))


def test_blocks_take_a_stim_circuit():
    def events(circuit):
        measurements = run_block(qec.circuit_sampler(circuit, measurements=True, **SEEDED))
        return run_block(qec.detection_events(circuit), measurements)

    np.testing.assert_equal(events(STIM_CIRCUIT), events(CIRCUIT))


def test_another_object_is_refused_by_name():
    with pytest.raises(TypeError, match=r"a qec\.model.*not a int"):
        qec.decoder(3)
    with pytest.raises(TypeError, match=r"stim\.Circuit, not .*DetectorErrorModel"):
        qec.circuit_sampler(stim.DetectorErrorModel())
