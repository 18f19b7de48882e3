"""Tests the environment variables that make a GPU take the paths of smaller ones."""

import json
import os

import pytest

from support import gr_qec

pytestmark = pytest.mark.gpu

CARDS = {"L4": ("99", "8.9"), "A100": ("163", "8.0"), "T4": ("64", "7.5")}
GROSS = "--circuit bb144:p=0.003 --decoder_arg basis=Z"
SURFACE = "--circuit surface:distance=9,p=0.005"


def decoded(arguments, card=None):
    """Returns the predictions of some sampled shots, and the decoder's method."""
    caps = zip(("SHARED_KIB", "COMPUTE_CAPABILITY"), CARDS.get(card, ()), strict=False)
    environment = os.environ | {f"GR_QEC_MAX_{name}": value for name, value in caps}
    flags = f"{arguments} --device cuda --shots 2000 --seed 1 --json".split()
    done = gr_qec("decode", *flags, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout, json.loads(done.stderr)["method"]


def test_the_gross_code_gets_the_jit_kernel_and_the_same_answers_on_smaller_cards():
    flags = f"{GROSS} --decoder relay_bp --decoder_arg num_sets=0 --decoder_arg pre_iter=10"
    wanted, _ = decoded(flags)
    for card in ("L4", "A100"):
        predictions, method = decoded(f"{flags} --decoder_arg kernel=fitted", card)
        assert method.endswith("compiled for the model, on one block")
        assert predictions == wanted
    assert "older than compute capability 8.0" in decoded(flags, "T4")[1]


@pytest.mark.parametrize(
    "flags",
    [
        f"{SURFACE} --decoder matching",
        f"{SURFACE} --decoder matching --enable_correlations",
        f"{SURFACE} --decoder belief_matching",
        "--circuit bb72:p=0.003 --decoder ensemble --decoder_arg effort=1",
        f"{GROSS} --decoder bp_osd --decoder_arg precision=single",
        f"{GROSS} --decoder relay_bp --decoder_arg precision=single --decoder_arg num_sets=1 "
        "--decoder_arg predecoder=true",
    ],
)
def test_a_decoder_gives_the_same_answers_on_the_smallest_card(flags):
    assert decoded(flags, "T4")[0] == decoded(flags)[0]


@pytest.mark.parametrize("name", ["GR_QEC_MAX_SHARED_KIB", "GR_QEC_MAX_COMPUTE_CAPABILITY"])
def test_a_bad_cap_is_named(name):
    flags = f"{GROSS} --decoder relay_bp --shots 10".split()
    done = gr_qec("decode", *flags, env=os.environ | {name: "1"})
    assert done.returncode == 2
    assert f"{name} must be a number of at least" in done.stderr
