"""Tests rings under overload, with clients and servers that die, and while they stop."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from gnuradio import blocks, gr, qec

from ring_support import SHAPES, Client, echoing, eventually, frame, key, serving, wire, words_of
from support import ROOT, decode, sample


@contextlib.contextmanager
def script(text):
    """Runs Python code in a child process, and yields the process once it has printed "ready"."""
    environment = os.environ | {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{ROOT}/tests"}
    head = "from ring_support import *\nfrom gnuradio import blocks\nimport os, sys\n"
    command = [sys.executable, "-u", "-c", head + text]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as child:
        try:
            assert any(line == "ready\n" for line in child.stdout)
            yield child
        finally:
            child.kill()


def file_of(transport):
    """Returns the shared-memory file of an shm transport."""
    return Path("/dev/shm/gr-qec-" + words_of(transport.endpoint())["name"])


@pytest.mark.parametrize("shape", ["host call", "device call", "host and device"])
def test_a_client_that_never_reads_is_pushed_back_and_blocks_no_other(device, shape):
    transport = qec.ring_transport("shm", arguments=["--num-slots=8"])
    with serving(transport, echoing(shape, device)):
        deaf, other = Client(transport.endpoint()), Client(transport.endpoint())
        taken = [deaf.link.try_send(frame("echo", key(1), number)) for number in range(16)]
        assert taken == [True] * 8 + [False] * 8
        for number in range(40):
            assert other.call("echo", key(1), number).request_id == number
        assert [deaf.receive().request_id for _ in range(8)] == list(range(8))
        assert deaf.call("echo").status == 0


def test_udp_overruns_are_counted():
    gate = threading.Event()
    transport = qec.ring_transport("udp")
    handler = qec.ring_handler("slow", lambda _: None if gate.wait() else 3)
    with serving(transport, {qec.host_dispatcher(): [handler, qec.echo_handler()]}):
        flood = Client(transport.endpoint())
        num_sent = 0
        while transport.counters().overruns <= num_sent / 2 and num_sent < 200_000:
            flood.send(frame("slow"))
            num_sent += 1
        gate.set()
        assert num_sent < 200_000
        eventually(lambda: (seen := transport.counters()).calls + seen.overruns == num_sent)
        assert Client(transport.endpoint()).call("echo", b"next").result == b"next"
    assert transport.counters().overruns > num_sent / 2


def streaming_client(endpoint):
    return script(f"""
flowgraph = gr.top_block()
flowgraph.connect(blocks.null_source(200), qec.ring_client("echo", 200, 200, endpoint="{endpoint}"))
flowgraph.start()
print("ready")
flowgraph.wait()
os._exit(0)
""")


@pytest.mark.parametrize("shape", ["device call", "host and device"])
def test_a_client_that_pauses_or_dies_blocks_no_other(device, shape):
    transport = qec.ring_transport("shm")
    with serving(transport, echoing(shape, device)):
        with streaming_client(transport.endpoint()) as child:
            other = Client(transport.endpoint())
            for number in range(10):
                child.send_signal(signal.SIGCONT)
                before = transport.counters().calls
                eventually(lambda before=before: transport.counters().calls > before + 100)
                child.send_signal(signal.SIGSTOP)
                assert other.call("echo", key(0), number).request_id == number
        heir = Client(transport.endpoint())
        for number in range(100):
            assert heir.call("echo", key(number)).result == key(number)


def test_a_server_restarts_over_a_killed_ones_file():
    arguments = [f"--name=killed-{os.getpid()}"]
    with script(f"""
with serving(qec.ring_transport("shm", arguments={arguments}), echoing("host call", "host")):
    print("ready")
    time.sleep(600)
"""):
        endpoint = f"transport=shm name=killed-{os.getpid()}"
        orphan = Client(endpoint)
        assert orphan.call("echo", b"first").result == b"first"
        with pytest.raises(ValueError, match="in use by a running server"):
            qec.ring_transport("shm", arguments=arguments)
    assert orphan.link.trouble() == "its server has died"
    with pytest.raises(ValueError, match="no server runs"):
        Client(endpoint)
    transport = qec.ring_transport("shm", arguments=arguments)
    with serving(transport, echoing("host call", "host")):
        orphan.send(frame("echo", b"stale"))
        assert Client(endpoint).call("echo", b"second").result == b"second"
    assert transport.counters().calls == 1
    assert not file_of(transport).exists()


def test_a_file_that_is_no_ring_is_left_alone():
    path = Path(f"/dev/shm/gr-qec-precious-{os.getpid()}")
    path.write_text("results")
    try:
        with pytest.raises(ValueError, match="is not a ring"):
            qec.ring_transport("shm", arguments=[f"--name=precious-{os.getpid()}"])
        assert path.read_text() == "results"
    finally:
        path.unlink()


def num_threads():
    return len(os.listdir("/proc/self/task"))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_stop_under_load_leaves_no_thread_kernel_or_file(device, shape):
    transport, flowgraph = qec.ring_transport("shm"), gr.top_block()
    wire(flowgraph, transport, echoing(shape, device))
    for number in range(3):
        client = qec.ring_client("echo", 32, 40, key=number)
        flowgraph.connect(blocks.null_source(32), client, blocks.null_sink(40))
        flowgraph.msg_connect(client, "ring", transport, "ring")
    # There are more runs than streams for kernels. The first run may start the driver's threads.
    after_first = None
    for _ in range(9 if shape == "two devices" else 2):
        flowgraph.start()
        eventually(lambda: transport.counters().calls > 100)
        path = file_of(transport)
        assert path.exists()
        # The clients never run dry, so a stop that waited for them would hang.
        flowgraph.stop()
        qec.wait(flowgraph)
        assert not path.exists()
        after_first = after_first or num_threads()
        eventually(lambda limit=after_first: num_threads() <= limit)


@pytest.mark.parametrize("provider", ["shm", "udp"])
def test_a_stop_answers_what_has_come_in(provider):
    transport = qec.ring_transport(provider)
    handler = qec.ring_handler("slow", lambda _: time.sleep(0.002))
    with serving(transport, {qec.host_dispatcher(): [handler]}):
        client = Client(transport.endpoint())
        for number in range(10):
            client.send(frame("slow", b"", number))
    assert [client.receive().request_id for _ in range(10)] == list(range(10))
    if client.link:
        assert client.link.trouble() == "its server has stopped"
        assert not client.link.try_send(frame("slow"))


def test_what_cannot_fit_is_refused_at_the_start(device):
    handlers = [qec.echo_handler(key=number, mode="kernel") for number in range(32)]
    flowgraph = wire(
        gr.top_block(), qec.ring_transport(), {qec.device_dispatcher(device=device): handlers}
    )
    with pytest.raises(ValueError, match="has room for 32 persistent kernels"):
        qec.run(flowgraph)
    transport = qec.ring_transport("shm")
    with serving(transport, {qec.device_dispatcher(device=device): handlers[:31]}):
        client = Client(transport.endpoint())
        assert [client.call("echo", key(number)).status for number in range(32)] == [0] * 31 + [1]


def test_dispatchers_that_share_a_grid_come_and_go_while_the_others_serve(device):
    with contextlib.ExitStack() as lasting:
        clients = []
        for number in range(6):
            transports = [qec.ring_transport("shm") for _ in range(2)]
            with serving(transports[0], echoing("device call", device)):
                lasting.enter_context(serving(transports[1], echoing("device call", device)))
                clients.append(Client(transports[1].endpoint()))
                for client in [*clients, Client(transports[0].endpoint())]:
                    assert client.call("echo", key(number)).result == key(number)
            time.sleep(0.05)


@pytest.mark.gpu
def test_slots_beyond_a_multiprocessors_memory_are_refused():
    transport = qec.ring_transport(arguments=["--num-slots=1", "--slot-size=200000"])
    with pytest.raises(ValueError, match="use smaller slots"):
        qec.run(wire(gr.top_block(), transport, echoing("device call", "cuda")))


class doubler(qec.gpu_sync_block):
    """A block that, on a GPU, loads a kernel and frees memory without our library knowing."""

    def __init__(self, device):
        super().__init__("doubler", [np.int32], [np.int32], device=device)

    def work(self, input_items, output_items):
        output_items[0][:] = input_items[0] * 2
        if self.xp is not np:
            self.xp.get_default_memory_pool().free_all_blocks()
            self.xp.cuda.Device().synchronize()
        return len(output_items[0])


@pytest.mark.parametrize("shape", ["device call", "device graph", "device kernel"])
def test_other_flowgraphs_come_and_go_while_a_device_dispatcher_serves(device, shape):
    transport, client = qec.ring_transport(), qec.ring_client("echo", 4, 4, timeout=30)
    sink, flowgraph = blocks.vector_sink_i(), gr.top_block()
    source = blocks.vector_source_i(range(9973), repeat=True)
    flowgraph.connect(source, qec.throttle(4, 5000, device=device), client, sink)
    flowgraph.msg_connect(client, "ring", transport, "ring")
    model = qec.model.from_circuit(qec.circuit.builtin("surface", distance=3))
    with serving(transport, echoing(shape, device), flowgraph):
        for number in range(20):
            before = transport.counters().calls
            if number % 10 == 0:
                shots, _ = sample(model, 500, device=device)
                assert len(decode(model, shots, "relay_bp", device=device).status) == 500
            # In all, this is so much memory that some must be released while the kernel runs.
            ring_bytes = 1 << 20 if device == "host" else 32 << 20
            copy = (
                doubler(device)
                if number == 5
                else qec.copy(4, device=device, ring_bytes=ring_bytes)
            )
            other, copied = gr.top_block(), blocks.vector_sink_i()
            other.connect(blocks.vector_source_i([0, number]), copy, copied)
            qec.run(other)
            assert copied.data() == [0, 10 if number == 5 else number]
            del other, copy, copied
            eventually(lambda before=before: transport.counters().calls > before)
    assert sink.data() == (np.arange(len(sink.data())) % 9973).tolist()
    assert len(sink.data()) > 20


@pytest.mark.parametrize("shape", ["device call", "device graph", "device kernel"])
def test_bulk_decoding_wedges_no_dispatcher(device, shape):
    model = qec.model.from_circuit(qec.circuit.builtin("bb72", p=0.003))
    probe, bulk = qec.rate_probe(model.observable_bytes, device=device), gr.top_block()
    sampler = qec.model_sampler(model, device=device)
    bulk.connect(sampler, qec.decoder(model, "relay_bp", device=device), probe)
    bulk.start()
    try:
        transport = qec.ring_transport("shm")
        eventually(lambda: device == "host" or probe.num_items())
        with serving(transport, echoing(shape, device)):
            client = Client(transport.endpoint())
            for number in range(10):
                assert client.call("echo", key(number)).result == key(number)
                time.sleep(0.02)
    finally:
        bulk.stop()
        qec.wait(bulk)
