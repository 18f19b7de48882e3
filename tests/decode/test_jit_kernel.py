"""Tests that Relay-BP's JIT kernel, which is compiled for a model, gives the generic one's bits."""

import os

import numpy as np
import pytest
from gnuradio import qec

from relay_support import SHAPES, assert_same, random_problem
from ring_support import serving
from support import decode, gr_qec, pack, run_block, sample, unpack

pytestmark = pytest.mark.gpu

LEGS = {"device": "cuda", "num_sets": 3, "pre_iter": 12, "set_max_iter": 9}


def assert_jit_matches_generic(model, shots, **options):
    """Decodes with both kernels, compares them, and returns the JIT kernel's result."""
    jit, generic = (
        decode(model, shots, "relay_bp", kernel=kernel, **LEGS | options)
        for kernel in ("fitted", "generic")
    )
    assert "compiled for the model" in jit.method
    assert "compiled" not in generic.method
    assert ("global memory" in generic.method) == ("cluster" in jit.method)
    assert_same(jit, generic)
    return jit


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_models_of_any_shape(shape):
    model, _ = random_problem(6, *shape)
    result = assert_jit_matches_generic(model, sample(model, 1500)[0], stop_nconv=2)
    assert ("cluster" in result.method) == (shape[1] >= 20_000)
    assert (result.status == 0).any()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"alpha": 0},
        {"alpha": 0.7, "max_data_value": 9},
        {"gamma0": 0.95, "stopping_criterion": "all"},
        {"iteration_budget": 17},
        {"gamma_ensemble_size": 3},
    ],
    ids=str,
)
def test_any_parameters(options):
    model, _ = random_problem(7, 200, 800)
    result = assert_jit_matches_generic(model, sample(model, 3001)[0], **options)
    assert set(result.status) == {0, 1}


def test_a_cluster_and_global_memory_agree_with_a_ramp_and_a_clip():
    model, _ = random_problem(6, 4000, 20_000)
    result = assert_jit_matches_generic(model, sample(model, 300)[0], alpha=0, max_data_value=9)
    assert "cluster" in result.method


def test_asking_for_the_errors_changes_no_answer():
    model = qec.model.from_circuit(qec.circuit.builtin("bb144", p=0.003)).one_basis("Z")
    decoder, shots = qec.Decoder(model, "relay_bp", **LEGS), sample(model, 1000)[0]
    plain = decoder.decode_batch(shots, return_iterations=True)
    predictions, _, iterations = decoder.decode_batch(
        shots, return_errors=True, return_iterations=True
    )
    np.testing.assert_array_equal(predictions, plain[0])
    np.testing.assert_array_equal(iterations, plain[1])


def test_empty_and_unexplained_shots_and_certain_errors():
    text = "error(0.1) D0 D1 L0\nerror(0.5) D1 D2\nerror(1) D3 L1\nerror(0.9) D4 L2\ndetector D5"
    shots = unpack(np.arange(64, dtype=np.uint8)[:, None], 6)
    assert set(assert_jit_matches_generic(text, shots).status) >= {0, 2}


@pytest.mark.parametrize(
    "options", [{}, {"stop_nconv": 2}, {"gamma_ensemble_size": 3}, {"alpha": 0}], ids=str
)
def test_a_persistent_cluster_gives_the_stream_paths_answers(options, capfd):
    model = qec.model.from_circuit(qec.circuit.builtin("bb72", p=0.004)).one_basis("Z")
    shots = sample(model, 3000)[0]
    shots[::100] = 0
    wanted = decode(model, shots, "relay_bp", **LEGS | options)
    handler = qec.decoder_handler(model, "relay_bp", dispatch="device_graph", **LEGS | options)
    assert "and a cluster of" in capfd.readouterr().out
    transport = qec.ring_transport("shm")
    with serving(transport, {qec.device_dispatcher(device="cuda"): [handler]}):
        client = qec.remote_decoder(
            model.num_detectors, model.num_observables, endpoint=transport.endpoint()
        )
        corrections, _ = run_block(client, [pack(shots)], 2)
    np.testing.assert_array_equal(unpack(corrections, model.num_observables), wanted.observables)


def test_shots_that_come_while_it_compiles_get_the_same_answers(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    model, _ = random_problem(8, 4000, 20_000)
    shots = sample(model, 300)[0]
    decoder = qec.Decoder(model, "relay_bp", **LEGS)
    early = decoder.decode_batch(shots, return_weight=True, return_iterations=True)
    qec.qec_python.await_background()
    late = decoder.decode_batch(shots, return_weight=True, return_iterations=True)
    assert "cluster" in decoder.method
    np.testing.assert_equal(early, late)


def test_a_process_that_ends_while_it_compiles_leaves_a_cache_that_the_next_can_fill(tmp_path):
    job = ["--circuit", "bb72", "--decoder_arg", "basis=Z", "--shots", 1]
    for kernel in ("auto", "fitted"):
        flags = [*job, "--decoder_arg", f"kernel={kernel}"]
        done = gr_qec("decode", *flags, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
        assert done.returncode == 0, done.stderr
    assert any(b"shape.h" in path.read_bytes() for path in tmp_path.glob("gr-qec/*.kernel"))
