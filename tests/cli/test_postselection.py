"""Tests the post-selection flags of `gr-qec collect` against sinter."""

import subprocess

import pytest
import sinter
from gnuradio import qec

from support import assert_same_rate, gr_qec

# D0 is post-selected. Nothing detects the flips of L1 and L2.
CIRCUIT = """
X_ERROR(0.1) 0
X_ERROR(0.2) 1
X_ERROR(0.05) 2
X_ERROR(0.3) 3
M 0 1 2 3
DETECTOR(0, 0, 0, 1) rec[-4]
DETECTOR(1, 0, 0, 0) rec[-1]
OBSERVABLE_INCLUDE(0) rec[-4]
OBSERVABLE_INCLUDE(1) rec[-3]
OBSERVABLE_INCLUDE(2) rec[-2]
"""
FOURTH = "--postselect_detectors_with_non_zero_4th_coord"
DETECTORS, OBSERVABLES = (f"--postselected_{x}_predicate" for x in ("detectors", "observables"))


def collect(path, *arguments):
    done = gr_qec("collect", "--save_resume_filepath", path, "--seed", 1, *arguments)
    assert done.returncode == 0, done.stderr
    (row,) = sinter.read_stats_from_csv_files(path)
    assert f"{row.discards:,}" in done.stderr
    return row


@pytest.mark.parametrize(
    ("flags", "kept", "failure_rate"),
    [
        ((FOURTH,), 0.9, 0.24),
        ((DETECTORS, "coords[0] == metadata['k']"), 0.7, 0.24),
        ((OBSERVABLES, "index == 1"), 0.8, 0.05),
        ((FOURTH, OBSERVABLES, "index > 0"), 0.9 * 0.76, 0),
    ],
)
def test_discards_have_their_known_rates(tmp_path, device, flags, kept, failure_rate):
    (circuit := tmp_path / "k=1.stim").write_text(CIRCUIT)
    limits = ("--max_shots", 200_000, "--device", device)
    row = collect(tmp_path / "a.csv", "--circuits", circuit, *limits, *flags)
    assert row.shots == 200_000
    assert 1 - row.discards / row.shots == pytest.approx(kept, abs=0.005)
    assert row.errors / (row.shots - row.discards) == pytest.approx(failure_rate, rel=0.05)


def test_sinter_finds_the_same_task_and_rates(tmp_path, device):
    circuit = tmp_path / "d=3.stim"
    circuit.write_text(qec.circuit.builtin("surface", distance=3, p=0.01).text())
    common = ["--circuits", circuit, "--max_shots", "30000", DETECTORS, "coords[2] == 1"]
    ours = collect(tmp_path / "ours.csv", *common, "--device", device)
    subprocess.run(
        [
            *("sinter", "collect", *common, "--decoders", ours.decoder, "--processes", "1"),
            *("--custom_decoders_module_function", "gnuradio.qec:sinter_decoders", "--quiet"),
            *("--metadata_func", "auto", "--save_resume_filepath", tmp_path / "theirs.csv"),
        ],
        check=True,
    )
    (theirs,) = sinter.read_stats_from_csv_files(tmp_path / "theirs.csv")
    assert theirs.strong_id == ours.strong_id
    assert_same_rate(ours, theirs)
    assert ours.discards == pytest.approx(theirs.discards, rel=0.05)


def test_a_run_ends_when_every_shot_is_discarded(tmp_path, device):
    (model := tmp_path / "a.dem").write_text("error(1) D0\nerror(0.1) D1 L0")
    flags = ("--dems", model, "--max_shots", 5000, "--device", device, DETECTORS, "index == 0")
    row = collect(tmp_path / "a.csv", *flags)
    assert (row.shots, row.discards, row.errors) == (5000, 5000, 0)


def test_a_predicate_that_fails_is_named():
    done = gr_qec("collect", "--circuits", "surface", "--max_shots", 1, DETECTORS, "coords[7]")
    assert (done.returncode, f"{DETECTORS} fails: IndexError" in done.stderr) == (2, True)
