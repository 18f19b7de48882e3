"""qec.Decoder: arrays, with no flowgraph."""

import multiprocessing
import os
import pickle
import re
import signal
import threading
import warnings

import numpy as np
import pytest
import scipy.sparse
import stim
from gnuradio import qec

from support import MATCHER, decode, pack, sample, unpack

CIRCUIT = stim.Circuit(qec.circuit.builtin("surface", distance=3, p=0.01).text())
DEM = CIRCUIT.detector_error_model(decompose_errors=True)
MODEL = qec.model.from_dem_text(str(DEM))
NAMES = ["pymatching", "relay_bp", "nv-qldpc-decoder", "single_error_lut"]
EVERYTHING = {"return_status": True, "return_weight": True}
CHAIN = np.array([[1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 1, 1]], np.uint8)

# The noise is strong, so that the weaker decoders leave shots unsolved.
pytestmark = pytest.mark.filterwarnings("ignore:.*shots were not solved")


@pytest.fixture(scope="module")
def shots():
    return sample(MODEL, 1500)[0]


def options_of(name, device):
    return {"device": device} | ({"num_sets": 3} if name == "relay_bp" else {})


@pytest.mark.parametrize("name", NAMES)
def test_it_gives_the_blocks_answers(device, name, shots):
    wanted = decode(MODEL, shots, name, **options_of(name, device))
    decoder = qec.Decoder(DEM, name, **options_of(name, device))
    predictions, status, weight = decoder.decode_batch(shots.astype(bool), **EVERYTHING)
    assert predictions.any()
    np.testing.assert_array_equal(predictions, wanted.observables)
    np.testing.assert_array_equal(status, wanted.status)
    np.testing.assert_array_equal(weight, wanted.weight)
    packed = decoder.decode_batch(pack(shots), bit_packed_shots=True, bit_packed_predictions=True)
    np.testing.assert_array_equal(packed, pack(predictions))
    np.testing.assert_array_equal(decoder.decode_batch(shots[::-3]), predictions[::-3])
    assert decoder.decode_batch(shots[:0]).shape == (0, 1)
    for index in np.flatnonzero(predictions)[:3]:
        one = decoder.decode(shots[index].tolist(), **EVERYTHING)
        assert (one[0].tolist(), *one[1:]) == ([1], status[index], weight[index])


def test_an_array_of_many_batches_keeps_its_order(device, shots):
    decoder = qec.Decoder(DEM, "single_error_lut", device=device)
    order = np.random.default_rng(1).integers(len(shots), size=5_000_000)
    few, many = (
        decoder.decode_batch(rows, bit_packed_shots=True, return_weight=True)[1]
        for rows in (pack(shots), pack(shots)[order])
    )
    np.testing.assert_array_equal(many, few[order])


def test_every_kind_of_model_gives_the_same_decoder(tmp_path, shots):
    CIRCUIT.to_file(tmp_path / "a.stim")
    DEM.to_file(tmp_path / "a.dem")
    wanted = qec.Decoder(MODEL).decode_batch(shots)
    paths = [tmp_path / "a.stim", str(tmp_path / "a.dem")]
    for given in [CIRCUIT, DEM, qec.circuit.from_text(str(CIRCUIT)), *paths]:
        decoder = qec.Decoder(given)
        assert (decoder.name, decoder.num_detectors) == (MATCHER, 24)
        np.testing.assert_array_equal(decoder.decode_batch(shots), wanted)


def assert_errors_explain(decoder, shots, rows=slice(None)):
    predictions, status, weight, errors = decoder.decode_batch(
        shots, return_errors=True, **EVERYTHING
    )
    solved = status == 0
    assert errors[solved].any()
    syndromes = (decoder.check_matrix @ errors.T).T % 2
    np.testing.assert_array_equal(syndromes[solved][:, rows], shots[solved][:, rows])
    np.testing.assert_array_equal((decoder.observable_matrix @ errors.T).T % 2, predictions)
    return predictions, weight[solved], errors[solved]


@pytest.mark.parametrize("name", NAMES)
def test_the_errors_explain_the_shot_and_have_its_weight(device, name, shots):
    decoder = qec.Decoder(DEM, name, **options_of(name, device))
    predictions, weight, errors = assert_errors_explain(decoder, shots)
    np.testing.assert_allclose(weight, errors @ np.log(1 / decoder.priors - 1), rtol=1e-4)
    # Matching may break a tie another way.
    assert (predictions == decoder.decode_batch(shots)).mean() >= 1 - 0.01 * (name == "pymatching")
    packed = decoder.decode_batch(shots[:9], return_errors=True, bit_packed_predictions=True)[1]
    wanted = decoder.decode_batch(shots[:9], return_errors=True)[1]
    np.testing.assert_array_equal(unpack(packed, len(decoder.priors)), wanted)


def test_the_errors_of_correlated_matching_and_of_one_basis(device, shots):
    assert_errors_explain(qec.Decoder(DEM, enable_correlations=True), shots)
    decoder = qec.Decoder(CIRCUIT, "relay_bp", basis="Z", num_sets=3, device=device)
    kept = np.flatnonzero(decoder.check_matrix.getnnz(axis=1))
    assert len(kept) == 16
    predictions = assert_errors_explain(decoder, shots, kept)[0]
    np.testing.assert_array_equal(predictions, decoder.decode_batch(shots))


@pytest.mark.parametrize("name", ["pymatching", "relay_bp"])
@pytest.mark.parametrize("kind", [np.array, scipy.sparse.csr_matrix, scipy.sparse.coo_matrix])
def test_a_check_matrix_keeps_its_columns(name, kind):
    decoder = qec.Decoder(kind(CHAIN), name, priors=0.1, observables=kind([[1, 0, 0, 0]]))
    predictions, errors = decoder.decode_batch([[1, 0, 0], [0, 1, 1]], return_errors=True)
    assert (predictions.tolist(), errors.tolist()) == ([[1], [0]], [[1, 0, 0, 0], [0, 0, 1, 0]])

    likely = qec.Decoder(kind(CHAIN), name, priors=[0.9, 0.9, 0.9, 0.4])
    predictions, errors = likely.decode([0, 0, 0], return_errors=True)
    assert (predictions.tolist(), errors.tolist()) == ([1, 1, 1, 1], [1, 1, 1, 1])


@pytest.mark.parametrize("name", ["auto", *NAMES])
def test_a_check_matrix_without_observables_predicts_the_correction(device, name):
    rows = [np.flatnonzero(row).tolist() for row in CHAIN]
    for decoder in (
        qec.Decoder(CHAIN, name, priors=0.1, device=device),
        qec.Decoder(qec.model.from_matrices(rows, [], [0.1] * 4), name, device=device),
    ):
        assert decoder.decode([0, 1, 1]).tolist() == [0, 0, 1, 0]
        assert decoder.decode_batch(CHAIN.T, bit_packed_predictions=True).tolist() == [
            [1 << column] for column in range(4)
        ]
        assert decoder.num_observables == 4
        np.testing.assert_array_equal(decoder.observable_matrix.toarray(), np.eye(4))
    assert qec.Decoder(stim.DetectorErrorModel("error(0.1) D0")).decode([1]).size == 0


def test_unsolved_shots_give_a_warning_unless_their_status_is_returned(device):
    decoder = qec.Decoder(stim.DetectorErrorModel("error(0.1) D0 D1 L0"), device=device)
    with pytest.warns(RuntimeWarning, match="2 of 3 shots were not solved.*explain 2") as caught:
        decoder.decode_batch([[1, 0], [1, 1], [0, 1]], return_weight=True)
    with pytest.warns(RuntimeWarning, match="1 of 1 shots") as caught_once:
        decoder.decode([1, 0])
    assert caught[0].filename == caught_once[0].filename == __file__
    with pytest.warns(RuntimeWarning, match="gave up on 1"):
        qec.Decoder(np.eye(2), "single_error_lut", priors=0.1, device=device).decode([1, 1])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert decoder.decode([1, 0], return_status=True)[1] == 2
        assert decoder.decode([1, 1]).tolist() == [1]


@pytest.mark.parametrize("given", [{"model": DEM}, {"model": CHAIN, "priors": 0.1}])
def test_the_models_arrays_refuse_writes_but_their_copies_do_not(given):
    decoder = qec.Decoder(**given)
    with pytest.raises(ValueError, match="read-only"):
        decoder.priors[0] = 0.3
    for matrix in (decoder.check_matrix, decoder.observable_matrix):
        a_zero = tuple(np.argwhere(matrix.toarray() == 0)[0])
        for array, index in ((matrix, a_zero), (matrix.data, 0), (matrix.indices, 0)):
            with pytest.raises(ValueError, match="read-only"):
                array[index] = 1
        changed = matrix.copy()
        changed[tuple(np.argwhere(matrix.toarray())[0])] = 0
        assert changed.sum() == matrix.sum() - 1


def test_pymatching_takes_the_read_only_matrices(shots):
    pymatching = pytest.importorskip("pymatching")
    decoder = qec.Decoder(DEM, "pymatching")
    theirs = pymatching.Matching.from_check_matrix(
        decoder.check_matrix,
        weights=np.log(1 / decoder.priors - 1),
        faults_matrix=decoder.observable_matrix,
    )
    assert (theirs.decode_batch(shots) == decoder.decode_batch(shots)).mean() > 0.99


def test_certain_flips_are_a_last_column():
    decoder = qec.Decoder(stim.DetectorErrorModel("error(0.9) D0 L0\nerror(0.1) D1"))
    assert_errors_explain(decoder, np.array([[0, 0], [1, 0], [1, 1]]))
    np.testing.assert_allclose(decoder.priors, [0.1, 0.1, 1])


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["pymatching", "relay_bp"])
def test_cupy_arrays_give_cupy_arrays(name, shots):
    cupy = pytest.importorskip("cupy")
    decoder = qec.Decoder(DEM, name, **options_of(name, "cuda"))
    for given, flags in [
        (shots, EVERYTHING),
        (shots.astype(bool), {"return_errors": True}),
        (pack(shots), EVERYTHING | {"bit_packed_shots": True, "bit_packed_predictions": True}),
    ]:
        with cupy.cuda.Stream(non_blocking=True):
            on_gpu = decoder.decode_batch(cupy.asarray(given), **flags)
            for ours, wanted in zip(on_gpu, decoder.decode_batch(given, **flags), strict=True):
                np.testing.assert_array_equal(ours.get(), wanted)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda d: d.decode_batch(np.zeros((2, 23), bool)), ValueError, "24 detectors, not 23"),
        (lambda d: d.decode_batch(np.zeros((2, 3), "u1")), ValueError, "bit_packed_shots=True"),
        (lambda d: d.decode_batch(np.zeros(24, bool)), ValueError, "a row for each shot"),
        (lambda d: d.decode(np.zeros((1, 24), bool)), ValueError, "see decode_batch"),
        (lambda d: d.decode(np.zeros(24)), TypeError, "not float64"),
        (lambda d: d.decode([2] * 24), ValueError, "only 0 and 1"),
        (lambda d: d.decode([-1] * 24), ValueError, "only 0 and 1"),
        (lambda d: d.decode([0] * 3, bit_packed_shots=True), TypeError, "must be uint8"),
        (lambda d: d.decode(np.zeros(24, "u1"), bit_packed_shots=True), ValueError, "not packed"),
        (lambda d: d.decode([0] * 24, return_iterations=True), ValueError, "no iterations"),
        (lambda _: qec.Decoder(3), TypeError, "not a int"),
        (lambda _: qec.Decoder("absent.dem"), ValueError, "absent.dem"),
        (lambda _: qec.Decoder(str(DEM)), ValueError, "from_dem_text"),
        (lambda _: qec.Decoder(DEM, "matcher"), ValueError, "unknown decoder 'matcher'"),
        (lambda _: qec.Decoder(DEM, device=0), TypeError, "device must be a string"),
        (lambda _: qec.Decoder(DEM, gamma0=1), ValueError, "no parameter 'gamma0'"),
        (lambda _: qec.Decoder(DEM, priors=0.1), ValueError, "go with a check matrix"),
        (lambda _: qec.Decoder(CHAIN), ValueError, "needs priors"),
        (lambda _: qec.Decoder(CHAIN, priors=[0.1] * 3), ValueError, "each of the 4 columns"),
        (lambda _: qec.Decoder(CHAIN, priors=2), ValueError, "probability 2"),
        (lambda _: qec.Decoder(2 * CHAIN, priors=0.1), ValueError, "only 0 and 1"),
        (lambda _: qec.Decoder(CHAIN, priors=0.1, observables=CHAIN.T), ValueError, "has 3"),
        (
            lambda _: qec.Decoder(CHAIN, priors=0.1).decode(np.uint8([8]), bit_packed_shots=True),
            ValueError,
            "bits beyond its 3 detectors",
        ),
    ],
)
def test_bad_input_is_named(call, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        call(qec.Decoder(DEM))


def test_threads_share_a_decoder(device, shots):
    decoder = qec.Decoder(DEM, "relay_bp", num_sets=3, device=device)
    wanted, got = decoder.decode_batch(shots), {}

    def work(first):
        got[first] = decoder.decode_batch(shots[first::4])

    threads = [threading.Thread(target=work, args=(first,)) for first in range(4)]
    for thread in threads:
        thread.start()
    for first, thread in enumerate(threads):
        thread.join()
        np.testing.assert_array_equal(got[first], wanted[first::4])


@pytest.mark.filterwarnings("ignore:the shots do not fit")
def test_ctrl_c_ends_an_endless_call_and_the_decoder_goes_on(device, shots):
    endless = {"stopping_criterion": "all", "num_sets": 10**7}
    decoder = qec.Decoder(DEM, "relay_bp", device=device, **endless)
    # The timer's thread can run only if the call has released the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        decoder.decode_batch(shots)
    assert not decoder.decode_batch(0 * shots, return_status=True)[1].any()


@pytest.mark.parametrize("name", ["pymatching", "matching", "relay_bp"])
def test_a_used_decoder_works_in_a_forked_child_and_after_pickling(shots, name):
    decoder = qec.Decoder(CIRCUIT, name, device="host")
    expected = decoder.decode_batch(shots)
    mesh = qec.mesh("host")

    def child():
        assert (decoder.decode_batch(shots) == expected).all()
        with pytest.raises(RuntimeError, match="after a fork"):
            mesh.queue(qec.queue_id(0)).finish()

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
    assert (pickle.loads(pickle.dumps(decoder)).decode_batch(shots) == expected).all()


def test_a_decoder_of_a_matrix_or_a_stim_model_is_pickled_with_its_parameters():
    options = {"threads": 3, "device": "host"}
    for decoder in (qec.Decoder(CHAIN, priors=0.1, **options), qec.Decoder(DEM, **options)):
        again = pickle.loads(pickle.dumps(decoder))
        assert "3 threads" in again.method
        assert (again.priors == decoder.priors).all()


@pytest.mark.parametrize("prior", [0, 0.9])
@pytest.mark.parametrize("name", ["pymatching", "matching", "nv-qldpc-decoder"])
def test_error_rates_cannot_replace_a_prior_that_changed_its_column(name, prior):
    with pytest.raises(ValueError, match=r"error_rate_vec.*0 or above 0\.5"):
        qec.Decoder(CHAIN, name, priors=[prior, 0.1, 0.1, 0.1], error_rate_vec=[0.2] * 4)


def test_a_sparse_entry_that_is_given_twice_is_refused():
    doubled = scipy.sparse.csr_matrix(([1, 1], [0, 0], [0, 2]), shape=(1, 1))
    with pytest.raises(ValueError, match="only 0 and 1"):
        qec.Decoder(doubled, priors=0.1)


@pytest.mark.parametrize("key", ["error_rate", "error_rate_vec"])
def test_errors_come_with_the_same_answers_under_a_basis_and_other_rates(key):
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, rounds=6, p=0.01))
    rates = 0.01 if key == "error_rate" else np.linspace(0.001, 0.02, model.num_errors)
    decoder = qec.Decoder(model, "nv-qldpc-decoder", device="host", basis="Z", **{key: rates})
    shots = sample(model, 500)[0]
    np.testing.assert_equal(
        decoder.decode_batch(shots, return_weight=True, return_errors=True)[:2],
        decoder.decode_batch(shots, return_weight=True),
    )


def test_a_basis_has_its_columns_in_one_order_with_rates_and_without():
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, rounds=12))
    own = qec.Decoder(model, "nv-qldpc-decoder", device="host").priors
    plain, rated = (
        qec.Decoder(model, "nv-qldpc-decoder", device="host", basis="Z", error_rate_vec=rates)
        for rates in (None, own)
    )
    assert (plain.check_matrix != rated.check_matrix).nnz == 0
    np.testing.assert_allclose(plain.priors, rated.priors)


@pytest.mark.parametrize("width", [1, 7, 8, 13, 64, 203])
def test_every_form_of_a_large_array_gives_the_same_answers(device, width):
    # Each detector has its own error and observable, so the prediction is the shot.
    model = qec.model.from_dem_text("".join(f"error(0.1) D{k} L{k}\n" for k in range(width)))
    decoder = qec.Decoder(model, "matching", device=device)
    shots = np.random.default_rng(width).random((1 + 1_500_000 // max(width, 30), width)) < 0.1
    for form in (shots, shots.astype(np.int8), shots.astype(int), np.asfortranarray(shots)):
        np.testing.assert_array_equal(decoder.decode_batch(form), shots)
    packed = np.packbits(shots, axis=1, bitorder="little")
    np.testing.assert_array_equal(decoder.decode_batch(packed, bit_packed_shots=True), shots)

    for bad in (2, -1):
        numbers = shots.astype(np.int8)
        numbers[-2, -1] = bad
        with pytest.raises(ValueError, match="only 0 and 1"):
            decoder.decode_batch(numbers)
    if width % 8:
        packed[-2, -1] |= 1 << width % 8
        with pytest.raises(ValueError, match=f"beyond its {width} detectors"):
            decoder.decode_batch(packed, bit_packed_shots=True)
