"""Tests clients, handlers and taps as blocks of a flowgraph, and the refusal of wrong wiring."""

import math
import os
import subprocess
import sys
import threading

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

from ring_support import SHAPES, Client, Reply, echoing, eventually, frame, key, serving, wire


def rows(count, width, seed=1):
    return np.random.default_rng(seed).integers(0, 256, (count, width), np.uint8)


def feed(flowgraph, items, client, transport=None, before=(), after=()):
    """Connects a source of the items to a client, and returns a function that gets the results."""
    width = client.output_signature().sizeof_stream_item(0)
    source = blocks.vector_source_b(items.ravel().tolist(), vlen=items.shape[1])
    sink = blocks.vector_sink_b(width)
    flowgraph.connect(source, *before, client, *after, sink)
    if transport:
        flowgraph.msg_connect(client, "ring", transport, "ring")
    return lambda: np.array(sink.data(), np.uint8).reshape(-1, width)


def on_host(*handlers):
    return {qec.host_dispatcher(): handlers}


@pytest.mark.parametrize("provider", ["local", "shm", "udp"])
@pytest.mark.parametrize("shape", SHAPES)
def test_clients_of_cpu_and_gpu_streams_lose_nothing_and_end_the_flowgraph(device, provider, shape):
    transport = qec.ring_transport(provider, arguments=[f"--first-count={2**32 - 100}"])
    flowgraph = wire(gr.top_block(), transport, echoing(shape, device))
    short, long = rows(40, 3), rows(400, 150)
    copies = [[qec.copy(150, device=device)] for _ in range(2)]
    first = feed(flowgraph, short, qec.ring_client("echo", 3, 11, key=5), transport)
    second = feed(flowgraph, long, qec.ring_client("echo", 150, 150), transport, *copies)
    qec.run(flowgraph)
    assert [bytes(row) for row in first()] == [key(5) + bytes(row) for row in short]
    assert np.array_equal(second(), long)
    assert transport.counters().calls == 440


@pytest.mark.parametrize("provider", ["shm", "udp"])
def test_a_client_reaches_an_endpoint_and_names_what_went_wrong(provider):
    transport, gate = qec.ring_transport(provider, arguments=["--slot-size=300"]), threading.Event()

    def run_client(function, result_bytes=270, **options):
        client = qec.ring_client(
            function, 270, result_bytes, endpoint=transport.endpoint(), **options
        )
        results = feed(flowgraph := gr.top_block(), rows(50, 270), client)
        qec.run(flowgraph)
        return results()

    stuck = qec.ring_handler("stuck", lambda _: 0 if gate.wait() else 1)
    with serving(transport, on_host(qec.echo_handler(), stuck)):
        assert np.array_equal(run_client("echo"), rows(50, 270))
        with pytest.raises(
            RuntimeError, match=r"item 0 .* status 2 .*no handler serves its function"
        ):
            run_client("ohce")
        with pytest.raises(RuntimeError, match="has 270 bytes, not 4"):
            run_client("echo", 4)
        with pytest.raises(ValueError, match="278 bytes, but the ring's slots hold 276"):
            run_client("echo", key=1)
        with pytest.raises(RuntimeError, match=r"request 1 got no reply: none came for 0\.05 s"):
            run_client("stuck", timeout=0.05)
        gate.set()
    with pytest.raises((ValueError, RuntimeError), match=r"No such file|no server listens"):
        run_client("echo")


def test_items_may_name_their_functions_and_statuses_may_flow_on():
    names = ["sum", "none", "nobody's", "seven"]
    items = np.array([[qec.function_id(name), 0x0302] for name in names], np.uint32).view(np.uint8)
    handlers = [
        qec.ring_handler("sum", lambda args: np.uint8(sum(args))),
        qec.ring_handler("none", lambda args: bytearray(1)),
        qec.ring_handler("seven", lambda args: -7),
    ]
    transport, client, statuses = (
        qec.ring_transport(),
        qec.ring_client("", 8, 1),
        blocks.vector_sink_i(),
    )
    results = feed(flowgraph := gr.top_block(), items, client, transport)
    flowgraph.connect((client, 1), statuses)
    qec.run(wire(flowgraph, transport, on_host(*handlers)))
    assert (results().ravel().tolist(), statuses.data()) == ([5, 0, 0, 0], [0, 0, 2, -7])
    assert repr(transport.counters()) == "ring_counters(calls=3, failed_calls=1, unknown_frames=1)"


@pytest.mark.parametrize(
    ("handle", "error", "message"),
    [
        (lambda args: {}[args], KeyError, "b'x'"),
        (
            lambda args: "text",
            TypeError,
            "must return bytes, an array, a status or None, not 'text'",
        ),
        (lambda args: bytes(233), ValueError, "233 bytes, but the ring's slots hold 232"),
    ],
)
def test_a_handlers_error_is_status_3_and_ends_the_flowgraph(handle, error, message):
    transport = qec.ring_transport("shm")
    flowgraph = wire(gr.top_block(), transport, on_host(qec.ring_handler("f", handle)))
    flowgraph.start()
    assert Client(transport.endpoint()).call("f", b"x") == Reply(3, 1)
    flowgraph.wait()
    with pytest.raises(error, match=message):
        qec.wait(flowgraph)


def test_a_script_may_exit_while_its_handler_runs():
    script = """
import time
from gnuradio import blocks, gr, qec
ring, loop, tb = qec.ring_transport("shm"), qec.host_dispatcher(), gr.top_block()
client = qec.ring_client("f", 1, 0)
tb.connect(blocks.null_source(1), client, blocks.null_sink(4))
tb.msg_connect(client, "ring", ring, "ring")
tb.msg_connect(ring, "ring", loop, "ring")
tb.msg_connect(loop, "calls", qec.ring_handler("f", lambda _: time.sleep(0.001)), "calls")
tb.start()
while ring.counters().calls < 5:
    time.sleep(0.01)
print(ring.endpoint())
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert done.returncode == 0, done.stderr
    assert not os.path.exists(b"/dev/shm/gr-qec-" + done.stdout.split(b"name=")[1].strip())


@pytest.mark.parametrize("provider", ["shm", "udp"])
def test_a_slow_call_holds_up_only_its_own_key_and_client(device, provider):
    gate, transport = threading.Event(), qec.ring_transport(provider)
    on_device = qec.device_dispatcher(device=device)
    slow = qec.ring_handler("slow", lambda _: 0 if gate.wait() else 1)
    with serving(transport, on_host(slow) | {on_device: [qec.echo_handler()]}):
        client, other = Client(transport.endpoint()), Client(transport.endpoint())
        # UDP clients whose ports differ by a multiple of 1024 share one order of replies.
        while (
            other.socket
            and (other.socket.getsockname()[1] - client.socket.getsockname()[1]) % 1024 == 0
        ):
            other = Client(transport.endpoint())
        try:
            client.send(frame("slow", key(1), 0))
            client.send(frame("echo", key(2), 1))
            eventually(lambda: on_device.counters().calls == 1)
            assert other.call("echo", key(3)).result == key(3)
            client.send(frame("echo", key(1), 2))
            assert not gate.wait(0.1)
            assert on_device.counters().calls == 2
        finally:
            gate.set()
        assert [client.receive().request_id for _ in range(3)] == [0, 1, 2]


def attach(flowgraph, transport, tap, *between):
    """Connects a tap to a ring, and returns a function that gets its records and other outputs."""
    ports = tap.output_signature()
    sizes = [ports.sizeof_stream_item(port) for port in range(ports.max_streams())]
    sinks = [blocks.vector_sink_b(size) for size in sizes]
    flowgraph.msg_connect(transport, "ring", tap, "ring")
    flowgraph.connect(tap, *between, sinks[0])
    for port, sink in enumerate(sinks[1:], 1):
        flowgraph.connect((tap, port), sink)

    def outputs():
        records, *rest = (np.array(sink.data(), np.uint8) for sink in sinks)
        return records.view(qec.ring_tap.dtype), *(
            each.reshape(len(records) // 24, -1) for each in rest
        )

    return outputs


@pytest.mark.parametrize("shape", ["host graph", "device call", "host and device"])
def test_taps_stream_what_was_served(device, shape):
    transport = qec.ring_transport(arguments=[f"--first-count={2**32 - 64}"])
    flowgraph = wire(gr.top_block(), transport, echoing(shape, device))
    items = rows(300, 150)
    feed(flowgraph, items, qec.ring_client("echo", 150, 158, key=0), transport)
    whole = attach(flowgraph, transport, qec.ring_tap(arg_bytes=161, result_bytes=11))
    none = attach(flowgraph, transport, qec.ring_tap(function="other"))
    qec.run(flowgraph)
    records, args, results = whole()
    assert records["request_id"].tolist() == [(number - 63) % 2**32 for number in range(300)]
    fixed = records[["function_id", "status", "num_arg_bytes", "num_result_bytes"]]
    assert set(fixed.tolist()) == {(qec.function_id("echo"), 0, 158, 158)}
    assert 0 < records["nanoseconds"].max() <= 1e9 * transport.counters().latency(100)
    assert np.array_equal(args, np.pad(items, [(0, 0), (8, 3)]))
    assert np.array_equal(results, args[:, :11])
    assert len(none()[0]) == 0


def test_a_tap_that_is_stuck_delays_no_reply_and_counts_what_it_dropped(device):
    gate, transport = threading.Event(), qec.ring_transport()

    class stuck(gr.sync_block):
        def work(self, input_items, output_items):
            gate.wait()
            output_items[0][:] = input_items[0]
            return len(output_items[0])

    flowgraph = wire(gr.top_block(), transport, echoing("device call", device))
    items = np.arange(100_000, dtype=np.uint32)[:, None].view(np.uint8)
    results = feed(flowgraph, items, qec.ring_client("echo", 4, 4), transport)
    tap, holder = qec.ring_tap(result_bytes=4), stuck("stuck", [(np.uint8, 24)], [(np.uint8, 24)])
    tapped = attach(flowgraph, transport, tap, holder)
    flowgraph.start()
    try:
        eventually(lambda: transport.counters().calls == len(items))
    finally:
        gate.set()
        qec.wait(flowgraph)
    records, payloads = tapped()
    assert np.array_equal(results(), items)
    assert 0 < tap.num_dropped() == len(items) - len(records)
    assert np.array_equal(payloads.view(np.uint32)[:, 0] + 1, records["request_id"])


def test_a_ring_serves_again_after_rewiring():
    transport, dispatcher = qec.ring_transport("udp"), qec.host_dispatcher()
    assert math.isnan(dispatcher.counters().latency(50))
    with serving(transport, {dispatcher: [qec.echo_handler()]}) as flowgraph:
        assert Client(transport.endpoint()).call("new").status == 2
        flowgraph.lock()
        flowgraph.msg_connect(dispatcher, "calls", qec.echo_handler("new"), "calls")
        flowgraph.unlock()
        assert Client(transport.endpoint()).call("new").status == 0


def test_blocks_forget_the_edges_of_an_earlier_flowgraph():
    transport, dispatcher = qec.ring_transport(), qec.host_dispatcher()
    client, handlers = qec.ring_client("f", 1, 1), []
    for number in range(2):
        handlers.append(qec.ring_handler("f", lambda _, number=number: bytes([number])))
        results = feed(flowgraph := gr.top_block(), rows(1, 1), client, transport)
        qec.run(wire(flowgraph, transport, {dispatcher: handlers[-1:]}))
        assert results().tolist() == [[number]]
    feed(flowgraph := gr.top_block(), rows(1, 1), client)
    with pytest.raises(ValueError, match="needs one ring"):
        qec.run(flowgraph)


def test_a_client_may_dial_a_ring_of_its_own_flowgraph_in_every_run():
    name = f"own-{os.getpid()}"
    client = qec.ring_client("echo", 1, 1, endpoint=f"transport=shm name={name}")
    transport, flowgraph = qec.ring_transport("shm", arguments=[f"--name={name}"]), gr.top_block()
    flowgraph.connect(blocks.null_source(1), client)
    wire(flowgraph, transport, on_host(qec.echo_handler()))
    for _ in range(2):
        with serving(transport, {}, flowgraph):
            eventually(lambda: transport.counters().calls > 0)


@pytest.mark.parametrize("has_wired_client", [False, True])
def test_a_stop_does_not_close_a_ring_before_its_endpoint_client(has_wired_client):
    # GNU Radio interrupts the blocks one by one, in an order that depends on their addresses. A
    # thread of the lowest priority does so slowly, because it gives way to each that it wakes.
    def stop_slowly(flowgraph):
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
        flowgraph.stop()

    for source in [blocks.null_source(1) for _ in range(60)]:
        transport = qec.ring_transport("shm")
        flowgraph = wire(gr.top_block(), transport, on_host(qec.echo_handler()))
        client = qec.ring_client("echo", 1, 1, endpoint=transport.endpoint())
        flowgraph.connect(source, client)
        if has_wired_client:
            flowgraph.connect(blocks.null_source(1), wired := qec.ring_client("echo", 1, 1))
            flowgraph.msg_connect(wired, "ring", transport, "ring")
        with serving(transport, {}, flowgraph):
            eventually(lambda client=client: client.nitems_read(0) > 0)
            (stopper := threading.Thread(target=stop_slowly, args=[flowgraph])).start()
            stopper.join()
        # The ring has closed by the time that the flowgraph has ended.
        feed(later := gr.top_block(), rows(1, 1), client)
        with pytest.raises((ValueError, RuntimeError), match="No such file"):
            qec.run(later)


@pytest.mark.parametrize("provider", ["local", "udp"])
def test_sixteen_clients_lose_nothing_and_one_more_is_refused(provider):
    transport = qec.ring_transport(provider)
    flowgraph = wire(gr.top_block(), transport, on_host(qec.echo_handler()))
    results = [
        feed(flowgraph, rows(50, 9), qec.ring_client("echo", 9, 9), transport) for _ in range(16)
    ]
    qec.run(flowgraph)
    assert all(np.array_equal(each(), rows(50, 9)) for each in results)
    feed(flowgraph, rows(1, 9), qec.ring_client("echo", 9, 9), transport)
    with pytest.raises(ValueError, match="takes 16 clients"):
        qec.run(flowgraph)


def edges_of(case):
    """Returns the message edges of a wrong flowgraph, by the words that its error must contain."""
    ring, loop, echo = qec.ring_transport(), qec.host_dispatcher(), qec.echo_handler()
    served = [(ring, "ring", loop, "ring"), (loop, "calls", echo, "calls")]
    on_device = qec.device_dispatcher()
    python = qec.ring_handler("f", bytes)

    def also(*handlers):
        return served + [(loop, "calls", each, "calls") for each in handlers]

    return {
        "has no handler": served[:1],
        "has no ring": served[1:],
        "connected to two rings": [*served, (qec.ring_transport(), "ring", loop, "ring")],
        "is not a dispatcher or a tap": [(ring, "ring", echo, "calls")],
        "is not a handler": [*served, (loop, "calls", blocks.message_debug(), "store")],
        "two handlers on one ring serve 'echo' for any key": also(qec.echo_handler()),
        "have the same id": also(qec.echo_handler("costarring"), qec.echo_handler("liquid")),
        "needs a device dispatcher": also(qec.echo_handler("f", mode="block")),
        "has 64 in all": also(qec.echo_handler("f", mode="graph", num_workers=65)),
        "needs a host dispatcher": [
            (ring, "ring", on_device, "ring"),
            (on_device, "calls", python, "calls"),
        ],
    }[case]


@pytest.mark.parametrize(
    "message",
    [
        "has no handler",
        "has no ring",
        "connected to two rings",
        "is not a dispatcher or a tap",
        "is not a handler",
        "two handlers on one ring serve 'echo' for any key",
        "have the same id",
        "needs a device dispatcher",
        "has 64 in all",
        "needs a host dispatcher",
    ],
)
def test_wrong_wiring_ends_the_flowgraph_with_its_cause(message):
    flowgraph = gr.top_block()
    for edge in edges_of(message):
        flowgraph.msg_connect(*edge)
    flowgraph.run()
    with pytest.raises(ValueError, match=message):
        qec.wait(flowgraph)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qec.host_dispatcher(core=100_000), "core 100000 is not one of this process's"),
        (lambda: qec.device_dispatcher(device="tpu"), "unknown device"),
        (lambda: qec.echo_handler(""), "a function needs a name"),
        (lambda: qec.echo_handler(mode="fast"), "unknown mode 'fast'"),
        (lambda: qec.ring_client("", 3, 0), "needs 4 bytes for its id"),
        (lambda: qec.ring_client("f", 1, 0, timeout=0), "timeout must be above 0"),
        (lambda: qec.ring_tap(arg_bytes=1 << 30), "a tap keeps at most"),
        (lambda: qec.ring_transport().counters().latency(101), "from 0 to 100"),
    ],
)
def test_a_bad_argument_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    ("endpoint", "message"),
    [
        ("", "needs one ring"),
        ("localhost:", "cannot connect to 'localhost:'"),
        ("transport=udp", "needs its port"),
        ("transport=udp port=9 slots=3", "unknown 'slots=3'"),
    ],
)
def test_a_client_without_a_ring_is_refused(endpoint, message):
    feed(flowgraph := gr.top_block(), rows(1, 1), qec.ring_client("f", 1, 1, endpoint=endpoint))
    with pytest.raises(ValueError, match=message):
        qec.run(flowgraph)
