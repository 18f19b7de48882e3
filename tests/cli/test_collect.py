"""Tests `gr-qec collect` as a process: its limits, its CSV file, resuming, and Dask."""

import contextlib
import io
import signal
import socket
import subprocess
import time

import pytest
import sinter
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
    for legs in (1, 2):
        collect(
            *("--dems", tmp_path / "a.dem", "--max_shots", 300, "--device", device),
            *("--decoder_arg", f"pre_iter={legs}", "--decoder_arg", "num_sets=0"),
            *("--save_resume_filepath", tmp_path / "a.csv"),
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
        (["--save_resume_filepath", "absent/a.csv"], "cannot write"),
    ],
    ids=str,
)
def test_bad_input_is_named_and_nothing_is_overwritten(tmp_path, arguments, message):
    files = {"other.csv": "a,b\n1,2", "broken.csv": sinter.CSV_HEADER + "\n1,2\n"}
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    done = gr_qec("collect", "--circuits", SURFACE, "--max_shots", 9, *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files
