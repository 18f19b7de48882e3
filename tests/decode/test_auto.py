"""Tests the rule for "auto": which decoder it chooses, and that the choice is never foolish."""

import itertools
import pickle
import warnings

import numpy as np
import pytest
import stim
from gnuradio import qec
from server_support import run_server
from window_support import honeycomb

from support import decode, decode_summary, gr_qec, sample

native = qec.qec_python


def builtin(code, distance=0, **options):
    return qec.model.from_circuit(qec.circuit.builtin(code, distance=distance, **options))


def model_of(circuit):
    return qec.model.from_circuit(qec.circuit.from_text(str(circuit)))


def generated(task, distance):
    noise = ("after_clifford_depolarization", "before_measure_flip_probability")
    return stim.Circuit.generated(
        task, distance=distance, rounds=distance, **dict.fromkeys(noise, 0.002)
    )


def measured_code(checks, logicals, num_qubits, noises, flip=0.0):
    """Measures Pauli products before and after each of the `noises`, which are circuit lines."""
    lines = [f"MPP {' '.join(logicals)}", f"MPP {' '.join(checks)}"]
    qubits = " ".join(map(str, range(num_qubits)))
    for index, noise in enumerate(noises):
        lines += [
            noise.format(qubits),
            f"MPP({flip * (index + 1 < len(noises))}) {' '.join(checks)}",
        ]
        lines += [f"DETECTOR rec[{-1 - k}] rec[{-1 - k - len(checks)}]" for k in range(len(checks))]
    lines.append(f"MPP {' '.join(logicals)}")
    gap = len(logicals) + len(checks) * (len(noises) + 1)
    lines += [
        f"OBSERVABLE_INCLUDE({k}) rec[{-1 - k}] rec[{-1 - k - gap}]" for k in range(len(logicals))
    ]
    return "\n".join(lines)


def toric(size):
    def product(pauli, *edges):
        return "*".join(f"{pauli}{2 * (x % size + size * (y % size)) + k}" for x, y, k in edges)

    sites = list(itertools.product(range(size), repeat=2))
    checks = [product("X", (x, y, 0), (x, y, 1), (x - 1, y, 0), (x, y - 1, 1)) for x, y in sites]
    checks += [product("Z", (x, y, 0), (x, y, 1), (x, y + 1, 0), (x + 1, y, 1)) for x, y in sites]
    loops = [product("Z", *((x, 0, 0) for x in range(size)))]
    return measured_code(checks, loops, 2 * size * size, ["DEPOLARIZE1(0.01) {}"] * 3, 0.01)


def twisted_xzzx(distance):
    """The XZZX code on a twisted torus, in which X and Z errors are edges of one graph."""
    size = (distance**2 + 1) // 2
    checks = [
        f"X{q}*Z{(q + 1) % size}*Z{(q + distance - 1) % size}*X{(q + distance) % size}"
        for q in range(size)
    ]
    logicals = ["*".join(f"Z{q}" for q in range(size))]
    return measured_code(checks, logicals, size, ["DEPOLARIZE1(0.01) {}"] * 5, 0.01)


def erased_repetition(distance, erasure=0.25):
    qubits = " ".join(map(str, range(distance)))
    lines = [f"X_ERROR(0.001) {qubits}", f"HERALDED_ERASE({erasure}) {qubits}"]
    lines += [f"DETECTOR rec[{-1 - k}]" for k in range(distance)]
    lines += [f"M {qubits}"] + [f"DETECTOR rec[{-k}] rec[{-1 - k}]" for k in range(1, distance)]
    return "\n".join([*lines, "OBSERVABLE_INCLUDE(0) rec[-1]"])


def transversal_cnot(distance):
    """Two repetition codes, with a CNOT from the first to the second between noisy rounds."""
    checks = " ".join(f"Z{q}*Z{q + 1}" for q in range(2 * distance - 1) if q != distance - 1)
    count, qubits = 2 * distance - 2, " ".join(map(str, range(2 * distance)))
    lines = [f"MPP {checks}"]
    for round in range(4):
        if round == 2:
            lines.append("CX " + " ".join(f"{q} {q + distance}" for q in range(distance)))
        lines += [f"X_ERROR(0.01) {qubits}", f"MPP({0.01 * (round < 3)}) {checks}"]
        for k in range(1, count + 1):
            control = f" rec[{-k - count - count // 2}]" * (round == 2 and k <= count // 2)
            lines.append(f"DETECTOR rec[{-k}] rec[{-k - count}]{control}")
    return "\n".join([*lines, f"M {qubits}", "OBSERVABLE_INCLUDE(0) rec[-1]"])


def hamming_code(bits):
    """Bit flips on the Hamming code, whose errors Stim can all decompose."""
    size = 2**bits - 1
    checks = ["*".join(f"Z{q}" for q in range(size) if (q + 1) >> k & 1) for k in range(bits)]
    return measured_code(checks, ["Z0*Z1*Z2*Z3*Z4*Z5*Z6"], size, ["X_ERROR(0.003) {}"])


def chosen(model, is_on_gpu=False, **parameters):
    return native.decoder_for(model, "auto", parameters, is_on_gpu)


def wrong_single_faults(model, decoder):
    """Counts the errors that are mispredicted when they happen alone."""
    errors = qec.Decoder(model, "single_error_lut", device="host")
    shots, truth = errors.check_matrix.T.toarray(), errors.observable_matrix.T.toarray()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?!.*not solved)")
        return int((decoder.decode_batch(shots) != truth).any(axis=1).sum())


SOUND = {
    "surface": lambda d: builtin("surface", d),
    "surface in X": lambda d: builtin("surface", d, basis="X"),
    "unrotated surface": lambda d: model_of(generated("surface_code:unrotated_memory_z", d)),
    "repetition": lambda d: builtin("repetition", d),
    "toric": lambda d: model_of(toric(d + 1)),
    "honeycomb": lambda d: model_of(honeycomb(6, 2 * d, 3, 0.001)),
}
UNSOUND = {
    "colour": lambda d: builtin("color", d),
    "transversal CNOT": lambda d: model_of(transversal_cnot(d)),
    "twisted XZZX": lambda d: model_of(twisted_xzzx(d)),
    "Hamming": lambda d: model_of(hamming_code((d + 3) // 2)),
}


@pytest.mark.parametrize("family", SOUND)
def test_ordinary_codes_keep_matching_at_every_distance(family):
    for distance in (2, 3, 4, 5, 7):
        model = SOUND[family](distance)
        assert (chosen(model), chosen(model, True)) == ("pymatching", "matching"), distance


@pytest.mark.parametrize("family", UNSOUND)
def test_other_codes_get_the_ensemble_at_every_distance(family):
    for distance in (3, 5, 7):
        model = UNSOUND[family](distance)
        assert chosen(model) == chosen(model, True) == "ensemble", distance


def test_an_edge_between_the_boundaries_of_two_bases_does_not_join_them():
    dem = generated("surface_code:rotated_memory_z", 5).detector_error_model(decompose_errors=True)
    pairs = [error.target_groups() for error in dem.flattened() if error.type == "error"]
    ends = [
        f"{pair[0][0]} {pair[1][0]}" for pair in pairs if [len(group) for group in pair] == [1, 1]
    ]
    assert ends
    text = "".join(f"error(0.001) {each}\n" for each in ends) + str(dem)
    assert chosen(qec.model.from_dem_text(text)) == "pymatching"


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        (
            "error(0.1) D0 D1 ^ D2\nerror(0.1) D1 D2\nerror(0.1) D2\nerror(0.1) D0 L0",
            "the error D0 D1 D2 flips more than two detectors of one basis",
        ),
        (
            "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.1) D2 D3\nerror(0.1) D1 ^ D2 D3",
            "gives D1 a boundary edge that no error has",
        ),
        (
            "error(0.1) D0\nerror(0.1) D1 D2\nerror(0.01) D0 L0 ^ D1 D2",
            "errors at D0 look alike",
        ),
    ],
)
def test_the_method_and_the_warning_say_why_matching_is_unsound(device, text, finding):
    model = qec.model.from_dem_text(text)
    assert finding in qec.Decoder(model, device=device).method
    for name in ("matching", "pymatching"):
        with pytest.warns(RuntimeWarning, match=f"^{name} is unsound.*{finding}"):
            assert qec.Decoder(model, name, device=device).name == name


def test_no_warning_where_matching_is_sound(recwarn):
    qec.Decoder(builtin("surface", 3), "pymatching")
    qec.Decoder(model_of(erased_repetition(3)), "pymatching")
    assert not recwarn.list


def test_the_command_names_the_ensemble():
    summary = decode_summary("--circuit", "surface:distance=3", "--shots", 10)
    assert "ensemble is more accurate" in summary["method"]
    assert summary["warnings"] == []
    colour = ("--circuit", "color:distance=3", "--shots", 10)
    (warning,) = decode_summary(*colour, "--decoder", "pymatching")["warnings"]
    assert warning.startswith("pymatching is unsound for this model")


@pytest.mark.parametrize("family", [*SOUND, *UNSOUND])
def test_every_single_fault_is_corrected(device, family):
    # The built-in colour code loses distance to hook errors, so its circuit of distance 3 has 2.
    for distance in (5, 7) if family == "colour" else (3, 5):
        model = (SOUND | UNSOUND)[family](distance)
        assert wrong_single_faults(model, qec.Decoder(model, device=device)) == 0, distance


@pytest.mark.parametrize("code", ["bb72", "bb144"])
def test_every_single_fault_of_a_bicycle_code_is_corrected(device, code):
    whole = builtin(code, rounds=2)
    for model in (whole, whole.one_basis("Z")):
        assert wrong_single_faults(model, qec.Decoder(model, device=device)) == 0


@pytest.mark.parametrize(
    "path",
    [
        "circuits/gross_z_only_p0.001.dem",
        "circuits/superdense_color_code_Z_d5_r5_si1000_p0.001.stim",
        "sycamore/d5_r15/circuit_detector_error_model.dem",
        "tesseract/color_d5.stim",
        "tesseract/midout_color_d5.stim",
        "tesseract/surface_d3.stim",
        "tesseract/transversal_cnot_d3.stim",
    ],
)
def test_every_single_fault_of_a_published_model_is_corrected(device, data, path):
    assert wrong_single_faults(data / path, qec.Decoder(data / path, device=device)) == 0


@pytest.mark.parametrize(("p", "has_predecoder"), [(0.001, True), (0.003, False)])
def test_the_predecoder_comes_first_only_at_low_noise(p, has_predecoder):
    method = qec.decoder(builtin("bb72", p=p).one_basis("Z"), device="host").method()
    assert ("predecoder" in method) == has_predecoder


def test_one_basis_of_a_bicycle_code_tries_relay_bp_first(device):
    model = builtin("bb72", p=0.004).one_basis("Z")
    shots, _ = sample(model, 300, device="host")
    result = decode(model, shots, device=device)
    assert "effort=0" in result.method
    relay = decode(model, shots, "relay_bp", num_sets=2, device=device)
    second = decode(model, shots, "ensemble", effort=1, device=device)
    is_left = (relay.status == 1) | (shots.sum(axis=1) <= 6)
    assert 0 < is_left.sum() < 100
    assert np.array_equal(result.weight, np.where(is_left, second.weight, relay.weight))
    assert not result.status.any()
    for other in (builtin("bb72"), builtin("color", 7)):
        assert native.added_parameters(other, "auto", {}) == {"effort": "1"}


def test_heralds_are_used(device):
    """A shot can fail only if nearly every qubit is erased."""
    model = model_of(erased_repetition(7))
    assert chosen(model) == chosen(model, True) == "matching"
    shots, truth = sample(model, 4000, device="host")
    assert (decode(model, shots, device=device).observables != truth).sum() <= 3
    assert wrong_single_faults(model, qec.Decoder(model, device=device)) == 0


def test_only_one_of_two_errors_with_the_same_detectors_is_chosen(device):
    text = "error(0.2) D0 D1\nerror(0.2) D1 D2 D3 L0\nerror(0.2) D1 D2 D3\nerror(0.2) D3 D4 D5"
    result = decode(text, [[1, 1, 0, 1, 1, 1]], device=device)
    assert result.weight[0] == pytest.approx(2 * np.log(4))
    assert result.observables.tolist() == [[0]]


def test_what_the_ensemble_lacks_selects_the_former_decoder(device):
    unsound, unmatchable = builtin("color", 3), builtin("color", 5)
    assert chosen(unsound, enable_correlations=True) == "pymatching"
    assert chosen(unsound, merge_strategy="independent") == "pymatching"
    assert chosen(unsound, True, most_fired=200) == "matching"
    assert chosen(unsound, threads=1) == chosen(builtin("surface", 3), effort=2) == "ensemble"
    for model in (unsound, unmatchable):
        assert chosen(model, num_sets=3) == chosen(model, basis="Z") == "relay_bp"
        block = qec.decoder(model, outputs=["observables", "iterations"], device=device)
        assert block.decoder_name() == "relay_bp"
    with pytest.raises(ValueError, match=r"relay_bp \(the default for this model\)"):
        qec.Decoder(unmatchable, nonsense=1)


def test_a_decoder_of_arrays_chooses_again_for_such_an_output(device):
    model = builtin("color", 5, p=0.003)
    shots, _ = sample(model, 20, device="host")
    automatic = pickle.loads(pickle.dumps(qec.Decoder(model, device=device)))
    assert automatic.name == "ensemble"
    assert "effort=1" in automatic.method
    for flag in ("return_iterations", "return_marginals"):
        expected = qec.Decoder(model, "relay_bp", device=device).decode_batch(shots, **{flag: True})
        assert np.array_equal(automatic.decode_batch(shots, **{flag: True})[1], expected[1])
    _, errors = automatic.decode_batch(shots, return_errors=True)
    assert np.array_equal(automatic.check_matrix @ errors.T % 2, shots.T)


def test_windows_and_the_server_follow_the_rule(device, tmp_path):
    model = builtin("color", 3, rounds=30)
    windows = qec.window_decoder(model, device=device)
    assert windows.decoder_name() == "ensemble"
    assert "effort=1 because matching is unsound" in windows.method()
    assert qec.window_decoder(model, device=device, num_sets=2).decoder_name() == "relay_bp"

    (tmp_path / "c.stim").write_text(qec.circuit.builtin("color", distance=3).text())
    entry = "{id: %d, type: %s, circuit: c.stim, device: %s}"
    config = tmp_path / "server.yaml"
    config.write_text(
        f"decoders: [{entry % (0, 'auto', device)}, {entry % (1, 'pymatching', device)}]"
    )
    checked = run_server(config, "--check")
    assert checked.returncode == 0, checked.stderr
    assert checked.stderr.count("unsound for this model") == 1
    exported = run_server(config, f"--export={tmp_path / 'flat.yaml'}")
    assert "is exported as pymatching" in exported.stderr


def test_a_resumed_sweep_keeps_the_decoder_of_its_rows(tmp_path):
    def decoders_after(name, *arguments):
        path = tmp_path / name
        common = ("--circuits", "color:distance=3,p=0.01", "--device", "host")
        done = gr_qec("collect", *common, "--save_resume_filepath", path, *arguments)
        assert done.returncode == 0, done.stderr
        rows = path.read_text().splitlines()[1:]
        return {row.split(",")[4] for row in rows}, "the decoder of its rows" in done.stderr

    old = {"gr-qec-pymatching-sampler"}
    assert decoders_after("old", "--max_shots", 50, "--decoders", "pymatching") == (old, False)
    assert decoders_after("old", "--max_shots", 100) == (old, True)
    assert decoders_after("new", "--max_shots", 50) == (
        {"gr-qec-ensemble-sampler(effort=1)"},
        False,
    )
