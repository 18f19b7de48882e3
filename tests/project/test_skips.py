"""Tests the rule in conftest.py that a missing tool fails a test, and never silently skips it."""

import os
import re
import subprocess
import sys

import pytest
from gnuradio.qec import qec_python

from support import ROOT

TESTS = """
import sys, pytest
from support import output_of

sys.modules["cupy"] = None

def test_package(): pytest.importorskip("absent_package")
def test_program(): output_of(".", "absent-program")
@pytest.mark.skipif(True, reason="absent marked tool")
def test_marker(): pass
@pytest.fixture
def tool(): pytest.skip("absent fixture tool")
def test_fixture(tool): pass
def test_cupy_without_the_marker(): pytest.importorskip("cupy")

@pytest.mark.gpu
def test_gpu(): pytest.importorskip("cupy")
def test_data(data): pass
def test_cuda(): pytest.skip("built without CUDA")
@pytest.mark.xfail
def test_expected_failure(): assert False
"""
MISSING_TOOLS = ["package", "program", "marker", "fixture", "cupy_without_the_marker"]


def run_pytest(folder, text, *flags):
    """Runs a test file under our conftest.py, and returns the exit status, outcomes and output."""
    (folder / "test_it.py").write_text(text)
    environment = os.environ | {
        "PYTHONPATH": f"{os.environ['PYTHONPATH']}:{ROOT}/tests",
        "GR_QEC_DATA": str(folder / "absent"),
        "PYTEST_ADDOPTS": "",
    }
    command = [sys.executable, "-m", "pytest", "-p", "conftest", "-v", "-rs", *flags]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    outcomes = dict(re.findall(r"^test_it.py::test_(\w+) ([A-Z]+)", done.stdout, re.MULTILINE))
    return done.returncode, outcomes, done.stdout


def test_a_missing_tool_fails_by_name_and_only_the_permitted_reasons_skip(tmp_path):
    status, outcomes, output = run_pytest(tmp_path, TESTS)
    assert status == 1
    assert {outcomes[name] for name in MISSING_TOOLS} == {"FAILED", "ERROR"}
    for name in ("'absent_package'", "absent-program", "absent marked tool", "absent fixture tool"):
        assert re.search(rf"{name}.*\n.*--allow-missing-tools", output), output
    assert (outcomes["gpu"], outcomes["data"]) == ("SKIPPED", "SKIPPED")
    assert outcomes["cuda"] == ("FAILED" if qec_python.built_with_cuda else "SKIPPED")
    assert outcomes["expected_failure"] == "XFAIL"


def test_the_option_skips_them_instead(tmp_path):
    status, outcomes, _ = run_pytest(tmp_path, TESTS, "--allow-missing-tools")
    assert (status, {outcomes[name] for name in MISSING_TOOLS}) == (0, {"SKIPPED"})


PYTHON_BLOCKS = """
import sys, conftest
from gnuradio.qec._arrays import cupy_for

sys.modules["cupy"] = None
conftest.qec_python.why_no_gpu = lambda: {why_no_gpu!r}

def test_gpu(): cupy_for("a Python block", "cuda:0")
def test_host(): cupy_for("a Python block", "host")
"""


@pytest.mark.parametrize(("why_no_gpu", "outcome"), [("", "SKIPPED"), ("no driver", "FAILED")])
def test_a_python_block_may_lack_cupy_only_on_a_gpu(tmp_path, why_no_gpu, outcome):
    outcomes = run_pytest(tmp_path, PYTHON_BLOCKS.format(why_no_gpu=why_no_gpu))[1]
    assert outcomes == {"gpu": outcome, "host": "FAILED"}


def test_a_whole_file_cannot_skip_either(tmp_path):
    status, _, output = run_pytest(tmp_path, "import pytest\npytest.importorskip('absent_package')")
    assert (status, "could not import 'absent_package'" in output) == (2, True)


@pytest.mark.parametrize(("version", "outcome"), [(">= '3'", "FAILED"), ("< '3'", "SKIPPED")])
def test_a_package_may_be_missing_only_where_its_requirement_says_so(tmp_path, version, outcome):
    (tmp_path / "cmake").mkdir()
    (tmp_path / "cmake/requirements-test.txt").write_text(f"a-peer==1; python_version {version}\n")
    text = "import conftest, pathlib, pytest\nconftest.ROOT = pathlib.Path.cwd()\n"
    text += "def test_peer(): pytest.importorskip('a_peer.decoders')"
    _, outcomes, output = run_pytest(tmp_path, text)
    assert outcomes == {"peer": outcome}
    assert ("is installed only where python_version" in output) == (outcome == "SKIPPED")
