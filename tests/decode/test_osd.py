"""Ordered-statistics decoding, against elimination and search in NumPy."""

import itertools

import numpy as np
import pytest
from gnuradio import qec
from server_support import DISPATCHES, server, write_config

from relay_support import SHAPES, assert_same, random_problem
from support import decode, sample, unpack


def lightest_by_hand(checks, weights, syndrome, method, order):
    """After one iteration of min-sum, scaled by a half. None if that already explains it."""
    marginals = weights.copy()
    for row, is_fired in zip(checks, syndrome, strict=True):
        for column in (columns := np.flatnonzero(row)):
            least = weights[columns[columns != column]].min()
            marginals[column] += -least / 2 if is_fired else least / 2
    if (checks @ (marginals <= 0) % 2 == syndrome).all():
        return None
    ranked = np.argsort(marginals, kind="stable")
    matrix, basis = np.column_stack([checks[:, ranked], syndrome]), []
    for column in range(len(ranked)):
        if (rows := len(basis) + np.flatnonzero(matrix[len(basis) :, column])).size:
            matrix[[len(basis), rows[0]]] = matrix[[rows[0], len(basis)]]
            others = np.flatnonzero(matrix[:, column])
            matrix[others[others != len(basis)]] ^= matrix[len(basis)]
            basis.append(column)
    free = [column for column in range(len(ranked)) if column not in basis]
    sizes = {"osd_0": [], "osd_e": range(1, order + 1), "osd_cs": [2]}[method]
    sets = [(), *(each for size in sizes for each in itertools.combinations(free[:order], size))]
    sets += [(column,) for column in free if method == "osd_cs"]
    cost = weights[ranked]
    return min(
        cost[list(each)].sum() + cost[basis] @ (matrix[: len(basis), [*each, -1]].sum(axis=1) % 2)
        for each in sets
    )


@pytest.mark.parametrize(("method", "order"), [("osd_0", 0), ("osd_e", 6), ("osd_cs", 12)])
def test_each_search_finds_the_lightest_of_its_solutions(device, method, order):
    model, columns = random_problem(3, 40, 130)
    checks = np.array([[check in column for column in columns] for check in range(40)], np.uint8)
    weights = np.array([np.log((1 - p) / p) for p in columns.values()])
    shots = np.random.default_rng(1).integers(0, 2, (60, 40), np.uint8)
    options = {"osd_method": method, "osd_order": order, "max_iter": 1, "ms_scaling_factor": 0.5}
    result = decode(model, shots, "bp_osd", device=device, **options)
    np.testing.assert_array_equal(result.observables, shots)
    expected = [lightest_by_hand(checks, weights, shot, method, order) for shot in shots]
    np.testing.assert_allclose(result.weight, np.array(expected, float), rtol=1e-5)


@pytest.mark.parametrize("shape", [*SHAPES[:3], (300, 900, 12)], ids=str)
@pytest.mark.parametrize("precision", ["single", "double"])
def test_every_shot_is_explained_alike_on_both_back_ends(device, shape, precision):
    model, _ = random_problem(4, *shape)
    shots, options = sample(model, 40)[0], {"max_iter": 2, "precision": precision}
    result = decode(model, shots, "bp_osd", device=device, **options)
    np.testing.assert_array_equal(result.observables, shots)
    assert not result.status.any()
    assert (result.iterations == 2).any()
    assert_same(result, decode(model, shots, "bp_osd", device="host", threads=1, **options))


def test_empty_and_unexplained_shots_and_certain_errors(device):
    text = "error(0.1) D0 D1 L0\nerror(0.1) D0 D1\nerror(1) D2 L1\nerror(0.9) D3 L2\ndetector D4"
    result = decode(
        text, unpack(np.arange(32, dtype=np.uint8)[:, None], 5), "bp_osd", device=device
    )
    assert np.flatnonzero(result.status == 0).tolist() == [4, 7, 12, 15]
    assert set(result.status) == {0, 2}
    assert result.observables[[4, 12]].tolist() == [[0, 1, 0], [0, 1, 1]]


@pytest.mark.parametrize(("number", "method"), [(1, "osd_0"), (2, "osd_e"), (3, "osd_cs")])
def test_cudaqs_keys_choose_the_same_searches(device, number, method):
    model, _ = random_problem(5, 60, 200)
    shots = sample(model, 200)[0]
    keys = {"bp_method": 1, "max_iterations": 2, "device": device}
    assert decode(model, shots, "nv-qldpc-decoder", **keys).status.any()
    keys |= {"use_osd": True, "osd_method": number, "osd_order": 5 * (number > 1)}
    ours = decode(model, shots, "bp_osd", max_iter=2, osd_method=method, osd_order=5, device=device)
    assert_same(decode(model, shots, "nv-qldpc-decoder", **keys), ours)


def marginals_by_hand(checks, weights, syndrome, num_iterations, is_layered):
    """Returns the marginals after each iteration of min-sum, scaled by three quarters."""
    layers = []
    for check, row in enumerate(checks):
        free = [layer for layer in layers if not (is_layered and (checks[layer] @ row).any())]
        free[0].append(check) if free else layers.append([check])
    messages, history = np.zeros(checks.shape), []
    for _ in range(num_iterations):
        for layer in layers:
            marginals = weights + messages.sum(axis=0)
            for check in layer:
                columns = np.flatnonzero(checks[check])
                inputs = marginals[columns] - messages[check, columns]
                for index, column in enumerate(columns):
                    others = np.delete(inputs, index)
                    sign = (-1.0) ** (syndrome[check] + (others < 0).sum())
                    messages[check, column] = 0.75 * sign * np.abs(others).min()
        history.append(weights + messages.sum(axis=0))
    return np.array(history)


@pytest.mark.parametrize("schedule", ["parallel", "layered"])
@pytest.mark.parametrize("ranking", ["final_llr", "min_llr", "mean_posterior"])
@pytest.mark.parametrize("precision", ["auto", "double"])
def test_each_schedule_and_ranking_gives_its_marginals(device, schedule, ranking, precision):
    model, _ = random_problem(3, 40, 130)
    shots = np.random.default_rng(2).integers(0, 2, (5, 40), np.uint8)
    options = {"schedule": schedule, "osd_init_method": ranking, "precision": precision}
    decoder = qec.Decoder(
        model, "bp_osd", device=device, max_iter=4, ms_scaling_factor=0.75, **options
    )
    predictions, marginals = decoder.decode_batch(shots, return_marginals=True)
    np.testing.assert_array_equal(predictions, shots)
    checks = decoder.check_matrix.toarray().astype(int)
    weights = np.log((1 - decoder.priors) / decoder.priors)
    for shot, found in zip(shots, marginals, strict=True):
        history = marginals_by_hand(checks, weights, shot, 4, schedule == "layered")
        mean = (1 / (1 + np.exp(history))).mean(axis=0)
        expected = {
            "final_llr": history[-1],
            "min_llr": history.min(axis=0),
            "mean_posterior": np.log((1 - mean) / mean),
        }
        np.testing.assert_allclose(found, expected[ranking], atol=0.01)


def test_cudaqs_key_ranks_by_the_least_marginal(device):
    model, _ = random_problem(5, 60, 200)
    shots = sample(model, 100)[0]
    keys = {"bp_method": 1, "max_iterations": 5, "use_osd": True, "device": device}
    least = decode(model, shots, "nv-qldpc-decoder", osd_init_method="min_llr", **keys)
    ours = {"max_iter": 5, "osd_method": "osd_0", "osd_init_method": "min_llr", "device": device}
    assert_same(least, decode(model, shots, "bp_osd", **ours))
    assert (least.weight != decode(model, shots, "nv-qldpc-decoder", **keys).weight).any()


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_server_gives_the_streams_answers(device, dispatch, tmp_path):
    model, _ = random_problem(5, 30, 90)
    (tmp_path / "model.dem").write_text(model.text())
    shots = sample(model, 40)[0]
    keys = {"id": 0, "type": "bp_osd", "dem": "model.dem", "device": device}
    keys |= {"decoder_custom_args": {"max_iter": 1}} | DISPATCHES[dispatch]
    with server(write_config(tmp_path, [keys], "shm")) as running:
        calls = running.calls()
        assert [(calls.enqueue(shot), calls.get(30)) for shot in shots] == [
            (0, each) for each in shots.tolist()
        ]


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("error(0.1) D0", {"osd_method": "osd_e", "osd_order": 17}, "at most 16 for this method"),
        ("error(0.1) D0", {"osd_order": 1025}, "at most 1024 for this method"),
        ("error(0.1) D16384", {}, "at most 16384 detectors"),
    ],
)
def test_what_would_take_too_long_is_refused(text, options, words):
    with pytest.raises(ValueError, match=words):
        qec.decoder(qec.model.from_dem_text(text), "bp_osd", **options)


@pytest.mark.gpu
def test_the_gross_code_fails_as_seldom_as_published(data):
    model = qec.model.from_dem_file(data / "circuits/gross_z_only_p0.003.dem")
    shots, truth = sample(model, 100_000)
    result = decode(model, shots, "bp_osd", device="cuda")
    assert not result.status.any()
    assert 100 < (result.observables != truth).any(axis=1).sum() <= 380


def test_equal_priors_do_not_stall_the_default(device):
    """Under bit flips on the gross code, unscaled min-sum fails on a third of these shots."""
    x, y = (
        np.kron(np.roll(np.eye(12, dtype=int), a, 1), np.roll(np.eye(6, dtype=int), 1 - a, 1))
        for a in (1, 0)
    )
    checks = np.hstack([x @ x @ x + y + y @ y, y @ y @ y + x + x @ x]).astype(np.uint8)
    errors = np.random.default_rng(5).random((200, 144)) < 0.04
    shots = errors @ checks.T % 2

    def num_heavier(**options):
        decoder = qec.Decoder(checks, "bp_osd", priors=0.04, device=device, **options)
        return (decoder.decode_batch(shots).sum(axis=1) > errors.sum(axis=1)).sum()

    assert num_heavier() <= 6
    assert num_heavier(precision="single") > 40
