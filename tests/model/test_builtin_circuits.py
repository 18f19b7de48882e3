"""The built-in circuits and model.one_basis(), compared with Stim's and IBM's own circuits."""

import numpy as np
import pytest
import stim
from gnuradio import qec


def errors_of(dem):
    """Maps each set of detectors to its merged probability and its observables as a mask."""
    errors = {}
    for error in dem.flattened():
        if error.type == "error":
            targets = error.targets_copy()
            detectors = tuple(t.val for t in targets if t.is_relative_detector_id())
            mask = sum(1 << t.val for t in targets if t.is_logical_observable_id())
            p, q = error.args_copy()[0], errors.get(detectors, (0, mask))[0]
            errors[detectors] = (p * (1 - q) + q * (1 - p), mask)
    return errors


def rank(rows):
    """Returns the rank over GF(2) of rows that are given as integer masks."""
    basis = []
    for row in rows:
        for known in basis:
            row = min(row, row ^ known)
        if row:
            basis.append(row)
    return len(basis)


@pytest.mark.parametrize(
    ("code", "p", "file"),
    [
        ("bb72", 0.003, "bb_72_12_6_memory_Z_p0.003"),
        ("bb144", 0.001, "bb_144_12_12_memory_Z_p0.001"),
        ("bb288", 0.002, "bb_288_12_18_memory_Z_p0.002"),
    ],
)
def test_bicycle_circuits_have_the_errors_of_ibms(data, code, p, file):
    ours = errors_of(stim.Circuit(qec.circuit.builtin(code, p=p).text()).detector_error_model())
    ibms = errors_of(stim.Circuit.from_file(data / f"circuits/{file}.stim").detector_error_model())
    assert ours.keys() == ibms.keys()
    np.testing.assert_allclose(
        [ours[key][0] for key in ibms], [error[0] for error in ibms.values()]
    )

    # The observables may be another basis of the same space: beyond the detectors, ours add 12
    # dimensions, and IBM's none more.
    def rank_with(*observables):
        rows = {}
        for column, detectors in enumerate(ibms):
            masks = [(index, errors[detectors][1]) for index, errors in enumerate(observables)]
            flips = [(index, bit) for index, mask in masks for bit in range(12) if mask >> bit & 1]
            for row in (*detectors, *flips):
                rows[row] = rows.get(row, 0) | 1 << column
        return rank(rows.values())

    if code == "bb72":
        assert rank_with() + 12 == rank_with(ours) == rank_with(ours, ibms)


def test_one_basis_of_the_gross_code_is_the_published_model(data):
    published = qec.model.from_dem_file(data / "circuits/gross_z_only_p0.003.dem")
    ibms = qec.circuit.from_file(data / "circuits/bb_144_12_12_memory_Z_p0.003.stim")
    for circuit in (qec.circuit.builtin("bb144", p=0.003), ibms):
        model = qec.model.from_circuit(circuit).one_basis("Z")
        assert (model.num_detectors, model.num_errors) == (936, published.num_errors) == (936, 8784)


@pytest.mark.parametrize("code", ["bb72", "bb144", "bb288"])
@pytest.mark.parametrize("basis", ["X", "Z"])
@pytest.mark.parametrize("rounds", [1, 2, 4])
def test_bicycle_memories_store_twelve_qubits(code, basis, rounds):
    circuit = qec.circuit.builtin(code, basis=basis, rounds=rounds)
    checks = int(code[2:]) // 2
    assert (circuit.num_detectors, circuit.num_observables) == (2 * rounds * checks, 12)
    assert qec.model.from_circuit(circuit).one_basis(basis).num_detectors == (rounds + 1) * checks


@pytest.mark.parametrize(
    ("code", "basis", "task"),
    [
        ("surface", "X", "surface_code:rotated_memory_x"),
        ("surface", "Z", "surface_code:rotated_memory_z"),
        ("repetition", "Z", "repetition_code:memory"),
        ("color", "Z", "color_code:memory_xyz"),
    ],
)
def test_the_other_circuits_are_stims(code, basis, task):
    circuit = qec.circuit.builtin(code, distance=3, rounds=4, p=0.002, basis=basis)
    assert stim.Circuit(circuit.text()) == stim.Circuit.generated(
        task,
        distance=3,
        rounds=4,
        after_clifford_depolarization=0.002,
        before_round_data_depolarization=0.002,
        before_measure_flip_probability=0.002,
        after_reset_flip_probability=0.002,
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"code": "toric"}, "no built-in circuit 'toric'"),
        ({"code": "bb72", "distance": 7}, "has distance 6, not 7"),
        ({"code": "surface", "p": 0.9}, "p must be from 0 to 0.5"),
        ({"code": "surface", "basis": "Y"}, "basis must be X or Z"),
        ({"code": "surface", "distance": 10**6}, "past the limit"),
        ({"code": "bb144", "rounds": 4 * 10**9}, "the limit is"),
        ({"code": "color", "distance": 4}, "odd"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        qec.circuit.builtin(**options)


def test_one_basis_is_the_whole_model_less_the_other_detectors():
    circuit = qec.circuit.builtin("surface", distance=3, rounds=12)
    whole = stim.Circuit(circuit.text()).detector_error_model()
    coordinates = whole.get_detector_coordinates()
    # The first round has the Z detectors alone.
    first = [point[:2] for point in coordinates.values() if point[2] == 0]
    kept = [detector for detector, point in coordinates.items() if point[:2] in first]
    lines = [
        f"error({p}) " + " ".join([f"D{kept.index(d)}" for d in seen] + ["L0"] * mask)
        for detectors, (p, mask) in errors_of(whole).items()
        if (seen := [d for d in detectors if d in kept])
    ]
    expected = errors_of(stim.DetectorErrorModel("\n".join(lines)))
    ours = errors_of(stim.DetectorErrorModel(qec.model.from_circuit(circuit).one_basis("Z").text()))
    assert ours.keys() == expected.keys()
    np.testing.assert_allclose([ours[key] for key in expected], list(expected.values()))


@pytest.mark.parametrize("other", ["M 1", "MX 1\nR 1\nMX 1"])
def test_one_basis_names_a_random_detector_of_either_basis(other):
    circuit = stim.Circuit(f"M 0\nDETECTOR rec[-1]\nH 1\n{other}\nDETECTOR rec[-1]")
    with pytest.raises(ValueError, match="has no error model: D1 is random"):
        qec.model.from_circuit(circuit).one_basis("Z")


def test_one_basis_keeps_the_heralds():
    circuit = stim.Circuit("""
        RX 1
        HERALDED_ERASE(0.1) 0 1
        DETECTOR rec[-2]
        M 0
        DETECTOR rec[-1]
        MX 1
        DETECTOR rec[-1]
    """)
    model = qec.model.from_circuit(circuit).one_basis("Z")
    assert errors_of(stim.DetectorErrorModel(model.text())).keys() == {(0,), (0, 1)}


def test_from_circuit_names_what_it_takes():
    with pytest.raises(TypeError, match=r"a qec\.circuit or a stim\.Circuit, not <class 'str'>"):
        qec.model.from_circuit("memory.stim")


def test_one_basis_needs_a_circuit():
    with pytest.raises(ValueError, match="needs a model made from a circuit"):
        qec.model.from_dem_text("error(0.1) D0").one_basis("Z")


@pytest.mark.parametrize(
    ("code", "options"),
    [
        *(("surface", {"distance": 3, "basis": b, "rounds": r}) for b in "XZ" for r in (1, 2, 9)),
        *(("color", {"distance": 3, "rounds": rounds}) for rounds in (2, 3, 4, 9)),
        *(("bb72", {"basis": basis, "rounds": 3}) for basis in "XZ"),
        ("repetition", {"distance": 3}),
    ],
)
def test_si1000_keeps_the_experiment_and_gives_every_qubit_noise_in_every_layer(code, options):
    p = 0.01
    uniform, ours = (
        stim.Circuit(qec.circuit.builtin(code, p=p, noise=noise, **options).text())
        for noise in ("uniform", "si1000")
    )
    # Stim refuses a circuit whose detectors are not deterministic.
    assert ours.detector_error_model().num_errors > 0
    annotations = [
        [str(each) for each in circuit.flattened() if each.name.startswith(("DETECTOR", "OBS"))]
        for circuit in (uniform, ours)
    ]
    assert annotations[0] == annotations[1]

    def noise_by_qubit(layer):
        found = {}
        for each in layer:
            if not each.name.startswith(("DETECTOR", "OBS", "QUBIT")):
                name = "1q" if each.name in ("H", "H_YZ", "C_XYZ") else each.name
                entry = (name, *(round(value / p, 6) for value in each.gate_args_copy()))
                for target in each.targets_copy():
                    found.setdefault(target.value, []).append(entry)
        return found

    idle, waiting = [("DEPOLARIZE1", 0.1)], [("DEPOLARIZE1", 0.1), ("DEPOLARIZE1", 2)]
    rules = [
        ([("R",), ("X_ERROR", 2)], waiting),
        ([("M", 5), ("DEPOLARIZE1", 1)], waiting),
        ([("CZ",), ("DEPOLARIZE2", 1)], idle),
        ([("1q",), *idle], idle),
    ]
    qubits = noise_by_qubit(uniform.flattened()).keys()
    for text in str(ours.flattened()).split("TICK")[:-1]:
        layer = noise_by_qubit(stim.Circuit(text))
        assert layer.keys() == qubits
        assert any(all(each in rule for each in layer.values()) for rule in rules)


def test_si1000_repeats_its_rounds_and_refuses_bad_options():
    assert "REPEAT 998" in qec.circuit.builtin("surface", rounds=1000, noise="si1000").text()
    with pytest.raises(ValueError, match="uniform or si1000, not 'sd6'"):
        qec.circuit.builtin("surface", noise="sd6")
    with pytest.raises(ValueError, match=r"from 0 to 0\.1, not 0\.2"):
        qec.circuit.builtin("surface", p=0.2, noise="si1000")


def test_the_si1000_surface_code_has_the_noise_of_googles(data):
    ours = stim.Circuit(qec.circuit.builtin("surface", distance=7, p=0.002, noise="si1000").text())
    theirs = stim.Circuit.from_file(data / "tesseract/surface_d7.stim")
    # The detectors are in another order, so the errors are compared by their power sums.
    our_sums, their_sums = (
        [sum(p**power for p, _ in errors.values()) for power in (0, 1, 2, 3)]
        for errors in (errors_of(each.detector_error_model()) for each in (ours, theirs))
    )
    assert our_sums == pytest.approx(their_sums, rel=0.005)
