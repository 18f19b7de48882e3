"""Tests the flags of `gr-qec decode` and `gr-qec collect` that use the gap, and its benchmark."""

import json

import numpy as np
import pytest
import sinter
from gnuradio import qec

from gr_qec._postselection import gap_bins
from gr_qec.cli.collect.gap_plot import tradeoff
from support import gr_qec, pack, sample

# Three bits in a row. One flip leaves a gap of ln(4), and no flip one of ln(64).
REPETITION = "error(0.2) D0 L0\nerror(0.2) D0 D1\nerror(0.2) D1"
SMALL_GAPS = 1 - 0.8**3 - 0.2**3


def collect(folder, device, *flags):
    (folder / "a.dem").write_text(REPETITION)
    common = ("--dems", folder / "a.dem", "--max_shots", 100_000, "--seed", 1, "--device", device)
    done = gr_qec("collect", *common, "--save_resume_filepath", folder / "a.csv", *flags)
    assert done.returncode == 0, done.stderr
    return sinter.read_stats_from_csv_files(folder / "a.csv")


def test_decode_writes_each_shots_gap(tmp_path, device):
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.01))
    shots, _ = sample(model, 1000, device="host")
    flags = ("--circuit", "surface:distance=3,p=0.01", "--in_format", "b8", "--device", device)
    done = gr_qec("decode", *flags, "--gap_out", tmp_path / "gaps", stdin=pack(shots).tobytes())
    assert done.returncode == 0, done.stderr
    _, expected = qec.Decoder(model).decode_batch(shots, return_gap=True)
    np.testing.assert_equal(np.loadtxt(tmp_path / "gaps", np.float32), expected)


def test_min_gap_discards_and_each_threshold_is_a_task_of_its_own(tmp_path, device):
    collect(tmp_path, device, "--min_gap", 1)
    keeps_all, row = collect(tmp_path, device, "--min_gap", 2)
    assert (keeps_all.shots, keeps_all.discards, row.shots) == (100_000, 0, 100_000)
    assert row.decoder == "gr-qec-matching-sampler(min_gap=2.0)"
    assert row.discards / row.shots == pytest.approx(SMALL_GAPS, rel=0.02)
    assert row.errors / row.shots == pytest.approx(0.2**3, rel=0.15)


def test_the_histogram_gives_the_failures_that_each_threshold_leaves(tmp_path, device):
    (row,) = collect(tmp_path, device, "--gap_histogram", "--plot", tmp_path / "a.svg")
    (small_gap, *small), (large_gap, *large) = gap_bins(row.custom_counts)
    assert (small_gap, large_gap) == (1.25, 4)
    assert (sum(small + large), small[1] + large[1]) == (row.shots, row.errors)
    assert tradeoff(row) == [
        (0, row.shots, row.errors),
        (pytest.approx(SMALL_GAPS, rel=0.02), sum(large), pytest.approx(800, rel=0.15)),
    ]
    assert "Share of shots discarded" in (tmp_path / "a.svg").read_text()


def test_all_rules_work_together(tmp_path, device):
    flags = ["--min_gap", 2, "--gap_histogram", "--postselected_detectors_predicate", "index == 0"]
    (row,) = collect(tmp_path, device, *flags, "--postselected_observables_predicate", "True")
    assert gap_bins(row.custom_counts) == [(4, row.shots - row.discards, 0)]
    assert 1 - row.discards / row.shots == pytest.approx(0.8**3, rel=0.02)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("collect --circuits surface --max_shots 9 --min_gap nan", "not a gap above 0"),
        ("collect --circuits surface --max_shots 9 --min_gap 1 --decoders pymatching", "no gap"),
        ("decode --circuit surface --shots 9 --gap_out -", "cannot share standard output"),
    ],
)
def test_a_bad_use_is_named(arguments, reason):
    done = gr_qec(*arguments.split())
    assert (done.returncode, reason in done.stderr) == (2, True), done.stderr


def test_the_benchmark_compares_gaps_with_pymatchings(device):
    flags = ("--circuit", "surface:distance=3,p=0.01", "--seconds", 0.02, "--shots", 256)
    done = gr_qec("bench", "gap", *flags, "--device", device, "--json")
    assert done.returncode == 0, done.stderr
    plain, peer, correlated, _ = json.loads(done.stdout)["cases"][0]["rows"]
    assert plain["other_gaps"] == 0 < correlated["other_gaps"]
    assert 0 < plain["failures_left"] < plain["failures"] == pytest.approx(peer["failures"], abs=2)
