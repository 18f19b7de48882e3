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
