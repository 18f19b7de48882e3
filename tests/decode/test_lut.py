"""Tests the decoders that use a lookup table."""

import itertools
import math

import numpy as np
import pytest
from gnuradio import qec

from support import decode


def rows_of(matrix):
    return [np.flatnonzero(row).tolist() for row in matrix]


@pytest.mark.parametrize("depth", [1, 2, 3, 4])
def test_the_first_set_by_size_then_in_lexicographic_order_wins(device, depth):
    random = np.random.default_rng(depth)
    checks, flips = (random.random((9, 14)) < 0.25).astype(int), random.integers(2, size=(11, 14))
    checks[:, 5], checks[:, 7] = checks[:, 2], 0
    priors = random.uniform(0.01, 0.4, 14)
    table = {}
    for size in range(depth + 1):
        for chosen in map(list, itertools.combinations(range(14), size)):
            weight = np.log(1 / priors[chosen] - 1).sum()
            answer = (0, (flips[:, chosen].sum(axis=1) % 2).tolist(), pytest.approx(weight))
            table.setdefault(tuple(checks[:, chosen].sum(axis=1) % 2), answer)
    shots = list(itertools.product([0, 1], repeat=9))
    model = qec.model.from_matrices(rows_of(checks), rows_of(flips), priors)
    options = {"lut_error_depth": depth} if depth > 1 else {}
    name = "multi_error_lut" if options else "single_error_lut"
    got = decode(model, shots, name, device=device, **options)
    answers = list(zip(got.status, got.observables.tolist(), got.weight, strict=True))
    assert answers == [table.get(shot, (1, [0] * 11, math.inf)) for shot in shots]
    assert got.method == f"a table of {len(table)} syndromes"


def test_certain_flips_are_undone(device):
    got = decode(
        "error(1) D0 L0\nerror(0.1) D1 L1",
        [[1, 0], [1, 1], [0, 0]],
        "single_error_lut",
        device=device,
    )
    assert got.observables.tolist() == [[1, 0], [1, 1], [1, 0]]
    assert got.status.tolist() == [0, 0, 1]


def test_a_table_that_is_too_deep_is_refused_before_it_is_tried():
    model = qec.model.from_matrices([[n] for n in range(50_000)], [], [0.1] * 50_000)
    with pytest.raises(ValueError, match="1249975000 sets of 2 errors"):
        qec.decoder(model, "multi_error_lut", lut_error_depth=2, device="host")


def test_matrices_keep_their_columns_and_are_checked():
    model = qec.model.from_matrices([[0, 1, 2], [2, 2, 3]], [[1, 3]], [0.25, 0.25, 0, 0.75])
    assert model.num_errors == 4
    assert model.text().split("\n")[:5] == [
        "error(0.25) D0",
        "error(0.25) D0 L0",
        "error(0.5)",
        "error(0.25) D1 L0",
        "error(1) D1 L0",
    ]
    assert qec.model.from_dem_text(model.text()).num_errors == 3
    with pytest.raises(ValueError, match="observable 0 names error 1, but there are 1"):
        qec.model.from_matrices([[0]], [[1]], [0.1])
    with pytest.raises(ValueError, match="error 0 has the probability nan"):
        qec.model.from_matrices([[0]], [], [math.nan])
