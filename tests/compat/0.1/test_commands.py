"""The flags, JSON keys and exit statuses of `gr-qec`. The server's tests cover `replay`."""

import csv
import hashlib
import json
from collections import Counter
from pathlib import Path

import pytest

DATA = Path(__file__).parent / "data"
KEYS = json.loads((DATA / "json_keys.json").read_text())


@pytest.fixture
def gr_qec(run):
    return lambda line, *more, **options: run("gr-qec", *line.split(), *more, **options)


def missing(keys, report):
    """The keys that a report lacks. In `a.b`, `a` is an object or a list that starts with one."""

    def has(value, path):
        for key in path.split("."):
            value = value[0] if isinstance(value, list) else value
            if key not in value:
                return False
            value = value[key]
        return True

    return [path for path in keys if not has(report, path)]


def test_version_and_exit_statuses(gr_qec):
    assert gr_qec("--version").stdout.startswith("gr-qec ")
    assert gr_qec("decode --dem absent.dem --shots 1", status=2).stdout == ""
    assert gr_qec("decode --no_such_flag", status=2).stdout == ""


def test_info(gr_qec):
    facts = json.loads(gr_qec("info --json").stdout)
    assert missing(KEYS["info"], facts) == []
    assert {"surface", "repetition", "color", "bb72", "bb144", "bb288"} <= set(facts["circuits"])
    assert "relay_bp" in gr_qec("info").stdout


def test_decode_reads_b8_from_standard_input_and_writes_01(gr_qec):
    assert gr_qec("decode --dem line.dem", input="\0\1\3\2").stdout == "0\n1\n0\n0\n"


def test_decode_counts_mistakes(gr_qec, device):
    done = gr_qec(
        "decode --dem surface.dem --in surface.b8 --obs_in surface_truth.01 --out out.01",
        *("--status_out", "status.txt", "--decoder", "matching", "--device", device, "--json"),
    )
    predictions = Path("surface_predictions.01").read_text()
    assert (done.stdout, Path("out.01").read_text()) == ("", predictions)
    assert Path("status.txt").read_text() == "0\n" * 128
    summary = json.loads(done.stderr)
    assert missing(KEYS["decode"], summary) == []
    truth = Path("surface_truth.01").read_text()
    wrong = sum(left != right for left, right in zip(predictions, truth, strict=True))
    expected = {"decoder": "matching", "seed": None, "shots": 128, "mistakes": wrong, "gave_up": 0}
    expected |= {"unexplained": 0, "failures": wrong, "failure_rate": wrong / 128}
    assert {key: summary[key] for key in expected} == expected
    assert summary["interval"][0] < wrong / 128 < summary["interval"][1]


@pytest.mark.parametrize("form", ["01", "b8", "r8", "ptb64", "hits", "dets"])
def test_decode_takes_each_format(gr_qec, form):
    done = gr_qec(
        f"decode --circuit surface.stim --in surface.{form} --in_format {form} --out out",
        *("--obs_in", f"surface_predictions.{form}", "--obs_in_format", form),
        *("--out_format", form, "--json"),
    )
    assert json.loads(done.stderr)["mistakes"] == 0
    assert Path("out").read_bytes() == Path(f"surface_predictions.{form}").read_bytes()


def test_decode_takes_appended_observables_and_a_limit(gr_qec):
    done = gr_qec(
        "decode --dem line.dem --in - --in_format 01 --in_includes_appended_observables --shots 3",
        *("--enable_correlations", "--decoder_arg", "threads=1", "--json"),
        input="101\n111\n010\n000\n",
    )
    summary = json.loads(done.stderr)
    assert (done.stdout, summary["shots"], summary["mistakes"]) == ("1\n0\n0\n", 3, 1)


def test_decode_reports_unsolved_shots_and_exits_0(gr_qec):
    Path("pair.dem").write_text("error(0.1) D0 D1 L0\n")
    line = "decode --dem pair.dem --in_format 01 --decoder pymatching --status_out status --json"
    summary = json.loads(gr_qec(line, input="11\n10\n").stderr)
    assert (summary["unexplained"], summary["mistakes"], summary["interval"]) == (1, None, None)
    assert Path("status").read_text() == "0\n2\n"


@pytest.mark.parametrize("source", ["--circuit independent.stim", "--dem independent.dem"])
def test_decode_samples_the_same_shots_for_a_seed(gr_qec, device, source):
    """Each observable of these models equals a detector, so the predictions are the shots."""
    done = gr_qec(f"decode {source} --shots 3000 --seed 7 --device {device} --json")
    stored = json.loads(Path("decode_samples.json").read_text())
    assert hashlib.sha256(done.stdout.encode()).hexdigest() == stored[source]
    assert json.loads(done.stderr)["seed"] == 7


def test_decode_takes_a_built_in_circuit(gr_qec):
    done = gr_qec("decode --circuit surface:distance=3,rounds=3,p=0.01,basis=Z --in surface.b8")
    assert done.stdout == Path("surface_predictions.01").read_text()


def shots_by(column, text):
    totals = Counter()
    for row in csv.DictReader(text.splitlines(), skipinitialspace=True):
        totals[row[column]] += int(row["shots"])
    return totals


def test_collect_resumes_a_stored_sweep(gr_qec):
    before = Path("stats.csv").read_text()
    done = gr_qec(
        "collect --circuits d=3,p=0.125.stim --dems line.dem --decoders pymatching relay_bp",
        *("--max_shots", 1500, "--max_errors", 10**6, "--max_batch_seconds", 1),
        *("--save_resume_filepath", "stats.csv", "--device", "host", "--quiet"),
    )
    after = Path("stats.csv").read_text()
    assert (done.stdout, after[: len(before)]) == ("", before)
    assert set(shots_by("strong_id", before).values()) == {1000}
    assert shots_by("strong_id", after) == dict.fromkeys(shots_by("strong_id", before), 1500)


@pytest.mark.parametrize(
    ("path", "flags"),
    [
        ("stats_auto.csv", "--dems hypergraph.dem line.dem"),
        ("stats_arguments.csv", "--dems line.dem --decoders relay_bp --decoder_arg num_sets=2 "
                                "--decoder_arg threads=1 --metadata_func {'name':path}"),
    ],
)  # fmt: skip
def test_collect_counts_the_stored_rows_and_adds_none(gr_qec, path, flags):
    before = Path(path).read_text()
    gr_qec(f"collect {flags} --max_shots 1000 --device host --save_resume_filepath {path}")
    assert Path(path).read_text() == before


def test_collect_writes_to_standard_output_and_plots(gr_qec):
    done = gr_qec(
        "collect --circuits repetition:distance=3,p=0.1 --decoders pymatching --max_shots 500",
        *("--metadata_func", "auto", "--plot", "plot.svg"),
    )
    assert done.stdout.splitlines()[0] == Path("stats.csv").read_text().splitlines()[0]
    assert shots_by("decoder", done.stdout) == {"gr-qec-pymatching-sampler": 500}
    (metadata,) = map(json.loads, shots_by("json_metadata", done.stdout))
    assert metadata == {"code": "repetition", "distance": 3, "p": 0.1}
    assert "<svg" in Path("plot.svg").read_text()


def test_collect_runs_on_a_cluster(gr_qec):
    from distributed import LocalCluster

    addresses = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, **addresses) as cluster:
        line = "collect --dems line.dem --decoders pymatching --max_shots 100 --device host"
        done = gr_qec(line, "--scheduler", cluster.scheduler_address)
    assert shots_by("decoder", done.stdout) == {"gr-qec-pymatching-sampler": 100}


@pytest.mark.parametrize("line", KEYS["bench"])
def test_bench(gr_qec, line):
    report = json.loads(gr_qec(f"bench {line} --seconds 0.01 --seed 2 --device host --json").stdout)
    assert missing(["version", "hardware.name", "hardware.description"], report) == []
    cases = {case["name"]: case for case in report["cases"]}
    for name, keys in KEYS["bench"][line].items():
        assert missing(["subject", "notes"], cases[name]) == []
        assert set(keys) <= {key for row in cases[name]["rows"] for key in row}, name


def test_bench_plots_stored_results(gr_qec):
    gr_qec("bench --results bench_results.json --plot plot.svg")
    assert "<svg" in Path("plot.svg").read_text()


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("soak", "--seconds 0.2 --chain 2 --branches 3 --ring_bytes 65536",
         {"chain": 2, "branches": 3}),
        ("soak --ring", "--calls 2000", {"calls": 2000}),
    ],
)  # fmt: skip
def test_soak(gr_qec, name, flags, expected):
    report = json.loads(
        gr_qec(f"{name} {flags} --seed 5 --stall_seconds 120 --device host --json").stdout
    )
    assert missing(KEYS[name], report) == []
    expected = expected | {"seed": 5, "device": "host"}
    assert {key: report[key] for key in expected} == expected
