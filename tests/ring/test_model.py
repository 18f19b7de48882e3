"""Model-checks the shared ring's rules with spin, and fuzzes the frame parser."""

import re

import pytest

from support import ROOT, fuzz, output_of


def check_model(folder, optimisation, *defines):
    """Builds spin's verifier with those definitions, and returns its report."""
    output_of(folder, "spin", *defines, "-a", ROOT / "tests/ring/shared_ring.pml")
    output_of(folder, "cc", optimisation, "-w", "-DSAFETY", "-o", "pan", "pan.c")
    return output_of(folder, folder / "pan", "-w22")


def test_no_schedule_loses_doubles_reorders_or_stalls_a_call(tmp_path):
    report = check_model(tmp_path, "-O1")
    assert "errors: 0" in report
    assert not re.search("not completed|depth too small", report)
    assert re.search(r"unreached in proctype dispatcher\s+\(0 of", report)


@pytest.mark.parametrize(
    "rule",
    ["LAP_CHECK", "PEER_ORDER", "INFLIGHT_ORDER", "TX_CHECK", "WAITING_TO_FREE", "FILLING_HOLES"],
)
def test_the_model_fails_without_each_rule(tmp_path, rule):
    assert "errors: 1" in check_model(tmp_path, "-O0", f"-DWITHOUT_{rule}")


def test_no_frame_upsets_the_loop(tmp_path):
    sources = ["tests/ring/frame_fuzzer.cc", "lib/ring/dispatch/table_layout.cc"]
    report = fuzz(tmp_path, sources, ["-O1"], ["-runs=60000", "-max_len=1500"])
    assert int(re.search(r"(\d+) calls ran", report)[1]) > 1000
