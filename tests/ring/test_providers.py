"""Tests finding and driving providers: ours, and outside ones that use only the ABI."""

import ctypes
import os
import shutil
import socket
import struct
import subprocess
import sys

import pytest
from gnuradio import gr, qec

from ring_support import REPLY, Client, Reply, echoing, eventually, frame, key, serving, wire
from support import ROOT

FOLDER = ROOT / "build/tests/providers"
CALLS = ["create", "connect", "context", "launch", "disconnect", "destroy"]


@pytest.fixture(autouse=True)
def on_the_search_path(monkeypatch):
    monkeypatch.setenv("QEC_BRIDGE_PROVIDER_DIR", f"/nowhere:{FOLDER}")


@pytest.fixture
def trace(tmp_path):
    """The file in which a test provider logs each call that it gets."""
    return tmp_path / "trace"


def outside(name, trace, *arguments, device="host"):
    """Opens a transport with one of the providers in tests/providers."""
    pinned = ["--pinned-rings"] * (device == "cuda")
    return qec.ring_transport(name, arguments=[f"--trace={trace}", *arguments, *pinned])


@pytest.mark.parametrize("shape", ["host call", "host graph", "device call", "host and device"])
def test_a_bad_magic_neither_stalls_nor_reorders_a_provider_that_sends_in_order(
    device, shape, trace
):
    transport = outside("strict_order", trace, device=device)
    with serving(transport, echoing(shape, device)):
        client = Client(transport.endpoint())
        for lap in range(10):
            client.send(frame("echo", key(1), 1))
            client.send(frame("echo", key(2), 2, magic=REPLY))
            client.send(frame("nobody's", key(3), 3))
            client.send(frame("echo", key(4), 4, arg_len=177))
            client.send(frame("echo", bytes([lap] * 176), 5))
            assert client.receive() == Reply(0, 1, key(1))
            assert client.receive_raw()[:24] == bytes(24)
            expected = [Reply(2, 3), Reply(2, 4), Reply(0, 5, bytes([lap] * 176))]
            assert [client.receive() for _ in expected] == expected
    assert transport.counters().bad_magic_frames == 10
    assert trace.read_text().split() == CALLS


def test_a_connect_that_blocks_holds_up_no_other_ring(trace):
    waiting, other = outside("blocking", trace), qec.ring_transport("shm")
    flowgraph = wire(gr.top_block(), other, echoing("host call", "host"))
    with serving(waiting, echoing("host call", "host"), flowgraph):
        assert Client(other.endpoint()).call("echo", b"meanwhile").result == b"meanwhile"
        eventually(lambda: trace.read_text().split() == CALLS[:2])
        assert Client(waiting.endpoint()).call("echo", b"at last").result == b"at last"
    assert trace.read_text().split() == CALLS


@pytest.mark.parametrize("is_deaf", [False, True])
def test_a_stop_does_not_wait_for_a_peer_that_never_comes(trace, is_deaf):
    transport = outside("blocking", trace, *["--deaf"] * is_deaf)
    with serving(transport, echoing("device call", "host")):
        eventually(lambda: "connect" in trace.read_text())
    # The stop has returned although no peer has come. One that waited for a peer would hang.
    if is_deaf:
        assert "destroy" not in trace.read_text()
        Client(transport.endpoint()).send(b"release it")
    eventually(lambda: trace.read_text().split()[-2:] == ["disconnect", "destroy"])
    assert "launch" not in trace.read_text()


@pytest.mark.parametrize("shape", ["device call", "device graph", "two devices"])
def test_a_ring_without_a_host_view_is_served_from_the_device(device, shape, trace):
    transport = outside("no_host_view", trace, device=device)
    with serving(transport, echoing(shape, device)):
        client = Client(transport.endpoint())
        assert [client.call("echo", key(n)).result for n in range(9)] == [*map(key, range(9))]


def test_a_host_dispatcher_refuses_a_ring_without_a_host_view(trace):
    with pytest.raises(ValueError, match="no host view: use a device dispatcher"):
        qec.run(wire(gr.top_block(), outside("no_host_view", trace), echoing("host call", "host")))
    assert trace.read_text().split()[-2:] == ["disconnect", "destroy"]


@pytest.mark.gpu
def test_a_gpu_refuses_a_ring_that_is_not_pinned(trace):
    with pytest.raises(ValueError, match="may need --pinned-rings"):
        qec.run(
            wire(gr.top_block(), outside("strict_order", trace), echoing("device call", "cuda"))
        )


def test_a_provider_of_version_1_is_told_its_sizes(trace):
    with pytest.raises(ValueError, match="pass --num-slots=N and --slot-size=BYTES"):
        outside("first_version", trace)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    transport = outside(
        "first_version", trace, "--num-slots=4", "--slot-size=200", f"--port={port}"
    )
    assert transport.endpoint() == "transport=first_version"
    with serving(transport, echoing("host call", "host")):
        assert Client(f"transport=udp port={port}").call("echo", b"old").result == b"old"


def test_a_provider_of_version_4_serves_and_one_of_version_5_is_refused(device, trace):
    with pytest.raises(
        ValueError, match="is of version 5, but only the layouts of versions 1 to 4"
    ):
        outside("fifth_version", trace)
    transport = outside("fourth_version", trace, device=device)
    with serving(transport, echoing("device call", device)):
        assert Client(transport.endpoint()).call("echo", key(4)).result == key(4)
    assert trace.read_text().split() == CALLS


def test_a_provider_is_found_by_its_path_or_on_the_loaders(tmp_path):
    copy = shutil.copy(
        FOLDER / "libcudaq-realtime-bridge-blocking.so",
        tmp_path / "libcudaq-realtime-bridge-a_b.so",
    )
    assert qec.ring_transport(str(copy)).endpoint().startswith("transport=udp port=")
    path = f"{tmp_path}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    command = [sys.executable, "-c", "from gnuradio import qec; qec.ring_transport('a_b')"]
    assert subprocess.run(command, env=os.environ | {"LD_LIBRARY_PATH": path}).returncode == 0


@pytest.mark.parametrize(
    ("provider", "arguments", "message"),
    [
        ("roce", "", "no libcudaq-realtime-bridge-roce.so in .*gnuradio-qec"),
        ("/nowhere/lib.so", "", "No such file"),
        (__file__, "", "invalid ELF header"),
        (str(ROOT / "build/lib/libgnuradio-qec.so"), "", "gives no table"),
        ("blocking", "--refuse", r"arguments \[--refuse\]: status 1 \(invalid argument\)"),
        ("udp", "--port=http", "--port must be a number from 0 to 65535, not 'http'"),
        ("udp", "--port 80", "--port needs a value"),
        ("udp", "--num-slots=0", "--num-slots must be a number from 1"),
        ("udp", "--slot-size=23", "--slot-size must be a number from 24 to 65507"),
        ("udp", "--bind=127.1", "'127.1' is not an IPv4 address"),
        ("shm", "--name=../up", "name is 1 to 200 letters"),
        ("shm", "--name=", "name is 1 to 200 letters"),
        ("local", "--num-slots=65536 --slot-size=65536", "more than the 64 MiB"),
    ],
)
def test_a_provider_that_cannot_start_says_why(provider, arguments, message):
    with pytest.raises(ValueError, match=message):
        qec.ring_transport(provider, arguments=arguments.split())


def test_udp_takes_the_last_of_a_flag_warns_of_others_and_refuses_a_port_in_use(capfd):
    first = qec.ring_transport("udp", arguments=["--slot-size=64", "--mtu=9", "--slot-size=80"])
    assert "ignores the argument --mtu=9" in "".join(capfd.readouterr())
    _, port, size = first.endpoint().split()
    assert size == "slot-size=80"
    with pytest.raises(ValueError, match="Address already in use"):
        qec.ring_transport("udp", arguments=[f"--{port}"])


def test_udp_listens_on_loopback_alone_unless_told_otherwise():
    for bound, answers in [([], False), (["--bind=127.0.0.2"], True), (["--bind=0.0.0.0"], True)]:
        transport = qec.ring_transport("udp", arguments=bound)
        with serving(transport, echoing("host call", "host")):
            client = Client(transport.endpoint(), host="127.0.0.2")
            if answers:
                assert client.call("echo", b"here").result == b"here"
            else:
                with pytest.raises(ConnectionRefusedError):
                    client.call("echo")


def test_pinned_rings_need_a_gpu(device):
    if device == "host":
        with pytest.raises(ValueError, match="'cuda:99' is not available"):
            qec.ring_transport("udp", arguments=["--pinned-rings", "--gpu=99"])
        return
    transport = qec.ring_transport("udp", arguments=["--pinned-rings"])
    with serving(transport, echoing("device call", device)):
        assert Client(transport.endpoint()).call("echo", b"pinned").result == b"pinned"


@pytest.mark.parametrize("name", ["udp", "shm"])
def test_our_providers_serve_a_host_that_knows_only_the_abi(name):
    library = ctypes.CDLL(ROOT / f"build/lib/gnuradio-qec/libcudaq-realtime-bridge-{name}.so")
    library.cudaq_realtime_get_bridge_interface.restype = ctypes.c_void_p
    table = ctypes.string_at(library.cudaq_realtime_get_bridge_interface(), 80)
    assert struct.unpack_from("i", table) == (2,)

    def call(offset, *arguments):
        (address,) = struct.unpack_from("P", table, offset)
        assert ctypes.CFUNCTYPE(ctypes.c_int)(address)(*arguments) == 0

    handle, ring = ctypes.c_void_p(), (ctypes.c_uint64 * 10)()
    line, sizes = ctypes.create_string_buffer(512), (ctypes.c_uint32 * 2)()
    call(8, ctypes.byref(handle), 2, (ctypes.c_char_p * 2)(b"host", b"--num-slots=2"))
    call(72, handle, ctypes.byref(sizes), ctypes.byref(sizes, 4))
    call(64, handle, line, ctypes.c_size_t(512))
    call(32, handle)
    call(24, handle, 0, ring)
    call(40, handle)
    assert list(sizes) == [2, 256]
    client = Client(line.value.decode())
    rx_flags, tx_flags = ((ctypes.c_uint64 * 2).from_address(at) for at in ring[6:8])
    for number in range(5):
        client.send(request := frame("any", b"payload", number))
        slot = number % 2
        assert eventually(lambda slot=slot: rx_flags[slot]) == ring[8] + slot * ring[4]
        assert ctypes.string_at(rx_flags[slot], 256) == request.ljust(256, b"\0")
        ctypes.memmove(
            at := ring[9] + slot * ring[5], struct.pack("IiIIQ", REPLY, 4, 0, number, 0), 24
        )
        tx_flags[slot], rx_flags[slot] = at, 0
        assert client.receive() == Reply(4, number)
    call(48, handle)
    call(16, handle)
