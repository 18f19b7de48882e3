"""Tests the block that learns priors from a stream."""

import math

import numpy as np
import pmt
import pytest
from gnuradio import blocks, gr, qec

from support import pack, sample


def chain(*probabilities):
    lines = map("error({}) {}".format, probabilities, ["D0 L0", "D0 D9", "D9"])
    return qec.model.from_dem_text("\n".join(lines))


def messages_for(learner, shots):
    """Returns the priors in each message of the learner, by the number of shots that it names."""
    flowgraph, store = gr.top_block(), blocks.message_debug()
    source = blocks.vector_source_b(shots.ravel().tolist(), vlen=shots.shape[1])
    flowgraph.connect(source, learner)
    flowgraph.msg_connect(learner, "priors", store, "store")
    qec.run(flowgraph)
    messages = (pmt.to_python(store.get_message(k)) for k in range(store.num_messages()))
    return {metadata["num_shots"]: priors.tolist() for metadata, priors in messages}


def test_without_forgetting_it_learns_what_learn_priors_does_however_shots_are_batched(device):
    given, shots = chain(0.02, 0.02, 0.02), pack(sample(chain(0.05, 0.01, 0.1), 25_000)[0])
    options = {"update_shots": 7001, "forgetting_shots": 0}
    learner = qec.prior_learner(given, device=device, **options)
    assert learner.priors() == [0.02] * 3
    sent = messages_for(learner, shots)
    assert list(sent) == [7001, 14_002, 21_003]
    assert learner.priors() == sent[21_003]
    for count, priors in sent.items():
        learned = qec.learn_priors(given, shots[:count], bit_packed_shots=True, device="host")
        assert chain(*priors).text() == learned.text()
    assert messages_for(learner, shots) == sent
    small_calls = qec.prior_learner(given, device=device, ring_bytes=1, **options)
    assert messages_for(small_calls, shots) == sent


def test_old_shots_fade_over_the_forgetting_time(device):
    before, after = (pack(sample(chain(p, 0.01, 0.01), 250_000)[0]) for p in (0.02, 0.1))
    learner = qec.prior_learner(
        chain(0.02, 0.01, 0.01), update_shots=10_000, forgetting_shots=50_000, device=device
    )
    sent = messages_for(learner, np.concatenate([before, after]))
    for lifetimes in (0, 1, 2, 5):
        expected = [0.1 - 0.08 * math.exp(-lifetimes), 0.01, 0.01]
        assert sent[250_000 + 50_000 * lifetimes] == pytest.approx(expected, abs=0.004)


def test_a_wrong_parameter_is_named():
    with pytest.raises(ValueError, match="update_shots must be at least 1"):
        qec.prior_learner(chain(0.1), update_shots=0)
    with pytest.raises(ValueError, match="nothing to learn"):
        qec.prior_learner(chain(0))
