"""Tests legal inputs that are too large for memory, or so slow to load that a user gives up."""

import os
import signal
import subprocess
import sys

import pytest
from gnuradio import qec
from gnuradio.qec import qec_python

from ring_support import PATIENCE

# This leaves the process 256 MiB more than it has, and prints what each statement raises.
WITH_LITTLE_MEMORY = """
import resource, sys
from gnuradio import qec
dem, builtin = qec.model.from_dem_text, qec.circuit.builtin
def memory(*arguments, **options): return qec.model.from_circuit(builtin(*arguments, **options))
used = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) << 10
resource.setrlimit(resource.RLIMIT_DATA, (used + (256 << 20), resource.RLIM_INFINITY))
for statement in sys.argv[1:]:
    try:
        exec(statement)
        print("nothing")
    except ValueError as error:
        print(error)
"""
TOO_LARGE = {
    f"qec.Decoder(dem('error(0.2) D16000000 L0'), {each['name']!r}, device='host')": "16000001"
    for each in qec_python.decoders()
} | {
    "dem('repeat 50000000 {\\nerror(0.1) D0 D1\\n}')": "50000000 errors",
    "qec.model.from_dem_file('/dev/zero')": "/dev/zero",
    "builtin('surface', distance=601, rounds=2)": "distance 601",
    "builtin('color', distance=701, rounds=2)": "distance 701",
    "memory('surface', distance=61).num_errors": "226920 detectors",
    "memory('color', distance=5, rounds=100_000).num_errors": "error model",
    "memory('repetition', rounds=2_000_000).num_errors": "error model",
    "memory('bb72', rounds=50_000).one_basis('Z')": "error model",
    "qec.circuit_sampler(builtin('repetition', rounds=3_000_000))": "sampling",
    "qec.detection_events(qec.circuit.from_text('M 30000'), device='host')": "simulating",
    "qec.Decoder(memory('surface', distance=3, rounds=30), 'multi_error_lut', device='host', "
    "lut_error_depth=2)": "syndromes",
    "qec.window_decoder(memory('surface'), endless=True, step=60_000, device='host')": "a window",
}


def test_what_would_not_fit_in_memory_is_refused_with_an_estimate():
    fitting = "qec.Decoder(memory('surface', distance=9), device='host').decode([0] * 720)"
    command = [sys.executable, "-c", WITH_LITTLE_MEMORY, *TOO_LARGE, fitting]
    environment = os.environ | {"GR_CONF_LOG_LOG_LEVEL": "off", "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=environment)
    assert done.returncode == 0, done.stderr
    *refusals, last = done.stdout.splitlines()
    for (statement, subject), refusal in zip(TOO_LARGE.items(), refusals, strict=True):
        assert subject in refusal, statement
        if "'ensemble'" in statement or "'belief_matching'" in statement:
            # These two have a limit on detectors, which comes before any memory is needed.
            assert "limit" in refusal
            continue
        assert " needs about " in refusal, statement
        assert " MiB is available" in refusal, statement
    assert last == "nothing"


def test_a_built_in_circuit_past_the_limits_is_refused_before_it_is_generated():
    with pytest.raises(ValueError, match="of distance 699 and 699 rounds has 341531400 detectors"):
        qec.circuit.builtin("surface", distance=699)


def test_a_table_that_would_be_too_large_is_refused_by_a_forecast():
    # The sets of up to four of 250 independent errors have 161,459,126 syndromes.
    model = qec.model.from_dem_text("".join(f"error(0.1) D{n}\n" for n in range(250)))
    with pytest.raises(ValueError, match=r"4 errors give about 1\.6e\+08 syndromes.* GiB"):
        qec.Decoder(model, "multi_error_lut", lut_error_depth=4, device="host")


@pytest.mark.parametrize("call", ["Decoder", "decoder", "window_decoder", "decoder_handler"])
def test_ctrl_c_ends_planning(call):
    # This circuit takes minutes to analyse, and little memory.
    script = f"""
import signal
from gnuradio import qec
body = "X_ERROR(0.1) 0\\nM 0\\nDETECTOR rec[-1]\\nCX" + " 0 1" * 1000
model = qec.model.from_circuit(qec.circuit.from_text("REPEAT 900000 {{\\n" + body + "\\n}}"))
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.1)
qec.{call}(model, device="host")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert done.stderr.endswith(b"KeyboardInterrupt\n")
    assert done.returncode == -signal.SIGINT
