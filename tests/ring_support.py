"""Servers and raw clients for the ring tests. Frames are built here from the wire format alone."""

import contextlib
import socket
import struct
import time
from collections import namedtuple

from gnuradio import gr, qec
from gnuradio.qec import qec_python

REQUEST, REPLY = 0x43555152, 0x43555153
# The seconds after which a wait counts as a hang.
PATIENCE = 30
Reply = namedtuple("Reply", "status request_id result timestamp", defaults=[b"", 0])


def frame(function, args=b"", request_id=1, *, timestamp=0, magic=REQUEST, arg_len=None):
    """Builds a request. `magic` and `arg_len` let a test make its header wrong."""
    arg_len = len(args) if arg_len is None else arg_len
    function_id = qec.function_id(function)
    return struct.pack("<IIIIQ", magic, function_id, arg_len, request_id, timestamp) + args


def key(number):
    return number.to_bytes(8, "little")


def eventually(is_so, period=0.001):
    """Polls until `is_so()` is true, and returns its value. Fails after PATIENCE seconds."""
    deadline = time.monotonic() + PATIENCE
    while not (found := is_so()):
        assert time.monotonic() < deadline
        time.sleep(period)
    return found


def words_of(endpoint):
    """Parses the key=value words of an endpoint line."""
    return dict(word.split("=") for word in endpoint.split())


class Client:
    """A client that sends any bytes: over shm with our own connection, or over a UDP socket."""

    def __init__(self, endpoint, host="127.0.0.1"):
        words = words_of(endpoint)
        self.socket = self.link = None
        if words["transport"] == "shm":
            self.link = qec_python.ring_connection(endpoint)
        else:
            self.socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
            self.socket.settimeout(PATIENCE)
            self.socket.connect((host, int(words["port"])))

    def __del__(self):
        if self.socket:
            self.socket.close()

    def send(self, data):
        if self.socket:
            self.socket.send(data)
        else:
            eventually(lambda: self.link.try_send(data))

    def receive_raw(self):
        return self.socket.recv(1 << 16) if self.socket else eventually(self.link.try_receive)

    def receive(self):
        data = self.receive_raw()
        magic, status, size, request_id, timestamp = struct.unpack_from("<IiIIQ", data)
        assert magic == REPLY
        assert len(data) >= 24 + size
        return Reply(status, request_id, data[24 : 24 + size], timestamp)

    def call(self, *arguments, **fields):
        self.send(frame(*arguments, **fields))
        return self.receive()


def wire(flowgraph, transport, dispatchers):
    """Connects a transport to dispatchers, and each to its list of handlers in `dispatchers`."""
    for dispatcher, handlers in dispatchers.items():
        flowgraph.msg_connect(transport, "ring", dispatcher, "ring")
        for handler in handlers:
            flowgraph.msg_connect(dispatcher, "calls", handler, "calls")
    return flowgraph


@contextlib.contextmanager
def serving(transport, dispatchers, flowgraph=None):
    """Runs a ring with those dispatchers and handlers during a `with` statement."""
    flowgraph = wire(flowgraph or gr.top_block(), transport, dispatchers)
    flowgraph.start()
    try:
        yield flowgraph
    finally:
        flowgraph.stop()
        qec.wait(flowgraph)


# These are all the ways in which an echo can be served.
SHAPES = ["host call", "host graph", "device call", "device block", "device graph", "device kernel"]
SHAPES += ["host and device", "two devices"]


def echoing(shape, device):
    """Returns dispatchers and handlers that serve "echo" in one of the SHAPES.

    On a shared ring, the first dispatcher serves another function.
    """
    kinds = {"host": qec.host_dispatcher, "device": qec.device_dispatcher}
    if shape in ("host and device", "two devices"):
        lead = kinds["host" if shape == "host and device" else "device"](device=device)
        peer = qec.device_dispatcher(device=device)
        return {lead: [qec.echo_handler("other")], peer: [qec.echo_handler()]}
    kind, mode = shape.split()
    return {kinds[kind](device=device): [qec.echo_handler(mode=mode, num_workers=3)]}
