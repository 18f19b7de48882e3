"""Tests how the build chooses nvcc and its GPUs, and refuses an old system, with mock programs."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT

# This project ends where the real one would enable CUDA, and prints what has been chosen.
PROJECT = f"""
cmake_minimum_required(VERSION 3.25)
project(probe LANGUAGES NONE)
set(CMAKE_IGNORE_PATH ${{ignored}})
macro(enable_language)
    message(FATAL_ERROR "chose ${{CMAKE_CUDA_COMPILER}} for ${{CMAKE_CUDA_ARCHITECTURES}}.")
endmacro()
include({ROOT}/cmake/Cuda.cmake)
"""


def program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path.parent


def nvcc(folder, version, compiling="true"):
    return program(
        folder / "nvcc",
        f"case $1 in --version) echo release {version};; "
        f"--list-gpu-code) printf 'sm_75\\nsm_80\\nsm_90\\n';; *) {compiling};; esac",
    )


def configure(tmp_path, *folders, flags=()):
    """Returns CMake's messages, where `folders` come first on the path and hold every nvcc."""
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    path = os.environ["PATH"].split(":")
    toolkits = [str(each) for each in Path("/usr/local").glob("cuda*/bin")]
    real = [each for each in [*path, *toolkits] if os.path.exists(f"{each}/nvcc")]
    done = subprocess.run(
        ["cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-Dignored={';'.join(real)}", *flags],
        env={
            "PATH": ":".join([*map(str, folders), *path]),
            "CMAKE_GENERATOR": "Unix Makefiles",
            "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),
        },
        capture_output=True,
        text=True,
    )
    return " ".join(done.stderr.split())


def test_an_old_nvcc_hides_no_good_one_and_is_not_cached(tmp_path):
    old = nvcc(tmp_path / "old", "11.8")
    assert "building the host back end only" in configure(tmp_path, old)
    good = nvcc(tmp_path / "good", "12.8")
    assert f"chose {good}/nvcc" in configure(tmp_path, old, good)
    cached = [f"-DCMAKE_CUDA_COMPILER={old}/nvcc"]
    assert f"chose {good}/nvcc" in configure(tmp_path, old, good, flags=cached)


def test_a_refused_host_compiler_leaves_the_host_back_end(tmp_path):
    fussy = nvcc(tmp_path / "fussy", "12.8", "echo 'error: unsupported GNU version' >&2; exit 1")
    messages = configure(tmp_path, fussy)
    assert "unsupported GNU version" in messages
    assert "building the host back end only" in messages
    assert "ENABLE_CUDA is on" in configure(tmp_path, fussy, flags=["-DENABLE_CUDA=ON"])


def test_a_gpu_that_nvcc_does_not_know_is_left_to_the_driver(tmp_path):
    folder = nvcc(tmp_path / "good", "12.8")
    program(folder / "nvidia-smi", "printf '6.1\\n8.0\\n15.0\\n'")
    messages = configure(tmp_path, folder)
    assert "for 80-real;75-virtual." in messages
    assert "6.1 is too old" in messages
    assert "does not know compute capability 15.0" in messages


@pytest.mark.parametrize(
    ("name", "script", "cause"),
    [
        ("cmake", "echo cmake version 3.22.1", "CMake 3.22.1, but 3.25"),
        ("python3", "echo 3.10.1.1", "GNU Radio 3.10.1.1, but 3.10.5"),
    ],
)
def test_an_old_system_is_refused_before_anything_is_installed(tmp_path, name, script, cause):
    shutil.copytree(ROOT / "cmake", tmp_path / "cmake")
    mocks = program(tmp_path / "mocks" / name, script)
    for installer in ("sudo", "apt-get"):
        program(mocks / installer, f"touch {tmp_path}/installed")
    done = subprocess.run(
        [tmp_path / "cmake/setup.sh", "run"],
        env=os.environ | {"PATH": f"{mocks}:{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert cause in done.stderr
    assert "micromamba create" in done.stderr
    assert not (tmp_path / "installed").exists()
