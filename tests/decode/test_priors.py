"""Priors for each shot, and new priors for all, against a decoder that is built afresh for them."""

import pickle

import numpy as np
import pytest
import stim
from gnuradio import qec

pytestmark = pytest.mark.filterwarnings("ignore:.*(is unsound|do not fit the model)")

# Single precision is what BP runs in wherever priors vary.
SINGLE = {"precision": "single"}
MATCHERS = {
    "matching": ("matching", {}),
    "pymatching": ("pymatching", {}),
    "correlated": ("matching", {"enable_correlations": True}),
    "belief": ("belief_matching", {}),
}
BP = {
    "relay": ("relay_bp", SINGLE | {"num_sets": 5, "stop_nconv": 2}),
    "relay, generic": ("relay_bp", SINGLE | {"num_sets": 5, "kernel": "generic"}),
    "relay, members": ("relay_bp", SINGLE | {"pre_iter": 2, "gamma_ensemble_size": 3}),
    "osd": ("bp_osd", {"max_iter": 2}),
    "osd, layered": ("bp_osd", {"max_iter": 2, "bp_method": "product_sum", "schedule": "layered"}),
    "qldpc": ("nv-qldpc-decoder", {"bp_method": 1, "proc_float": "fp32", "use_osd": True}),
}
DECODERS = MATCHERS | BP | {"ensemble": ("ensemble", {"effort": 2})}
OUTPUTS = {"return_status": True, "return_weight": True}


def surface_circuit(p, distance=3):
    noise = ("after_clifford_depolarization", "before_measure_flip_probability")
    return stim.Circuit.generated(
        "surface_code:rotated_memory_z", distance=distance, rounds=3, **dict.fromkeys(noise, p)
    )


class Written:
    """A model's errors as they were written, from which models with other priors are made."""

    def __init__(self, circuit):
        dem = circuit.detector_error_model(decompose_errors=True).flattened()
        errors = [line for line in dem if line.type == "error"]
        self.targets = [" ".join(map(str, error.targets_copy())) for error in errors]
        self.priors = np.array([error.args_copy()[0] for error in errors])
        self.num_detectors = dem.num_detectors
        self.checks = np.zeros((dem.num_detectors, len(errors)), np.uint8)
        for column, error in enumerate(errors):
            for target in error.targets_copy():
                if target.is_relative_detector_id():
                    self.checks[target.val, column] ^= 1

    def model(self, priors):
        lines = [f"error({float(p)!r}) {t}" for p, t in zip(priors, self.targets, strict=True)]
        return qec.model.from_dem_text("\n".join(lines))

    def draw(self, varying, num_shots, seed=1):
        """Returns random priors for the varying errors, all priors, and shots that follow them."""
        random = np.random.default_rng(seed)
        rows = self.priors[varying] * np.exp(random.normal(size=(num_shots, len(varying))))
        rows[random.random(rows.shape) < 1.5 / len(varying)] = 0.3
        rows = np.minimum(rows * random.uniform(0.9, 1, rows.shape), 0.45).astype(np.float32)
        every = np.tile(self.priors, (num_shots, 1))
        every[:, varying] = rows
        return rows, every, (random.random(every.shape) < every) @ self.checks.T % 2


def assert_same(got, expected):
    """Compares predictions, statuses and weights. An unsolved shot's prediction is a guess."""
    (predictions, status, weight), (their_predictions, their_status, their_weight) = got, expected
    assert np.array_equal(status, their_status)
    np.testing.assert_allclose(weight, their_weight, rtol=0, atol=2e-4)
    assert np.array_equal(predictions[status == 0], their_predictions[status == 0])


def one_by_one(decoders, shots, **outputs):
    results = [each.decode(shot, **outputs) for each, shot in zip(decoders, shots, strict=True)]
    return [np.array(column) for column in zip(*results, strict=True)]


@pytest.mark.parametrize("step", [1, 5])
@pytest.mark.parametrize("decoder", DECODERS)
def test_answers_equal_those_of_a_decoder_built_for_each_shot(device, decoder, step):
    name, parameters = DECODERS[decoder]
    written = Written(surface_circuit(0.002))
    varying = np.arange(len(written.priors))[::-step] if step > 1 else None
    rows, every, shots = written.draw(
        np.arange(len(written.priors))[:: -step if step > 1 else 1], 24
    )
    own = qec.Decoder(
        written.model(written.priors), name, device=device, varying=varying, **parameters
    )
    fresh = [qec.Decoder(written.model(row), name, device="host", **parameters) for row in every]
    got = own.decode_batch(shots, priors=rows, **OUTPUTS)
    assert_same(got, one_by_one(fresh, shots, **OUTPUTS))
    assert not np.allclose(got[2], own.decode_batch(shots, **OUTPUTS)[2])


@pytest.mark.parametrize("decoder", ["correlated", "belief", "ensemble"])
def test_very_noisy_shots_equal_those_of_a_decoder_built_for_each(device, decoder):
    """Here correlated matching assembles errors, and the ensemble's members are belief matchers."""
    name, parameters = DECODERS[decoder]
    written = Written(surface_circuit(0.025))
    varying = np.arange(0, len(written.priors), 2)
    rows, every, shots = written.draw(varying, 100 if decoder == "correlated" else 30)
    own = qec.Decoder(
        written.model(written.priors), name, device=device, varying=varying, **parameters
    )
    assert decoder != "ensemble" or "belief matchers" in own.method
    fresh = [qec.Decoder(written.model(row), name, device="host", **parameters) for row in every]
    assert_same(
        own.decode_batch(shots, priors=rows, **OUTPUTS), one_by_one(fresh, shots, **OUTPUTS)
    )


@pytest.mark.parametrize("decoder", ["matching", "correlated", "belief", "ensemble"])
def test_the_gap_is_that_of_a_decoder_built_for_each_shot(device, decoder):
    name, parameters = DECODERS[decoder]
    written = Written(surface_circuit(0.002))
    varying = np.arange(0, len(written.priors), 2)
    rows, every, shots = written.draw(varying, 20)
    rows[:, 7] = every[:, varying[7]] = 0.75
    own = qec.Decoder(
        written.model(written.priors), name, device=device, varying=varying, **parameters
    )
    fresh = [qec.Decoder(written.model(row), name, device="host", **parameters) for row in every]
    predictions, gaps = own.decode_batch(shots, priors=rows, return_gap=True)
    expected = one_by_one(fresh, shots, return_gap=True)
    assert np.array_equal(predictions, expected[0])
    np.testing.assert_allclose(gaps, expected[1], atol=3e-3)
    assert not np.allclose(gaps, own.decode_batch(shots, return_gap=True)[1], atol=0.1)


@pytest.mark.parametrize("name", ["matching", "ensemble"])
def test_the_gap_takes_no_impossible_error_for_a_solution(device, name):
    own = qec.Decoder(qec.model.from_dem_text(CHAIN), name, device=device, varying=[2, 3])
    shots, rows = [[1, 0, 0], [1, 0, 0], [0, 0, 1]], [[0.1, 0], [0, 0], [0.1, 0]]
    _, status, gaps = own.decode_batch(shots, priors=rows, return_status=True, return_gap=True)
    assert status.tolist() == [0, 0, 2]
    assert gaps[0] == pytest.approx(np.log(9), abs=1e-3)
    assert gaps[1] >= 400
    assert gaps[2] == 0


def ring(size=12):
    """A ring of checks with some chords, parallel edges and boundary edges, and two observables."""
    random = np.random.default_rng(2)
    ends = [(k, (k + 1) % size) for k in range(size)] + [(k, k + 3) for k in range(0, size - 3, 2)]
    ends += [(0,), (5,), (5,), (1, 2), (1, 2), ()]
    checks = np.array([[check in pair for pair in ends] for check in range(size)], np.uint8)
    return checks, random.integers(0, 2, (2, len(ends)), np.uint8)


def extreme_rows(checks, num_shots):
    """Returns priors among which some are 0, 1 and above 0.5, and shots that follow them."""
    random = np.random.default_rng(3)
    rows = random.uniform(0.02, 0.3, (num_shots, checks.shape[1]))
    kinds = random.integers(0, 12, rows.shape)
    rows = np.select([kinds == 0, kinds == 1, kinds == 2], [0, 1, 1 - rows], rows)
    rows[np.arange(num_shots), random.integers(0, rows.shape[1], num_shots)] = 0.5
    rows = rows.astype(np.float32)
    return rows, (random.random(rows.shape) < rows) @ checks.T % 2


@pytest.mark.parametrize("decoder", ["matching", "correlated", *BP, "ensemble"])
def test_priors_of_0_and_1_and_from_a_half_up(device, decoder):
    name, parameters = DECODERS[decoder]
    checks, observables = ring()
    rows, shots = extreme_rows(checks, 40)
    # The model's own priors are extreme too, and all are replaced.
    options = {"observables": observables, **parameters}
    own = qec.Decoder(checks, name, priors=rows[-1], device=device, **options)
    fresh = [qec.Decoder(checks, name, priors=row, device="host", **options) for row in rows]
    outputs = OUTPUTS | {"return_errors": True, "return_marginals": decoder in BP}
    got, expected = (
        own.decode_batch(shots, priors=rows, **outputs),
        one_by_one(fresh, shots, **outputs),
    )
    assert_same(got[:3], expected[:3])
    assert_same(own.decode_batch(shots, priors=rows, **OUTPUTS), expected[:3])
    solved = got[1] == 0
    assert solved.sum() > 20
    assert np.array_equal(got[3][solved], expected[3][solved])
    # Without its impossible errors, a model has other layers.
    if decoder in BP and "schedule" not in parameters:
        np.testing.assert_allclose(got[4], expected[4], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("strategy", ["independent", "smallest_weight", "keep_original", "replace"])
def test_parallel_edges_merge_by_the_strategy_in_each_shot(device, strategy):
    checks, observables = ring()
    rows, shots = extreme_rows(checks, 30)
    options = {"observables": observables, "merge_strategy": strategy}
    own = qec.Decoder(checks, "matching", priors=0.1, device=device, **options)
    fresh = [qec.Decoder(checks, "pymatching", priors=row, **options) for row in rows]
    assert_same(
        own.decode_batch(shots, priors=rows, **OUTPUTS), one_by_one(fresh, shots, **OUTPUTS)
    )


CHAIN = "error(0.1) D0\nerror(0.1) D0 D1\nerror(0) D1 L0\nerror(0) D2 L0"


@pytest.mark.parametrize("decoder", [*MATCHERS, "osd", "ensemble"])
def test_an_error_of_probability_0_can_be_switched_on(device, decoder):
    name, parameters = DECODERS[decoder]
    own = qec.Decoder(
        qec.model.from_dem_text(CHAIN), name, device=device, varying=[2, 3], **parameters
    )
    shots, rows = (
        [[0, 1, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1]],
        [[0, 0], [0.2, 0], [0, 0.2], [0.2, 0]],
    )
    predictions, status, errors = own.decode_batch(
        shots, priors=rows, return_status=True, return_errors=True
    )
    assert status.tolist() == [0, 0, 0, 2]
    assert predictions[:3, 0].tolist() == [0, 1, 1]
    assert errors[:3].tolist() == [[1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert own.check_matrix.shape == (3, 4)
    assert own.decode([0, 1, 0], return_errors=True)[1].tolist() == [1, 1, 0, 0]


def test_auto_sees_the_errors_that_priors_switch_on(device):
    own = qec.Decoder(qec.model.from_dem_text(CHAIN + "\nerror(0) D0 D1 D2"), device=device)
    assert "matching" in own.name
    assert own.decode([1, 1, 1], priors=[0.1, 0.1, 0, 0.1, 0.4]).tolist() == [0]
    assert own.decode([1, 1, 1], priors=[0.1, 0.1, 0, 0.1, 0]).tolist() == [1]


def test_errors_need_varying_where_priors_would_change_the_columns():
    own = qec.Decoder(qec.model.from_dem_text(CHAIN), device="host")
    with pytest.raises(ValueError, match="make the decoder with varying"):
        own.decode([1, 0, 0], priors=[0.1] * 4, return_errors=True)


@pytest.mark.parametrize("decoder", ["matching", "correlated", "belief", "osd", "ensemble"])
def test_the_errors_of_a_decomposed_model_explain_the_shots(device, decoder):
    name, parameters = DECODERS[decoder]
    written = Written(surface_circuit(0.006))
    varying = np.arange(0, len(written.priors), 3)
    rows, _, shots = written.draw(varying, 30)
    rows[:, ::7] = 1 - rows[:, ::7]
    own = qec.Decoder(
        written.model(written.priors), name, device=device, varying=varying, **parameters
    )
    predictions, errors = own.decode_batch(shots, priors=rows, return_errors=True)
    assert np.array_equal(errors @ own.check_matrix.T % 2, shots)
    assert np.array_equal(errors @ own.observable_matrix.T % 2, predictions)


def test_a_basis_takes_priors_for_the_whole_model(device):
    circuit = surface_circuit(0.006)
    options = {"basis": "Z", "max_iter": 2}
    own = qec.Decoder(circuit, "bp_osd", device=device, **options)
    written = Written(circuit)
    np.testing.assert_allclose(own.written_priors, written.priors)
    rows, every, shots = written.draw(np.arange(len(written.priors)), 8)
    fresh = []
    for row in every:
        fresh.append(qec.Decoder(circuit, "nv-qldpc-decoder", device="host", basis="Z"))
        fresh[-1].set_priors(row)
        matrices = {"priors": fresh[-1].priors, "observables": fresh[-1].observable_matrix}
        assert fresh[-1].check_matrix.shape == own.check_matrix.shape
        fresh[-1] = qec.Decoder(own.check_matrix, "bp_osd", device="host", max_iter=2, **matrices)
    in_basis = shots * (own.check_matrix.sum(axis=1).A1 > 0)
    expected = one_by_one(fresh, in_basis, **OUTPUTS)
    assert_same(own.decode_batch(shots, priors=rows, **OUTPUTS), expected)
    assert_same(own.decode_batch(shots, priors=rows, return_errors=True, **OUTPUTS)[:3], expected)


def test_equal_priors_in_a_shot_do_not_stall_min_sum(device):
    checks, observables = ring()
    rows = np.full((20, checks.shape[1]), 0.125, np.float32)
    rows[::2] = np.linspace(0.05, 0.2, rows.shape[1])
    shots = (np.random.default_rng(1).random(rows.shape) < 0.2) @ checks.T % 2
    options = {"observables": observables, "max_iter": 3}
    own = qec.Decoder(checks, "bp_osd", priors=0.1, device=device, **options)
    fresh = [qec.Decoder(checks, "bp_osd", priors=row, device="host", **options) for row in rows]
    assert ["ties" in each.method for each in fresh[:2]] == [False, True]
    got = own.decode_batch(shots, priors=rows, return_marginals=True)
    assert np.array_equal(got[1], one_by_one(fresh, shots, return_marginals=True)[1])


@pytest.mark.parametrize(
    ("name", "parameters"), [("matching", {}), ("belief_matching", {}), ("ensemble", {"effort": 0})]
)
def test_a_shot_has_its_own_row_in_a_batch_of_many_slices(device, name, parameters):
    written = Written(surface_circuit(0.006))
    varying = np.arange(0, len(written.priors), 4)
    rows, _, shots = written.draw(varying, 7)
    own = qec.Decoder(
        written.model(written.priors), name, device=device, varying=varying, **parameters
    )
    expected = own.decode_batch(shots, priors=rows, return_weight=True)[1]
    copies = 2000 if device == "host" else 40_000
    many = np.tile(shots.astype(bool), (copies, 1))
    weights = own.decode_batch(many, priors=np.tile(rows, (copies, 1)), return_weight=True)[1]
    assert np.array_equal(weights, np.tile(expected, copies))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [np.nan, -0.25, 1.5, np.inf])
@pytest.mark.parametrize("name", ["matching", "relay_bp"])
def test_a_bad_prior_is_named_and_the_decoder_goes_on(device, name, value, dtype):
    own = qec.Decoder(qec.model.from_dem_text(CHAIN), name, device=device)
    rows, shots = np.full((5, 4), 0.1, dtype), np.ones((5, 3), bool)
    rows[3, 2] = value
    with pytest.raises(ValueError, match=rf"priors\[3, 2\] is {value}, which is not a probability"):
        own.decode_batch(shots, priors=rows)
    assert own.decode_batch(shots[:3], priors=rows[:3]).tolist() == [[1]] * 3


def test_bad_shapes_indices_and_decoders_are_refused():
    model = qec.model.from_dem_text(CHAIN)
    for options, rows, error, message in [
        (
            {},
            [[0.1] * 2],
            ValueError,
            r"errors as written, which is the shape \(1, 4\), not \(1, 2",
        ),
        ({}, [0.1] * 4, ValueError, "a row for each shot"),
        ({}, [["0.1"] * 4], TypeError, "real numbers"),
        ({"varying": [1]}, [[0.1], [0.1]], ValueError, r"in varying, which is the shape \(1, 1\)"),
        ({"varying": [4]}, None, ValueError, "names error 4, but the model has 4 errors"),
        ({"varying": [-1]}, None, ValueError, "names error -1"),
        ({"varying": [1, 1]}, None, ValueError, "names error 1 twice"),
        ({"varying": [True]}, None, TypeError, "indices"),
        (
            {"varying": [1], "name": "single_error_lut"},
            None,
            ValueError,
            "takes no priors that vary",
        ),
        ({"name": "multi_error_lut"}, [[0.1] * 4], ValueError, "takes no priors that vary"),
        (
            {"varying": [1], "name": "relay_bp", "precision": "half"},
            None,
            ValueError,
            "priors vary",
        ),
        (
            {"varying": [1], "error_rate_vec": [0.1] * 2},
            None,
            ValueError,
            "does not go with varying",
        ),
    ]:
        with pytest.raises(error, match=message):
            qec.Decoder(model, **options).decode_batch([[0, 0, 0]], priors=rows)


@pytest.mark.parametrize("decoder", [*MATCHERS, "relay", "osd", "ensemble"])
def test_set_priors_gives_the_decoder_of_the_new_model(device, decoder):
    name, parameters = DECODERS[decoder]
    circuit = surface_circuit(0.006)
    written = Written(circuit)
    _, (priors, *_), shots = written.draw(np.arange(len(written.priors)), 30)
    priors[[3, 40, 50]] = 0, 0.8, 1
    own = qec.Decoder(circuit, name, device=device, **parameters)
    own.decode_batch(shots, return_errors=True, **OUTPUTS)
    own.set_priors(priors)
    fresh = qec.Decoder(written.model(priors), name, device=device, **parameters)
    for each in (own, pickle.loads(pickle.dumps(own))):
        assert np.array_equal(each.written_priors, priors)
        assert np.array_equal(each.priors, fresh.priors)
        np.testing.assert_equal(
            each.decode_batch(shots, return_errors=True, **OUTPUTS),
            fresh.decode_batch(shots, return_errors=True, **OUTPUTS),
        )


def test_set_priors_keeps_varying_replaces_rates_and_refuses_bad_ones(device):
    model = qec.model.from_dem_text(CHAIN + "\nerror(0) D0 D1 D2")
    own = qec.Decoder(model, "matching", device=device, varying=[2])
    own.set_priors([0.01, 0.01, 0, 0, 0])
    for priors, message in [
        ([0.1] * 4, "there are 4 priors, but the model has 5 errors"),
        ([0.1, np.nan, 0, 0, 0], "prior 1 is nan"),
        ([[0.1] * 5], "one row"),
        ([0.1] * 5, "matching cannot decode this model"),
    ]:
        with pytest.raises(ValueError, match=message):
            own.set_priors(priors)
    for each in (own, pickle.loads(pickle.dumps(own))):
        assert each.decode_batch([[0, 1, 0]] * 2, priors=[[1e-3], [1e-5]]).tolist() == [[1], [0]]
    rated = qec.Decoder(model, "matching", device=device, error_rate_vec=[0.4, 0.4])
    rated.set_priors(rated.written_priors)
    assert rated.decode([1, 0, 0], return_weight=True)[1] == pytest.approx(np.log(9))


@pytest.mark.parametrize("decoder", MATCHERS)
def test_error_rate_vec_works_on_a_decomposed_model(device, decoder):
    name, parameters = DECODERS[decoder]
    written = Written(surface_circuit(0.006))
    _, (priors, *_), shots = written.draw(np.arange(len(written.priors)), 50)
    model, options = written.model(written.priors), {"device": device, **parameters}
    assert model.num_errors < len(priors)
    fresh = qec.Decoder(written.model(priors), name, **options)
    as_written = qec.Decoder(model, name, error_rate_vec=priors, **options)
    assert_same(as_written.decode_batch(shots, **OUTPUTS), fresh.decode_batch(shots, **OUTPUTS))


def test_one_rate_for_errors_with_one_effect_is_shared_among_them():
    text = "error(0.1) D0 ^ D1\nerror(0.1) D0 D1\nerror(0.1) D0 L0"
    own = qec.Decoder(qec.model.from_dem_text(text), "pymatching", error_rate_vec=[0.32, 0.01])
    np.testing.assert_allclose(own.priors, [0.2, 0.2, 0.2, 0.01])
    own = qec.Decoder(qec.model.from_dem_text(text), "pymatching", error_rate_vec=[0.68, 0])
    assert own.decode([1, 1], return_weight=True)[1] == 0
