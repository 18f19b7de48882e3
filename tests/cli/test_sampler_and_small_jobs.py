"""Tests the flag --sampler, and that a small job of `gr-qec decode` starts no GPU."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from gnuradio.qec import qec_python

from support import decode_summary, gr_qec

SURFACE = "surface:distance=3,p=0.02"
ERASURE = "HERALDED_ERASE(0.3) 0\nDETECTOR rec[-1]\nM 0\nOBSERVABLE_INCLUDE(0) rec[-1]\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("one.dem").write_text("error(0.1) D0 L0\n")


def run(*flags):
    """Returns the predictions and the summary of 300 sampled shots."""
    done = gr_qec("decode", "--circuit", SURFACE, "--shots", 300, "--json", *flags)
    return done.stdout, json.loads(done.stderr)


def test_a_seed_alone_means_stim_and_no_seed_means_our_sampler():
    fresh, summary = run()
    assert summary["sampler"] == "native"
    seed = ("--seed", summary["seed"])
    assert run("--sampler", "native", *seed)[0] == run("--sampler", "auto", *seed)[0] == fresh
    seeded, summary = run(*seed)
    assert summary["sampler"] == "stim"
    assert run("--sampler", "stim", *seed)[0] == seeded != fresh


def test_the_summary_gives_the_flags_that_repeat_the_run():
    job = ("decode", "--circuit", SURFACE, "--shots", 300)
    fresh = gr_qec(*job)
    flags = fresh.stderr.partition("repeat with ")[2].splitlines()[0].split()
    assert gr_qec(*job, *flags).stdout == fresh.stdout


def test_auto_leaves_a_circuit_without_a_model_to_stim():
    Path("random.stim").write_text("H 0\nM 0\nDETECTOR rec[-1]\nOBSERVABLE_INCLUDE(0) rec[-1]\n")
    job = ("--circuit", "random.stim", "--dem", "one.dem", "--shots", 10)
    assert decode_summary(*job)["sampler"] == "stim"
    assert "has no error model" in gr_qec("decode", *job, "--sampler", "native").stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("decode --dem one.dem --shots 1 --sampler stim", "--sampler stim needs --circuit"),
        ("decode --dem one.dem --in one.dem --sampler auto", "--sampler is for sampling"),
        ("collect --dems one.dem --max_shots 1 --sampler stim", "not for --dems"),
    ],
)
def test_a_sampler_that_does_not_apply_is_refused(flags, cause):
    done = gr_qec(*flags.split())
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_collect_samples_heralded_noise_exactly_whatever_the_batches(device):
    Path("erasure.stim").write_text(ERASURE)

    def errors(*flags):
        job = ("--circuits", "erasure.stim", "--max_shots", 100_000, "--device", device, "--quiet")
        rows = gr_qec("collect", *job, "--seed", 1, "--sampler", *flags).stdout.splitlines()[1:]
        return sum(int(row.split(b",")[1]) for row in rows)

    native = errors("native")
    # Half of the erasures flip the observable. The error model would make that 13.9%.
    assert native == pytest.approx(15_000, abs=500)
    assert errors("native", "--max_batch_seconds", 0.001) == native
    assert errors("stim") == pytest.approx(15_000, abs=500)


@pytest.fixture
def starts_the_driver(tmp_path):
    """Returns a function that decodes beside a mock GPU driver, which notes any use of itself."""
    if not qec_python.built_with_cuda:
        pytest.skip("built without CUDA")
    names = ["cuInit", "cuDriverGetVersion", "cuGetProcAddress", "cuGetProcAddress_v2"]
    Path("driver.c").write_text(
        "#include <stdio.h>\n"
        + "".join(f'int {name}() {{ fopen("used", "w"); return 100; }}\n' for name in names)
    )
    subprocess.run(["cc", "-shared", "-fPIC", "driver.c", "-o", "libcuda.so.1"], check=True)
    folders = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"

    def decode(flags):
        Path("used").unlink(missing_ok=True)
        environment = os.environ | {"LD_LIBRARY_PATH": folders}
        done = gr_qec("decode", "--json", "--out", os.devnull, *flags.split(), env=environment)
        return Path("used").exists(), json.loads(done.stderr)

    return decode


def test_a_small_job_starts_no_gpu_and_keeps_the_gpus_decoder(starts_the_driver):
    Path("shots.01").write_text("1\n0\n")
    for job in (f"--circuit {SURFACE} --shots 1000", "--dem one.dem --in shots.01 --in_format 01"):
        is_started, summary = starts_the_driver(job)
        assert (is_started, summary["device"], summary["decoder"]) == (False, "host", "matching")
        assert "ensemble is more accurate" in summary["method"]
        assert "the job is small" in summary["method"]
    is_started, summary = starts_the_driver(f"--circuit {SURFACE} --shots 100 --decoder ensemble")
    assert (is_started, summary["decoder"]) == (False, "ensemble")


@pytest.mark.parametrize(
    "job",
    [
        "--dem one.dem --shots 1000000000 --in /dev/null",
        f"--circuit {SURFACE} --shots 10 --decoder relay_bp",
        f"--circuit {SURFACE} --shots 10 --decoder_arg effort=0",
    ],
    ids=["large", "half precision", "half precision first"],
)
def test_any_other_job_looks_for_a_gpu(starts_the_driver, job):
    assert starts_the_driver(job)[0]
