"""The warning for shots that do not fit their model, in `qec.Decoder` and in `gr-qec decode`."""

import bz2
import lzma
import re
import subprocess
import warnings
import zlib

import numpy as np
import pytest
import stim
from gnuradio import qec
from gnuradio.qec import qec_python as native

from support import decode_summary, gr_qec, pack, sample

# Every warning that a test does not expect fails it.
pytestmark = pytest.mark.filterwarnings("error:the shots do not fit")


def surface(p=0.005):
    return stim.Circuit(qec.circuit.builtin("surface", distance=3, p=p).text())


def shots_of(circuit, count):
    return circuit.compile_detector_sampler(seed=1).sample(count)


def misfit(model, shots):
    return native.firing_rate_check(model, None).misfit(pack(shots).tobytes())


def rates_in(message):
    """Returns the observed and the expected mean rates that a warning gives."""
    return [float(number) / 100 for number in re.findall(r"([\d.e-]+)%", message)[:2]]


@pytest.mark.parametrize(("modelled", "true"), [(0.002, 0.02), (0.02, 0.002), (0, 0.01)])
def test_noise_of_another_strength_warns_with_both_rates(device, modelled, true):
    shots = shots_of(surface(true), 1000)
    with pytest.warns(RuntimeWarning, match="do not fit the model") as caught:
        qec.Decoder(surface(modelled), device=device).decode_batch(shots, return_status=True)
    expected = shots_of(surface(modelled), 200_000).mean()
    assert rates_in(str(caught[0].message)) == pytest.approx([shots.mean(), expected], rel=0.02)
    assert caught[0].filename == __file__


@pytest.mark.gpu
def test_shots_on_a_gpu_are_checked_too():
    cupy = pytest.importorskip("cupy")
    decoder = qec.Decoder(surface())
    decoder.decode_batch(cupy.asarray(shots_of(surface(), 10_000)))
    with pytest.warns(RuntimeWarning, match="do not fit"):
        decoder.decode_batch(cupy.asarray(shots_of(surface(0.05), 10_000)))


def test_detectors_in_another_order_are_noticed_though_their_mean_is_right():
    model = qec.model.from_dem_text("error(0.2) D0\nerror(0.2) D1\nerror(0.01) D2\nerror(0.01) D3")
    shots, _ = sample(model, 1000)
    assert misfit(model, shots) is None
    assert re.search(
        r"4 of 4 .* such as D[23] with .*% where 1% is expected", misfit(model, shots[:, ::-1])
    )


@pytest.mark.parametrize("count", [1, 3, 30, 5000])
def test_a_model_s_own_shots_fit_however_correlated_its_detectors(count):
    burst = "error(0.2) " + " ".join(f"D{detector}" for detector in range(300))
    for text in (burst, "error(0.9) D0\nerror(1) D1\nerror(0.5) D2 ^ D3\ndetector D4"):
        model = qec.model.from_dem_text(text)
        shots, _ = sample(model, 20 * count)
        assert {misfit(model, batch) for batch in np.split(shots, 20)} == {None}


def test_a_rough_model_and_a_bad_qubit_are_tolerated():
    model = qec.model.from_circuit(surface(0.005))
    for true in (0.003, 0.008):
        shots = shots_of(surface(true), 20_000)
        assert misfit(model, shots) is None
    shots = shots_of(surface(0.005), 20_000)
    shots[::2, 5] = True
    assert misfit(model, shots) is None


def test_small_batches_that_were_made_by_hand_do_not_warn():
    decoder = qec.Decoder(surface())
    for shots in (np.eye(24, dtype=bool), np.ones((100, 24), bool), np.zeros((100, 24), bool)):
        decoder.decode_batch(shots, return_status=True)


def test_consecutive_batches_that_do_not_fit_get_one_warning():
    decoder, good, bad = qec.Decoder(surface()), shots_of(surface(), 500), np.zeros((500, 24), bool)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for shots, total in ((good, 0), (bad, 1), (bad, 1), (good, 1), (bad, 2)):
            decoder.decode_batch(shots)
            assert len(caught) == total


def test_only_what_the_decoder_assumes_is_checked():
    circuit = qec.circuit.builtin("surface", distance=3, p=0.005)
    shots = shots_of(surface(), 500)
    overridden = qec.Decoder(surface(0.0001), "nv-qldpc-decoder", error_rate=0.005)
    overridden.decode_batch(shots, return_status=True)
    decoder = qec.Decoder(circuit, "relay_bp", basis="Z", pre_iter=1, num_sets=0)
    # The detectors of the first round are all Z.
    coordinates = surface().get_detector_coordinates()
    z_places = {tuple(place[:2]) for place in coordinates.values() if place[2] == 0}
    is_z = np.array([tuple(coordinates[at][:2]) in z_places for at in range(24)])
    decoder.decode_batch(shots | ~is_z, return_status=True)
    with pytest.warns(RuntimeWarning, match="do not fit"):
        decoder.decode_batch(shots | is_z, return_status=True)


@pytest.mark.parametrize("count", [5, 8192, 8193, 100_000])
def test_a_file_s_subsample_is_evenly_spaced_from_start_to_end(tmp_path, count):
    np.arange(count, dtype="<u4").tofile(tmp_path / "shots")
    file = native.input_file(tmp_path / "shots", 32, "b8", "detectors", 0, None)
    reader = native.host_reader(native.event_source(file), "host", 1000)
    while reader.read_detectors(np.empty((1000, 4), np.uint8)):
        pass
    kept = np.frombuffer(file.subsample(), "<u4")
    assert min(count, 4096) <= len(kept) <= 8192
    np.testing.assert_array_equal(kept, np.arange(0, count, kept[1]))


@pytest.fixture
def files(tmp_path):
    """The flags for a circuit's file and for a file of shots, which the test writes."""
    surface().to_file(tmp_path / "a.stim")
    return "--circuit", tmp_path / "a.stim", "--in", tmp_path / "shots"


@pytest.mark.parametrize("compress", [bytes, lzma.compress, bz2.compress, zlib.compress])
def test_the_command_warns_of_compressed_shots_only(files, compress):
    contents = compress(pack(shots_of(surface(), 300)).tobytes())
    files[-1].write_bytes(contents[: len(contents) // 3 * 3])
    found = decode_summary(*files)["warnings"]
    assert ["shots' do not fit the model" in each for each in found] == [True] * (
        compress is not bytes
    )


def test_a_file_of_noise_that_ends_inside_a_shot_gets_the_warning_too(files):
    files[-1].write_bytes(np.random.default_rng(1).bytes(301))
    done = gr_qec("decode", *files, "--json")
    assert done.returncode == 2
    assert re.search(r"do not fit the model.*\n.*ends inside it", done.stderr)
    assert rates_in(done.stderr)[0] == pytest.approx(0.5, abs=0.05)


def test_a_pipe_is_checked_while_it_is_still_open(files):
    command = ["gr-qec", "decode", *files[:2], "--out", "/dev/null"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(np.random.default_rng(1).bytes(300))
        process.stdin.flush()
        assert any(b"standard input do not fit" in line for line in process.stderr)


@pytest.mark.parametrize("experiment", ["d3_r15", "d5_r15"])
def test_real_hardware_fits_its_models_but_its_measurements_do_not(data, experiment):
    folder = data / "sycamore" / experiment
    events = (folder / "detection_events.b8").read_bytes()
    models = [qec.model.from_dem_file(path) for path in folder.glob("*.dem")]
    assert len(models) == 3
    for model in models:
        check = native.firing_rate_check(model, None)
        for count in (20, 1000, 50_000):
            assert check.misfit(events[: count * model.detector_bytes]) is None
        assert check.misfit((data / "sycamore/d3_r15/measurements.b8").read_bytes())
