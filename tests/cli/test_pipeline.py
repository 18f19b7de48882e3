"""Tests the package gr_qec by itself, and its pipeline with pipes and meshes."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
from gnuradio import qec

import gr_qec
from support import decode_summary, pack, sample
from support import gr_qec as command

SURFACE = "surface:distance=3,p=0.01"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("one.dem").write_text("error(0.1) D0 L0\n")


def test_gnuradio_qec_offers_the_same_objects():
    for name in gr_qec.__all__:
        assert getattr(qec, name) is getattr(gr_qec, name)


def test_the_package_and_its_commands_never_import_gnuradio():
    Path("shots.01").write_text("1\n0\n" * 50)
    program = f"""if True:
        import sys
        sys.modules["gnuradio"] = None
        import gr_qec
        from gr_qec.cli import main
        assert gr_qec.Decoder("one.dem").decode([1]).tolist() == [1]
        for line in (
            "decode --circuit {SURFACE} --shots 900 --stats_out a.csv --metadata d=3,r=3",
            "collect --dems one.dem --max_shots 100 --device host",
            "learn --dem one.dem --in shots.01 --in_format 01 --device host",
            "fit a.csv",
        ):
            sys.argv[1:] = line.split()
            assert main() == 0, line"""
    done = subprocess.run([sys.executable, "-c", program], input=b"", capture_output=True)
    assert done.returncode == 0, done.stderr


def test_without_gnuradio_a_flowgraph_command_says_what_to_install():
    program = """if True:
        import gr_qec
        gr_qec._native.built_with_gnuradio = False
        from gr_qec.cli import main
        main()"""

    def run(*words):
        return subprocess.run([sys.executable, "-c", program, *words], capture_output=True)

    refused = run("bench", "matching")
    assert (refused.returncode, b"apt install gnuradio" in refused.stderr) == (2, True)
    assert b"no GNU Radio" in run("info").stdout
    assert b"needs GNU Radio" in run("--help").stdout


@pytest.mark.parametrize("members", ["{}", "{},host,{}"])
def test_sampled_and_piped_shots_get_the_blocks_answers_in_order(device, members):
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.01))
    shots, truth = sample(model, 150_000, seed=5, device=device)
    expected = qec.Decoder(model, "matching", device=device).decode_batch(shots)
    job = ("--circuit", SURFACE, "--decoder", "matching", "--device", members.format(*[device] * 2))
    sampling = ("--shots", len(shots), "--seed", 5, "--sampler", "native")
    for flags, stdin in ((sampling, b""), ((), pack(shots).tobytes())):
        done = command("decode", *job, *flags, "--out_format", "b8", stdin=stdin)
        assert done.stdout == pack(expected).tobytes(), done.stderr
    assert decode_summary(*job, *sampling)["mistakes"] == np.count_nonzero(expected != truth)


@pytest.mark.parametrize("order", [("shots", "truth"), ("truth", "shots")])
def test_one_program_may_write_either_pipe_far_ahead_of_the_other(order):
    for name in order:
        os.mkfifo(name)
    flags = "--dem one.dem --in shots --in_format 01 --obs_in truth --out /dev/null"
    with subprocess.Popen(["gr-qec", "decode", *flags.split()], stderr=PIPE) as process:
        for name in order:
            Path(name).write_text("1\n0\n" * 200_000)
        said = process.communicate(timeout=60)[1]
    assert b"400,000 shots" in said
    assert b"\n0 mistakes" in said


def test_predictions_do_not_wait_for_their_truth():
    os.mkfifo("truth")
    flags = ["--dem", "one.dem", "--in_format", "01", "--obs_in", "truth"]
    pipes = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
    with subprocess.Popen(["gr-qec", "decode", *flags], **pipes) as process:
        for _ in range(100):
            process.stdin.write(b"1\n")
            assert process.stdout.readline() == b"1\n"
        Path("truth").write_text("1\n" * 97 + "0\n" * 3)
        assert b"\n3 mistakes" in process.communicate(timeout=60)[1]


@pytest.mark.parametrize("flags", ["--in bad.01", "--in good.01 --obs_in bad.01"])
def test_a_bad_line_is_named_after_the_shots_before_it_are_written(flags):
    Path("good.01").write_text("1\n" * 5)
    Path("bad.01").write_text("1\n" * 3 + "x\n")
    done = command("decode", "--dem", "one.dem", "--in_format", "01", *flags.split())
    assert (done.returncode, "bad.01, shot 4" in done.stderr) == (2, True), done.stderr
    assert done.stdout.startswith(b"1\n" * 3)


def test_refused_input_leaves_an_earlier_result_alone():
    Path("bad.01").write_text("x\n")
    Path("out").write_text("earlier")
    done = command(
        "decode", "--dem", "one.dem", "--in_format", "01", "--in", "bad.01", "--out", "out"
    )
    assert (done.returncode, Path("out").read_text()) == (2, "earlier")


def test_ctrl_c_ends_learning_from_a_silent_pipe():
    flags = ["--dem", "one.dem", "--in_format", "01"]
    with subprocess.Popen(["gr-qec", "learn", *flags], stdin=PIPE, stderr=PIPE) as process:
        # This is more than a pipe holds, so the command is reading when it returns.
        process.stdin.write(b"1\n0\n" * 100_000)
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read().endswith(b"gr-qec: interrupted\n")
