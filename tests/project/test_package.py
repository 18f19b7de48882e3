import os
import re
import subprocess
import sys

import pytest
from server_support import identity, write_config

from support import ROOT


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def prefix(tmp_path):
    if not (ROOT / "build/cmake_install.cmake").exists():
        pytest.skip("there is no build tree to install from")
    output_of("cmake", "--install", ROOT / "build", "--prefix", tmp_path / "prefix")
    return tmp_path / "prefix"


def build_against(prefix, source):
    build = prefix.parent / "build"
    found = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DPython_EXECUTABLE={sys.executable}"]
    output_of("cmake", "-G", "Ninja", "-S", source, "-B", build, *found)
    output_of("cmake", "--build", build)
    return build


def installed(prefix, *others):
    (packages,) = prefix.glob("lib/python*/*-packages")
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, [packages, *others]))}


def test_the_installed_package_serves_cmake_python_and_grc(prefix):
    build = build_against(prefix, ROOT / "tests/project/consumer")
    assert "1234 shots, 0 mistakes" in output_of(build / "consumer")
    assert "relay_bp" in output_of(prefix / "bin/gr-qec", "info", env=installed(prefix))
    opening = "from gnuradio import qec; print(qec.ring_transport('udp').endpoint())"
    assert "transport=udp" in output_of(sys.executable, "-c", opening, env=installed(prefix))
    config = write_config(prefix, [identity()])
    assert "READY" in output_of(prefix / "bin/decoding_server", f"--config={config}", "--timeout=1")
    assert (prefix / "share/gnuradio/grc/blocks/qec_gpu.domain.yml").exists()


def test_an_outside_module_adds_a_block_and_a_device_function(prefix, device):
    source = ROOT / "examples/outside_module"
    environment = installed(prefix, build_against(prefix, source))
    said = output_of(sys.executable, source / "count_fired.py", device, env=environment)
    assert re.search(rf"[1-9][\d.]+ detectors fire in a shot, counted on {device}", said)
    said = output_of(sys.executable, source / "count_over_a_ring.py", device, env=environment)
    assert "calls=5000" in said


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


@pytest.mark.parametrize(
    ("page", "said"),
    [
        ("writing-blocks", "[25.0, 4.0]"),
        ("rings", "[6, 15] ring_counters(calls=2)"),
        ("clients", "[0 1]"),
    ],
)
def test_the_manuals_python_runs(page, said):
    text = (ROOT / f"docs/{page}.md").read_text()
    script = re.search(r"```python\n(.*?)```", text, re.DOTALL)[1]
    assert said in output_of(sys.executable, "-c", script)
