"""Tests `gr-qec decode` as a process."""

import contextlib
import json
import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import DEVNULL, PIPE

import numpy as np
import pytest
import stim

from support import MATCHER, decode_summary, gr_qec

PATIENCE = 60

# The model has ten detectors, so that a shot is two bytes. No error explains D9.
MODEL = "error(0.1) D0 L0\nerror(0.1) D0 D1\nerror(0.2) D1 L1\ndetector D9\n"
SHOTS = bytes([0, 0, 1, 0, 2, 0, 3, 0])
PREDICTIONS = b"00\n10\n01\n00\n"
FILES = "--dem model.dem --in shots.b8"
ENDLESS = f"--dem model.dem --shots {10**15}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Runs each test in a folder that holds a small model, its shots and their truth."""
    monkeypatch.chdir(tmp_path)
    Path("model.dem").write_text(MODEL)
    Path("hyper.dem").write_text("error(0.1) D0 D1 D2 L0\n")
    Path("shots.b8").write_bytes(SHOTS)
    Path("truth.01").write_bytes(PREDICTIONS)


@pytest.fixture
def surface():
    """Writes a circuit and its model, and returns shots with their observable appended."""
    circuit = stim.Circuit.generated(
        "surface_code:rotated_memory_x", distance=3, rounds=3, after_clifford_depolarization=0.02
    )
    circuit.to_file("surface.stim")
    circuit.detector_error_model(decompose_errors=True).to_file("surface.dem")
    return circuit.compile_detector_sampler(seed=1).sample(640, append_observables=True)


def decode(arguments, status=0, **options):
    """Runs the command, and asserts its exit status and that it printed no traceback."""
    done = gr_qec("decode", *arguments.split(), **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def summary_of(arguments):
    return decode_summary(*arguments.split())


@contextlib.contextmanager
def started(arguments, **options):
    """Yields the running command, with pipes for its standard streams."""
    options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0} | options
    with subprocess.Popen(["gr-qec", "decode", *arguments.split()], **options) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(descriptor, pattern):
    """Reads from a descriptor until the pattern has appeared, and returns what it read."""
    seen = b""
    deadline = time.monotonic() + PATIENCE
    while not re.search(pattern, seen):
        assert time.monotonic() < deadline, seen
        if select.select([descriptor], [], [], 0.1)[0]:
            more = os.read(descriptor, 1 << 16)
            assert more, seen
            seen += more
    return seen


def assert_interrupted(process):
    """Sends Ctrl-C, and asserts that the process reports it and exits with 130."""
    process.send_signal(signal.SIGINT)
    assert process.wait(PATIENCE) == 130
    assert process.stderr.read().endswith(b"gr-qec: interrupted\n")


@pytest.mark.parametrize("flags", ["", "--in - --out -"])
def test_by_default_b8_comes_from_stdin_and_01_goes_to_stdout(flags):
    done = decode(f"--dem model.dem {flags}", stdin=SHOTS)
    assert done.stdout == PREDICTIONS
    assert "4 shots" in done.stderr
    assert "mistakes" not in done.stderr
    assert "\x1b" not in done.stderr


def test_mistakes_and_unexplained_shots_are_counted_apart():
    Path("shots.b8").write_bytes(SHOTS + bytes([0, 2]))
    Path("truth.01").write_text("00\n10\n11\n11\n00\n")
    arguments = f"{FILES} --obs_in truth.01 --status_out status"
    assert "2 mistakes, 0 given up, 1 that no error explains" in decode(arguments).stderr
    assert Path("status").read_text() == "0\n0\n0\n0\n2\n"
    summary = summary_of(arguments)
    expected = {"shots": 5, "mistakes": 2, "gave_up": 0, "unexplained": 1, "failures": 3}
    assert expected.items() <= summary.items()
    assert summary["failure_rate"] == 0.6
    assert summary["interval"] == pytest.approx([0.14663, 0.94726], abs=1e-5)


def test_json_without_truth_claims_no_failure_rate():
    done = decode(f"{FILES} --json --device host")
    summary = json.loads(done.stderr)
    assert done.stdout == PREDICTIONS
    assert (summary["decoder"], summary["device"], summary["shots"]) == ("pymatching", "host", 4)
    assert {summary[key] for key in ("mistakes", "failures", "failure_rate", "seed")} == {None}


def test_shots_given_up_are_marked_and_counted(surface, device):
    summary = summary_of(
        f"--dem surface.dem --shots 300 --seed 1 --status_out status --device {device} "
        "--decoder relay_bp --decoder_arg pre_iter=1 --decoder_arg num_sets=0"
    )
    assert summary["device"].startswith(device)
    assert 0 < summary["gave_up"] == Path("status").read_text().count("1") < 300
    assert summary["failures"] == summary["gave_up"] + summary["mistakes"]


@pytest.mark.parametrize(
    ("model", "decoder"),
    [
        ("--dem model.dem", MATCHER),
        ("--dem hyper.dem", "ensemble"),
        ("--circuit surface:distance=3", MATCHER),
        ("--circuit bb72:rounds=1", "ensemble"),
    ],
)
def test_the_default_decoder_suits_the_model_and_is_announced(model, decoder):
    assert f"decoding with {decoder} on" in decode(f"{model} --shots 2 --seed 1").stderr


@pytest.mark.parametrize(
    ("in_format", "out_format", "flags"),
    [
        ("b8", "01", ""),
        ("b8", "b8", "--in_includes_appended_observables"),
        ("01", "r8", "--enable_correlations"),
        ("r8", "hits", ""),
        ("hits", "dets", ""),
        ("dets", "01", "--in_includes_appended_observables --enable_correlations"),
    ],
)
def test_predictions_equal_those_of_pymatching_predict(surface, in_format, out_format, flags):
    appended = int("appended" in flags)
    stim.write_shot_data_file(
        data=surface[:, : 24 + appended],
        path="shots",
        format=in_format,
        num_detectors=24,
        num_observables=appended,
    )
    shared = f"--dem surface.dem --in_format {in_format} --out_format {out_format} {flags}"
    peer = f"pymatching predict {shared} --in shots --out theirs"
    subprocess.run(peer.split(), check=True, timeout=PATIENCE)
    ours = decode(f"{shared} --decoder pymatching", stdin=Path("shots").read_bytes())
    assert ours.stdout == Path("theirs").read_bytes()


def test_ptb64_serves_for_shots_truth_and_predictions():
    shots = np.random.default_rng(1).random((128, 10)) < [0.5, *[0] * 9]
    stim.write_shot_data_file(data=shots, path="shots", format="ptb64", num_detectors=10)
    stim.write_shot_data_file(data=shots[:, :2], path="truth", format="ptb64", num_observables=2)
    done = decode(
        "--dem model.dem --in_format ptb64 --out_format ptb64 --obs_in truth --obs_in_format ptb64",
        stdin=Path("shots").read_bytes(),
    )
    assert done.stdout == Path("truth").read_bytes()
    assert "\n0 mistakes" in done.stderr


def test_the_regression_set_with_negative_weights_gives_its_known_count(data):
    stem = data / "pymatching" / "negative_weight_circuit"
    files = ["--dem", f"{stem}.dem", "--in", f"{stem}_1000.b8"]
    summary = decode_summary(*files, "--in_includes_appended_observables")
    assert (summary["shots"], summary["failures"]) == (1000, 102)


@pytest.mark.parametrize("model", ["--circuit surface.stim", "--dem surface.dem"])
def test_a_reported_seed_repeats_the_sampled_run(surface, model):
    fresh = decode(f"{model} --shots 500 --json")
    seed = json.loads(fresh.stderr)["seed"]
    model += f" --sampler {json.loads(fresh.stderr)['sampler']}"
    again = decode(f"{model} --shots 500 --seed {seed}")
    assert again.stdout == fresh.stdout
    assert len(fresh.stdout.split()) == 500
    assert f"seed {seed}" in again.stderr
    assert decode(f"{model} --shots 500 --seed {seed + 1}").stdout != fresh.stdout


def test_the_circuit_is_sampled_and_the_dem_decodes():
    circuit = "X_ERROR(1) 0\nM 0\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]"
    Path("flip.stim").write_text(circuit)
    Path("blind.dem").write_text("error(0.1) D0\nlogical_observable L0")
    assert summary_of("--circuit flip.stim --dem blind.dem --shots 9 --seed 1")["mistakes"] == 9


@pytest.mark.parametrize("code", ["surface:basis=X,p=0.002", "repetition:p=0.03"])
def test_failures_fall_as_a_builtin_code_grows(code):
    small, large = (
        summary_of(f"--circuit {code},distance={distance} --shots 30000 --seed 1")["failures"]
        for distance in (3, 7)
    )
    assert large < small / 2


@pytest.mark.parametrize("code", ["color:distance=3,", "bb144:rounds=1,", "bb288:rounds=1,"])
def test_noiseless_builtin_circuits_never_fail(code):
    summary = summary_of(f"--circuit {code}p=0 --shots 20 --seed 0")
    assert (summary["shots"], summary["failures"], summary["seed"]) == (20, 0, 0)


def test_shots_limits_how_much_of_a_file_is_decoded():
    assert decode(f"{FILES} --obs_in truth.01 --shots 2").stdout == PREDICTIONS[:6]


def test_an_empty_file_is_no_shots():
    Path("empty").touch()
    summary = summary_of("--dem model.dem --in empty --obs_in empty")
    assert (summary["shots"], summary["failures"]) == (0, 0)


@pytest.mark.parametrize("flag", ["--dem", "--circuit"])
def test_an_empty_model_is_sampled_with_a_warning(flag):
    Path("empty").touch()
    (warning,) = summary_of(f"{flag} empty --shots 3")["warnings"]
    assert warning.startswith("'empty' has no detectors")


def test_a_model_without_observables_predicts_empty_lines():
    Path("model.dem").write_text("error(0.1) D0 D1\ndetector D9")
    assert decode(FILES).stdout == b"\n" * 4


@pytest.mark.parametrize("count", [0, 3, 5, 300_000])
def test_a_truth_file_of_another_length_is_refused_with_both_counts(count):
    Path("truth.01").write_text("00\n" * count)
    done = decode(f"{FILES} --obs_in truth.01", status=2)
    assert f"'shots.b8' has 4 shots, but 'truth.01' has {count}\n" in done.stderr


def test_a_stray_blank_line_in_hits_is_named_when_the_counts_differ():
    Path("truth.hits").write_text("\n0\n1\n\n\n")
    done = decode(f"{FILES} --obs_in truth.hits --obs_in_format hits", status=2)
    assert "has 5 (in the hits format, every blank line is a shot)" in done.stderr


def test_a_long_pipe_with_a_short_truth_file_is_counted_to_its_end():
    done = decode("--dem model.dem --obs_in truth.01", status=2, stdin=SHOTS * 500_000)
    assert "has 2000000 shots, but 'truth.01' has 4\n" in done.stderr


@pytest.mark.parametrize(("copies", "flags"), [(1, ""), (50_000, "--obs_in truth.01")])
@pytest.mark.parametrize("decoder", ["pymatching", "relay_bp"])
def test_the_whole_shots_of_a_cut_file_are_written(decoder, device, copies, flags):
    Path("shots.b8").write_bytes(SHOTS * copies + b"\0")
    Path("truth.01").write_bytes(PREDICTIONS * (copies + 1))
    done = decode(f"{FILES} {flags} --decoder {decoder} --device {device}", status=2)
    assert re.search(rf"shots.b8, shot {4 * copies + 1}: .* 8 bits where 10 ", done.stderr)
    assert len(done.stdout) == len(PREDICTIONS) * copies
    assert done.stdout == PREDICTIONS * copies


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--in shots.b8", "--dem or --circuit"),
        ("--dem absent.dem", "'absent.dem': No such file"),
        ("--dem /dev/null --in shots.b8", "shots of 0 bits"),
        ("--dem truth.01", "truth.01, line 1"),
        ("--dem model.dem --in truth.01", "looks like text in the 01 format"),
        ("--dem model.dem --in truth.01 --in_format 01", "shot 1 .* 2 bits, but 10"),
        ("--dem hyper.dem --decoder pymatching", "D0 D1 D2 L0.*relay_bp"),
        ("--dem hyper.dem --enable_correlations", "D0 D1 D2 L0.*relay_bp"),
        ("--dem model.dem --obs_in -", "cannot share standard input"),
        ("--dem model.dem --shots 0", "--shots: '0'"),
        ("--dem model.dem --shots 5 --obs_in truth.01", "their own observables"),
        ("--dem model.dem --circuit surface --shots 5", "10 detectors.* 120"),
        ("--circuit model.dem --shots 5", "not a circuit"),
        ("--circuit surface:d=3 --shots 5", "no 'd'; it takes distance"),
        ("--circuit surface:p=lots --shots 5", "bad p"),
        ("--circuit surface:p=2 --shots 5", "p must be"),
        ("--circuit surface:rounds=4000000000 --shots 5", "the limit is"),
        (f"{FILES} --in_format csv", "invalid choice"),
        (f"{FILES} --seed 1", "--seed is for sampling"),
        (f"{FILES} --obs_in truth.01 --in_includes_appended_observables", "not both"),
        (f"{FILES} --decoder magic", "'magic'.*pymatching, relay_bp"),
        (f"{FILES} --decoder_arg threads", "KEY=VALUE"),
        (f"{FILES} --decoder_arg gamma0=0.1", "matching.*gamma0"),
        (f"{FILES} --decoder_arg device=host", "parameter 'device'"),
        (f"{FILES} --decoder_arg threads=many", "threads.*many"),
        (f"{FILES} --device abacus", "abacus"),
        (f"{FILES} --out absent/out", "cannot write 'absent/out'"),
        (f"{FILES} --out both --status_out both", "'both'.*another output"),
    ],
)
def test_bad_input_or_usage_exits_2_with_the_cause(arguments, message):
    done = decode(arguments, status=2)
    assert re.search(message, done.stderr), done.stderr
    assert done.stdout == b""


@pytest.mark.parametrize(
    "output", ["--out shots.b8", "--out ./model.dem", "--status_out truth.01", "--out link"]
)
def test_an_output_that_is_an_input_is_refused_and_unharmed(output):
    Path("link").symlink_to("shots.b8")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "same file" in decode(f"{FILES} --obs_in truth.01 {output}", status=2).stderr
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize(
    ("stream", "mode", "arguments"),
    [("stdin", "rb", "--dem model.dem --out shots.b8"), ("stdout", "ab", FILES)],
)
def test_a_redirection_cannot_make_an_input_the_output(stream, mode, arguments):
    with open("shots.b8", mode) as file, started(arguments, **{stream: file}) as process:
        assert process.wait(PATIENCE) == 2
    assert Path("shots.b8").read_bytes() == SHOTS


@pytest.mark.parametrize(
    "arguments", [f"{FILES} --out", f"{FILES} --status_out", f"{ENDLESS} --out"]
)
def test_a_full_disk_exits_1(arguments):
    assert "'/dev/full': No space left" in decode(f"{arguments} /dev/full", status=1).stderr


def test_a_closed_pipe_ends_an_endless_run_with_status_1():
    with started(ENDLESS) as process:
        read_until(process.stdout.fileno(), b"\n")
        process.stdout.close()
        assert process.wait(PATIENCE) == 1
        assert process.stderr.read().endswith(b"'standard output': Broken pipe\n")


@pytest.mark.parametrize("decoder", ["pymatching", "relay_bp"])
def test_each_piped_shot_is_answered_before_the_next_is_sent(decoder, device):
    with started(f"--dem model.dem --decoder {decoder} --device {device}") as process:
        for shot, prediction in enumerate(PREDICTIONS.splitlines(keepends=True)):
            process.stdin.write(SHOTS[2 * shot : 2 * shot + 2])
            assert read_until(process.stdout.fileno(), b"\n") == prediction
        process.stdin.close()
        assert process.wait(PATIENCE) == 0


def test_a_quiet_piped_r8_shot_is_answered_at_once():
    """The shot's one byte holds its width, 120, which is also the code of a letter."""
    with started("--circuit surface:distance=5 --in_format r8") as process:
        process.stdin.write(bytes([120]))
        assert read_until(process.stdout.fileno(), b"\n") == b"0\n"


def test_named_pipes_serve_as_model_shots_and_output():
    for name in ("dem", "in", "out"):
        os.mkfifo(name)
    with started("--dem dem --in in --out out") as process:
        Path("dem").write_text(MODEL)
        with open("out", "rb") as out:
            read_until(process.stderr.fileno(), b"decoding with")
            Path("in").write_bytes(SHOTS)
            assert out.read() == PREDICTIONS
        assert process.wait(PATIENCE) == 0


def test_memory_does_not_grow_with_the_length_of_a_pipe():
    Path("wide.dem").write_text("error(0.1) D0 L0\nerror(0.1) D1 D9999\n")
    chunk = b"0" * 10_000 + b"\n"
    rss_kib = []
    with started("--dem wide.dem --in_format 01 --out /dev/null", bufsize=-1) as process:
        for _ in range(2):
            process.stdin.writelines([chunk] * 10_000)
            status = Path(f"/proc/{process.pid}/status").read_text()
            rss_kib.append(int(re.search(r"VmRSS:\s*(\d+) kB", status)[1]))
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
    assert rss_kib[1] - rss_kib[0] < 50_000


def test_ctrl_c_ends_a_wait_for_shots():
    with started("--dem model.dem") as process:
        process.stdin.write(SHOTS)
        read_until(process.stdout.fileno(), PREDICTIONS)
        assert_interrupted(process)


@contextlib.contextmanager
def endless_blank_lines_after(text):
    """Yields a pipe that gives the text, and then blank lines as fast as they are read."""
    command = ["sh", "-c", 'printf %s "$0"; exec yes ""', text]
    with subprocess.Popen(command, stdout=PIPE) as writer:
        try:
            yield writer.stdout
        finally:
            writer.kill()


def test_ctrl_c_ends_a_run_whose_shots_are_followed_by_endless_blank_lines():
    with (
        endless_blank_lines_after("1000000000\n") as pipe,
        started("--dem model.dem --in_format 01", stdin=pipe) as process,
    ):
        read_until(process.stdout.fileno(), b"10\n")
        assert_interrupted(process)


def test_endless_blank_lines_after_the_truth_end_the_run_with_a_warning():
    with (
        endless_blank_lines_after(PREDICTIONS.decode()) as pipe,
        started(f"{FILES} --obs_in /dev/stdin --obs_in_format 01", stdin=pipe) as process,
    ):
        assert process.wait(PATIENCE) == 0
        assert b"'/dev/stdin' is still open after its 4 shots" in process.stderr.read()


def test_ctrl_c_says_how_many_shots_an_incomplete_ptb64_group_holds():
    with started("--dem model.dem --out_format ptb64") as process:
        process.stdin.write(SHOTS * 17)
        read_until(process.stdout.fileno(), b"(?s).{16}")
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
        assert b"4 shots are not written yet" in process.stderr.read()


def test_ctrl_c_ends_a_wait_for_a_reader_that_has_stalled():
    with started(ENDLESS) as process:
        read_until(process.stdout.fileno(), b"\n")
        time.sleep(0.3)
        assert_interrupted(process)


def test_ctrl_c_ends_a_wait_for_the_model():
    os.mkfifo("dem")
    with started("--dem dem --in shots.b8") as process, open("dem", "wb"):
        assert_interrupted(process)


def test_ctrl_c_ends_a_wait_for_the_reader_of_a_named_pipe():
    os.mkfifo("dem")
    os.mkfifo("out")
    with started("--dem dem --in shots.b8 --out out") as process:
        Path("dem").write_text(MODEL)
        time.sleep(0.5)
        assert_interrupted(process)


def test_an_endless_truth_ends_the_run_with_a_message():
    done = decode(f"{FILES} --obs_in /dev/zero --obs_in_format b8", status=2)
    assert "'shots.b8' has 4 shots, but '/dev/zero' has at least " in done.stderr


def test_endless_shots_with_a_short_truth_end_the_run_with_a_message():
    done = decode("--dem model.dem --in /dev/zero --obs_in truth.01", status=2)
    assert re.search(r"'/dev/zero' has at least \d+ shots, but 'truth.01' has 4\n", done.stderr)


@pytest.mark.parametrize(
    ("extra", "status", "message"),
    [(b"", 0, b"still open after its 4 shots"), (b"00\n", 2, b"input has at least 5\n")],
)
def test_a_truth_pipe_that_falls_silent_ends_the_run_with_a_message(extra, status, message):
    with started(f"{FILES} --obs_in -") as process:
        process.stdin.write(PREDICTIONS + extra)
        assert process.wait(PATIENCE) == status
        assert message in process.stderr.read()


def test_ctrl_c_ends_a_wait_for_the_truth():
    with started(f"{FILES} --obs_in -") as process:
        process.stdin.write(PREDICTIONS[:3])
        read_until(process.stdout.fileno(), PREDICTIONS)
        assert_interrupted(process)


@pytest.mark.parametrize("path", ["/dev/stdout", "/dev/fd/1", "link", "/proc/self/fd/{}"])
def test_an_output_that_names_a_descriptor_appends_to_its_log(path):
    Path("link").symlink_to("/dev/stdout")
    Path("log").write_bytes(b"an earlier, longer line\n")
    with open("log", "ab") as log:
        arguments = f"{FILES} --out {path.format(log.fileno())}"
        with started(arguments, stdout=log, pass_fds=[log.fileno()]) as process:
            assert process.wait(PATIENCE) == 0
    assert Path("log").read_bytes() == b"an earlier, longer line\n" + PREDICTIONS


def test_sampling_warns_of_a_redirected_file_or_pipe_that_it_ignores():
    sampling = "--dem model.dem --shots 4"
    with open("shots.b8", "rb") as file, started(sampling, stdin=file) as process:
        assert process.stderr.read().count(b"give --in -") == 1
    assert "give --in -" in decode(sampling, stdin=SHOTS).stderr
    assert "warning" not in decode(sampling).stderr


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
def test_a_model_on_standard_input_is_not_taken_for_ignored_shots(path):
    with open("model.dem", "rb") as file, started(f"--dem {path} --shots 4", stdin=file) as process:
        assert b"warning" not in process.stderr.read()
        assert process.wait(PATIENCE) == 0


def test_json_holds_the_warnings_of_the_command_and_of_the_library():
    arguments = "--dem model.dem --shots 4 --decoder nv-qldpc-decoder --decoder_arg gamma0=0.1"
    warnings = json.loads(decode(f"{arguments} --json", stdin=SHOTS).stderr)["warnings"]
    assert ["gamma0" in warnings[0], "--in -" in warnings[1], len(warnings)] == [True, True, 2]
    done = decode(arguments, stdin=SHOTS)
    assert all(f"gr-qec: warning: {warning}\n" in done.stderr for warning in warnings)
    assert len(done.stdout.split()) == 4


def test_json_holds_the_warnings_of_python():
    program = """if True:
        import warnings
        from gr_qec.cli import decode, main
        run = decode.run
        decode.run = lambda args: (warnings.warn("from a dependency"), run(args))
        main()"""
    command = [sys.executable, "-c", program, "decode", "--json", *FILES.split()]
    done = subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE)
    assert json.loads(done.stderr)["warnings"] == ["from a dependency"]


def test_a_slow_load_shows_progress_unless_the_output_is_json():
    for name in ("a", "b"):
        os.mkfifo(name)
    with started("--dem a --in shots.b8 --json") as quiet, open("a", "w") as model:
        with started("--dem b --in shots.b8") as shown:
            read_until(shown.stderr.fileno(), rb"loading the model.* \d+ s\n")
        model.write(MODEL)
        model.close()
        assert json.loads(quiet.stderr.read())["shots"] == 4


@pytest.mark.parametrize("flag", ["--dem", "--circuit", "--in", "--out"])
def test_a_message_shows_any_file_name_as_text(flag):
    name = os.fsdecode(b"caf\xe9\x1b[2J/" + "né".encode())
    done = gr_qec("decode", *FILES.split(), flag, name)
    assert done.returncode == 2
    assert r"'caf\xe9\x1b[2J/né': No such file" in done.stderr


@pytest.mark.parametrize("flag", ["--decoder", "--decoder_arg", "--device", "--other"])
def test_an_argument_that_is_not_utf8_is_quoted(flag):
    done = gr_qec("decode", *FILES.split(), flag, os.fsdecode(b"a=\xe9"))
    assert (done.returncode, r"a=\xe9" in done.stderr) == (2, True), done.stderr


@pytest.fixture
def terminal(monkeypatch):
    """A pseudo-terminal, as the descriptors of the test's end and of the command's end."""
    monkeypatch.setenv("TERM", "xterm")
    ends = pty.openpty()
    yield ends
    for end in ends:
        os.close(end)


def test_a_terminal_shows_progress_and_then_the_summary(terminal):
    with started("--dem model.dem", stderr=terminal[1]) as process:
        process.stdin.write(SHOTS * 300)
        read_until(terminal[0], b"1,200 shots")
        process.stdin.close()
        assert b"\x1b[?25h" in read_until(terminal[0], b"1,200 shots in"), "cursor left hidden"
        assert process.stdout.read() == PREDICTIONS * 300


def test_json_on_a_terminal_has_no_progress(terminal):
    with started(f"{FILES} --json", stderr=terminal[1], stdout=DEVNULL):
        assert json.loads(read_until(terminal[0], b"\n"))["shots"] == 4


def test_shots_are_not_awaited_from_a_terminal(terminal):
    with started("--dem model.dem", stdin=terminal[1]) as process:
        assert process.wait(PATIENCE) == 2
        assert b"give --in FILE" in process.stderr.read()
