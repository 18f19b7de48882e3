"""Tests get_corrections_with_gap, on every kind of ring."""

import struct

import numpy as np
import pytest
from gnuradio import qec
from gnuradio.qec.cli.server_process import replace_file
from server_support import DISPATCHES, identity, run_server, server, write_config

from ring_support import serving
from support import sample

CIRCUIT = qec.circuit.builtin("surface", distance=3, p=0.01)
MODEL = qec.model.from_circuit(CIRCUIT).one_basis("Z")


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_gap_is_that_of_the_decoder_alone(tmp_path, device, dispatch):
    (dem := tmp_path / "a.dem").write_text(MODEL.text())
    shots = sample(MODEL, 40)[0]
    decoder = {"id": 0, "type": "auto", "dem": "a.dem", "gap": True, "device": device}
    config = write_config(tmp_path, [decoder | DISPATCHES[dispatch], identity(1)], "shm")
    with server(config) as started:
        own, crossing = (qec.decoder_client(started.endpoint(ring)) for ring in (0, 1))
        for text in (MODEL.text(), MODEL.text() + "error(0.2) D0 D1\n"):
            replace_file(dem, text)
            assert "reloaded" in started.reload()
            alone = qec.Decoder(qec.model.from_dem_text(text), "matching", device=device)
            flips, gaps = alone.decode_batch(shots, return_gap=True)
            assert len(set(gaps)) > 10
            for index, shot in enumerate(shots):
                client = crossing if index % 4 == 0 else own
                client.enqueue(0, shot)
                corrections, gap = client.get_corrections_with_gap(0, 1)
                assert (corrections.tolist(), gap) == (flips[index].tolist(), gaps[index])
        for shot in shots:
            own.enqueue(0, shot)
        total = np.bitwise_xor.reduce(flips).astype(np.uint8)
        assert own.get_corrections(0, 1, reset=False).tolist() == total.tolist()
        reply = started.calls(0).call("get_corrections_with_gap", struct.pack("<qqB", 0, 1, 0))
        assert reply.result == struct.pack("<Bf", total[0], gaps.min())
        assert own.get_corrections(0, 1).tolist() == total.tolist()
        for number, size, status in [(0, 1, 4), (0, 2, 2), (1, 3, 2)]:
            with pytest.raises(qec.call_error) as raised:
                own.get_corrections_with_gap(number, size)
            assert raised.value.status == status


def test_a_decoder_that_has_no_gap_is_refused(tmp_path):
    (tmp_path / "a.stim").write_text(CIRCUIT.text())
    decoder = {"id": 0, "circuit": "a.stim", "gap": True}
    for keys, cause in [
        ({"type": "relay_bp"}, "gap"),
        ({"type": "matching", "windows": {}}, "windows give no gap"),
    ]:
        done = run_server(write_config(tmp_path, [decoder | keys]), "--check")
        assert (done.returncode, cause in done.stderr, "server.yaml:" in done.stderr) == (
            1,
            True,
            True,
        )


def test_a_handler_in_a_flowgraph_gives_the_gap():
    model = qec.model.from_dem_text("error(0.1) D0 L0\nerror(0.2) D0 D1\nerror(0.2) D1")
    ring = qec.ring_transport("shm")
    with serving(ring, {qec.host_dispatcher(): [qec.decoder_handler(model, gap=True)]}):
        client = qec.decoder_client(ring.endpoint())
        client.enqueue(0, [1, 0])
        corrections, gap = client.get_corrections_with_gap(0, 1)
    assert (corrections.tolist(), gap) == ([1], pytest.approx(np.log(16 / 9), abs=1e-3))
