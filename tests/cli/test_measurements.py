"""Tests `gr-qec decode --measurements`, against Stim's conversion and Google's files."""

import numpy as np
import pytest
import stim

from support import decode_summary, gr_qec, pack

NUM_SHOTS = 500


@pytest.fixture
def folder(tmp_path):
    """Has a repetition code whose data qubits start as the sweep bits say, and its records."""
    text = str(
        stim.Circuit.generated(
            "repetition_code:memory",
            distance=3,
            rounds=3,
            before_round_data_depolarization=0.1,
            before_measure_flip_probability=0.02,
        )
    )
    prepare = "\nCX sweep[0] 0 sweep[1] 2 sweep[2] 4\nTICK"
    circuit = stim.Circuit(text.replace("\nTICK", prepare, 1))
    circuit.to_file(tmp_path / "c.stim")
    sweep = np.random.default_rng(1).random((NUM_SHOTS, 3)) < 0.5
    # A flipped data qubit flips its own last measurement, and its checks in every round.
    flips = np.hstack([*[sweep[:, :2] ^ sweep[:, 1:]] * 3, sweep])
    records = circuit.compile_sampler(seed=1).sample(NUM_SHOTS) ^ flips
    events, truth = circuit.compile_m2d_converter().convert(
        measurements=records, sweep_bits=sweep, separate_observables=True
    )
    for name, bits in (("m", records), ("s", sweep), ("d", events), ("o", truth)):
        pack(bits).tofile(tmp_path / f"{name}.b8")
    return tmp_path


def test_measurements_decode_as_stims_detection_events_do(folder, device):
    common = ("--circuit", folder / "c.stim", "--device", device, "--out")
    raw = decode_summary(
        *common, folder / "raw", "--measurements", folder / "m.b8", "--sweep", folder / "s.b8"
    )
    truth = ("--obs_in", folder / "o.b8", "--obs_in_format", "b8")
    converted = decode_summary(*common, folder / "converted", "--in", folder / "d.b8", *truth)
    assert (raw["shots"], raw["warnings"]) == (NUM_SHOTS, [])
    assert 0 < raw["failures"] == converted["failures"] < NUM_SHOTS / 5
    assert (folder / "raw").read_text() == (folder / "converted").read_text()


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--circuit c.stim --measurements m.b8", "has 3 sweep bits: give them with --sweep"),
        ("--circuit c.stim --measurements m.b8 --sweep short.b8", "but 'short.b8' has 100"),
        ("--circuit c.stim --measurements short.b8 --sweep s.b8", "has 50 shots, but 's.b8'"),
        ("--circuit c.stim --measurements m.b8 --sweep s.b8 --out s.b8", "the same file"),
        ("--circuit c.stim --measurements m.b8 --in d.b8", "not both"),
        ("--circuit c.stim --measurements m.b8 --obs_in o.b8", "drop --obs_in"),
        ("--circuit c.stim --shots 5 --sweep s.b8", "--sweep goes with --measurements"),
        ("--circuit surface --measurements m.b8 --sweep s.b8", "has no sweep bits"),
        ("--circuit surface:p=0 --measurements m.b8", "has no noise"),
        ("--dem c.stim --measurements m.b8", "needs --circuit"),
    ],
)
def test_bad_input_is_refused(folder, flags, said):
    (folder / "short.b8").write_bytes(bytes(100))
    done = gr_qec("decode", *flags.split(), cwd=folder)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_the_wrong_sweep_bits_get_a_warning(folder):
    (folder / "s.b8").write_bytes(bytes(NUM_SHOTS))
    files = ("--measurements", folder / "m.b8", "--sweep", folder / "s.b8")
    (warning,) = decode_summary("--circuit", folder / "c.stim", *files)["warnings"]
    assert "do not fit the model" in warning


def test_sycamores_records_give_its_detection_events_result(data, device):
    folder = data / "sycamore/d3_r15"
    common = ("--dem", folder / "circuit_detector_error_model.dem", "--device", device)
    raw = decode_summary(
        *(*common, "--circuit", folder / "circuit_ideal.stim"),
        *("--measurements", folder / "measurements.b8", "--sweep", folder / "sweep.b8"),
    )
    converted = decode_summary(
        *common, "--in", folder / "detection_events.b8", "--obs_in", folder / "obs_flips_actual.01"
    )
    assert (raw["shots"], raw["failures"], raw["warnings"]) == (50_000, converted["failures"], [])
