"""Tests results in mid-shot, from a circuit's windows: logical measurements and corrections."""

import json
import re
import runpy
import sys

import numpy as np
import pytest
import stim
from gnuradio import qec
from server_support import server, write_config
from window_support import memory

from support import ROOT, decode, output_of, pack, run_block, unpack

EXAMPLE = ROOT / "examples/lattice_surgery.py"
NOT_READY = 4


def serve(folder, circuit, top=None, **windows):
    (folder / "code.stim").write_text(str(circuit))
    decoder = {"id": 0, "type": "matching", "circuit": "code.stim", "windows": windows}
    return server(write_config(folder, [decoder], "shm", top=top, args=["--num-slots=256"]))


def test_the_surgery_example_acts_in_mid_shot(tmp_path):
    said = output_of(tmp_path, sys.executable, EXAMPLE, "--shots", "100")
    said = "".join(said.splitlines()[:4])
    arrival, rounds, wrong, _, _, began_equal, ended_equal = map(int, re.findall(r"\d+", said))
    assert arrival < rounds - 3
    assert wrong < 15
    assert began_equal < 65 < 80 < ended_equal


def test_a_merges_result_is_released_early_never_changes_and_is_accurate(tmp_path):
    surgery = runpy.run_path(str(EXAMPLE))["Surgery"](3, 0.004)
    circuit, widths = surgery.circuit(), [each.num_measurements for each in surgery.rounds]
    bits = circuit.compile_sampler(seed=1).sample(5000)
    with serve(tmp_path, circuit, step=2) as running:
        options = {"round_bits": widths, "logical": True, "ask_after": [4, 9, 15]}
        block = qec.remote_decoder(sum(widths), 3, endpoint=running.endpoint(), **options)
        final, status, _, early = run_block(block, [pack(bits.astype(np.uint8))], 4)
    final, early = unpack(final, 3), early.reshape(-1, 3, 3)
    assert not status.any()
    assert (early[:, 0] == 2).all()
    assert (early[:, :, 1:] == 2).all()
    assert (early[:, 1:, 0] == final[:, :1]).all()
    converter = circuit.compile_m2d_converter()
    detectors, raw = converter.convert(measurements=bits, separate_observables=True)
    model = qec.model.from_circuit(qec.circuit.from_text(str(circuit)))
    whole = decode(model, detectors.astype(np.uint8), "matching").observables ^ raw
    assert final.sum(axis=0) == pytest.approx(whole.sum(axis=0), rel=0.1)
    assert 100 < whole[:, 0].sum() < raw[:, 0].sum() / 2


def cycles(count, qubits=(0, 1)):
    """Returns rounds that measure those qubits again, and compare each with its last result."""
    targets, width = " ".join(map(str, qubits)), len(qubits)
    detectors = [f"DETECTOR rec[{-k}] rec[{-k - width}]" for k in range(width, 0, -1)]
    lines = [f"X_ERROR(0.02) {targets}", f"M(0.01) {targets}", *detectors]
    return "\n".join([f"REPEAT {count} {{", *lines, "}"])


def two_readouts(before, after):
    """Returns a circuit that reads qubit 0, which is 1, in mid-shot, and qubit 1 at its end."""
    start = "X 0\nM(0.01) 0 1\nDETECTOR rec[-2]\nDETECTOR rec[-1]"
    middle = "OBSERVABLE_INCLUDE(0) rec[-2]"
    end = "M 1\nDETECTOR rec[-1] rec[-2]\nOBSERVABLE_INCLUDE(1) rec[-1]"
    return "\n".join([start, cycles(before), middle, cycles(after), end])


@pytest.mark.parametrize(
    ("before", "after", "endless"),
    [(30, 60, False), (60, 30, False), (30, 60, True)],
    ids=["before the main loop", "after it", "endless"],
)
def test_a_readout_is_released_within_a_stride_and_a_buffer(tmp_path, before, after, endless):
    with serve(tmp_path, two_readouts(before, after), step=2, buffer=2, endless=endless) as running:
        calls, answers = running.calls(), []
        for count in range(1 + before + after):
            # Qubit 0 flips for good before its readout, which the decoder must undo.
            assert calls.enqueue([int(count < before - 3), 0]) == 0
            answers.append(calls.logical(0))
            assert [calls.logical(0, 2), calls.logical(0, reset=True), calls.get(2)] == [4] * 3
        arrival = answers.index([1])
        assert before < arrival <= before + 7
        assert answers == [NOT_READY] * arrival + [[1]] * (len(answers) - arrival)
        assert [calls.logical(2), calls.logical(1, 2), calls.logical(2**63 - 1, 2)] == [2] * 3
        assert [calls.logical(arg_len=24), calls.enqueue([0]), calls.logical(1)] == [2, 0, [0]]
        assert [calls.get(2, reset=False), calls.logical(0, 2, reset=True)] == [[1, 0], [1, 0]]
        assert [calls.logical(0), calls.get(2)] == [NOT_READY] * 2


def test_partial_corrections_are_given_once_for_each_commit(tmp_path):
    with serve(tmp_path, two_readouts(30, 60), partial_corrections=True, step=2) as running:
        client = qec.decoder_client(running.endpoint())
        calls = running.calls()
        assert [calls.enqueue([1, 0]), calls.get(2, reset=False)] == [0, NOT_READY]
        assert [calls.enqueue([1, 1] * 20), calls.get(2)] == [0, NOT_READY]
        assert [calls.get(2, reset=False), calls.get(2, reset=False)] == [[0, 1], NOT_READY]
        assert client.get_logical_measurements(0, 0, 1) is None
        client.enqueue(0, [0, 1] * 30)
        assert client.get_corrections(0, 2, reset=False).tolist() == [1, 1]
        assert client.get_logical_measurements(0, 0, 1).tolist() == [1]
        with pytest.raises(qec.call_error, match=r"status 2 .* a get of logical measurements"):
            client.get_logical_measurements(0, 2, 1)


def test_a_final_enqueue_ends_an_endless_shot(tmp_path):
    top = {"syndrome_mapping": [{"id": 3, "type": "final"}]}
    with serve(tmp_path, memory(distance=3).circuit.text(), top, endless=True) as running:
        calls = running.calls()
        assert [calls.enqueue([0] * 8 * 20), calls.enqueue([0] * 9, mapping=3)] == [0, 0]
        assert [calls.enqueue([1]), calls.logical(reset=True), calls.get(1)] == [0, [0], NOT_READY]
        assert [calls.enqueue([0] * 8 * 20, mapping=3), calls.logical(), calls.get(1)] == [0, 3, 3]


def test_a_round_that_may_be_the_last_ends_no_shot_unless_the_get_resets(tmp_path):
    circuit = "\n".join(["M(0.01) 0\nDETECTOR rec[-1]", cycles(30, [0])])
    circuit += "\nM 0\nDETECTOR rec[-1] rec[-2]\nOBSERVABLE_INCLUDE(0) rec[-1]"
    with serve(tmp_path, circuit, endless=True) as running:
        calls = running.calls()
        assert calls.enqueue([0] * 20 + [1] * 20) == 0
        assert [calls.logical(), calls.logical(reset=True)] == [NOT_READY, [0]]


def test_replay_reports_the_answers_in_mid_shot(tmp_path):
    circuit = stim.Circuit(two_readouts(10, 20))
    with serve(tmp_path, circuit, step=2, buffer=3) as running:
        command = ["gr-qec", "replay", "--endpoint", running.endpoint(), "--circuit", "code.stim"]
        command += ["--shots", "200", "--seed", "1", "--round_rate", "1e6", "--logical"]
        summary = json.loads(output_of(tmp_path, *command, "--ask_after", "5,25", "--json"))
        said = output_of(tmp_path, *command, "--ask_after", "25")
    early, late = summary["mid_shot"]
    assert (early["after_rounds"], early["answers"], late["answers"]) == (5, [0, 0], [200, 0])
    assert late["mistakes"][0] <= summary["mistakes"] < 20
    assert "after 25 rounds, answers for each observable: 200, 0" in said


@pytest.mark.parametrize("ask_after", [[0], [2], [1, 1]])
def test_asking_outside_the_shot_is_refused(ask_after):
    with pytest.raises(ValueError, match="ask_after must rise"):
        qec.remote_decoder(2, 1, round_bits=[1, 1], ask_after=ask_after)
