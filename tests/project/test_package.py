import os
import re
import subprocess
import sys

import pytest

from support import ROOT


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_installed_package_serves_cmake_python_and_grc(tmp_path):
    if not (ROOT / "build/cmake_install.cmake").exists():
        pytest.skip("there is no build tree to install from")
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    output_of("cmake", "--install", ROOT / "build", "--prefix", prefix)
    consumer = ROOT / "tests/project/consumer"
    output_of("cmake", "-G", "Ninja", "-S", consumer, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", build)
    assert "1234 shots, 0 mistakes" in output_of(build / "consumer")

    (packages,) = prefix.glob("lib/python*/*-packages")
    installed = os.environ | {"PYTHONPATH": str(packages)}
    assert "relay_bp" in output_of(prefix / "bin/gr-qec", "info", env=installed)
    assert (prefix / "share/gnuradio/grc/blocks/qec_gpu.domain.yml").exists()


def test_the_demo_decodes():
    report = output_of(sys.executable, ROOT / "examples/demo.py")
    assert float(re.search(r"failure rate (\S+)", report)[1]) < 0.002


def test_the_readmes_flowgraph_runs():
    script = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    assert len(script.strip().splitlines()) <= 10
    mistakes = re.search(r"shots=100000, mistakes=(\d+)", output_of(sys.executable, "-c", script))[
        1
    ]
    assert 0 < int(mistakes) < 1000
