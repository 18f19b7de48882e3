"""Tests gamma_ensemble_size, with which an ensemble of Relay-BP chains decodes each shot."""

from types import SimpleNamespace

import numpy as np
import pytest
from gnuradio import qec

from ring_support import serving
from support import decode, pack, run_block, sample, unpack

MODEL = qec.model.from_circuit(qec.circuit.builtin("bb72", rounds=2, p=0.008)).one_basis("Z")
LEGS = {"pre_iter": 4, "set_max_iter": 6, "num_sets": 3}
OUTPUTS = ("observables", "status", "weight", "iterations")
NUM_CHAINS = 3


def strengths(num_rows):
    """Returns rows of random memory strengths, with one for each error."""
    return np.random.default_rng(1).uniform(-0.24, 0.66, (num_rows, MODEL.num_errors))


@pytest.mark.parametrize(
    "options", [{}, {"stop_nconv": 2}, {"kernel": "generic"}, {"precision": "double"}], ids=str
)
def test_the_winner_has_the_fewest_iterations_and_then_the_lowest_chain(device, options):
    shots = sample(MODEL, 400)[0]
    options = LEGS | options | {"device": device}
    # Leg r of chain c takes row c * num_sets + r, so each chain can also run alone.
    rows = strengths(NUM_CHAINS * LEGS["num_sets"] + 1)
    alone = [
        decode(MODEL, shots, "relay_bp", explicit_gammas=rows[first:], **options)
        for first in range(0, len(rows) - 1, LEGS["num_sets"])
    ]
    chains = SimpleNamespace(**{key: np.array([vars(x)[key] for x in alone]) for key in OUTPUTS})
    costs = np.where(chains.status == 0, chains.iterations, np.inf)
    winners = costs.argmin(axis=0)
    assert set(winners) == set(range(NUM_CHAINS))
    assert np.isinf(costs).all(axis=0).any()

    raced = decode(
        MODEL, shots, "relay_bp", explicit_gammas=rows, gamma_ensemble_size=NUM_CHAINS, **options
    )
    for key in OUTPUTS:
        wanted = vars(chains)[key][winners, np.arange(len(shots))]
        np.testing.assert_array_equal(vars(raced)[key], wanted, key)


def test_chains_draw_their_own_strengths_and_the_first_is_the_plain_relay(device):
    shots = sample(MODEL, 400)[0]
    one, many = (
        decode(MODEL, shots, "relay_bp", device=device, gamma_ensemble_size=size, **LEGS)
        for size in (1, NUM_CHAINS)
    )
    assert (many.iterations <= one.iterations).all()
    assert (many.status == 0).sum() > (one.status == 0).sum()
    kept = (many.iterations == one.iterations) & (many.status == one.status)
    np.testing.assert_array_equal(many.observables[kept], one.observables[kept])


@pytest.mark.parametrize("dispatch", ["host", "device_graph"])
@pytest.mark.parametrize("options", [{}, {"stop_nconv": 2}, {"precision": "single"}], ids=str)
def test_the_ring_path_gives_the_stream_paths_answers(device, dispatch, options):
    shots = sample(MODEL, 150)[0]
    options = LEGS | options | {"device": device}
    plain = decode(MODEL, shots, "relay_bp", **options)
    options["gamma_ensemble_size"] = NUM_CHAINS
    wanted = decode(MODEL, shots, "relay_bp", **options)
    assert (wanted.observables != plain.observables).any()

    handler = qec.decoder_handler(MODEL, "relay_bp", dispatch=dispatch, **options)
    kind = qec.host_dispatcher if dispatch == "host" else qec.device_dispatcher
    transport = qec.ring_transport("shm")
    with serving(transport, {kind(device=device): [handler]}):
        client = qec.remote_decoder(
            MODEL.num_detectors, MODEL.num_observables, endpoint=transport.endpoint()
        )
        corrections, _ = run_block(client, [pack(shots)], 2)
    np.testing.assert_array_equal(unpack(corrections, MODEL.num_observables), wanted.observables)
