"""The fixtures and settings that all Python tests share, and the rule on what may be skipped.

`make test` installs what the tests need, so a test that skips for lack of a tool is reported as a
failure. `is_permitted_skip` and `skip_for_lack_of_cupy` have the exceptions.
"""

import os
import re
import signal
from importlib.util import find_spec
from pathlib import Path

# Tests read GNU Radio's log, so they must not depend on how this machine has configured it.
# GNU Radio reads these settings when it is imported.
os.environ.update(GR_CONF_LOG_LOG_FILE="stdout", GR_CONF_LOG_LOG_LEVEL="debug")

import pytest
from gnuradio.qec import qec_python
from hypothesis import HealthCheck, settings
from packaging.requirements import Requirement

from grc_support import grc_needs_prefix
from support import ROOT

NO_GPU = "no GPU"
NO_DATA = "the public data sets are absent"
NO_CUDA = "built without CUDA"
OTHER_GRC = "release 0.1's tests cannot load this GRC"

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption(
        "--allow-missing-tools",
        action="store_true",
        help="skip the tests whose programs or packages are missing, instead of failing them",
    )


def unmet_condition(module):
    """Returns the condition of a module's test requirement if this machine does not meet it."""
    lines = (ROOT / "cmake/requirements-test.txt").read_text().splitlines()
    for requirement in (Requirement(line) for line in lines if line and line[0] != "#"):
        is_its_package = requirement.name.replace("-", "_") == module.partition(".")[0]
        if is_its_package and requirement.marker and not requirement.marker.evaluate():
            return requirement.marker
    return None


def missing_module(reason):
    """Returns the module that pytest.importorskip names in the reason for a skip, or ""."""
    found = re.match(r"could not import '([\w.]+)'", reason)
    return found[1] if found else ""


def is_permitted_skip(node, reason):
    """Returns whether a test or a file may be skipped for that reason.

    It may if there is no GPU, no CUDA in the build or no public data, or if a GPU test lacks CuPy,
    which must suit the machine's driver and so is not installed. So may the two tests of release
    0.1 that cannot load conda-forge's GRC.
    """
    return (
        (reason.startswith(NO_GPU) and bool(qec_python.why_no_gpu()))
        or (reason.startswith(NO_CUDA) and not qec_python.built_with_cuda)
        or reason.startswith((NO_DATA, OTHER_GRC))
        or (missing_module(reason) == "cupy" and node.get_closest_marker("gpu") is not None)
    )


def skip_for_lack_of_cupy(item, report):
    """Turns a failure into a skip if it shows that a Python block on a GPU found no CuPy.

    Any test with such a block needs CuPy on a machine with a GPU, whether or not it is a GPU test.
    """
    is_about_cupy = report.failed and re.search(r"on cuda\S* needs CuPy", str(report.longrepr))
    if is_about_cupy and not qec_python.why_no_gpu() and not find_spec("cupy"):
        report.outcome = "skipped"
        report.longrepr = str(item.path), item.location[1], "Skipped: a Python block needs CuPy"
    return report


def fail_unless_permitted(node, report):
    """Turns a report of a skip into a failure that names what is missing, unless it is permitted.

    A package that cmake/requirements-test.txt leaves out on this platform may be missing too, and
    the skip then states the requirement's condition.
    """
    if not report.skipped or hasattr(report, "wasxfail"):
        return report
    path, line, message = report.longrepr
    reason = message.removeprefix("Skipped: ")
    if condition := unmet_condition(missing_module(reason)):
        report.longrepr = path, line, f"{message} (it is installed only where {condition})"
    elif not is_permitted_skip(node, reason) and not node.config.getoption("allow_missing_tools"):
        report.outcome = "failed"
        report.longrepr = (
            f"{reason}\n`make test` installs what the tests need. To skip the tests that this "
            "machine lacks tools for, give pytest --allow-missing-tools."
        )
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return skip_for_lack_of_cupy(item, fail_unless_permitted(item, (yield)))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return fail_unless_permitted(collector, (yield))


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (why := qec_python.why_no_gpu()):
        pytest.skip(f"{NO_GPU}: {why}")
    # Release 0.1's suite is frozen, so its program cannot be given the argument.
    if "use_grc" in item.fixturenames and grc_needs_prefix():
        pytest.skip(f"{OTHER_GRC}: its Platform needs install_prefix")


@pytest.fixture(params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Runs a test on the host back end, and again on a GPU."""
    return request.param


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which docs/contributing.md describes."""
    folder = Path(os.environ.get("GR_QEC_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"{NO_DATA}: set GR_QEC_DATA")
    return folder
