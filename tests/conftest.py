"""The fixtures and settings that all Python tests share."""

import os
import signal
from pathlib import Path

import pytest
from gnuradio.qec import qec_python
from hypothesis import HealthCheck, settings

from support import ROOT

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


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and (why := qec_python.why_no_gpu()):
        pytest.skip(f"no GPU: {why}")


@pytest.fixture(params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Runs a test on the host back end, and again on a GPU."""
    return request.param


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which docs/contributing.md describes."""
    folder = Path(os.environ.get("GR_QEC_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set GR_QEC_DATA")
    return folder
