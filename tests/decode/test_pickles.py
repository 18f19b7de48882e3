"""Tests that a pickle holds the model that was loaded, and that old pickles still load."""

import pickle
from pathlib import Path

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import sample

CIRCUIT = qec.circuit.builtin("surface", distance=3, p=0.01)
DEM = stim.Circuit(CIRCUIT.text()).detector_error_model(decompose_errors=True)
ODD_DEM = "error(0.9) D0 L0\nerror(0.2) D0 D1 ^ D2 D2\nerror(0) D1\nerror(0.1) D1 ^ D2\ndetector D4"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.dem", "error(0.12345678901234568) D0 L0"),
        ("a.stim", "X_ERROR(0.12345678901234568) 0\nM 0\nDETECTOR rec[-1]"),
        ("b.stim", "REPEAT 1 {\nX_ERROR(0.12345678901234568) 0\n}\nM 0\nDETECTOR rec[-1]"),
    ],
)
def test_a_pickle_keeps_every_digit_of_a_file_that_has_changed_since(tmp_path, name, text):
    (path := tmp_path / name).write_text(text)
    decoder = qec.Decoder(path)
    path.write_text("")
    assert pickle.loads(pickle.dumps(decoder)).priors.tolist() == decoder.priors.tolist()


@pytest.mark.parametrize("protocol", [0, pickle.HIGHEST_PROTOCOL])
@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (qec.model.from_dem_text(str(DEM)), {"enable_correlations": True}),
        (qec.model.from_dem_text(ODD_DEM), {}),
        (qec.model.from_circuit(CIRCUIT), {"name": "relay_bp", "basis": "Z", "num_sets": 2}),
        (qec.model.from_circuit(CIRCUIT).one_basis("Z"), {}),
        (qec.model.from_matrices([[0, 1, 2], [2]], [[1]], [0.1, 0.2, 0.7]), {"name": "bp_osd"}),
    ],
)
def test_every_kind_of_model_decodes_alike_after_pickling(model, parameters, protocol):
    decoder, shots = qec.Decoder(model, **parameters), sample(model, 200)[0]
    again, same_model = pickle.loads(pickle.dumps((decoder, model), protocol))
    assert (same_model.text(), same_model.round_sizes()) == (model.text(), model.round_sizes())
    outputs = {"return_status": True, "return_weight": True, "return_errors": True}
    np.testing.assert_equal(
        again.decode_batch(shots, **outputs), decoder.decode_batch(shots, **outputs)
    )


def test_later_changes_to_a_parameters_array_reach_no_pickle():
    model, rates = stim.DetectorErrorModel("error(0.1) D0 L0\nerror(0.1) D0"), np.array([0.3, 0.1])
    decoder = qec.Decoder(model, "nv-qldpc-decoder", error_rate_vec=rates)
    entry = qec.sinter_decoder("nv-qldpc-decoder", error_rate_vec=rates)
    rates[:] = [0.1, 0.3]
    decoder, entry = pickle.loads(pickle.dumps((decoder, entry)))
    compiled = pickle.loads(pickle.dumps(entry.compile_decoder_for_dem(dem=model)))
    assert decoder.decode([1]).tolist() == [1]
    assert compiled.decode_shots_bit_packed(bit_packed_detection_event_data=np.uint8([[1]])) == 1


def test_a_damaged_model_is_refused():
    state = qec.model.from_dem_text("error(0.1) D0 D1").__getstate__() | {"num_detectors": 1}
    with pytest.raises(ValueError, match="damaged"):
        qec.model.__new__(qec.model).__setstate__(state)


def test_the_pickles_of_release_0_1_load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.dem").write_text("error(0.1) D0 L0")
    circuit = rb"X_ERROR(0.1) 0\u000aM 0\u000aDETECTOR rec[-1]\u000aOBSERVABLE_INCLUDE(0) rec[-1]"
    # That release stored a path or a circuit's text, a flag for the latter, and the keywords.
    for model in (b"Va.dem\nI00\n", b"V" + circuit + b"\nI01\n"):
        keywords = b"(Vname\nVpymatching\nVdevice\nVhost\nd"
        stored = b"cgnuradio.qec._decoder\n_unpickled\n(" + model + keywords + b"tR."
        assert pickle.loads(stored).decode([1]).tolist() == [1]
    for kind, samples, name in [
        (b"PlainDecoder", False, b"pymatching"),
        (b"CountingDecoder", False, b"relay_bp"),
        (b"DeviceSampler", True, b"bp_osd"),
    ]:
        fields = b"(Vname\nV" + name + b"\nVdevice\nVauto\nVparameters\n(dd"
        stored = b"\x80\x02cgnuradio.qec._sinter_classes\n" + kind + b"\n)\x81" + fields + b"b."
        assert pickle.loads(stored) == qec.sinter_decoder(name.decode(), samples=samples)
