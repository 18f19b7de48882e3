"""The outputs that have an entry for each error: `errors` and `marginals`."""

import numpy as np
import pytest
from gnuradio import qec

from relay_support import SHAPES, random_problem
from support import pack, run_block, sample, unpack

SURFACE = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.01))
BP_DECODERS = [
    ("relay_bp", {}),
    ("relay_bp", {"basis": "Z"}),
    ("relay_bp", {"pre_iter": 1, "gamma_ensemble_size": 3}),
    ("relay_bp", {"precision": "double"}),
    ("bp_osd", {"max_iter": 2}),
    ("nv-qldpc-decoder", {"max_iterations": 2, "use_osd": True}),
]
OTHER_DECODERS = [
    ("ensemble", {}),
    ("matching", {}),
    ("pymatching", {}),
    ("multi_error_lut", {"lut_error_depth": 2}),
]


@pytest.mark.parametrize(("name", "parameters"), BP_DECODERS + OTHER_DECODERS, ids=str)
def test_the_blocks_errors_explain_each_solved_shot(device, name, parameters):
    shots = sample(SURFACE, 500)[0]
    outputs = ["errors", "status", "observables"]
    block = qec.decoder(SURFACE, name, outputs=outputs, device=device, **parameters)
    errors, status, observables = run_block(block, [pack(shots)], 3)

    decoder = qec.Decoder(SURFACE, name, device=device, **parameters)
    checks = decoder.check_matrix.toarray()
    errors, solved = unpack(errors, checks.shape[1]), status[:, 0] == 0
    seen = checks.any(axis=1)
    assert solved.sum() > 400 and errors.any()
    np.testing.assert_array_equal((errors @ checks.T % 2)[solved][:, seen], shots[solved][:, seen])
    np.testing.assert_array_equal(observables, errors @ decoder.observable_matrix.T % 2)
    np.testing.assert_array_equal(observables, decoder.decode_batch(shots))


@pytest.mark.parametrize(
    ("device", "precision"),
    [("host", "single"), ("host", "double")]
    + [pytest.param("cuda", each, marks=pytest.mark.gpu) for each in ("half", "single", "double")],
)
def test_one_iteration_gives_the_marginals_of_min_sum(device, precision):
    model, columns = random_problem(3, 40, 130)
    checks = np.array([[check in column for column in columns] for check in range(40)])
    priors = np.array([np.log((1 - p) / p) for p in columns.values()])
    shots = np.random.default_rng(1).integers(0, 2, (30, 40), np.uint8)
    expected = np.tile(priors, (len(shots), 1))
    for check, row in enumerate(checks):
        for column in (neighbours := np.flatnonzero(row)):
            message = priors[neighbours[neighbours != column]].min()
            expected[:, column] += np.where(shots[:, check], -message, message)
    decoder = qec.Decoder(model, "bp_osd", max_iter=1, precision=precision, device=device)
    _, marginals = decoder.decode_batch(shots, return_marginals=True)
    assert marginals.dtype == np.float32
    np.testing.assert_allclose(marginals, expected, atol=0.1 if "half" in decoder.method else 1e-4)


@pytest.mark.parametrize(("name", "parameters"), BP_DECODERS[:4], ids=str)
def test_a_converged_shot_chose_the_errors_whose_marginals_are_not_positive(
    device, name, parameters
):
    shots = sample(SURFACE, 500)[0]
    decoder = qec.Decoder(SURFACE, name, device=device, **parameters)
    _, status, errors, marginals = decoder.decode_batch(
        shots, return_status=True, return_errors=True, return_marginals=True
    )
    assert (status == 0).sum() > 400 and errors.any()
    np.testing.assert_array_equal(errors[status == 0], marginals[status == 0] <= 0)

    block = qec.decoder(SURFACE, name, outputs=["marginals"], device=device, **parameters)
    np.testing.assert_array_equal(run_block(block, [pack(shots)])[0].view(np.float32), marginals)


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_the_fast_single_precision_kernels_give_the_references_bits(device, shape):
    model, _ = random_problem(7, *shape)
    shots = sample(model, 60)[0]
    keys = {"precision": "single", "pre_iter": 3, "num_sets": 2, "set_max_iter": 4, "alpha": 0}
    fast, reference = (
        qec.Decoder(model, "relay_bp", device=where, kernel=kernel, **keys).decode_batch(
            shots, return_weight=True, return_iterations=True, return_marginals=True
        )
        for where, kernel in [(device, "auto"), ("host", "generic")]
    )
    for ours, expected in zip(fast, reference, strict=True):
        np.testing.assert_array_equal(ours, expected)


@pytest.mark.gpu
@pytest.mark.parametrize("code", ["bb72", "bb288"])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("relay_bp", {"pre_iter": 4, "num_sets": 2, "set_max_iter": 4, "gamma_ensemble_size": 2}),
        ("bp_osd", {"max_iter": 4, "precision": "half", "osd_method": "osd_0"}),
    ],
    ids=["relay_bp", "bp_osd"],
)
def test_the_jit_and_the_half2_kernel_give_the_same_marginals(code, name, parameters):
    model = qec.model.from_circuit(qec.circuit.builtin(code, p=0.002)).one_basis("Z")
    shots = sample(model, 300)[0]
    jit, half2 = (
        qec.Decoder(model, name, device="cuda", kernel=kernel, **parameters).decode_batch(
            shots, return_weight=True, return_marginals=True
        )
        for kernel in ("fitted", "generic")
    )
    for ours, theirs in zip(jit, half2, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def test_a_matrix_has_a_marginal_for_every_column_as_it_was_given(device):
    # The columns are a usual one, an impossible one, a likely one, a certain one and an unseen one.
    checks, priors = [[1, 1, 0, 0, 0], [0, 0, 1, 1, 0]], np.array([0.1, 0, 0.8, 1, 0.2])
    decoder = qec.Decoder(np.array(checks), "relay_bp", priors=priors, device=device)
    _, errors, marginals = decoder.decode_batch(
        [[0, 0], [1, 1]], return_errors=True, return_marginals=True
    )
    assert errors.tolist() == [[0, 0, 1, 1, 0], [1, 0, 0, 1, 0]]
    np.testing.assert_array_equal(errors, marginals <= 0)
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(marginals[0], np.log((1 - priors) / priors), rtol=1e-2)


def test_deterministic_flips_are_one_last_error(device):
    model = qec.model.from_dem_text("error(0.1) D0\nerror(1) D1 L0")
    decoder = qec.Decoder(model, "relay_bp", device=device)
    _, errors, marginals = decoder.decode([0, 1], return_errors=True, return_marginals=True)
    assert errors.tolist() == [0, 1]
    assert marginals == pytest.approx([np.log(9), -np.inf], rel=1e-2)


def test_a_model_without_errors_has_empty_rows(device):
    decoder = qec.Decoder(qec.model.from_dem_text("detector D0"), "bp_osd", device=device)
    _, status, errors, marginals = decoder.decode_batch(
        [[0], [1]], return_status=True, return_errors=True, return_marginals=True
    )
    assert (status.tolist(), errors.shape, marginals.shape) == ([0, 2], (2, 0), (2, 0))


def test_a_decoder_without_marginals_says_so():
    with pytest.raises(ValueError, match="pymatching has no marginals"):
        qec.Decoder(SURFACE, "pymatching").decode(np.zeros(24, bool), return_marginals=True)
