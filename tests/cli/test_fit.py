"""Tests `gr-qec fit`, and the flags of `decode` and `collect` that report by rounds."""

import csv
import json

import numpy as np
import pytest
import sinter
from scipy import optimize

from gr_qec.cli.fit.estimates import Point, fit_rounds
from support import decode_summary, gr_qec


def write_stats(path, rows, decoder="any"):
    """Writes a row for each (metadata, shots, errors)."""
    stats = [
        sinter.TaskStats(
            strong_id=str(metadata), decoder=decoder, json_metadata=metadata, shots=n, errors=k
        )
        for metadata, n, k in rows
    ]
    path.write_text("\n".join([sinter.CSV_HEADER, *(row.to_csv_line() for row in stats), ""]))
    return path


def fits(*arguments):
    done = gr_qec("fit", "--json", *arguments)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["fits"]


def failure_rate(error, rounds, amplitude=1.0):
    return (1 - amplitude * (1 - 2 * error) ** rounds) / 2


def test_it_recovers_known_rates_and_keeps_series_apart(tmp_path):
    rng, rows = np.random.default_rng(1), []
    truths = {0.001: 4.0, 0.002: 2.0}
    for p, factor in truths.items():
        for d in (3, 5, 7):
            for r in (5, 20, 80):
                rate = failure_rate(0.01 / factor ** ((d - 3) / 2), r, amplitude=0.98)
                rows.append(({"d": d, "r": r, "p": p}, 10**6, int(rng.binomial(10**6, rate))))
    found = fits(write_stats(tmp_path / "a.csv", rows), "--plot", tmp_path / "fit.svg")
    assert [each["metadata"] for each in found] == [{"p": p} for p in truths]
    for series, factor in zip(found, truths.values(), strict=True):
        errors = [each["error_per_round"] for each in series["distances"]]
        assert errors == pytest.approx([0.01, 0.01 / factor, 0.01 / factor**2], rel=0.02)
        low, high = series["lambda_interval"]
        assert 0.97 * factor < low < series["lambda"] < high < 1.03 * factor
    assert "Error per round" in (tmp_path / "fit.svg").read_text()


def test_the_interval_covers_the_truth_as_often_as_it_says():
    rng = np.random.default_rng(2)
    counts = rng.binomial(20_000, failure_rate(1e-4, 10), 200)
    errors = [fit_rounds([Point(10, 20_000, k)], 1).error_per_round for k in counts]
    assert 180 <= sum(each.low < 1e-4 < each.high for each in errors) <= 198


@pytest.mark.parametrize("num_observables", [1, 12])
def test_one_number_of_rounds_gives_sinters_rate(num_observables):
    fit = fit_rounds([Point(12, 10_000, 3000)], num_observables)
    theirs = sinter.shot_error_rate_to_piece_error_rate(0.3, pieces=12, values=num_observables)
    assert fit.error_per_round.value == pytest.approx(theirs, rel=1e-5)


def test_counts_that_say_little_are_left_out_of_lambda(tmp_path):
    rows = [({"d": d, "r": 9}, 1000, k) for d, k in ((3, 505), (5, 40), (7, 0))]
    done = gr_qec("fit", "--json", write_stats(tmp_path / "a.csv", rows))
    report = json.loads(done.stdout)
    (series,) = report["fits"]
    assert series["lambda"] is None
    assert series["distances"][2]["error_per_round"] == 0
    assert series["distances"][2]["interval"] == pytest.approx([0, 1.92 / 9000], rel=0.01)
    guess, bound = report["warnings"]
    assert "distance 3 fails as often as a guess" in guess
    assert "distance 7 has only an upper bound" in bound


@pytest.mark.parametrize("failures", [520, 1000])
def test_shots_that_fail_like_a_guess_do_not_give_an_error_of_0(tmp_path, failures):
    rows = [({"d": 3, "r": rounds}, 1000, failures) for rounds in (3, 6, 9)]
    (series,) = fits(write_stats(tmp_path / "a.csv", rows))
    assert series["distances"][0]["error_per_round"] == 0.5


def test_sycamore_agrees_with_least_squares(tmp_path, data):
    with open(data / "sycamore/failures_by_rounds.csv") as table:
        rows = [{key: int(value) for key, value in row.items()} for row in csv.DictReader(table)]
    column = "tensor_network_contraction"
    counts = [({"d": x["distance"], "r": x["rounds"]}, x["shots"], x[column]) for x in rows]
    (series,) = fits(write_stats(tmp_path / "a.csv", counts), "--min_rounds", 3)
    theirs = []
    for found in series["distances"]:
        used = [x for x in rows if x["distance"] == found["distance"] and x["rounds"] >= 3]
        rounds, rates = np.array([(x["rounds"], x[column] / x["shots"]) for x in used]).T
        (error, _), covariance = optimize.curve_fit(
            lambda r, error, amplitude: failure_rate(error, r, amplitude),
            rounds,
            rates,
            (0.03, 1),
            sigma=np.sqrt(rates * (1 - rates)),
        )
        theirs.append(error)
        assert found["error_per_round"] == pytest.approx(error, rel=1e-3)
        reach = (found["interval"][1] - found["interval"][0]) / 2
        assert reach >= 0.98 * 1.96 * covariance[0, 0] ** 0.5
    assert series["lambda"] == pytest.approx(theirs[0] / theirs[1], rel=1e-3)


@pytest.mark.parametrize(
    ("metadata", "flags", "said"),
    [
        ({"d": 3}, (), "name its key with --rounds_key"),
        ({"d": "3a", "r": 3}, (), "name its key with --distance_key"),
        (None, (), "the metadata null"),
        ({"d": 3, "r": 3}, ("--min_rounds", 4), "no shots of at least 4 rounds"),
    ],
)
def test_rows_that_cannot_be_fitted_are_refused(tmp_path, metadata, flags, said):
    done = gr_qec("fit", write_stats(tmp_path / "a.csv", [(metadata, 10, 1)]), *flags)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr


def test_decode_appends_rows_that_sinter_and_fit_read(tmp_path, device):
    path, failures = tmp_path / "a.csv", []
    for d, flags in ((3, ()), (3, ()), (5, ("--metadata", "code=surface,d=5,r=4,p=0.005"))):
        circuit = f"surface:distance={d},rounds=4,p=0.005"
        common = ("--shots", 20_000, "--seed", len(failures), "--device", device)
        summary = decode_summary("--circuit", circuit, "--stats_out", path, *common, *flags)
        failures.append(summary["failures"])
    rows = sinter.read_stats_from_csv_files(path)
    assert [(x.shots, x.errors) for x in rows] == [
        (40_000, sum(failures[:2])),
        (20_000, failures[2]),
    ]
    said = gr_qec("fit", path).stdout.decode()
    assert "code=surface, p=0.005\n  distance 3: error per round 0.00" in said
    assert 1.5 < float(said.split("Λ = ")[1].split()[0]) < 3


def test_the_row_names_the_effort_that_auto_chose(tmp_path):
    common = ("--circuit", "color:distance=3", "--shots", 10, "--stats_out", tmp_path / "a.csv")
    for flags in ((), ("--decoder", "ensemble")):
        decode_summary(*common, *flags)
    rows = sinter.read_stats_from_csv_files(tmp_path / "a.csv")
    assert [row.decoder for row in rows] == ["gr-qec-ensemble(effort=1)", "gr-qec-ensemble"]


def test_decode_refuses_a_row_that_it_could_not_write(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("my notes\n")
    for flags, said in (
        (("--shots", 1), "is not sinter's CSV"),
        (("--shots", 1, "--out", path), "are the same file"),
        (("--in", "/dev/null"), "needs the true observables"),
    ):
        done = gr_qec("decode", "--circuit", "surface", "--stats_out", path, *flags)
        assert (done.returncode, said in done.stderr) == (2, True), done.stderr
    assert path.read_text() == "my notes\n"


def test_collect_plots_rates_per_round(tmp_path, monkeypatch):
    from matplotlib.figure import Figure

    from gr_qec.cli import parse_arguments

    drawn, path = [], tmp_path / "a.csv"
    monkeypatch.setattr(Figure, "savefig", lambda self, *_, **__: drawn.append(self.axes[0]))
    flags = f"--max_shots 2000 --quiet --plot_per_round --plot {tmp_path}/a.svg"
    command = f"gr-qec collect {flags} --save_resume_filepath {path} --circuits"
    monkeypatch.setattr("sys.argv", [*command.split(), "surface:distance=3,rounds=6,p=0.01"])
    args = parse_arguments()
    args.run(args)
    (row,) = sinter.read_stats_from_csv_files(path)
    (rate,) = drawn[0].lines[0].get_ydata()
    assert failure_rate(rate, 6) == pytest.approx(row.errors / row.shots, rel=0.02)
    done = gr_qec("collect", *flags.split(), "--circuits", "bb72:p=0.001")
    assert (done.returncode, "needs r or rounds" in done.stderr) == (2, True)
