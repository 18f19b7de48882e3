"""Model-checks the shared ring's rules with spin, and fuzzes the frame parser."""

import re
import shutil
import subprocess

import pytest

from support import ROOT


def output_of(folder, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def check_model(folder, optimisation, *defines):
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
    ["LAP_CHECK", "PEER_ORDER", "DESK_ORDER", "TX_CHECK", "WAITING_TO_FREE", "FILLING_HOLES"],
)
def test_the_model_fails_without_each_rule(tmp_path, rule):
    assert "errors: 1" in check_model(tmp_path, "-O0", f"-DWITHOUT_{rule}")


def test_no_frame_upsets_the_loop(tmp_path):
    sources = [ROOT / "tests/ring/frame_fuzzer.cc", ROOT / "lib/ring/table_layout.cc"]
    flags = ["-std=c++20", "-O1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover"]
    output_of(tmp_path, "clang++", *flags, f"-I{ROOT}/include", f"-I{ROOT}/lib", *sources)
    # The sanitizer's runtime cannot start under the widest address randomisation.
    can_fix_layout = subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode == 0
    launcher = ["setarch", "-R"] * can_fix_layout
    options = ["-seed=1", "-runs=60000", "-max_len=1500", "-len_control=0", "-detect_leaks=0"]
    report = output_of(tmp_path, *launcher, tmp_path / "a.out", *options)
    assert int(re.search(r"(\d+) calls ran", report)[1]) > 1000
