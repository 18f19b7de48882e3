"""Tests `gr-qec info` and `gr-qec bench` as processes."""

import json
import re

import pytest
import stim
from gnuradio import qec
from gnuradio.qec.cli.bench import streams
from gnuradio.qec.cli.bench.case import Settings

from support import decode, decode_summary, gr_qec, sample


def output_of(*arguments):
    done = gr_qec(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


@pytest.fixture(scope="module")
def facts():
    return json.loads(output_of("info", "--json"))


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    """The arguments of a short run on a model noisy enough to fail often."""
    circuit = stim.Circuit.generated(
        "repetition_code:memory",
        distance=3,
        rounds=2,
        before_round_data_depolarization=0.2,
        before_measure_flip_probability=0.07,
    )
    path = tmp_path_factory.mktemp("bench") / "small.dem"
    circuit.detector_error_model().to_file(path)
    return ["bench", "--seconds", 0.05, "--device", "host", "--dem", path]


@pytest.fixture(scope="module")
def report(bench):
    return json.loads(output_of(*bench, "relay_bp", "pymatching", "--json"))


def test_the_versions_agree(facts):
    assert facts["version"] == qec.__version__
    assert output_of("--version") == f"gr-qec {qec.__version__}\n"


def test_info_lists_the_devices_and_says_why_there_is_no_gpu(facts):
    names = [device["name"] for device in facts["devices"]]
    assert names[-1] == "host"
    assert facts["auto"] == names[0]
    assert bool(facts["why_no_gpu"]) == (names == ["host"])


def test_info_as_text_holds_what_the_json_holds(facts):
    text = output_of("info")
    assert [decoder["name"] for decoder in facts["decoders"]][:2] == ["pymatching", "relay_bp"]
    expected = [facts["gnuradio"], facts["why_no_gpu"] or "cuda:0", *facts["circuits"]]
    for decoder in facts["decoders"]:
        expected += [decoder["summary"], *(each["help"] for each in decoder["parameters"])]
    assert [phrase for phrase in expected if phrase not in text] == []


@pytest.mark.parametrize("decoder", ["pymatching", "relay_bp", "nv-qldpc-decoder"])
def test_the_defaults_that_info_prints_can_be_passed_back(decoder):
    section = output_of("info").split(f"\n{decoder}: ")[1].split("\n\n")[0]
    defaults = [f"--decoder_arg={pair}" for pair in re.findall(r"^  ([\w.]+=\S+)", section, re.M)]
    assert len(defaults) >= 2
    run = ["decode", "--circuit", "repetition:p=0.05", "--shots", 200, "--seed", 1]
    run += ["--decoder", decoder]
    assert output_of(*run, *defaults) == output_of(*run)


def test_bench_reports_each_case_with_consistent_rows(report):
    assert [device["name"] for device in report["hardware"]] == ["host"]
    assert [case["name"] for case in report["cases"]] == ["relay_bp", "pymatching"]
    for case in report["cases"]:
        assert case["subject"].endswith("small.dem")
        ours = case["rows"][0]
        for row in case["rows"]:
            assert row["seconds"] >= 0.05
            assert row["shots"] % row["distinct_shots"] == 0 or row["what"].startswith("IBM")
            assert row["shots_per_second"] == pytest.approx(row["shots"] / row["seconds"])
            ratio = ours["shots_per_second"] / row["shots_per_second"]
            assert row["ours_over_this"] == pytest.approx(ratio)


@pytest.mark.parametrize(("case", "other"), [(0, "floor"), (1, "PyMatching"), (1, "qec.Decoder")])
def test_bench_compares_on_the_same_shots_with_the_same_failures(report, case, other):
    ours, *others = report["cases"][case]["rows"]
    (theirs,) = (row for row in others if row["what"].startswith(other))
    assert ours["what"].startswith("gr-qec")
    for key in ("distinct_shots", "failures", "gave_up"):
        assert ours[key] == theirs[key], key
    assert 0 < ours["failures"] < ours["distinct_shots"] / 2


def test_bench_prints_a_table_of_the_chosen_case_only(bench):
    text = output_of(*bench, "relay_bp", "--rows", "floor")
    assert re.search(r"Shots a second +Ours / this +Seconds +Failures +Given up +In shots", text)
    assert re.search(r"gr-qec flowgraph on host.* [\d,]+ +1\.00 ", text)
    assert "floor" in text
    assert "reference" not in text
    assert "pymatching" not in text.lower()


def test_bench_counts_the_iterations_and_edges_of_each_model(device):
    circuits = {f"repetition:distance={d},rounds=2,p=0.05": d for d in (3, 5)}
    run = ["bench", "relay_bp", "--seconds", 0.02, "--device", device, "--rows", "ours", "--json"]
    run += [f"--circuit={spec}" for spec in circuits] + ["--decoder_arg=num_sets=2"]
    cases = json.loads(output_of(*run))["cases"]
    for case, (spec, distance) in zip(cases, circuits.items(), strict=True):
        (row,) = case["rows"]
        code = qec.circuit.builtin("repetition", distance=distance, rounds=2, p=0.05)
        model = qec.model.from_circuit(code)
        shots = sample(model, row["distinct_shots"])[0]
        decoded = decode(model, shots, "relay_bp", device=device, gamma0=0.125, num_sets=2)
        rate = row["shots_per_second"] * decoded.iterations.mean()
        errors = [each for each in stim.DetectorErrorModel(model.text()) if each.type == "error"]
        edges = sum(t.is_relative_detector_id() for each in errors for t in each.targets_copy())
        assert case["subject"] == spec
        assert row["iterations_per_second"] == pytest.approx(rate)
        assert row["edge_updates_per_second"] == pytest.approx(rate * edges)
        assert row["first_result_seconds"] > 0


def test_bench_gives_ibms_decoder_the_same_problem(tmp_path):
    pytest.importorskip("relay_bp")
    # No shot can fail, unless the deterministic flip or the observables are mistranslated.
    (path := tmp_path / "sure.dem").write_text("error(0.9) D0 D1 L0\nerror(0.3) D1 D2 L9\n")
    run = ["bench", "relay_bp", "--dem", path, "--seconds", 0.05, "--device", "host", "--json"]
    (case,) = json.loads(output_of(*run, "--rows=ibm", "--decoder_arg=threads=1"))["cases"]
    assert case["rows"][1]["what"].endswith("on 1 core")
    assert case["rows"][1]["distinct_shots"] > 50
    assert [row["failures"] for row in case["rows"]] == [0, 0]
    (case,) = json.loads(output_of(*run, "--rows=ibm", "--decoder_arg=iteration_budget=9"))["cases"]
    assert "IBM's relay-bp was not measured: it is not given iteration_budget" in case["notes"]


def test_accuracy_decodes_the_same_shots_in_each_row_and_plots_them(bench, tmp_path):
    pytest.importorskip("matplotlib")
    first, saved, second = (tmp_path / name for name in ("first.svg", "saved.json", "second.svg"))
    rows = ["--rows", "ours,ours5,ensemble,reference,matching"]
    saved.write_text(output_of(*bench, *rows, "--shots", 3000, "--plot", first, "--json"))
    (case,) = json.loads(saved.read_text())["cases"]
    ours, five, _, reference, _ = case["rows"]
    summary = decode_summary(
        *("--dem", bench[-1], "--shots", 3000, "--seed", 1, "--device", "host"),
        *("--decoder", "relay_bp", "--decoder_arg=gamma0=0.125"),
    )
    for key in ("shots", "failures", "failure_rate", "interval"):
        assert ours[key] == reference[key] == summary[key], key
    assert five["mean_iterations"] > ours["mean_iterations"] == reference["mean_iterations"]

    output_of("bench", "--results", saved, "--plot", second)
    assert first.read_text() == second.read_text()
    labels = [row["what"].replace("gr-qec on", "Relay-BP on") for row in case["rows"]]
    assert all(f">{label}<" in first.read_text() for label in labels)


def test_a_plot_tells_a_run_on_the_host_from_one_on_a_gpu(tmp_path):
    pytest.importorskip("matplotlib")
    saved, plot = tmp_path / "saved.json", tmp_path / "plot.svg"
    row = {"name": "ours", "failure_rate": 0.2, "interval": [0.1, 0.3], "shots_per_second": 1}
    colours = []
    for device in ("cuda:0", "host"):
        rows = [row | {"what": f"gr-qec on {device}, single"}]
        case = {"name": "accuracy", "subject": "a model", "rows": rows}
        saved.write_text(json.dumps({"hardware": [], "cases": [case]}))
        output_of("bench", "--results", saved, "--plot", plot)
        colours.append(set(re.findall(r"stroke: (#\w+)", plot.read_text())))
    assert colours[0] != colours[1]


def test_bench_without_a_case_measures_what_can_decode_the_model(tmp_path):
    (path := tmp_path / "hyper.dem").write_text("error(0.1) D0 D1 D2 L0\n")
    run = ["bench", "--seconds", 0.01, "--device", "host", "--dem", path]
    relay_bp, _, accuracy = json.loads(output_of(*run, "--json"))["cases"]
    refused = [note.split()[0] for note in relay_bp["notes"] if " was not run: " in note]
    assert refused[-5:] == ["pymatching", "matching", "correlated", "belief_matching", "gap"]
    assert "Matching was not measured" in " ".join(accuracy["notes"])
    assert all(row["seconds"] >= 0.01 for row in accuracy["rows"])


@pytest.mark.parametrize("case", ["transfer", "cupy"])
def test_bench_puts_each_stream_rate_beside_its_yardstick(device, case):
    report = json.loads(output_of("bench", case, "--seconds", 0.05, "--device", device, "--json"))
    rows = report["cases"][0]["rows"]
    assert {row["call_bytes"] for row in rows} == {64 << 20, 1 << 20, 64 << 10}
    assert rows[1]["ours_over_this"] != 1
    for row in rows:
        rate = row["calls"] * row["call_bytes"] / row["seconds"]
        if row["ours_over_this"] == 1:
            ours = rate
        assert row["gigabytes_per_second"] == pytest.approx(rate / 1e9)
        assert row["ours_over_this"] == pytest.approx(ours / rate)
        assert row["seconds"] >= 0.05


def test_bench_puts_each_way_from_host_memory_beside_its_limit(device):
    run = ["bench", "staging", "--circuit", "surface:distance=3,p=0.01", "--seconds", 0.02]
    (case,) = json.loads(output_of(*run, "--device", device, "--json"))["cases"]
    copy, launch, flowgraph, packed, read, boolean = (
        row["shots_per_second"] for row in case["rows"]
    )
    ratios = [row["over_baseline"] for row in case["rows"] if row["over_baseline"] is not None]
    assert ratios == [flowgraph / min(copy, launch), packed / flowgraph, boolean / read]


def test_bench_puts_each_round_trip_beside_its_floor(device):
    cases = ["device_loop", "host_loop", "workers", "messages"]
    done = gr_qec("bench", *cases, "--seconds", 0.02, "--device", device, "--json")
    assert done.returncode == 0, done.stderr
    *trips, messages = json.loads(done.stdout)["cases"]
    for row in (row for case in trips for row in case["rows"]):
        if row["what"].startswith("floor"):
            floor = row
        assert 0 < row["p50_us"] <= row["p99_us"]
        assert row["p50_over_floor"] == pytest.approx(row["p50_us"] / floor["p50_us"])
    assert re.search(r"([1-9][\d,]*) fires, \1 relaunches, launch status 0", trips[2]["notes"][0])
    assert [row["messages"] for row in messages["rows"]] == [4000, 4000]


def test_bench_times_each_kind_of_ring_of_a_server(bench, device):
    report = json.loads(output_of(*bench, "server", "--device", device, "--json"))
    rows = report["cases"][0]["rows"]
    assert len(rows) == 5
    assert len({row["mistakes"] / row["shots"] for row in rows}) == 1
    assert all(0 < row["p50_us"] <= row["p99_us"] for row in rows)


def test_bench_times_a_server_that_records_and_reloads(bench, device):
    report = json.loads(output_of(*bench, "operations", "--device", device, "--json"))
    rows = report["cases"][0]["rows"]
    assert [row["different"] for row in rows] == [0] * 6
    assert [row["reloads"] > 0 for row in rows] == [False, False, True] * 2
    assert all(row["replayed_calls"] > row["shots"] > 0 for row in rows[1::3])


def test_bench_gives_ldpc_the_same_shots_and_parameters(device):
    pytest.importorskip("ldpc")
    run = ["bench", "bp_osd", "--circuit", "surface:distance=3,p=0.02", "--shots", 300]
    report = output_of(
        *run, "--decoder_arg", "max_iter=5", "--seconds", 1, "--device", device, "--json"
    )
    ours, theirs = json.loads(report)["cases"][0]["rows"]
    assert ours["distinct_shots"] == theirs["distinct_shots"] == 300
    assert abs(ours["failures"] - theirs["failures"]) < 8 < ours["failures"]


def test_bench_measures_windows_in_a_stream_and_in_the_server(device):
    run = [
        "bench",
        "windows",
        "patches",
        "endless",
        "--circuit",
        "surface:distance=3,rounds=50,p=0.003",
    ]
    report = output_of(*run, "--shots", 2000, "--seconds", 0.1, "--device", device, "--json")
    (whole, windows), paces, served = (case["rows"] for case in json.loads(report)["cases"])
    assert (
        windows["over_whole"]
        == windows["failures"] / whole["failures"]
        == pytest.approx(1, abs=0.1)
    )
    assert paces[0]["most_backlog"] >= paces[0]["last_backlog"] > 0
    assert [row["shots"] for row in served] == [200, 20]
    assert served[0]["mistakes"] < 20


def test_bench_serves_correlated_windows_on_threads():
    run = ["bench", "endless", "--rows", "correlated,short", "--decoder_arg", "threads=3"]
    (case,) = json.loads(output_of(*run, "--seconds", 0.01, "--json"))["cases"]
    assert [row["shots"] for row in case["rows"]] == [20]
    assert "table_bytes = 0, step = 6, buffer = 3, threads = 3" in case["notes"][0]


def test_bench_measures_the_demodulator_beside_its_source():
    report = json.loads(output_of("bench", "demodulator", "--seconds", 0.2, "--json"))
    rates = [row["billion_samples_per_second"] for row in report["cases"][0]["rows"]]
    assert len(rates) == 6
    assert min(rates) > 0


def test_bench_prints_the_chain_and_the_latency():
    text = output_of("bench", "chain", "latency", "--seconds", 0.05)
    assert re.search(r"64 KiB: flowgraph +[\d,.]+ +1\.00 ", text)
    assert re.search(r"flowgraph( +[\d,]+){3} +50( +[\d.]+){2}\s", text)


def test_bench_times_the_starts_beside_many_busy_blocks(device, monkeypatch):
    monkeypatch.setattr(streams, "SOAK_BRANCHES", 2)
    monkeypatch.setattr(streams, "SOAK_RING_BYTES", 1)
    rows = streams.start(Settings(device, 0.1, 1, None, None, {}, None, None)).rows
    assert [row["what"] for row in rows] == [
        "beside the long soak's 128 blocks",
        "beside one block",
    ]
    for row in rows:
        assert 0 < row["max_start_seconds"] < row["seconds"] > row["max_stop_seconds"] > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required"),
        ("bench magic", "'magic': use relay_bp, pymatching"),
        ("bench --seconds 0", "not a time above 0"),
        ("bench --seconds nan", "not a time above 0"),
        ("bench --dem /dev/null", "needs detectors and observables"),
        (
            "bench server --circuit bb72",
            "--circuit is for relay_bp, pymatching, matching, correlated, belief_matching, gap,",
        ),
        ("bench accuracy --rows magic", "no 'magic' here; use ours, ours5"),
        ("bench table", "needs --table"),
        ("bench --fraction 0.1", "needs --table"),
        ("bench table --table /dev/null --fraction 0", "not a fraction above 0"),
        ("bench --table /dev/null", "needs the columns circuit, shots and failures"),
        ("bench --results /dev/null", "give it with --plot"),
        ("bench bp_osd --decoder_arg basis=X", "basis needs --circuit"),
        ("bench patches --decoder_arg endless=1", "no decoder has a parameter 'endless'"),
        ("bench patches --circuit repetition --decoder_arg step=-1", "step: '-1' is not a whole"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(arguments, message):
    done = gr_qec(*arguments.split())
    assert (done.returncode, done.stdout) == (2, b"")
    assert message in done.stderr
