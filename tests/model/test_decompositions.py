"""Tests the decompositions that a model repairs, and one basis of circuits compiled to CZ gates."""

import pickle

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import decode


def parts_of(model):
    """Returns the detectors and the observables of each edge that a matcher sees."""
    decoder = qec.Decoder(model, "pymatching")
    matrices = (decoder.check_matrix.T.toarray(), decoder.observable_matrix.T.toarray())
    return sorted(
        tuple(tuple(np.flatnonzero(row).tolist()) for row in rows)
        for rows in zip(*matrices, strict=True)
    )


@pytest.mark.parametrize("name", ["auto", "matching", "pymatching"])
@pytest.mark.parametrize("error", ["D0 D1 ^ L0", "L0 ^ D0 D1", "L0 L1 ^ D0 D1 ^ L1"])
def test_a_component_without_detectors_keeps_its_observables(device, name, error):
    text = f"error(0.2) {error}\nerror(0.02) D0\nerror(0.02) D1\nlogical_observable L1"
    assert decode(text, [[1, 1]], name, device=device).observables.tolist() == [[1, 0]]


@pytest.mark.parametrize("name", ["auto", "matching", "pymatching"])
def test_a_split_edge_is_joined_if_matching_would_get_it_wrong(device, name):
    """Its halves weigh 4.4 together, the detour over D2 weighs 3.5, and the error itself 2.2."""
    text = "error(0.1) D0 ^ D1\nerror(0.15) D0 D2 L0\nerror(0.15) D1 D2\nerror(0.001) D2"
    model = pickle.loads(pickle.dumps(qec.model.from_dem_text(text)))
    result = decode(model, [[1, 1, 0]], name, device=device)
    assert result.observables.tolist() == [[0]]
    assert result.weight[0] == pytest.approx(np.log(9), rel=1e-4)


@pytest.mark.filterwarnings("ignore:pymatching is unsound")
def test_a_harmless_split_stays():
    model = qec.model.from_dem_text("error(0.1) D0 L0 ^ D1\nerror(0.01) D0 D1 L0")
    assert parts_of(model) == [((0,), (0,)), ((0, 1), (0,)), ((1,), ())]


def test_a_loop_is_unrolled_if_only_that_decomposes():
    """The edges that the loop's hyperedge needs come from the iteration before."""
    edges = "E(0.02) X0\nE(0.02) X1 X2\n"
    readout = "MR 0 1 2\nDETECTOR rec[-3]\nDETECTOR rec[-2]\nDETECTOR rec[-1]\n"
    text = f"{edges}REPEAT 40 {{\nE(0.001) X0 X1 X2\n{readout}{edges}}}\n{readout}"
    with pytest.raises(ValueError, match="decompose"):
        stim.Circuit(text).detector_error_model(decompose_errors=True)
    folded, flat = (
        qec.model.from_circuit(qec.circuit.from_text(str(circuit)))
        for circuit in (text, stim.Circuit(text).flattened())
    )
    assert parts_of(folded) == parts_of(flat)
    assert qec.Decoder(folded, num_sets=2).name == "relay_bp"


def with_turned_qubits(circuit, is_turned):
    """Puts Hadamard gates on data qubits before and after each measurement of the checks.

    The data qubits for which `is_turned` holds then rest with X and Z swapped, as they do in
    circuits that are compiled to CZ gates. The errors of the circuit stay the same.
    """
    instructions = list(circuit.flattened())
    data = [each for each in instructions if each.name in ("M", "MX")][-1].targets_copy()
    turned = [target for target in data if is_turned(target.value)]
    result = stim.Circuit()
    for each in instructions:
        for gate in [("H", turned), (each,), ("H", turned)] if each.name == "MR" else [(each,)]:
            result.append(*gate)
    return result


@pytest.mark.parametrize("memory", ["x", "z"])
@pytest.mark.parametrize("is_turned", [lambda qubit: True, lambda qubit: qubit % 4 == 1])
def test_one_basis_is_that_of_the_observables_where_gates_mix_up_the_letters(memory, is_turned):
    plain = stim.Circuit.generated(
        f"surface_code:rotated_memory_{memory}",
        distance=3,
        rounds=3,
        after_clifford_depolarization=0.01,
    )
    expected, turned = (
        qec.model.from_circuit(qec.circuit.from_text(str(circuit)))
        for circuit in (plain.flattened(), with_turned_qubits(plain, is_turned))
    )
    kept = turned.one_basis(memory.upper())
    assert kept.num_detectors == 16
    assert kept.text() == expected.one_basis(memory.upper()).text()


def test_one_basis_keeps_detectors_that_compare_checks_and_data_of_one_measurement():
    text = """
        R 0 1 2
        X_ERROR(0.1) 0 1
        CX 0 2 1 2
        M(0.1) 0 1 2
        DETECTOR rec[-1]
        DETECTOR rec[-1] rec[-2] rec[-3]
        OBSERVABLE_INCLUDE(0) rec[-2]
    """
    assert qec.model.from_circuit(qec.circuit.from_text(text)).one_basis("Z").num_detectors == 2
