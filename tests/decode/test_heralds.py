"""Heralded noise, which every decoder uses, and which matching takes as priors for each shot."""

import itertools
import json

import numpy as np
import pytest
import stim
from gnuradio import qec
from window_support import decode_in_windows

from support import gr_qec, pack, run_block, sample


def erased_surface(erasure=0.1, noise=0.002, rounds=3):
    """A distance-3 surface code whose data qubits may be erased before each round."""
    plain = stim.Circuit.generated(
        "surface_code:rotated_memory_z",
        distance=3,
        rounds=rounds,
        after_clifford_depolarization=noise,
        before_round_data_depolarization=0.5,
    )
    circuit, positions = stim.Circuit(), []
    for line in plain.flattened():
        targets = line.targets_copy()
        if line.name == "DEPOLARIZE1" and line.gate_args_copy() == [0.5]:
            circuit.append("HERALDED_ERASE", targets, erasure)
            for back in range(len(targets)):
                circuit.append("DETECTOR", [stim.target_rec(-1 - back)])
        elif line.name in ("DETECTOR", "OBSERVABLE_INCLUDE"):
            records = [positions[each.value] - circuit.num_measurements for each in targets]
            circuit.append(line.name, list(map(stim.target_rec, records)), line.gate_args_copy())
        else:
            first = circuit.num_measurements
            circuit.append(line)
            positions += range(first, circuit.num_measurements)
    return circuit


def sampled(circuit, num_shots):
    return circuit.compile_detector_sampler(seed=1).sample(num_shots, separate_observables=True)


def failures(decoder, shots, truth):
    return int((decoder.decode_batch(shots, return_status=True)[0] != truth).sum())


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("auto", {}),
        ("pymatching", {}),
        ("matching", {"enable_correlations": True}),
        ("belief_matching", {}),
        ("relay_bp", {"num_sets": 10}),
        ("bp_osd", {}),
        ("ensemble", {"effort": 1}),
    ],
)
def test_every_decoder_does_far_better_than_one_that_ignores_heralds(device, name, parameters):
    import pymatching

    circuit = erased_surface()
    shots, truth = sampled(circuit, 2000)
    dem = circuit.detector_error_model(decompose_errors=True, approximate_disjoint_errors=True)
    ignoring = (pymatching.Matching(dem).decode_batch(shots) != truth).sum()
    decoder = qec.Decoder(circuit, name, device=device, **parameters)
    assert failures(decoder, shots, truth) < ignoring / 3


def test_auto_matches_on_the_weights_that_the_heralds_imply(device):
    text = """
        X_ERROR(0.01) 0 1 2
        HERALDED_ERASE(0.2) 0
        HERALDED_PAULI_CHANNEL_1(0.03, 0.01, 0, 0) 1
        HERALDED_PAULI_CHANNEL_1(0, 0.1, 0, 0) 2
        M 0 1 2
        DETECTOR rec[-6]
        DETECTOR rec[-5]
        DETECTOR rec[-4]
        DETECTOR rec[-3] rec[-2]
        DETECTOR rec[-2] rec[-1]
        OBSERVABLE_INCLUDE(0) rec[-3]
    """
    model = qec.model.from_dem_text(
        "error(0.01) D3 L0\nerror(0.01) D3 D4\nerror(0.01) D4\n"
        "error(0.1) D0\nerror(0.1) D0 ^ D3 L0\n"
        "error(0.03) D1\nerror(0.01) D1 ^ D3 D4\n"
        "error(0.1) D2 ^ D4"
    )
    shots = [[1, 0, 0, 1, 0], [0, 1, 0, 1, 1], [0, 0, 1, 0, 1], [0, 0, 0, 1, 0], [1, 1, 0, 0, 1]]
    quarter = np.log(1 / (0.25 * 0.99 + 0.75 * 0.01) - 1)
    for source in (model, stim.Circuit(text)):
        decoder = qec.Decoder(source, device=device)
        assert decoder.name == "matching"
        assert "heralds" in decoder.method
        predictions, weights, errors = decoder.decode_batch(
            shots, return_weight=True, return_errors=True
        )
        assert predictions[:, 0].tolist() == [1, 0, 0, 1, 1]
        np.testing.assert_allclose(weights, [0, quarter, 0, np.log(99), quarter], atol=1e-4)
        assert np.array_equal(errors @ decoder.check_matrix.T % 2, shots)
        assert decoder.decode(shots[0], return_gap=True)[1] == pytest.approx(
            2 * np.log(99), abs=1e-2
        )


def test_heralds_go_with_priors_for_each_shot(device):
    circuit = erased_surface()
    shots, _ = sampled(circuit, 12)
    decoder, fresh = (qec.Decoder(circuit, device=device) for _ in range(2))
    factors = np.random.default_rng(1).uniform(0.3, 3, (len(shots), len(decoder.written_priors)))
    rows = (decoder.written_priors * factors).astype(np.float32)
    predictions, weights = decoder.decode_batch(shots, priors=rows, return_weight=True)
    for shot, row, prediction, weight in zip(shots, rows, predictions, weights, strict=True):
        fresh.set_priors(row)
        expected = fresh.decode(shot, return_weight=True)
        assert (prediction, weight) == (expected[0], pytest.approx(expected[1], abs=1e-3))


def test_a_shot_that_only_two_heralded_errors_explain_is_solved(device):
    model = qec.model.from_dem_text("error(0.1) D0\nerror(0.1) D0 ^ D1 L0")
    prediction, status = qec.Decoder(model, device=device).decode([0, 1], return_status=True)
    assert (prediction.tolist(), status) == ([1], 0)


def test_windows_use_heralds(device):
    circuit = erased_surface(erasure=0.06, rounds=9)
    shots, truth = sampled(circuit, 1000)
    model = qec.model.from_circuit(circuit)
    sizes = [13, *[17] * 8, 4]
    rounds = np.zeros((len(shots), len(sizes), max(sizes)), np.uint8)
    for index, part in enumerate(np.split(shots, np.cumsum(sizes)[:-1], axis=1)):
        rounds[:, index, : part.shape[1]] = part
    block = qec.window_decoder(model, round_sizes=sizes, step=2, buffer=2, device=device)
    (corrections,) = run_block(block, [pack(rounds.reshape(-1, max(sizes)))])
    in_windows = (corrections[len(sizes) - 1 :: len(sizes)] != truth).sum()
    assert in_windows <= 5 + 1.5 * failures(qec.Decoder(model, device=device), shots, truth)


@pytest.mark.parametrize("delay", [-1, 0, 1])
def test_a_window_commits_a_heralded_error_only_if_it_sees_the_herald(device, delay):
    """A repetition code, whose erasures are reported `delay` rounds after they happen."""
    num_rounds, lines = 12, []
    for round in range(1, num_rounds - 1):
        checks = [f"D{9 * round + k}" for k in range(4)]
        edges = [f"{checks[0]} L0", *map(" ".join, itertools.pairwise(checks)), checks[-1]]
        for qubit, edge in enumerate(edges):
            herald = f"D{9 * (round + delay) + 4 + qubit}"
            lines += [f"error(0.08) {herald}", f"error(0.08) {herald} ^ {edge}"]
            lines.append(f"error(0.002) {edge}")
        lines += [f"error(0.002) D{9 * round + k} D{9 * round + 9 + k}" for k in range(4)]
    lines += [f"detector({k % 9}, {k // 9}) D{k}" for k in range(9 * num_rounds)]
    model = qec.model.from_dem_text("\n".join(lines))
    shots, truth = sample(model, 4000, device="host")
    whole = failures(qec.Decoder(model, device=device), shots, truth)
    predictions, _ = decode_in_windows(model, shots, step=2, buffer=3, device=device)
    assert (predictions != truth).sum() <= 5 + 1.1 * whole


def test_the_benchmark_measures_heralds_and_priors_beside_their_peers(device, tmp_path):
    erased_surface().to_file(path := tmp_path / "erased.stim")
    circuits = ("--circuit", path, "--circuit", "surface:distance=3,p=0.01")
    options = ("--shots", 40, "--seconds", 0.01, "--device", device, "--json")
    done = gr_qec("bench", "priors", *circuits, *options)
    assert done.returncode == 0, done.stderr
    heralds, priors = json.loads(done.stdout)["cases"]
    assert [row["what"].split()[0] for row in heralds["rows"]] == ["matching", "relay_bp"]
    assert (priors["rows"][-1]["distinct_shots"], priors["rows"][-1]["other_weights"]) == (40, 0)
