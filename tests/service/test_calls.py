"""Tests the three decoder calls and their states, against a server in another process."""

import struct
import threading

import pytest
from server_support import (
    DISPATCHES,
    enqueue_frame,
    get_frame,
    identity,
    reset_frame,
    server,
    write_config,
)

from ring_support import frame

GOLDEN = [
    (
        "52515543 cf597a97 08000000 01000000 0000000000000000 0000000000000000",
        "53515543 00000000 00000000 01000000 0000000000000000",
    ),
    (
        "52515543 82bed87e 21000000 02000000 0000000000000000 0000000000000000"
        "0700000000000000 0000000000000000 0300000000000000 02",
        "53515543 00000000 00000000 02000000 0000000000000000",
    ),
    (
        "52515543 a15b2d88 11000000 03000000 8877665544332211 0000000000000000 0300000000000000 01",
        "53515543 00000000 01000000 03000000 8877665544332211 02",
    ),
    (
        "52515543 a15b2d88 11000000 04000000 0000000000000000 0000000000000000 0300000000000000 01",
        "53515543 04000000 00000000 04000000 0000000000000000",
    ),
]
# Each dispatch has a decoder id. CHECKED and STRICT are added to it for the other two decoders.
NUMBERS = {name: number for number, name in enumerate(DISPATCHES)}
CHECKED, STRICT = 10, 20


@pytest.fixture(scope="module", params=["host", pytest.param("cuda", marks=pytest.mark.gpu)])
def running(request, tmp_path_factory):
    """A server that has a plain, a counter-checking and a strict decoder of each dispatch."""
    decoders = [
        identity(first + NUMBERS[name], "multi_error_lut", device=request.param, **keys, **options)
        for name, keys in DISPATCHES.items()
        for first, options in [
            (0, {"decoder_custom_args": {"lut_error_depth": 3}}),
            (CHECKED, {"check_counter": True}),
            (STRICT, {"fail_on_give_up": True}),
        ]
    ]
    with server(write_config(tmp_path_factory.mktemp("calls"), decoders)) as started:
        yield started
        assert started.stop().status == 0


@pytest.fixture(params=[(ring, own) for ring in NUMBERS for own in NUMBERS], ids=" for ".join)
def calls(request, running):
    """A client for a decoder of each dispatch, through a ring of each dispatch."""
    ring, decoder = request.param
    client = running.calls(NUMBERS[ring], NUMBERS[decoder])
    assert client.reset() == 0
    return client


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_the_golden_frames(device, dispatch, tmp_path):
    kind = "pymatching" if dispatch == "host" else "nv-qldpc-decoder"
    decoder = identity(0, kind, device=device, **DISPATCHES[dispatch])
    with server(write_config(tmp_path, [decoder])) as started:
        client = started.calls()
        for request, reply in GOLDEN:
            client.send(bytes.fromhex(request).ljust(256, b"\0"))
            assert client.receive_raw() == bytes.fromhex(reply).ljust(256, b"\0")


@pytest.mark.parametrize("dispatch", DISPATCHES)
def test_mappings_empty_observables_and_no_logical_output(device, dispatch, tmp_path):
    rows = [-1] * 7 + [0, -1, -1, 2, -1]
    decoder = identity(O_sparse=rows, device=device, **DISPATCHES[dispatch])
    top = {"syndrome_mapping": [{"id": 15, "type": "final"}, {"id": 2, "vps": [[]]}]}
    with server(write_config(tmp_path, [decoder], top=top)) as started:
        calls = started.calls()
        assert [calls.enqueue([bit], mapping=at) for bit, at in [(0, 15), (0, 2), (1, 0)]] == [
            0
        ] * 3
        assert [calls.logical(reset=True), calls.get(3)] == [2, 2]
        assert [calls.get(10, reset=False), calls.get(2)] == [[0] * 9 + [1], [0, 1]]
        for undeclared in (1, 16, 32, -1):
            assert [calls.reset(), calls.enqueue([0], mapping=undeclared)] == [0, 2]
            assert [calls.logical(), calls.logical(-1), calls.logical(0, 0)] == [3, 2, 2]


def test_collecting_and_ready(calls):
    assert [calls.get(reset=False), calls.get(), calls.get(2)] == [4, 4, 2]
    assert [calls.enqueue([1]), calls.get(), calls.enqueue([1, 0])] == [0, 4, 0]
    assert [calls.get(4), calls.get(reset=False), calls.get(reset=False)] == [2, *[[1, 1, 0]] * 2]
    # Corrections add up over volumes, and are hidden while one is part-filled.
    assert [calls.enqueue([0, 1, 1]), calls.get(reset=False)] == [0, [1, 0, 1]]
    assert [calls.enqueue([1, 0]), calls.get(), calls.enqueue([0])] == [0, 4, 0]
    assert [calls.get(reset=2), calls.get()] == [[0, 0, 1], 4]
    assert [calls.enqueue([0, 0, 0]), calls.get()] == [0, [0, 0, 0]]
    assert [calls.enqueue([1, 1, 1]), calls.enqueue([1]), calls.reset(), calls.get()] == [
        0,
        0,
        0,
        4,
    ]
    assert [calls.enqueue([0, 1, 0]), calls.get()] == [0, [0, 1, 0]]


def test_what_makes_a_decoder_fail(calls):
    number = calls.decoder
    faults = [
        (enqueue_frame(number, [0] * 4), 0),
        (enqueue_frame(number, [1] * 1600), 0),
        (enqueue_frame(number, [1], count=0), 2),
        (enqueue_frame(number, [1], count=-1), 2),
        (enqueue_frame(number, [1], count=2**20 + 1), 2),
        (enqueue_frame(number, [1], count=9), 2),
        (enqueue_frame(number, [1], mapping=1), 2),
        (enqueue_frame(number, [1], arg_len=31), 2),
        (enqueue_frame(number, [1], arg_len=233), 2),
        (enqueue_frame(number, [1])[:-1], 2),
    ]
    for index, (fault, status) in enumerate(faults):
        if index % 2:
            assert calls.enqueue([1, 0, 0]) == 0
        assert calls.status_of(fault) == status
        assert [calls.enqueue([1, 0, 0]), calls.enqueue([1], mapping=1)] == [0, 2]
        assert [calls.get(), calls.get(reset=False), calls.get(2), calls.get(0)] == [3, 3, 3, 2]
        assert [calls.reset(arg_len=233), calls.get(), calls.reset(), calls.get()] == [2, 3, 0, 4]


def test_what_changes_nothing(calls):
    number = calls.decoder
    assert calls.enqueue([0, 0, 1]) == 0
    calls.send(reset_frame(number, magic=1))
    refused = [
        (get_frame(number, arg_len=16), 2),
        (get_frame(number, arg_len=233), 2),
        (get_frame(number, -3), 2),
        (reset_frame(number, arg_len=7), 2),
        (enqueue_frame(number, [1], arg_len=7), 2),
        (frame("no such call", struct.pack("<q", number)), 2),
        (reset_frame(99), 1),
        (reset_frame(99, arg_len=233), 1),
        (get_frame(-1), 1),
        (enqueue_frame(number + 2**32, [1]), 1),
    ]
    assert [calls.status_of(data) for data, _ in refused] == [status for _, status in refused]
    calls.send(frame("get_corrections", struct.pack("<qqB", number, 3, 1) + b"surplus"))
    assert calls.receive().result == b"\4"


def test_replies_keep_their_order_across_decoders(running):
    for ring in NUMBERS.values():
        client = running.calls(ring)
        for lap in range(10):
            for number in NUMBERS.values():
                client.send(reset_frame(number, request_id=3 * number))
                client.send(enqueue_frame(number, [lap & 1, 1, 0], request_id=3 * number + 1))
                client.send(get_frame(number, request_id=3 * number + 2))
            replies = [client.receive() for _ in range(12)]
            assert [(each.request_id, each.status) for each in replies] == [
                (n, 0) for n in range(12)
            ]
            assert [each.result for each in replies[2::3]] == [bytes([2 + lap % 2])] * 4


@pytest.mark.parametrize("own", NUMBERS)
def test_rings_that_carry_one_decoder_at_once_lose_no_volume(running, own):
    clients = [running.calls(ring, NUMBERS[own]) for ring in NUMBERS.values()]
    assert clients[0].reset() == 0
    statuses = []

    def flip(client, bits):
        for _ in range(43):
            for _ in range(7):
                client.send(enqueue_frame(client.decoder, bits))
            statuses.extend(client.receive().status for _ in range(7))

    flips = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0]]
    threads = [
        threading.Thread(target=flip, args=pair) for pair in zip(clients, flips, strict=True)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert statuses == [0] * 4 * 301
    assert clients[1].get() == [0, 0, 1]


@pytest.mark.parametrize("own", NUMBERS)
def test_a_lost_or_repeated_round_gives_status_6(running, own):
    calls = running.calls(CHECKED + NUMBERS[own])
    assert [calls.enqueue([0], 1), calls.get(), calls.reset()] == [6, 6, 0]
    for counters in ([0, 1, 2], [3, 4, 5], [0, 1, 2]):
        assert [calls.enqueue([0], counter) for counter in counters] == [0] * 3
        assert calls.get() == [0, 0, 0]
    for counters in ([4], [3, 5], [3, 3], [3, 0]):
        assert [calls.enqueue([0], counter) for counter in counters][-1] == 6
        assert [calls.enqueue([0, 0, 0], 1), calls.get(), calls.reset()] == [0, 6, 0]
        assert [calls.enqueue([0, 1, 0], 2), calls.get()] == [0, [0, 1, 0]]
    # A whole volume that comes twice would cancel itself.
    assert [calls.enqueue([0, 1, 0], 0), calls.enqueue([0, 1, 0], 0), calls.reset()] == [0, 6, 0]
    assert [calls.enqueue([0, 1, 0], 0), calls.get(reset=False)] == [0, [0, 1, 0]]
    assert [calls.enqueue([0, 1, 0], 0), calls.reset()] == [6, 0]
    assert [calls.enqueue([0], 2), calls.reset()] == [6, 0]


@pytest.mark.parametrize("own", NUMBERS)
def test_a_give_up_is_an_error_only_on_request(running, own):
    strict, lax = (running.calls(first + NUMBERS[own]) for first in (STRICT, CHECKED))
    assert [lax.reset(), lax.enqueue([1, 1, 0]), lax.get(), lax.reset()] == [0, 0, [0, 0, 0], 0]
    assert [strict.enqueue([0, 1, 0]), strict.get()] == [0, [0, 1, 0]]
    assert [strict.enqueue([1, 1, 0]), strict.get(), strict.reset()] == [0, 3, 0]


def test_no_matching_is_an_error_and_so_is_a_result_beyond_the_slot(tmp_path):
    pair = {
        "block_size": 1,
        "syndrome_size": 2,
        "H_sparse": [0, -1] * 2,
        "D_sparse": [0, -1, 1, -1],
    }
    decoders = [identity(0, "pymatching", **pair, O_sparse=[0, -1])]
    decoders += [identity(1, **pair, O_sparse=[0, -1] * 321), identity(2, **pair, O_sparse=[])]
    with server(write_config(tmp_path, decoders), "--slot-size=64") as started:
        matching, wide, blind = (started.calls(number) for number in range(3))
        assert [matching.enqueue([1, 1]), matching.get(1)] == [0, [1]]
        assert [matching.enqueue([1, 0]), matching.get(1)] == [0, 3]
        assert [wide.enqueue([1, 1]), wide.get(321), wide.get(320)] == [0, 3, 2]
        assert [blind.enqueue([1, 1]), blind.get(1), blind.get(0)] == [0, 2, 2]
