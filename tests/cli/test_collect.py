"""Tests `gr-qec collect` as a process: its limits, its CSV file, resuming, and Dask."""

import contextlib
import csv
import io
import os
import signal
import socket
import subprocess
import time
from xml.etree import ElementTree

import pytest
import sinter
import stim
from gnuradio import qec

from support import assert_same_rate, gr_qec

SURFACE = "surface:distance=3,p=0.01"
SMALL_BATCHES = ("--max_batch_seconds", 0.1)


def collect(*arguments):
    done = gr_qec("collect", *arguments)
    assert done.returncode == 0, done.stderr
    return done


def stats_in(path):
    return sinter.read_stats_from_csv_files(path)


@contextlib.contextmanager
def collecting(path, *arguments):
    """Starts the command, and yields the process once it has added three rows."""
    lines = path.read_text().count("\n") if path.exists() else 1
    command = ["gr-qec", "collect", "--save_resume_filepath", path, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not path.exists() or path.read_text().count("\n") < lines + 3:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def test_sinter_goes_on_from_its_rows_and_combines_them(tmp_path, device):
    circuit, ours = tmp_path / "d=3,p=0.01.stim", tmp_path / "ours.csv"
    circuit.write_text(qec.circuit.builtin("surface", distance=3, p=0.01).text())
    common = ["--circuits", circuit, "--save_resume_filepath", ours]
    done = collect(*common, "--max_shots", 50_000, "--device", device)
    (first,) = stats_in(ours)
    assert (first.shots, first.json_metadata) == (50_000, {"d": 3, "p": 0.01})
    assert f"{first.errors:,}" in done.stderr

    subprocess.run(
        [
            *("sinter", "collect", *common, "--decoders", first.decoder, "pymatching"),
            *("--custom_decoders_module_function", "gnuradio.qec:sinter_decoders"),
            *("--max_shots", "60000", "--metadata_func", "auto", "--processes", "1", "--quiet"),
        ],
        check=True,
    )
    combined = subprocess.check_output(["sinter", "combine", ours], text=True)
    both = stats_in(io.StringIO(combined))
    assert [each.shots for each in both] == [60_000, 60_000]
    assert_same_rate(*both)


def test_a_sweep_stops_at_its_errors_and_draws_its_plot(tmp_path):
    circuits = [f"surface:distance={d},p={p}" for d in (3, 5) for p in (0.008, 0.016)]
    done = collect("--circuits", *circuits, "--max_errors", 300, "--plot", tmp_path / "a.svg")
    stats = stats_in(io.StringIO(done.stdout.decode()))
    assert [each.json_metadata["distance"] for each in stats] == [3, 3, 5, 5]
    assert all(300 <= each.errors < 700 for each in stats)
    assert "distance=5" in (tmp_path / "a.svg").read_text()


def test_given_up_shots_are_errors_and_parameters_are_part_of_the_id(tmp_path, device):
    (tmp_path / "a.dem").write_text(qec.model.from_circuit(qec.circuit.builtin("bb72")).text())
    for iterations in (1, 4):
        collect(
            *("--dems", tmp_path / "a.dem", "--max_shots", 300, "--device", device),
            *("--decoder_arg", f"pre_iter={iterations}", "--decoder_arg", "num_sets=0"),
            *("--save_resume_filepath", tmp_path / "a.csv", "--seed", 1),
        )
    first, second = stats_in(tmp_path / "a.csv")
    assert first.decoder == "gr-qec-relay_bp-sampler(num_sets=0,pre_iter=1)"
    assert first.errors >= first.custom_counts["gave_up"] > second.custom_counts["gave_up"] > 0


def test_it_resumes_after_a_kill_with_each_shot_once(tmp_path):
    path, task = tmp_path / "a.csv", ("--circuits", SURFACE, *SMALL_BATCHES)
    with collecting(path, *task, "--max_shots", 10**12):
        rival = gr_qec("collect", *task, "--max_shots", 1, "--save_resume_filepath", path)
    assert (rival.returncode, "another gr-qec collect" in rival.stderr) == (2, True)
    kept, (before,) = path.read_bytes(), stats_in(path)
    # The last line is cut short, as after a power cut.
    path.write_bytes(kept + kept.splitlines()[-1][:-20])
    for _ in range(2):
        collect(*task, "--max_shots", before.shots + 30_000, "--save_resume_filepath", path)
        assert path.read_bytes().startswith(kept)
        assert [each.shots for each in stats_in(path)] == [before.shots + 30_000]


def test_a_file_that_an_editor_saved_is_resumed(tmp_path):
    path, task = tmp_path / "a.csv", ("--circuits", SURFACE, "--save_resume_filepath")
    collect(*task, path, "--max_shots", 100)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().strip().replace(b"\n", b"\r\n"))
    collect(*task, path, "--max_shots", 150)
    assert stats_in(io.StringIO(path.read_text("utf-8-sig")))[0].shots == 150


def rewritten(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    "save",
    [
        lambda rows: rewritten(rows, quoting=csv.QUOTE_ALL),
        lambda rows: rewritten([["note", *rows[0][::-1]], ["two\nlines", *rows[1][::-1]]]),
        lambda rows: rewritten([rows[0], [""] * 8, rows[1][:-1], []], lineterminator="\r"),
    ],
    ids=["quoted", "other columns", "blank rows"],
)
def test_a_file_that_a_spreadsheet_saved_is_resumed_and_sinter_reads_it(tmp_path, save):
    path, task = tmp_path / "a.csv", ("--circuits", SURFACE)
    rows = csv.reader(collect(*task, "--max_shots", 100).stdout.decode().splitlines())
    path.write_text(save(list(rows)), newline="")
    collect(*task, "--save_resume_filepath", path, "--max_shots", 150)
    text = path.read_text().replace(",,,,,,,\n", "")
    assert [each.shots for each in stats_in(io.StringIO(text))] == [150]


def test_a_model_reads_as_in_decode_whatever_its_encoding(tmp_path):
    text = "# café\nerror(0.1)\u00a0D0 L0\nerror(0.1) D0\n"
    paths = []
    for encoding in ("utf-8", "utf-16-le", "utf-16-be"):
        paths.append(tmp_path / encoding)
        paths[-1].write_text("\ufeff" + text, encoding, newline="\r")
    flags = ("--max_shots", 50, "--metadata_func", "{}")
    done = gr_qec("collect", "--dems", *paths, "-", *flags, stdin=text.encode())
    # The files are one task, since its id hashes the model.
    assert [each.shots for each in stats_in(io.StringIO(done.stdout.decode()))] == [50]


def errors_by_p(*arguments):
    stats = stats_in(io.StringIO(collect(*arguments).stdout.decode()))
    return {each.json_metadata["p"]: each.errors for each in stats}


def test_a_seed_gives_the_same_totals_whatever_the_batches_and_threads(device):
    circuits = [f"repetition:distance=3,p={p}" for p in (0.05, 0.1, 0.15)]
    task = ("--circuits", *circuits, "--max_shots", 20_000, "--device", device)
    first = errors_by_p(*task, "--seed", 1)
    other_batches = ("--max_batch_seconds", 0.05, "--decoder_arg", "threads=1")
    assert errors_by_p(*task, "--seed", 1, *other_batches) == first
    assert errors_by_p(*task, "--seed", 2) != first


@pytest.mark.parametrize("noise", ["X_ERROR(0.5)", "PAULI_CHANNEL_1(0.5, 0, 0)"])
def test_a_resumed_run_repeats_no_batch_of_the_same_seed(tmp_path, noise):
    """Each shot fails by a coin's toss, so only equal batches are likely to fail equally often."""
    circuit = tmp_path / "coin.stim"
    circuit.write_text(f"{noise} 0\nM 0 1\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-2]")
    errors = {}
    for name, limits in {"a": (1000, 2000, 3000), "b": (1000,)}.items():
        for limit in limits:
            flags = ("--seed", 3, "--max_shots", limit, "--save_resume_filepath", tmp_path / name)
            collect("--circuits", circuit, *flags)
        errors[name] = [row[1] for row in csv.reader((tmp_path / name).read_text().splitlines())]
    assert errors["b"] == errors["a"][:2]
    assert len(set(errors["a"][1:])) > 1


def test_enable_correlations_is_the_parameter_of_that_name():
    task = ("--circuits", SURFACE, "--decoders", "pymatching", "--max_shots", 2000, "--seed", 1)
    by_flag, by_parameter = (
        stats_in(io.StringIO(collect(*task, flag).stdout.decode()))[0]
        for flag in ("--enable_correlations", "--decoder_arg=enable_correlations=true")
    )
    assert by_flag.decoder == "gr-qec-pymatching-sampler(enable_correlations=true)"
    assert (by_flag.strong_id, by_flag.errors) == (by_parameter.strong_id, by_parameter.errors)


def test_threads_stay_out_of_new_rows_and_old_rows_with_them_count(tmp_path):
    text, name = "error(0.1) D0 L0\nerror(0.1) D0", "gr-qec-pymatching-sampler"
    (tmp_path / "a.dem").write_text(text)
    lines = [sinter.CSV_HEADER]
    for threads, model in ((2, text), (7, text), (2, "error(0.2) D0 L0")):
        known = {"decoder": f"{name}(threads={threads})", "json_metadata": {}}
        dem = stim.DetectorErrorModel(model)
        task = sinter.Task(
            circuit=stim.Circuit(), detector_error_model=dem, skip_validation=True, **known
        )
        lines.append(sinter.TaskStats(strong_id=task.strong_id(), shots=100, **known).to_csv_line())
    (path := tmp_path / "a.csv").write_text("\n".join(lines))
    collect(
        *("--dems", tmp_path / "a.dem", "--decoders", "pymatching", "--decoder_arg", "threads=1"),
        *("--metadata_func", "{}", "--max_shots", 250, "--save_resume_filepath", path),
    )
    assert [(each.decoder, each.shots) for each in stats_in(path)[3:]] == [(name, 50)]


def test_names_and_metadata_stay_text_in_the_summary_and_the_plot(tmp_path):
    names = ["$a_$", "[red]:smile:", os.fsdecode(b"caf\xe9\x1b[2J")]
    for name in names:
        (tmp_path / name).write_text("error(0.1) D0 L0\nerror(0.1) D0")
    (tmp_path / "matplotlibrc").write_text("svg.fonttype: none")
    metadata = "{'p': 0.1, '_name': path, 'title': '$b^$'}"
    flags = ("--max_shots", 200, "--metadata_func", metadata, "--plot", "a.svg")
    done = gr_qec("collect", "--dems", *names, *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    drawn = "".join(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    for shown in ("$a_$", "[red]:smile:", r"caf\xe9\x1b[2J"):
        assert shown in done.stderr
        assert f"_name={shown}" in drawn
    assert "title=$b^$" in drawn


def test_ctrl_c_keeps_what_was_counted(tmp_path, device):
    path = tmp_path / "a.csv"
    task = ("--circuits", SURFACE, "--decoders", "relay_bp", "--decoder_arg", "num_sets=3")
    with collecting(path, *task, "--max_shots", 10**15, "--device", device) as process:
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    assert stats_in(path)[0].shots > 0


def test_a_cluster_that_loses_a_worker_counts_each_shot_once(tmp_path):
    distributed = pytest.importorskip("distributed")
    path, task = tmp_path / "a.csv", ("--circuits", SURFACE, "--device", "host", *SMALL_BATCHES)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **local) as cluster, cluster.get_client() as client:
        where = ("--scheduler", cluster.scheduler_address)
        with collecting(path, *task, *where, "--max_shots", 6_000_000) as process:
            while not (busy := [worker for worker, keys in client.processing().items() if keys]):
                assert process.poll() is None
            (victim,) = (x for x in cluster.workers.values() if x.worker_address == busy[0])
            victim.process.process._process.kill()
            assert process.wait(200) == 0, process.stderr.read()
        assert busy[0] not in client.nthreads()
        wrong = gr_qec("collect", *task, *where, "--max_shots", 9, "--decoder_arg", "depth=1")
        assert (wrong.returncode, "no parameter 'depth'" in wrong.stderr) == (2, True)
    (stats,) = stats_in(path)
    assert stats.shots == 6_000_000
    (alone,) = stats_in(io.StringIO(collect(*task, "--max_shots", 200_000).stdout.decode()))
    assert alone.strong_id == stats.strong_id
    assert_same_rate(stats, alone)


def test_a_worker_that_raises_does_not_end_the_sweep_or_change_its_result():
    distributed = pytest.importorskip("distributed")

    def fail_next(count):
        """Makes a worker's next `count` batches raise."""
        from gr_qec._experiment import Experiment

        run, failures = Experiment.run, iter(range(count))

        def flaky_run(*arguments, **keywords):
            if next(failures, None) is not None:
                raise RuntimeError("the device fell off the bus")
            return run(*arguments, **keywords)

        Experiment.run = flaky_run

    task = ("--circuits", SURFACE, "--device", "host", "--max_shots", 30_000, "--seed", 1)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with distributed.LocalCluster(n_workers=2, **local) as cluster, cluster.get_client() as client:
        for worker, count in zip(client.nthreads(), (10**9, 1), strict=True):
            client.run(fail_next, count, workers=[worker])
        where = ("--scheduler", cluster.scheduler_address)
        done = collect(*task, *where)
        client.run(fail_next, 10**9)
        hopeless = gr_qec("collect", *task, *where)
    assert done.stderr.count("will run again: RuntimeError('the device fell") == 2
    (stats,) = stats_in(io.StringIO(done.stdout.decode()))
    assert (stats.shots, stats.errors) == (30_000, errors_by_p(*task)[0.01])
    assert hopeless.returncode == 1
    assert hopeless.stderr.endswith("failed: RuntimeError('the device fell off the bus')\n")


def test_a_scheduler_that_does_not_answer_is_named():
    pytest.importorskip("distributed")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        done = gr_qec("collect", "--circuits", SURFACE, "--max_shots", 1, "--scheduler", address)
    assert (done.returncode, done.stderr) == (
        1,
        f"gr-qec: no Dask scheduler answers at '{address}'\n",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--circuits", "absent.stim"], "cannot read 'absent.stim'"),
        (["--decoders", "bp"], "unknown decoder 'bp'"),
        (["--decoder_arg", "gamma0=1"], "no parameter 'gamma0'"),
        (["--metadata_func", "{'d': distance}"], "--metadata_func fails"),
        (["--metadata_func", "{}", "--plot", "a.svg"], "needs a noise p"),
        (["--plot", "a.jpg"], "must end in .svg or .png or .pdf"),
        (["--save_resume_filepath", "other.csv"], "is not sinter's CSV"),
        (["--save_resume_filepath", "broken.csv"], "line 2"),
        (["--save_resume_filepath", "semicolons.csv"], "separated by commas"),
        (["--dems", "other.csv"], "'other.csv': the model, line 1"),
        (["--save_resume_filepath", "absent/a.csv"], "cannot write"),
    ],
    ids=str,
)
def test_bad_input_is_named_and_nothing_is_overwritten(tmp_path, arguments, message):
    files = {"other.csv": "a,b\n1,2", "broken.csv": sinter.CSV_HEADER + "\n1,2\n"}
    files["semicolons.csv"] = sinter.CSV_HEADER.replace(",", ";") + "\n"
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = gr_qec("collect", "--circuits", SURFACE, "--max_shots", 9, *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
