"""`gr-qec bench table`, on a table of our own."""

import json

import pytest
from gnuradio import qec

from support import decode, gr_qec, sample

CIRCUITS = {
    "color.stim": qec.circuit.builtin("color", distance=3, p=0.01),
    "surface.stim": qec.circuit.builtin("surface", distance=3, p=0.01),
}


@pytest.fixture
def table(tmp_path):
    for name, circuit in CIRCUITS.items():
        (tmp_path / name).write_text(circuit.text())
    path = tmp_path / "published.csv"
    path.write_text("circuit,shots,failures\ncolor.stim,4000,400\nsurface.stim,2000,100\n")
    return path


def test_it_counts_failures_in_a_fraction_of_each_rows_shots(table, device):
    flags = ["--fraction", 0.25, "--seed", 3, "--decoder_arg", "effort=1", "--device", device]
    done = gr_qec("bench", "table", "--table", table, *flags, "--json")
    assert done.returncode == 0, done.stderr
    *rows, total = json.loads(done.stdout)["cases"][0]["rows"]
    for row, circuit, count, expected in zip(
        rows, CIRCUITS.values(), (1000, 500), (100, 25), strict=True
    ):
        model = qec.model.from_circuit(circuit)
        shots, truth = sample(model, count, seed=3)
        failures = (decode(model, shots, "ensemble", effort=1).observables != truth).sum()
        assert (row["shots"], row["failures"]) == (count, failures)
        assert row["over_published"] == pytest.approx(failures / expected)
    assert total["shots"] == 1500
    assert total["over_published"] ** 2 == pytest.approx(
        rows[0]["over_published"] * rows[1]["over_published"]
    )


def test_it_takes_some_rows_and_another_decoder(table):
    done = gr_qec("bench", "--table", table, "--rows", "surface", "--decoder", "pymatching")
    assert done.returncode == 0, done.stderr
    assert b"pymatching on" in done.stdout
    assert b" surface " in done.stdout
    assert b" color " not in done.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "has no rows"),
        ("color.stim,100", "line 2: failures must be a whole number from 1 to shots"),
        ("color.stim,100,101", "line 2: failures must be"),
        ("missing.stim,100,1", "line 2: there is no circuit"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(table, line, message):
    table.write_text(f"circuit,shots,failures\n{line}")
    done = gr_qec("bench", "table", "--table", table)
    assert done.returncode == 2
    assert message in done.stderr


def test_accuracy_puts_a_published_row_beside_our_decoders(table):
    flags = ["--rows", "effort1,correlated", "--shots", 2000, "--device", "host", "--json"]
    run = ["bench", "accuracy", "--circuit", table.parent / "surface.stim", "--published", table]
    assert "needs the column cpu_seconds" in gr_qec(*run, *flags).stderr
    table.write_text("circuit,shots,failures,cpu_seconds\nsurface.stim,2000,100,8\n")
    *ours, published = json.loads(gr_qec(*run, *flags).stdout)["cases"][0]["rows"]
    assert [row["name"] for row in ours] == ["effort1", "correlated"]
    assert all(0.02 < row["failure_rate"] < 0.1 for row in ours)
    assert published["failure_rate"] == 0.05
    assert published["shots_per_second"] == pytest.approx(250 * qec.qec_python.num_cores())
