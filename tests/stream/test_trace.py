"""Tests the NVTX ranges that blocks show to a profiler."""

import os
import re
import subprocess
import sys

import pytest
from gnuradio import qec

from support import ROOT

SCRIPT = """
from gnuradio import gr, qec
first, flowgraph = qec.head(1, 10), gr.top_block()
first.set_block_alias("first ten")
flowgraph.connect(qec.null_source(1), first, qec.shot_file_sink("/dev/null", 8))
qec.run(flowgraph)
"""


@pytest.mark.skipif(not qec.qec_python.built_with_cuda, reason="built without CUDA, and so NVTX")
def test_a_profiler_sees_each_call_of_each_block_by_its_alias():
    recorder = {"NVTX_INJECTION64_PATH": str(ROOT / "build/tests/providers/librange_recorder.so")}
    command = [sys.executable, "-c", SCRIPT]
    said = subprocess.check_output(command, env=os.environ | recorder, text=True, timeout=60)
    names = re.findall(r"^push (.*?)\d*$", said, re.MULTILINE)
    assert set(names) == {"null_source", "first ten", "shot_file_sink"}
    assert len(names) == said.split().count("pop")
