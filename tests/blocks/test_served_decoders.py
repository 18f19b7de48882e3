"""Tests decoder_handler, remote_decoder and decoder_client together, in one process."""

import signal
import socket
import threading
import time

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

from ring_support import eventually, serving, wire
from support import decode, pack, run_block, unpack

CODE = qec.circuit.builtin("surface", distance=3, p=0.01)
MODEL = qec.model.from_circuit(CODE)
LINE = qec.model.from_dem_text("".join(f"error(0.1) D{n} L{n % 2}\n" for n in range(20)))


def dispatchers_for(handler, dispatch, device):
    kinds = {"host": [qec.host_dispatcher], "device_graph": [qec.device_dispatcher]}
    kinds["shared"] = [qec.device_dispatcher, qec.host_dispatcher]
    return {kind(device=device): [handler] for kind in kinds[dispatch]}


@pytest.mark.parametrize(
    ("dispatch", "options"),
    [
        ("host", {}),
        ("device_graph", {}),
        ("device_graph", {"precision": "single"}),
        ("device_graph", {"scheduler": True}),
        ("device_graph", {"predecoder": True}),
        ("host", {"predecoder": True}),
        ("shared", {}),
    ],
)
def test_measurements_get_the_stream_paths_answers_in_every_run(device, dispatch, options):
    # Its first detector is 1 when all measurements are 0.
    code = qec.circuit.from_text("X 99\nM 99\nDETECTOR rec[-1]\n" + CODE.text())
    model = qec.model.from_circuit(code)
    (shots,) = run_block(qec.circuit_sampler(code, num_shots=200, seed=2, measurements=True))
    (detectors,) = run_block(qec.detection_events(code), [shots])
    parameters = {
        "num_sets": 3,
        "device": device,
    }
    parameters |= {key: options.get(key) for key in ("precision", "predecoder")}
    wanted = decode(model, unpack(detectors, code.num_detectors), "relay_bp", **parameters)

    handler = qec.decoder_handler(
        model,
        "relay_bp",
        decoder_id=7,
        dispatch=dispatch,
        check_counter=True,
        **parameters | options,
    )
    assert code.round_sizes() == [1, 8, 8, 8, 9]
    client = qec.remote_decoder(34, 1, decoder_id=7, round_bits=code.round_sizes())
    source, sink = blocks.vector_source_b(shots.ravel().tolist(), vlen=5), blocks.vector_sink_b()
    transport, flowgraph = qec.ring_transport(), gr.top_block()
    wire(flowgraph, transport, dispatchers_for(handler, dispatch, device))
    flowgraph.msg_connect(client, "ring", transport, "ring")
    flowgraph.connect(source, client, sink)
    for _ in range(2):
        source.rewind()
        sink.reset()
        qec.run(flowgraph)
        assert sink.data() == wanted.observables[:, 0].tolist()
        assert repr(handler.counts()) == (
            "decoder_counts(decodes=200, enqueues=1000, gets=200, resets=200, errors=0)"
        )


@pytest.fixture
def endpoint():
    """A ring whose slots hold 8 bits. Its decoder 1 takes detectors, although it has a circuit."""
    handlers = [
        qec.decoder_handler(LINE, "pymatching"),
        qec.decoder_handler(MODEL, decoder_id=1, takes_detectors=True),
        qec.decoder_handler(LINE, decoder_id=2, detector_matrix=np.eye(20, 21, 1)),
    ]
    transport = qec.ring_transport("udp", arguments=["--slot-size=57"])
    with serving(transport, {qec.host_dispatcher(): handlers}):
        yield transport.endpoint()


def test_the_client_splits_long_rounds_and_raises_statuses(endpoint):
    client, bits = qec.decoder_client(endpoint), np.arange(20) == 17
    client.enqueue(0, bits[:3])
    client.enqueue(2, [0, *bits])
    client.enqueue(0, bits[3:])
    assert client.get_corrections(0, 2, reset=False).tolist() == [0, 1]
    assert [client.get_corrections(each, 2).tolist() for each in (0, 2)] == [[0, 1]] * 2
    client.enqueue(1, [0] * MODEL.num_detectors)
    assert client.get_corrections(1, 1).tolist() == [0]
    for decoder, count, status in [(0, 2, 4), (0, 3, 2), (5, 2, 1)]:
        with pytest.raises(
            qec.call_error, match=f"decoder {decoder} gave status {status} "
        ) as seen:
            client.get_corrections(decoder, count)
        assert seen.value.status == status
    client.enqueue(0, [0] * 21)
    with pytest.raises(qec.call_error, match="more bits than its volume"):
        client.get_corrections(0, 2)
    client.reset(0)
    client.enqueue(0, [1] + [0] * 19)
    assert client.get_corrections(0, 2).tolist() == [1, 0]
    for wrong in ([2], [0.5], [], [[1]]):
        with pytest.raises(ValueError, match=r"round|0 bits"):
            client.enqueue(0, wrong)


def test_a_client_says_that_its_server_has_gone():
    transport = qec.ring_transport("udp")
    with serving(transport, {qec.host_dispatcher(): [qec.decoder_handler(LINE)]}):
        client = qec.decoder_client("127.0.0.1:" + transport.endpoint().split("=")[-1])
    with pytest.raises(RuntimeError, match="no server listens"):
        client.get_corrections(0, 2)


@pytest.mark.parametrize("calls_back", [False, True])
def test_a_signal_ends_a_clients_wait(calls_back):
    def interrupt(*_):
        if calls_back:
            client.reset(0)
        raise KeyboardInterrupt

    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        client = qec.decoder_client(silent.getsockname()[1], timeout=20)
        previous = signal.signal(signal.SIGUSR1, interrupt)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGUSR1]).start()
        began = time.monotonic()
        with pytest.raises(RuntimeError if calls_back else KeyboardInterrupt):
            client.get_corrections(0, 1)
        signal.signal(signal.SIGUSR1, previous)
    assert time.monotonic() - began < 10


def test_the_block_gives_statuses_and_times_from_when_a_round_was_due(endpoint):
    shots = pack(np.eye(20)[np.arange(200) % 20])
    client = qec.remote_decoder(20, 2, round_bits=[3, 17], round_rate=1e9, endpoint=endpoint)
    corrections, status, seconds = run_block(client, [shots], 3)
    assert corrections[:, 0].tolist() == [1, 2] * 100
    assert not status.any()
    # All rounds were due at once, so each shot waits for those before it.
    assert (np.diff(seconds.view(np.float64)[:, 0]) > 0).all()
    short = qec.remote_decoder(19, 2, endpoint=endpoint, lockstep=True)
    assert run_block(short, [shots], 2)[1].view(np.int32).ravel().tolist() == [4] * 200
    with pytest.raises(RuntimeError, match="shot 0 of decoder 0 got status 4"):
        run_block(qec.remote_decoder(19, 2, endpoint=endpoint), [shots])
    with pytest.raises(ValueError, match="the rounds have 3 bits in all, but a shot has 20"):
        qec.remote_decoder(20, 2, round_bits=[3])


@pytest.mark.parametrize(
    ("dispatches", "wired", "cause"),
    [
        (["host"], "device_graph", "so its dispatch must be device_graph or shared"),
        (["device_graph"], "host", "so its dispatch must be host or shared"),
        (["shared"], "host", "needs a host and a device dispatcher"),
        (["host", "host"], "host", "two decoders with the id 0"),
    ],
)
def test_wrong_wiring_is_refused(dispatches, wired, cause):
    flowgraph = gr.top_block()
    for dispatch in dispatches:
        handler = qec.decoder_handler(LINE, "single_error_lut", dispatch=dispatch)
        wire(flowgraph, qec.ring_transport(), dispatchers_for(handler, wired, "auto"))
    with pytest.raises(ValueError, match=cause):
        qec.run(flowgraph)


def endless_client(flowgraph, **options):
    """Adds a remote decoder that sends LINE's shots without end, and returns it and its sink."""
    client, sink = qec.remote_decoder(20, 2, **options), blocks.vector_sink_b()
    flowgraph.connect(blocks.null_source(3), client, sink)
    return client, sink


@pytest.mark.parametrize("num_rings", [1, 2])
def test_two_clients_of_a_flowgraph_cannot_share_a_decoder(num_rings):
    flowgraph, rings = gr.top_block(), [qec.ring_transport() for _ in range(num_rings)]
    for number, ring in enumerate(rings):
        handler = qec.decoder_handler(LINE, decoder_id=4 + number)
        wire(flowgraph, ring, {qec.host_dispatcher(): [handler]})
    for ring in (rings[0], rings[-1]):
        flowgraph.msg_connect(endless_client(flowgraph, decoder_id=4)[0], "ring", ring, "ring")
    with pytest.raises(ValueError, match=r"another remote_decoder .* also uses decoder 4"):
        flowgraph.start()


def test_a_decoder_has_one_client_at_a_time_however_its_endpoint_is_spelled(endpoint):
    spelled_otherwise = endpoint.replace("transport=", "  transport=")
    first, second = gr.top_block(), gr.top_block()
    _, answers = endless_client(first, endpoint=endpoint)
    client, sink = qec.remote_decoder(20, 2, endpoint=spelled_otherwise), blocks.vector_sink_b()
    second.connect(blocks.vector_source_b([1, 0, 0], vlen=3), client, sink)
    first.start()
    try:
        eventually(answers.data)
        with pytest.raises(ValueError, match="another client on this host also uses decoder 0"):
            qec.run(second)
    finally:
        first.stop()
        qec.wait(first)
    assert not any(answers.data())

    third = gr.top_block()
    second.disconnect_all()
    third.connect(blocks.vector_source_b([1, 0, 0], vlen=3), client, sink)
    qec.run(third)
    assert sink.data() == [1]


@pytest.mark.parametrize("dispatch", ["host", "device_graph"])
def test_a_served_matcher_uses_heralds(device, dispatch):
    model = qec.model.from_dem_text(
        "error(0.01) D1\nerror(0.001) D1 D2\nerror(0.001) D2 L0\n"
        "error(0.1) D0\nerror(0.1) D0 ^ D1 D2\nerror(0.1) D3\nerror(0.1) D3 ^ D2 L0"
    )
    handler = qec.decoder_handler(model, dispatch=dispatch, device=device)
    client, transport = qec.remote_decoder(4, 1), qec.ring_transport()
    sink, flowgraph = blocks.vector_sink_b(), gr.top_block()
    wire(flowgraph, transport, dispatchers_for(handler, dispatch, device))
    flowgraph.msg_connect(client, "ring", transport, "ring")
    flowgraph.connect(blocks.vector_source_b([0b0010, 0b1011, 0b0010]), client, sink)
    qec.run(flowgraph)
    assert sink.data() == [0, 1, 0]
