"""Tests the cases `learn`, `learned` and `soft_readout` of `gr-qec bench`."""

import json

import numpy as np
import pytest

from support import gr_qec


def rows_of(*arguments):
    done = gr_qec("bench", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return {row["what"]: row for row in json.loads(done.stdout)["cases"][0]["rows"]}


def test_learn_times_each_step_on_the_device_and_on_the_host(device):
    rows = rows_of("learn", "--shots", 140_001, "--circuit", "surface", "--device", device)
    assert len(rows) == len({device, "host"})
    for row in rows.values():
        steps = [row[f"{step}_seconds"] for step in ("setup", "counting", "fit")]
        assert (row["shots"], min(steps) > 0) == (140_001, True)
        assert sum(steps) == pytest.approx(row["seconds"])


def test_soft_readout_beats_hard_and_reaches_pymatching_rebuilt_for_each_shot(device):
    pytest.importorskip("pymatching")
    circuit = "surface:distance=3,p=0.001,noise=si1000"
    rows = rows_of("soft_readout", "--circuit", circuit, "--shots", 8000, "--device", device)
    hard, soft = (rows[f"Matching, {readout}"] for readout in ("hard", "soft"))
    assert 0 < soft["failures"] < 0.9 * hard["failures"]
    assert rows["PyMatching, rebuilt for each shot"]["disagreements"] < hard["disagreements"] / 10


def test_soft_readout_names_a_bad_file_of_points(tmp_path):
    np.save(tmp_path / "flat.npy", np.zeros((100, 2)))
    (tmp_path / "text.npy").write_text("0.1 0.2")
    for name in ("flat.npy", "text.npy"):
        done = gr_qec("bench", "soft_readout", "--iq", tmp_path / name)
        assert (done.returncode, "must be a .npy array of the shape" in done.stderr) == (2, True)


def test_learned_priors_decode_nearly_as_well_as_the_true_ones(device):
    circuit = "surface:distance=3,p=0.005"
    rows = rows_of("learned", "--circuit", circuit, "--seconds", 0.5, "--device", device)
    assert rows["Learned"]["ratio"] < 1.05
    assert rows["Not learned"]["ratio"] > 1.2
