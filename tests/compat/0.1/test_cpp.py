"""C++ that was written for release 0.1 compiles against the installed package, and runs."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture
def build(run, tmp_path):
    """Builds a CMake project against the release on the path, which is installed if need be."""
    prefix = Path(shutil.which("decoding_server")).parent.parent
    if (prefix / "cmake_install.cmake").exists():
        run("cmake", "--install", prefix, "--prefix", tmp_path / "prefix")
        prefix = tmp_path / "prefix"

    def build_project(source):
        found = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DPython_EXECUTABLE={sys.executable}"]
        # Without a build type, GNU Radio's package would ask for an optimised build.
        unoptimised = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0"]
        run("cmake", "-G", "Ninja", "-S", source, "-B", "build", *found, *unoptimised)
        run("cmake", "--build", "build", "--parallel", 2)
        return tmp_path / "build"

    return build_project


def test_a_program_that_uses_every_public_header(run, build):
    assert "all checks passed" in run(build(HERE / "programs") / "public_headers").stdout


def test_the_outside_module(run, build, device):
    source = HERE / "outside_module"
    folder = build(source)
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(folder)]))
    variables = os.environ | {"PYTHONPATH": paths, "GR_QEC_DECODER_PATH": str(folder / "decoders")}
    said = run(sys.executable, source / "count_fired.py", device, env=variables).stdout
    assert re.search(rf"[1-9][\d.]+ detectors fire in a shot, counted on {device}", said)
    said = run(sys.executable, source / "count_over_a_ring.py", device, env=variables).stdout
    assert "calls=5000" in said
    decode = ["gr-qec", "decode", "--dem", "line.dem", "--in_format", "01", "--decoder", "greedy"]
    done = run(*decode, "--decoder_arg", "max_steps=5", input="10\n11\n01\n", env=variables)
    assert done.stdout == "1\n0\n0\n"
