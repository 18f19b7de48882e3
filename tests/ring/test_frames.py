"""Tests good and bad frames on the wire, with each transport and each kind of dispatcher."""

import random

import pytest
from gnuradio import qec

from ring_support import REPLY, SHAPES, Client, Reply, echoing, eventually, frame, key, serving

transports = pytest.mark.parametrize("provider", ["udp", "shm"])


def test_cudaqs_golden_frames():
    assert qec.function_id("enqueue_syndromes") == 0x7ED8BE82
    seen = []
    handler = qec.ring_handler("get_corrections", lambda args: seen.append(args) or b"\x02")
    transport = qec.ring_transport("udp")
    with serving(transport, {qec.host_dispatcher(): [handler]}):
        client = Client(transport.endpoint())
        args = bytes.fromhex("0000000000000000 0300000000000000 01")
        header = bytes.fromhex("52515543 a15b2d88 11000000 03000000 8877665544332211")
        client.send((header + args).ljust(256, b"\0"))
        reply = bytes.fromhex("53515543 00000000 01000000 03000000 8877665544332211 02")
        assert client.receive_raw() == reply.ljust(256, b"\0")
    assert seen == [args]


@transports
@pytest.mark.parametrize("shape", SHAPES)
def test_every_size_comes_back_whole_and_in_order(device, provider, shape):
    transport = qec.ring_transport(provider, arguments=["--num-slots=5", "--slot-size=701"])
    draw = random.Random(1)
    sizes = [0, 1, 7, 8, 40, 103, 104, 105, 232, 676, 677, *draw.choices(range(678), k=49)]
    calls = [(number, draw.randbytes(size)) for number, size in enumerate(sizes)]
    with serving(transport, echoing(shape, device)):
        client = Client(transport.endpoint())
        for first in range(0, len(calls), 5):
            for number, args in calls[first : first + 5]:
                client.send(frame("echo", args, number, timestamp=number << 40))
            for number, args in calls[first : first + 5]:
                assert client.receive() == Reply(0, number, args, number << 40)
    counted = transport.counters()
    assert (counted.calls, counted.failed_calls, counted.launch_status) == (60, 0, 0)
    assert counted.fires == counted.relaunches == (60 if shape == "device graph" else 0)
    assert 0 < counted.latency(0) <= counted.latency(50) <= counted.latency(100)


GOOD = frame("echo", bytes(40), 7, timestamp=9)
REFUSED = Reply(2, 7, b"", 9)
BAD_FRAMES = [
    ("short_frames", b"", None),
    ("short_frames", GOOD[:3], None),
    ("short_frames", GOOD[:15], None),
    ("short_frames", GOOD[:16], Reply(2, 7)),
    ("short_frames", GOOD[:23], Reply(2, 7)),
    ("truncated_frames", GOOD[:-1], REFUSED),
    ("oversize_frames", GOOD.ljust(257), REFUSED),
    ("oversize_frames", frame("echo", bytes(3000), 7, timestamp=9), REFUSED),
    ("oversize_frames", frame("echo", b"", 7, timestamp=9, arg_len=2**32 - 1), REFUSED),
    ("unknown_frames", frame("nobody's", b"", 7, timestamp=9), REFUSED),
    ("bad_magic_frames", frame("echo", b"", 7, magic=REPLY), None),
    ("bad_magic_frames", bytes(3000), None),
]


@transports
@pytest.mark.parametrize("shape", ["host call", "device call", "host and device", "two devices"])
def test_a_bad_frame_is_counted_answered_if_it_can_be_and_forgotten(device, provider, shape):
    transport = qec.ring_transport(provider, arguments=["--num-slots=3"])
    expected = dict.fromkeys([name for name, *_ in BAD_FRAMES], 0)
    with serving(transport, echoing(shape, device)):
        client = Client(transport.endpoint())
        for number, (name, data, reply) in enumerate(BAD_FRAMES):
            client.send(data)
            client.send(frame("echo", key(number), number))
            assert reply is None or client.receive() == reply
            assert client.receive() == Reply(0, number, key(number))
            expected[name] += 1
            eventually(
                lambda: all(getattr(transport.counters(), n) == expected[n] for n in expected)
            )
    assert transport.counters().calls == len(BAD_FRAMES)


def test_any_key_is_not_key_0(device):
    def named(name, function="f", **keyed):
        return qec.ring_handler(function, lambda _: name, **keyed)

    on_host = [named(b"zero", key=0), named(b"any"), named(b"strict", "g", key=0)]
    on_device = [qec.echo_handler("f", key=2**64 - 1), qec.echo_handler("g", key=3)]
    transport = qec.ring_transport("shm")
    dispatchers = {qec.device_dispatcher(device=device): on_device, qec.host_dispatcher(): on_host}
    with serving(transport, dispatchers):
        client = Client(transport.endpoint())
        results = [
            client.call("f", args).result for args in (key(0), key(1), bytes(7), b"\xff" * 9)
        ]
        assert results == [b"zero", b"any", b"any", b"\xff" * 9]
        assert [client.call("g", key(number)).status for number in range(4)] == [0, 1, 1, 0]
        assert client.call("g", bytes(7)).status == 2
    assert [(each.counters().calls, each.counters().skipped) for each in dispatchers] == [
        (2, 7),
        (4, 2),
    ]


@transports
@pytest.mark.parametrize("shape", ["host graph", "device kernel", "host and device"])
def test_replies_go_to_the_sender_of_the_request(device, provider, shape):
    transport = qec.ring_transport(provider)
    with serving(transport, echoing(shape, device)):
        clients = [Client(transport.endpoint()) for _ in range(16)]
        for lap in range(3):
            for number, client in enumerate(clients):
                client.send(frame("echo", key(number), lap))
        for number, client in reversed([*enumerate(clients)]):
            assert [client.receive() for _ in range(3)] == [
                Reply(0, n, key(number)) for n in range(3)
            ]
