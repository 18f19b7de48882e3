"""Tests that flowgraphs drawn in GRC compile, and that their scripts run."""

import itertools
import os
import re
import runpy
import shutil
import subprocess
import sys
import time
from unittest import mock

import numpy as np
import pytest
import yaml
from gnuradio import gr, qec
from gnuradio.blocks import vector_sink_b, vector_source_b

from grc_support import drawing_of, errors_in, opened, platform
from support import ROOT


def how_to_run(script):
    """Returns the keywords with which subprocess runs a generated script."""
    return {"args": [sys.executable, script], "cwd": script.parent, "text": True}


def compile_drawing(drawing, folder):
    """Generates a drawing's script in `folder`, and returns how to run it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        # GRC would write a hierarchical block to the user's home folder.
        patch.setattr(platform().config, "hier_block_lib_dir", str(folder))
        graph = opened(drawing)
        assert errors_in(graph) == ""
        platform().Generator(graph, str(folder)).write()
    return how_to_run(folder / f"{graph.get_option('id')}.py")


def compile_grc(grc, folder):
    return compile_drawing(yaml.safe_load(grc.read_text()), folder)


def log_of(how):
    """Runs a script, asserts that it succeeds, and returns all that it printed."""
    done = subprocess.run(capture_output=True, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def compile_and_run(grc, folder):
    return log_of(compile_grc(grc, folder))


def draw_and_run(blocks, wires, folder):
    return log_of(compile_drawing(drawing_of(blocks, wires), folder))


def test_an_example_compiles_and_decodes(tmp_path):
    log = compile_and_run(ROOT / "examples/sample_and_decode.grc", tmp_path)
    shots, mistakes = map(int, re.search(r"(\d+) shots, (\d+) mistakes", log).groups())
    assert shots == 5000
    assert 0 < mistakes < 50


def mistakes_in(log):
    """Returns the mistakes that each error counter logged, by the block's name."""
    return {name: int(count) for name, count in re.findall(r"(\w+) :.* shots, (\d+) mistakes", log)}


def test_the_file_example_decodes_the_files_beside_it(tmp_path):
    for name in ("model.dem", "shots.b8", "truth.01"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    truth = np.loadtxt(tmp_path / "truth.01")
    (count,) = mistakes_in(compile_and_run(ROOT / "examples/decode_a_file.grc", tmp_path)).values()
    assert 0 < count == (np.loadtxt(tmp_path / "predictions.01") != truth).sum() < 60


def test_the_comparison_shows_what_correlations_gain(tmp_path):
    mistakes = mistakes_in(compile_and_run(ROOT / "examples/two_decoders.grc", tmp_path))
    assert 0 < mistakes["correlated"] < mistakes["plain"] < 400


def test_the_postselection_example_discards_most_mistakes(tmp_path):
    log = compile_and_run(ROOT / "examples/postselection.grc", tmp_path)
    mistakes = mistakes_in(log)
    assert 0 < mistakes["kept_shots"] < mistakes["all_shots"] / 4
    assert f"a gap of 0 or more: 20000 shots, {mistakes['all_shots']} failures" in log


def test_the_readout_example_shows_what_soft_decoding_gains(tmp_path):
    mistakes = mistakes_in(compile_and_run(ROOT / "examples/iq_to_corrections.grc", tmp_path))
    assert 0 < mistakes["soft"] < 0.8 * mistakes["hard"] < 400


def test_the_digitiser_example_decodes_what_it_demodulates(tmp_path):
    log = compile_and_run(ROOT / "examples/digitiser_to_corrections.grc", tmp_path)
    # Tones that were mixed up or misread would make about half of the shots fail.
    assert 0 < int(re.search(r"5000 shots, (\d+) mistakes", log)[1]) < 100


def test_the_drift_examples_decoder_follows_the_noise_and_loses_no_shot(tmp_path):
    log = compile_and_run(ROOT / "examples/drifting_noise.grc", tmp_path)
    assert log.count(" 1000000 shots") == 3
    mistakes = mistakes_in(log)
    assert 0 < mistakes["following"] < min(1.1 * mistakes["told"], 0.85 * mistakes["fixed"])


@pytest.mark.parametrize(
    ("kind", "keep"), [("model_sampler", "all"), ("model_sampler", "Z"), ("circuit_sampler", "all")]
)
def test_a_variable_in_a_models_noise_reaches_its_sampler(tmp_path, kind, keep):
    blocks = {
        "p": ("variable", {"value": 0}),
        "model": ("model", {"distance": 3, "p": "p", "keep": keep}),
        "sampler": (kind, {"num_shots": 100}),
        "saved": ("shot_file_sink", {"path": tmp_path / "a.01", "num_bits": "model.num_detectors"}),
    }
    compile_drawing(drawing_of(blocks, "sampler:0>saved:0"), tmp_path)
    flowgraph = runpy.run_path(str(tmp_path / "drawn.py"))["drawn"]()
    flowgraph.set_p(0.05)
    qec.run(flowgraph)
    assert (tmp_path / "a.01").read_text().count("1") > 100


@pytest.mark.parametrize("priors", ["None", "model.written_priors()"])
def test_a_variable_in_a_models_noise_reaches_its_decoder(tmp_path, priors):
    blocks = {
        "p": ("variable", {"value": 0.01}),
        "model": ("model", {"distance": 3, "p": "p"}),
        "sampler": ("model_sampler", {}),
        "decoder": ("decoder", {"num_outputs": 1, "priors": priors}),
        "void": ("null_sink", {}),
    }
    compile_drawing(drawing_of(blocks, "sampler:0>decoder:0 decoder:0>void:0"), tmp_path)
    flowgraph = runpy.run_path(str(tmp_path / "drawn.py"))["drawn"]()
    flowgraph.decoder = mock.Mock(wraps=flowgraph.decoder)
    flowgraph.set_p(0.02)
    expected = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.02))
    flowgraph.decoder.set_priors.assert_called_once_with(expected.written_priors())


@pytest.mark.parametrize("derived", ["z", "model.one_basis(letter)"])
def test_a_variable_in_a_models_noise_reaches_the_blocks_of_a_derived_model(tmp_path, derived):
    blocks = {
        "p": ("variable", {"value": 0.01}),
        "letter": ("variable", {"value": "'Z'"}),
        "model": ("model", {"distance": 3, "p": "p"}),
        "z": ("variable", {"value": "model.one_basis('Z')"}),
        "sampler": ("model_sampler", {"model": derived}),
        "decoder": ("decoder", {"model": derived, "num_outputs": 1}),
        "void": ("null_sink", {}),
    }
    compile_drawing(drawing_of(blocks, "sampler:0>decoder:0 decoder:0>void:0"), tmp_path)
    flowgraph = runpy.run_path(str(tmp_path / "drawn.py"))["drawn"]()
    flowgraph.sampler, flowgraph.decoder = mock.Mock(), mock.Mock()
    flowgraph.set_p(0.02)
    whole = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3, p=0.02))
    expected = whole.one_basis("Z").written_priors()
    flowgraph.decoder.set_priors.assert_called_once_with(expected)
    assert flowgraph.sampler.set_model.call_args.args[0].written_priors() == expected


def test_variables_reach_the_round_sampler_the_readout_and_the_pace(tmp_path):
    blocks = {
        "level": ("variable", {"value": 0.01}),
        "model": ("model", {"distance": 3, "p": "level"}),
        "rounds": ("round_sampler", {}),
        "simulator": ("readout_simulator", {"noise": "level"}),
        "discriminator": ("readout_discriminator", {"thresholds": "[level]"}),
        "pace": ("throttle", {"items_per_second": "level"}),
        "client": ("remote_decoder", {"num_bits": 8, "round_rate": "level", "endpoint": "5000"}),
        "void": ("null_sink", {}),
    }
    names = list(blocks)[2:]
    wires = " ".join(f"{left}:0>{right}:0" for left, right in itertools.pairwise(names))
    compile_drawing(drawing_of(blocks, wires), tmp_path)
    flowgraph = runpy.run_path(str(tmp_path / "drawn.py"))["drawn"]()
    for name in names:
        setattr(flowgraph, name, mock.Mock(wraps=getattr(flowgraph, name)))
    flowgraph.set_level(0.02)
    flowgraph.rounds.set_model.assert_called_once_with(flowgraph.model)
    flowgraph.simulator.set_noise.assert_called_once_with(0.02)
    flowgraph.discriminator.set_thresholds.assert_called_once_with([0.02])
    flowgraph.pace.set_rate.assert_called_once_with(0.02)
    flowgraph.client.set_round_rate.assert_called_once_with(0.02)


# This moves the dashboard's slider, and prints the failure rates before and after that. It skips as
# many shots as the buffers can hold, since those keep the old noise. Then it waits until each
# plot's curve has left the zero line.
MOVE_THE_SLIDER = """
import time
from PyQt5 import Qt
from gnuradio import qec
import dashboard

application = Qt.QApplication([])
flowgraph = dashboard.dashboard()

def counts_after(num_shots):
    end = flowgraph.counter.counts().shots + num_shots
    while (counts := flowgraph.counter.counts()).shots < end:
        time.sleep(0.01)
    return counts

def curve_height(plot):
    image = plot.grab().toImage()
    rows = (
        y
        for y in range(image.height())
        for x in range(0, image.width(), 3)
        if image.pixelColor(x, y).saturation() > 200
    )
    return len(set(rows))

dashboard.snippets_main_after_init(flowgraph)
flowgraph.show()
assert curve_height(flowgraph._detector_plot_win) < 15
flowgraph.start()
before = counts_after(20_000)
flowgraph.findChild(Qt.QDoubleSpinBox).setValue(0.01)
num_old = flowgraph.sampler.nitems_written(0) + 2**21 // 15
first = counts_after(num_old - flowgraph.counter.counts().shots)
last = counts_after(20_000)
deadline = time.monotonic() + 60
for name in ("failure", "speed", "detector", "latency"):
    while curve_height(getattr(flowgraph, f"_{name}_plot_win")) < 15:
        assert time.monotonic() < deadline, f"the {name} plot is flat"
        application.processEvents()
assert not flowgraph.top_scroll.verticalScrollBar().isVisible()
flowgraph.stop()
qec.wait(flowgraph)
after = (last.failures - first.failures) / (last.shots - first.shots)
print("failure rates", before.failure_rate, after)
"""


def test_the_dashboard_fits_and_draws_and_its_slider_moves_the_failure_rate(tmp_path):
    pytest.importorskip("PyQt5")
    how = compile_grc(ROOT / "examples/dashboard.grc", tmp_path)
    environment = os.environ | {"HOME": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
    log = log_of(how | {"args": [sys.executable, "-c", MOVE_THE_SLIDER], "env": environment})
    before, after = map(float, re.search(r"failure rates (\S+) (\S+)", log).groups())
    # A shot that was lost would shift the truth against the predictions, and half would fail.
    assert 0 < before < 0.01 < 0.05 < after < 0.15


def test_the_soak_example_finds_no_race(tmp_path):
    log = compile_and_run(ROOT / "examples/long_chain_soak.grc", tmp_path)
    assert "100000 shots, 0 mistakes" in log


def test_grcc_compiles_the_dashboard_which_runs_until_it_is_closed(tmp_path):
    pytest.importorskip("PyQt5")
    if not shutil.which("grcc"):
        pytest.skip("grcc is not installed")
    environment = os.environ | {"HOME": str(tmp_path), "QT_QPA_PLATFORM": "offscreen"}
    environment.pop("DISPLAY", None)
    how = how_to_run(tmp_path / "dashboard.py") | {"env": environment}
    log_of(how | {"args": ["grcc", "-o", tmp_path, ROOT / "examples/dashboard.grc"]})
    with subprocess.Popen(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **how) as process:
        try:
            assert any("decoding with" in line for line in process.stdout)
            time.sleep(6)
            process.terminate()
            log = process.communicate(timeout=60)[0]
        finally:
            process.kill()
    assert (process.returncode, "Traceback" in log) == (0, False), log
    assert sum(mistakes_in(log).values()) > 0


def test_the_endless_example_gives_a_frame_for_each_round(tmp_path):
    compile_and_run(ROOT / "examples/endless_stream.grc", tmp_path)
    frames = (tmp_path / "frames.b8").read_bytes()
    assert len(frames) == 4 * 200_000
    assert 0.4 < sum(frames) / len(frames) < 0.6


def test_the_shared_ring_example_serves_both_sources(tmp_path):
    log = compile_and_run(ROOT / "examples/shared_ring.grc", tmp_path)
    assert int(re.search(r"2000 shots, (\d+) mistakes", log)[1]) < 60
    flags = (tmp_path / "any_fired.01").read_text().split()
    assert (len(flags), set(flags)) == (1000, {"0", "1"})


def test_the_server_example_serves_a_drawn_client_and_the_python_one(tmp_path):
    how = compile_grc(ROOT / "examples/decoding_server.grc", tmp_path)
    with subprocess.Popen(stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **how) as process:
        try:
            found = (re.search(r"serving at .*port=(\d+)", line) for line in process.stdout)
            ports = [each[1] for each in itertools.islice(filter(None, found), 2)]
            client = qec.decoder_client(ports[0], endpoints={1: ports[1]})
            client.enqueue(1, [0] * qec.circuit.builtin("bb72").num_measurements)
            assert client.get_corrections(1, 12).tolist() == [0] * 12
            blocks = {
                "model": ("model", {"source": "builtin", "code": "surface", "distance": 5}),
                "zeros": ("null_source", {"vlen": 19}),
                "first": ("head", {"vlen": 19, "num_items": 3}),
                "far": ("remote_decoder", {"num_bits": 145, "endpoint": ports[1]}),
                "saved": ("shot_file_sink", {"path": "saved.01"}),
            }
            draw_and_run(blocks, "zeros:0>first:0 first:0>far:0 far:0>saved:0", tmp_path)
            assert (tmp_path / "saved.01").read_text() == "0\n" * 3
        finally:
            process.kill()


def test_a_tap_and_a_client_compile_with_the_outputs_that_their_sizes_leave(tmp_path):
    blocks = {
        "zeros": ("null_source", {"vlen": 8}),
        "first": ("head", {"vlen": 8, "num_items": 3}),
        "client": ("ring_client", {"result_bytes": 0, "key": 5}),
        "status": ("null_sink", {"type": "int"}),
        "ring": ("ring_transport", {"provider": "udp", "arguments": "--num-slots=2 --port=0"}),
        "loop": ("host_dispatcher", {}),
        "silent": ("ring_handler", {"function": "echo", "handle": "lambda _: None", "key": 5}),
        "tap": ("ring_tap", {"arg_bytes": 1}),
        "calls": ("null_sink", {"vlen": 24}),
        "keys": ("shot_file_sink", {"path": "keys.01", "num_bits": 3}),
    }
    wires = "zeros:0>first:0 first:0>client:0 client:0>status:0 client:ring>ring:ring "
    wires += "ring:ring>loop:ring loop:calls>silent:calls ring:ring>tap:ring "
    draw_and_run(blocks, wires + "tap:0>calls:0 tap:1>keys:0", tmp_path)
    assert (tmp_path / "keys.01").read_text().split() == ["101"] * 3


def test_the_other_blocks_compile_with_sizes_from_the_model(tmp_path):
    circuit = tmp_path / "pairs.stim"
    circuit.write_text(
        "CX sweep[0] 0\nX_ERROR(0.1) 0\nM 0 1 2 3 4 5 6 7 8\n"
        "DETECTOR rec[-9]\nOBSERVABLE_INCLUDE(8) rec[-9]"
    )
    (tmp_path / "line.dem").write_text("error(0.1) D0 L0")
    (tmp_path / "measured.01").write_text("100000000\n100000000\n000000001\n")
    (tmp_path / "sweep.01").write_text("0\n1\n0\n")
    source = {"format": "01", "kind": "measurements"}
    blocks = {
        "model": ("model", {"source": "circuit", "path": circuit}),
        "line": ("model", {"source": "dem", "path": tmp_path / "line.dem"}),
        "measured": ("shot_file_source", source | {"path": "measured.01", "num_bits": 9}),
        "sweep": ("shot_file_source", source | {"path": "sweep.01", "num_bits": 1}),
        "events": ("detection_events", {}),
        "decoder": ("decoder", {"num_outputs": 1}),
        "predicted": ("shot_file_sink", {"path": "predicted.hits", "format": "hits"}),
        "parity": (
            "detection_events",
            {"source": "matrix", "matrix": [[8]], "num_measurements": 9},
        ),
        "last": ("shot_file_sink", {"path": "last.01", "num_bits": "line.num_detectors"}),
        "sampler": ("circuit_sampler", {"num_shots": 7}),
        "counter": ("error_counter", {"with_status": False}),
    }
    wires = "measured:0>events:0 sweep:0>events:1 events:0>decoder:0 decoder:0>predicted:0 "
    wires += "measured:0>parity:0 parity:0>last:0 sampler:1>counter:0 sampler:1>counter:1 "
    wires += "sampler:0>sampled:0"
    blocks["sampled"] = ("shot_file_sink", {"path": "sampled.01", "num_bits": 1})

    assert "7 shots, 0 mistakes" in draw_and_run(blocks, wires, tmp_path)
    assert (tmp_path / "predicted.hits").read_text() == "8\n\n\n"
    assert (tmp_path / "last.01").read_text() == "0\n0\n1\n"


EMBEDDED = """
import numpy as np
from gnuradio import qec

class blk(qec.gpu_sync_block):
    def __init__(self, offset=0):
        super().__init__("offset", [np.uint8], [np.uint8])
        self.offset = offset

    def work(self, input_items, output_items):
        output_items[0][:] = input_items[0] + self.offset
        return len(output_items[0])
"""


def test_the_stream_blocks_and_an_embedded_python_block_compile_and_compute(tmp_path):
    byte = {"type": "byte"}
    row = {
        "zeros": ("null_source", {}),
        "first": ("head", {"num_items": 4}),
        "paced": ("throttle", {"items_per_second": 1e6}),
        "offset": ("epy_block", {"_source_code": EMBEDDED, "offset": 1}),
        "late": ("delay", {"num_items": 2}),
        "triple": ("multiply_const", byte | {"constant": 3}),
        "twice": ("add", byte),
        "odd": ("bitwise_xor", {"num_inputs": 3}),
        "deal": ("deinterleave", {}),
        "gather": ("interleave", {}),
        "join": ("stream_to_vector", {}),
        "split": ("vector_to_stream", {}),
        "loose": ("unpack_bits", {}),
        "packed": ("pack_bits", {}),
        "chosen": ("select_bits", {"indices": [2, 1, 0]}),
        "same": ("copy", {}),
        "saved": ("shot_file_sink", {"path": "saved.01", "num_bits": 3}),
    }
    wires = " ".join(f"{left}:0>{right}:0" for left, right in itertools.pairwise(row))
    wires += " triple:0>twice:1 late:0>odd:1 late:0>odd:2 deal:1>gather:1"
    wires += " same:0>probe:0 same:0>void:0"
    draw_and_run(row | {"probe": ("rate_probe", {}), "void": ("null_sink", {})}, wires, tmp_path)
    assert (tmp_path / "saved.01").read_text().split() == ["000"] * 2 + ["110"] * 4


def test_a_mesh_variable_places_a_decoder_and_a_member_another_block(tmp_path):
    blocks = {
        "mesh": ("mesh", {"members": "host, host, host"}),
        "model": ("model", {"source": "builtin", "code": "surface", "distance": 3}),
        "sampler": ("model_sampler", {"num_shots": 900, "device": "mesh.members[1]"}),
        "decoder": ("decoder", {"num_outputs": 1, "device": "mesh"}),
        "counter": ("error_counter", {"with_status": False}),
    }
    wires = "sampler:0>decoder:0 decoder:0>counter:0 sampler:1>counter:1"
    log = draw_and_run(blocks, wires, tmp_path)
    assert "pymatching on host,host,host" in log
    assert "900 shots" in log


def file_sink(name, port_type, vlen=1):
    """Returns a stock File Sink that writes the file `name`."""
    return "blocks_file_sink", {"file": repr(name), "type": port_type, "vlen": vlen}


def decode_outputs(outputs, blocks, wires, folder):
    """Runs a drawing in which a decoder with those outputs gets the same 50 shots every time."""
    (folder / "line.dem").write_text("error(0.2) D0 L0\nerror(0.2) D0 D1\nerror(0.2) D1")
    source = {
        "model": ("model", {"source": "dem", "path": folder / "line.dem"}),
        "sampler": ("model_sampler", {"num_shots": 50, "seed": 1}),
        "decoder": ("decoder", {"decoder": "relay_bp", "outputs": outputs}),
    }
    draw_and_run(source | blocks, f"sampler:0>decoder:0 {wires}", folder)


def test_any_outputs_reach_stock_file_sinks_null_sinks_and_virtual_sinks(tmp_path):
    types = {
        "observables": ("byte", 1),
        "status": ("byte", 1),
        "weight": ("f64", 1),
        "iterations": ("int", 1),
        "errors": ("byte", 1),
        "marginals": ("float", 3),
    }
    blocks, wires = {}, ""
    for port, (name, (port_type, vlen)) in enumerate(types.items()):
        blocks[f"null_{name}"] = ("null_sink", {"type": port_type, "vlen": vlen})
        blocks[name] = file_sink(name, *(("byte", 8) if name == "weight" else (port_type, vlen)))
        wires += f" decoder:{port}>null_{name}:0 decoder:{port}>{name}:0"
    blocks["as_bytes"] = ("copy", {"type": "f64", "as_bytes": True})
    wires = wires.replace(">weight:0", ">as_bytes:0 as_bytes:0>weight:0")
    decode_outputs(", ".join(types), blocks, wires, tmp_path)
    errors = np.fromfile(tmp_path / "errors", np.uint8)
    assert len(errors) == 50
    assert errors.any()
    assert np.fromfile(tmp_path / "weight") == pytest.approx((errors != 0) * np.log(4), rel=1e-5)

    # The ports keep their numbers in GRC when those before them are hidden.
    blocks = {
        "status": file_sink("status_again", "byte"),
        "to_errors": ("virtual_sink", {"stream_id": "chosen"}),
        "from_errors": ("virtual_source", {"stream_id": "chosen"}),
        "errors": file_sink("errors_again", "byte"),
        "copied": ("copy", {"type": "float", "vlen": 3}),
        "marginals": file_sink("marginals_again", "float", 3),
    }
    wires = "decoder:1>status:0 decoder:4>to_errors:0 from_errors:0>errors:0 "
    wires += "decoder:5>copied:0 copied:0>marginals:0"
    decode_outputs("marginals, status, errors", blocks, wires, tmp_path)
    for name in ("status", "errors", "marginals"):
        assert (tmp_path / f"{name}_again").read_bytes() == (tmp_path / name).read_bytes()
    assert "_grc" not in (tmp_path / "drawn.py").read_text()


def test_any_outputs_reach_the_pads_of_a_hierarchical_block(tmp_path):
    (tmp_path / "line.dem").write_text("error(0.2) D0 L0\nerror(0.2) D0 D1\nerror(0.2) D1")
    blocks = {
        "model": ("model", {"source": "dem", "path": tmp_path / "line.dem"}),
        "shots": ("pad_source", {"type": "byte"}),
        "decoder": ("decoder", {"outputs": "status, errors"}),
        "pad_0": ("pad_sink", {"type": "byte"}),
        "pad_1": ("pad_sink", {"type": "byte"}),
    }
    drawing = drawing_of(blocks, "shots:0>decoder:0 decoder:4>pad_0:0 decoder:1>pad_1:0")
    drawing["options"]["parameters"]["generate_options"] = "hb"
    compile_drawing(drawing, tmp_path)
    hierarchy = runpy.run_path(str(tmp_path / "drawn.py"))["drawn"]()
    flowgraph, errors, status = gr.top_block(), vector_sink_b(), vector_sink_b()
    flowgraph.connect(vector_source_b([0, 1, 3, 2]), hierarchy, errors)
    flowgraph.connect((hierarchy, 1), status)
    qec.run(flowgraph)
    assert sorted(errors.data()) == [0, 1, 2, 4]
    assert list(status.data()) == [0] * 4


def test_variables_may_have_the_names_that_a_models_own_code_uses(tmp_path):
    blocks = {
        "whole": ("model", {"code": "surface", "distance": 3}),
        "model": ("variable", {"value": "whole.one_basis('Z')"}),
        "circuit": ("variable", {"value": "whole.circuit"}),
        "rounds": ("variable", {"value": "len(circuit.round_sizes())"}),
        "pair": ("mesh", {}),
        "mesh": ("variable", {"value": "pair.members[1]"}),
        "sampler": ("model_sampler", {"num_shots": "rounds", "device": "mesh"}),
        "saved": ("shot_file_sink", {"path": "saved.01", "num_bits": "model.num_detectors"}),
    }
    draw_and_run(blocks, "sampler:0>saved:0", tmp_path)
    assert [len(shot) for shot in (tmp_path / "saved.01").read_text().split()] == [16] * 4
