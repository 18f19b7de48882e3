import os
import re
import subprocess
import sys
import time

import numpy as np
import pytest
from gnuradio import gr, qec

from support import run_block

LINE = qec.model.from_dem_text("error(0.1) D0 L0\nerror(0.2) D0 D1\nerror(0.1) D1\ndetector D2")


def test_ports_follow_the_outputs_list(device):
    outputs = ["weight", "status", "observables"]
    decoder = qec.decoder(LINE, "relay_bp", outputs=outputs, device=device)
    weight, status, observables = run_block(decoder, [np.array([[1], [4]], np.uint8)], 3)
    assert weight.view(np.float64)[:, 0] == pytest.approx([np.log(9), np.inf])
    assert (status.tolist(), observables.tolist()) == ([[0], [2]], [[1], [0]])


@pytest.mark.parametrize("name", ["pymatching", "relay_bp"])
def test_padding_bits_are_ignored_and_observables_need_not_be_asked_for(device, name):
    decoder = qec.decoder(LINE, name, outputs=["status"], device=device)
    assert run_block(decoder, [np.array([[0xF9], [0xFC]], np.uint8)])[0].tolist() == [[0], [2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": []}, "outputs must be some of"),
        ({"outputs": ["status", "status"]}, "each once"),
        ({"outputs": ["detectors"]}, "not [detectors]"),
        ({"outputs": ["marginals"]}, "matching has no marginals"),
        ({"outputs": ["iterations"]}, "matching has no iterations"),
        ({"name": "osd"}, "unknown decoder 'osd': use one of auto, pymatching, relay_bp"),
        ({"device": "gpu"}, "unknown device 'gpu'"),
        ({"gamma0": 0.1}, "matching (the default for this model) has no parameter 'gamma0'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        qec.decoder(LINE, **options)


def test_cuda_without_a_gpu_is_an_error_and_auto_says_what_it_chose():
    script = """from gnuradio import qec
model = qec.model.from_dem_text("error(0.1) D0")
qec.decoder(model, "relay_bp")
qec.decoder(model, "relay_bp", device="cuda")"""
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(
        [sys.executable, "-c", script], env=hidden, capture_output=True, text=True
    )
    assert "device auto is host" in done.stdout + done.stderr
    assert "ValueError: device 'cuda' is not available" in done.stderr


@pytest.mark.parametrize("precision", ["auto", "single"])
def test_stop_ends_a_decode_that_would_take_days(device, precision):
    model = qec.model.from_circuit(qec.circuit.builtin("bb72", p=0.01))
    endless = {"stopping_criterion": "all", "num_sets": 10**7, "precision": precision}
    decoder = qec.decoder(
        model, "relay_bp", outputs=["status"], device=device, basis="Z", **endless
    )
    counter = qec.error_counter(12, with_truth=False)
    flowgraph = gr.top_block()
    flowgraph.connect(qec.model_sampler(model, device=device), decoder, counter)
    for _ in range(2):
        flowgraph.start()
        time.sleep(0.3)
        flowgraph.stop()
        qec.wait(flowgraph)
    assert counter.counts().shots == 0


@pytest.mark.parametrize(
    "blocks",
    [
        "shots, qec.decoder(model, gamma_ensemble_size=2, **endless), qec.null_sink(2, **on)",
        "rounds, qec.window_decoder(model, **endless), qec.null_sink(2, **on)",
    ],
    ids=["ensemble", "windows"],
)
def test_stop_ends_a_decode_that_is_followed_by_a_kernels_first_use(device, blocks):
    script = f"""import time
from gnuradio import gr, qec
model = qec.model.from_circuit(qec.circuit.builtin("bb72", p=0.01))
on = dict(device="{device}")
endless = dict(name="relay_bp", basis="Z", stopping_criterion="all", num_sets=10**7, **on)
shots, rounds = qec.model_sampler(model, **on), qec.round_sampler(model, **on)
flowgraph = gr.top_block()
flowgraph.connect({blocks})
flowgraph.start()
time.sleep(0.3)
flowgraph.stop()
qec.wait(flowgraph)"""
    assert subprocess.run([sys.executable, "-c", script], timeout=60).returncode == 0


def test_an_error_that_nobody_collects_makes_the_process_fail():
    script = """from gnuradio import gr, qec
flowgraph = gr.top_block()
sampler = qec.model_sampler(qec.model.from_dem_text("error(0.1) D0"))
flowgraph.connect(sampler, qec.shot_file_sink("/dev/full", 1))
flowgraph.run()"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 1
    assert "a flowgraph failed: cannot write '/dev/full': No space left" in done.stderr


def peak_memory(device, model, num_shots):
    """Host and GPU memory in bytes, at their highest while `gr-qec decode` runs."""
    command = ["gr-qec", "decode", "--dem", model, "--shots", str(num_shots), "--device", device]
    process = subprocess.Popen([*command, "--decoder", "relay_bp", "--out", os.devnull])
    query = ["nvidia-smi", "--query-gpu=memory.used", "--format=csv,noheader,nounits", "--id=0"]
    on_gpu = 0
    while (ended := os.wait4(process.pid, os.WNOHANG))[0] == 0:
        if device == "cuda":
            on_gpu = max(on_gpu, int(subprocess.check_output(query)) << 20)
        time.sleep(0.01)
    process.returncode = ended[1]
    assert process.returncode == 0
    return ended[2].ru_maxrss << 10, on_gpu


def test_memory_does_not_grow_from_one_to_ten_million_shots(device, tmp_path, request):
    model = tmp_path / "small.dem"
    model.write_text("error(0.01) D0 L0\nerror(0.01) D0 D1\nerror(0.01) D1\ndetector D63")
    if device == "cuda":
        model = request.getfixturevalue("data") / "circuits/gross_z_only_p0.001.dem"
    few, many = (peak_memory(device, model, count) for count in (10**6, 10**7))
    print(f"peak host and GPU bytes: {few} and {many}")
    assert many == pytest.approx(few, rel=0.05)
