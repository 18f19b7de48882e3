"""Tests `qec.learn_priors` and `gr-qec learn`, on shots whose true rates are known."""

import json

import numpy as np
import pytest
import stim
from gnuradio import qec

from support import gr_qec, pack


def errors_in(dem):
    return [each for each in dem.flattened() if each.type == "error"]


def probabilities(model):
    """Returns the probabilities of the merged errors, in an order that does not depend on them."""
    errors = errors_in(stim.DetectorErrorModel(model.text()))
    return np.array([e.args_copy()[0] for e in sorted(errors, key=lambda e: str(e.targets_copy()))])


def scaled(dem, factor_of):
    """Returns the model with each probability multiplied by a function of the error."""
    result = stim.DetectorErrorModel()
    for each in dem.flattened():
        if each.type == "error":
            result.append("error", each.args_copy()[0] * factor_of(each), each.targets_copy())
        else:
            result.append(each)
    return result


def shots_of(dem, num_shots):
    return dem.compile_sampler(seed=1).sample(num_shots, bit_packed=True)[0]


def surface(rounds):
    text = qec.circuit.builtin("surface", distance=3, rounds=rounds, p=0.005).text()
    return stim.Circuit(text).detector_error_model(decompose_errors=True)


def test_hyperedges_and_the_errors_inside_them_are_told_apart(device):
    targets = ["D0 D1 D2 D3", "D0 D1 ^ D2", "D0 D1", "D1 D2 L0", "D0", "D3", "D4", "D3 D4"]
    truth = [0.03, 0.01, 0.08, 0.02, 0.1, 0.005, 0.9, 0.04]
    given = [0.02] * 6 + [0.8, 0.02]
    actual, assumed = (
        stim.DetectorErrorModel("\n".join(map("error({}) {}".format, each, targets)))
        for each in (truth, given)
    )
    learned = qec.learn_priors(
        assumed, shots_of(actual, 1_000_003), bit_packed_shots=True, device=device
    )
    expected = probabilities(qec.model.from_dem_text(str(actual)))
    assert probabilities(learned) == pytest.approx(expected, abs=0.0015)


def test_what_the_shots_cannot_show_keeps_its_prior():
    text = "error(0.5) D0\nerror(0.1) D0 D1\nerror(0.2) L0\nerror(0.1) D2\nerror(0.1) D2 L0"
    model, actual = qec.model.from_dem_text(text), stim.DetectorErrorModel(text + "\nerror(0.1) D2")
    learned = qec.learn_priors(model, shots_of(actual, 100_000), bit_packed_shots=True).text()
    assert learned.startswith("error(0.5) D0\nerror(0.1) D0 D1\nerror(0.2) L0\n")
    shared = [each.args_copy()[0] for each in errors_in(stim.DetectorErrorModel(learned))[3:]]
    assert shared == pytest.approx([(1 - 0.8**1.5) / 2] * 2, abs=0.003)
    tiny = qec.model.from_dem_text("error(1e-300) D0\n")
    assert qec.learn_priors(tiny, [[1]] * 100 + [[0]] * 900).text() == tiny.text()
    assert qec.learn_priors(model, [[0, 1, 1]] * 3).text() == model.text()


def test_pooling_across_rounds_makes_few_shots_enough():
    dem, rng, factors = surface(60), np.random.default_rng(1), {}
    coordinates = dem.get_detector_coordinates()

    def factor_of(error):
        places = [coordinates[t.val] for t in error.targets_copy() if t.is_relative_detector_id()]
        shape = tuple((x, y, t - places[0][2]) for x, y, t in places)
        return factors.setdefault(shape, rng.lognormal(0, 0.7))

    actual = scaled(dem, factor_of)
    shots, truth = shots_of(actual, 2000), probabilities(qec.model.from_dem_text(str(actual)))
    with_rounds = qec.model.from_dem_text(str(dem))
    without_rounds = qec.model.from_dem_text("\n".join(map(str, errors_in(dem))))
    pooled, alone = (
        qec.learn_priors(each, shots, bit_packed_shots=True)
        for each in (with_rounds, without_rounds)
    )
    misses = [np.abs(probabilities(x) - truth).mean() for x in (pooled, alone, with_rounds)]
    assert 2 * misses[0] < misses[1] < misses[2]
    assert pooled.round_sizes() == with_rounds.round_sizes()


@pytest.mark.parametrize("num_shots", [300, 3000])
def test_a_few_shots_do_not_spoil_true_priors(num_shots):
    """Most errors of a colour code are so rare that these shots show them once at most."""
    model = qec.model.from_circuit(qec.circuit.builtin("color", distance=5, p=0.001))
    shots = shots_of(stim.DetectorErrorModel(model.text()), num_shots)
    learned = qec.learn_priors(model, shots, bit_packed_shots=True)
    assert np.abs(np.log(probabilities(learned) / probabilities(model))).mean() < 0.4


def test_erasures_do_not_distort_the_errors_beside_them():
    """An erasure's outcomes exclude each other, although the model lists them as independent."""
    circuit = stim.Circuit("""
        X_ERROR(0.01) 0 1 2
        HERALDED_ERASE(0.2) 0 1 2
        M 0 1 2
        DETECTOR rec[-6]
        DETECTOR rec[-5]
        DETECTOR rec[-4]
        DETECTOR rec[-3] rec[-2]
        DETECTOR rec[-2] rec[-1]
        OBSERVABLE_INCLUDE(0) rec[-3]
    """)
    shots = circuit.compile_detector_sampler(seed=1).sample(1_000_000, bit_packed=True)
    learned = qec.learn_priors(circuit, shots, bit_packed_shots=True)
    expected = probabilities(qec.model.from_circuit(circuit))
    assert probabilities(learned) == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize("num_shots", [1, 1023, 1025, 140_001])
def test_each_detectors_events_are_counted_exactly(device, num_shots):
    model = qec.model.from_dem_text("\n".join(f"error(0.1) D{k} D{k + 1}" for k in range(20)))
    shots = np.random.default_rng(2).random((num_shots, 21)) < np.linspace(0, 1, 21)
    learner = qec.qec_python.batch_learner(model, device)
    for part in np.array_split(shots, [num_shots // 100]):
        learner.add(pack(part))
    assert learner.observed_rates() == pytest.approx(shots.mean(axis=0), abs=1e-12)


def test_bad_shots_are_refused():
    model = qec.model.from_dem_text("error(0.1) D0 D1")
    for shots, said in (
        (np.zeros((0, 2), bool), "no shots"),
        ([[0, 1, 0]], "2 detectors, not 3"),
        ([0, 1], "a row for each shot"),
    ):
        with pytest.raises(ValueError, match=said):
            qec.learn_priors(model, shots)
    with pytest.raises(ValueError, match="unknown device"):
        qec.learn_priors(model, [[0, 1]], device="gpu")
    with pytest.raises(ValueError, match="nothing to learn"):
        qec.learn_priors(qec.model.from_dem_text("error(0) D0"), [[0]])


def test_the_command_keeps_the_errors_and_reports_what_the_model_lacks(tmp_path):
    dem = surface(4)
    dem.to_file(tmp_path / "a.dem")
    flags = ["--dem", "a.dem", "--in", "a.b8", "--out", "b.dem"]
    shots_of(dem, 50_000).tofile(tmp_path / "a.b8")
    report = json.loads(gr_qec("learn", *flags, "--json", cwd=tmp_path).stderr)
    assert (report["unusual_detectors"], report["missing_correlations"]) == ([], [])

    extra = stim.DetectorErrorModel("error(0.02) D1 D30\nerror(0.2) D13")
    shots = shots_of(dem, 50_000)
    extra.append("detector", [], [stim.target_relative_detector_id(dem.num_detectors - 1)])
    shots ^= extra.compile_sampler(seed=2).sample(50_000, bit_packed=True)[0]
    shots.tofile(tmp_path / "a.b8")
    report = json.loads(gr_qec("learn", *flags, "--json", cwd=tmp_path).stderr)
    assert [each["detector"] for each in report["unusual_detectors"]] == [13]
    assert report["missing_correlations"] == [
        {"detectors": [1, 30], "probability": pytest.approx(0.02, abs=0.003)}
    ]
    said = gr_qec("learn", *flags, "--plot", "a.svg", cwd=tmp_path).stderr
    assert "  D13: 0.2" in said
    assert "  D1 D30: " in said
    assert "Firing rate" in (tmp_path / "a.svg").read_text()

    learned = stim.DetectorErrorModel.from_file(tmp_path / "b.dem")
    assert [e.targets_copy() for e in errors_in(learned)] == [
        e.targets_copy() for e in errors_in(dem)
    ]
    assert learned.get_detector_coordinates() == dem.get_detector_coordinates()
    in_python = qec.learn_priors(dem, shots, bit_packed_shots=True)
    assert qec.model.from_dem_file(tmp_path / "b.dem").text() == in_python.text()


def test_measurements_teach_what_their_detection_events_do(tmp_path, device):
    circuit = stim.Circuit(qec.circuit.builtin("repetition", distance=3, p=0.02).text())
    records = circuit.compile_sampler(seed=1).sample(5000)
    pack(records).tofile(tmp_path / "m.b8")
    events = circuit.compile_m2d_converter().convert(measurements=records, append_observables=False)
    common = ("learn", "--circuit", "repetition:distance=3,p=0.01", "--device", device)
    raw = gr_qec(*common, "--measurements", tmp_path / "m.b8")
    assert "learned from 5,000 shots" in raw.stderr
    assert raw.stdout == gr_qec(*common, stdin=pack(events).tobytes()).stdout


def test_a_failed_command_leaves_its_output_alone(tmp_path):
    (out := tmp_path / "a.dem").write_text("error(0.1) D0\n")
    for flags, stdin, said in (
        (("--circuit", "surface"), b"", "no shots"),
        (("--circuit", "surface"), bytes(20), "shot 2"),
        (("--dem", out), bytes(20), "the same file"),
    ):
        done = gr_qec("learn", *flags, "--out", out, stdin=stdin)
        assert (done.returncode, said in done.stderr) == (2, True), done.stderr
    assert out.read_text() == "error(0.1) D0\n"


def test_sycamore_decodes_better_with_learned_priors(data):
    pymatching = pytest.importorskip("pymatching")
    folder = data / "sycamore/d5_r15"
    shots = np.fromfile(folder / "detection_events.b8", np.uint8).reshape(50_000, -1)
    truth = np.loadtxt(folder / "obs_flips_actual.01", np.uint8)
    failures = 0
    for half in (0, 1):
        model = folder / "circuit_detector_error_model.dem"
        done = gr_qec("learn", "--dem", model, stdin=shots[half::2].tobytes())
        learned = stim.DetectorErrorModel(done.stdout.decode())
        matcher = pymatching.Matching.from_detector_error_model(learned, enable_correlations=True)
        others = shots[1 - half :: 2]
        guesses = matcher.decode_batch(others, bit_packed_shots=True, enable_correlations=True)
        failures += np.count_nonzero(guesses[:, 0] != truth[1 - half :: 2])
    assert failures <= 15_400
